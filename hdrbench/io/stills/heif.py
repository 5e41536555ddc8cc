"""HEIC and AVIF: pictures coded as HEVC or AV1 frames, whole or in tiles, which FFmpeg decodes."""

import math
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from PIL import Image

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.tensors import in_threads
from hdrbench.io import icc, ycbcr
from hdrbench.io.description import Crop, Description, Siting
from hdrbench.io.frames import frame_description, rgb_codes
from hdrbench.io.limits import IS_ANIMATION, check_size
from hdrbench.io.signal import FINEST_CODE, HDR_TRANSFERS
from hdrbench.io.stills import exif
from hdrbench.io.stills.gain_metadata import APPLE_MAP_TYPE, AppleGain, IsoGain
from hdrbench.io.stills.heif_items import Heif, Item, is_sequence, read_heif
from hdrbench.io.stills.heif_properties import (
    auxiliary_type,
    bit_depth,
    colours,
    geometry,
    profile_of,
    stored_size,
)
from hdrbench.io.stills.stored import FAILURES, GainMap, Stored

# For each type of coded item: FFmpeg's decoder, and the box that configures it.
_CODECS = {"hvc1": ("hevc", "hvcC"), "av01": ("libdav1d", "av1C")}
_DEFAULTS = Description(matrix=ycbcr.BT601, siting=Siting.CENTRE)  # as libavif writes and reads


def read_heif_picture(path: Path) -> Stored:
    """Read the header of a HEIC or AVIF file.

    Its colours are those of its ICC profile, else of its `nclx` box, else of the coded stream. It is
    cropped and turned by its own boxes, and not by EXIF, as ISO/IEC 23008-12 requires.

    Args:
        path: The file.

    Returns:
        Its main picture.
    """
    with reading(path, *FAILURES):
        if is_sequence(path):
            raise InputError(f"{path}: {IS_ANIMATION}")
        file = read_heif(path)
        item = file.items[file.primary]
        if item.kind == "tmap":  # the pair of a picture and its gain map
            item = file.inputs(item)[0]
        tags = _exif(file, item)
        stored = _picture(file, item)
        if stored.description.transfer is None or stored.description.primaries is None:
            in_stream = frame_description(_decode(file, _tiles(file, item)[0]))
            stated = Description(in_stream.primaries, in_stream.transfer)
            stored = replace(stored, description=Description.first_of(stored.description, stated))
        is_hdr = stored.description.transfer in HDR_TRANSFERS
        gain_map = None if is_hdr else _gain_map(file, item, stored, tags)
        return replace(stored, exif=tags, gain_map=gain_map)


def _tiles(file: Heif, item: Item) -> list[Item]:
    tiles = file.inputs(item) if item.kind == "grid" else [item]
    for tile in tiles:
        if tile.kind not in _CODECS:
            raise InputError(f"{file.path}: its picture is of the type '{tile.kind}', and not HEVC or AV1")
    return tiles


def _picture(file: Heif, item: Item) -> Stored:
    size, tiles = stored_size(item), _tiles(file, item)
    check_size(file.path, *size)
    profile = profile_of(item) or profile_of(tiles[0])
    stated = Description.first_of(
        icc.describe(profile) if profile else Description(), colours(item), colours(tiles[0]), geometry(item)
    )
    bits = bit_depth(tiles[0])
    top = TOP_CODE if bits == 8 else FINEST_CODE

    def samples() -> np.ndarray:
        with reading(file.path, *FAILURES):
            return _rgb(file, item, stated, top)

    # The matrix and the range are used up on the way to R'G'B'.
    return Stored(file.path, size, bits, replace(stated, matrix=None, full_range=None), samples, top, profile)


def _decode(file: Heif, tile: Item) -> av.VideoFrame:
    name, configuration = _CODECS[tile.kind]
    check_size(file.path, *stored_size(tile))
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    decoder.extradata = tile.boxes(configuration)[0]
    decoder.options, decoder.thread_count = {"err_detect": "explode"}, 1
    frames = decoder.decode(av.Packet(file.data(tile))) + decoder.decode(None)
    if not frames or frames[-1].is_corrupt:
        raise ValueError("its picture cannot be decoded")
    return frames[-1]


def _planes(frame: av.VideoFrame) -> list[np.ndarray]:
    return [
        padded[:, : plane.width]
        for padded, plane in zip(ycbcr.padded_planes(frame), frame.planes, strict=True)
    ]


def _joined(file: Heif, grid: Item, first: av.VideoFrame) -> av.VideoFrame:
    """The tiles of a grid as one frame, so that chroma is interpolated across their edges."""
    tiles, (height, width) = _tiles(file, grid), stored_size(grid)
    rows, columns = (count + 1 for count in struct.unpack_from("2xBB", file.data(grid)))
    needed = math.ceil(height / first.height), math.ceil(width / first.width)
    if len(tiles) != rows * columns or (rows, columns) != needed:
        raise ValueError("its tiles do not cover it exactly")
    whole = av.VideoFrame(width, height, first.format.name)
    for index, frame in enumerate(chain([first], in_threads(partial(_decode, file), tiles[1:]))):
        if (frame.width, frame.height, frame.format.name) != (first.width, first.height, first.format.name):
            raise ValueError("its tiles differ in size or format")
        row, column = divmod(index, columns)
        for target, plane in zip(_planes(whole), _planes(frame), strict=True):
            top, left = row * plane.shape[0], column * plane.shape[1]
            part = target[top : top + plane.shape[0], left : left + plane.shape[1]]
            part[:] = plane[: part.shape[0], : part.shape[1]]
    return whole


def _rgb(file: Heif, item: Item, stated: Description, top: int) -> np.ndarray:
    frame = _decode(file, _tiles(file, item)[0])
    description = Description.first_of(stated, frame_description(frame), _DEFAULTS)
    if ycbcr.is_grey(frame):  # it has no use for a matrix, and writers state any
        description = replace(description, matrix=None)
    if item.kind == "grid":
        frame = _joined(file, item, frame)
    height, width = stored_size(item)
    if frame.height < height or frame.width < width:
        raise ValueError("its picture is smaller than its header says")
    return rgb_codes(frame, description, top, file.path)[:height, :width]


def _exif(file: Heif, item: Item) -> Image.Exif:
    for block in file.attached("cdsc", item):
        if block.kind == "Exif":
            data = file.data(block)
            return exif.parse(data[4 + int.from_bytes(data[:4]) :])  # it starts with its TIFF header's offset
    return Image.Exif()


def _gain_map(file: Heif, item: Item, base: Stored, tags: Image.Exif) -> Callable[[], GainMap] | None:
    """What decodes a picture's gain map, if it has one. ISO 21496-1 takes precedence over Apple's form."""
    pairs = [pair for pair in file.attached("dimg", item) if pair.kind == "tmap"]
    maps = [each for each in file.attached("auxl", item) if b"gainmap" in auxiliary_type(each)]

    def iso() -> GainMap:
        with reading(file.path, *FAILURES):
            rule = IsoGain.from_binary(file.data(pairs[0])[1:])  # after the item's own version
            profile = profile_of(pairs[0])
            alternate = icc.describe(profile) if profile else colours(pairs[0])
            signal = _map_signal(_picture(file, file.inputs(pairs[0])[1]), base)
            return GainMap(signal, rule, None if rule.in_base_primaries else alternate.primaries)

    def apple() -> GainMap:
        if (kind := auxiliary_type(maps[0])) != APPLE_MAP_TYPE:
            raise InputError(f"{file.path}: its kind of gain map, {kind.decode('latin-1')}, is not supported")
        with reading(file.path, *FAILURES):
            xmp = b"".join(map(file.data, file.attached("cdsc", maps[0])))
            rule = AppleGain.stated(xmp, exif.apple_notes(tags))
            return GainMap(_map_signal(_picture(file, maps[0]), base)[..., :1], rule)

    if pairs:
        return iso
    return apple if maps else None


def _map_signal(gain_map: Stored, base: Stored) -> np.ndarray:
    """A map from 0 to 1, cropped and turned as its own boxes say, or else as its picture is."""
    crop = base.description.crop or Crop()
    down, across = np.divide(gain_map.size, base.size)
    margins = crop.top * down, crop.bottom * down, crop.left * across, crop.right * across
    like_base = Description(crop=Crop(*map(int, margins)), orientation=base.description.orientation)
    codes = Description.first_of(gain_map.description, like_base).shown(gain_map.samples())
    return codes / np.float32(gain_map.top)
