"""HDR stills that phones and browsers show: JPEG with a gain map, and AVIF and PNG with the PQ curve."""

import math
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import torch
from PIL import ExifTags, Image
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Declared, Gamut
from hdrbench.core.errors import InputError, reading
from hdrbench.core.files import PHOTOS
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips
from hdrbench.io import icc
from hdrbench.io.description import PRIMARIES_CODES, TRANSFER_CODES
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import Signal
from hdrbench.io.stills import jpeg, png
from hdrbench.io.stills.gain_jpeg import first_within, with_gain_map
from hdrbench.io.stills.opening import read_photo
from hdrbench.io.stills.stored import FAILURES, Stored
from hdrbench.io.ycbcr import BT2020

_GROWTH = 1.5  # how many times larger than its source a JPEG with a gain map may be

_BASE_QUALITIES = (92, 88, 84, 80)  # for an SDR picture that was not a JPEG; the best first
_BASE_GROWTH = 1.35  # which leaves room for the map
_LONGEST_JPEG_SIDE = 65500  # in libjpeg
_OUTSIDE_REC709 = -1e-3  # a channel below this is a wide colour, and not an error of rounding
_DISPLAY_P3 = "p3", "srgb", (255, 0)  # its primaries, its curve, and the codes of white and black
_AVIF_BITS, _AVIF_QUALITY, _AVIF_SPEED = 10, 95, 9


def gain_map_jpeg(hdr: np.ndarray, sdr: Clip, source: Path | None) -> tuple[bytes, list[str]]:
    """Encode a JPEG that shows `sdr` on an SDR display and `hdr` on an HDR one.

    If the source is a JPEG, its coded picture, EXIF, XMP and ICC profile are copied unchanged.

    Args:
        hdr: Height × width × linear Rec.709 in cd/m², as float32. It is overwritten.
        sdr: The SDR picture, as a clip of one frame.
        source: The file that `sdr` was read from, if any.

    Returns:
        The file's bytes, and notes on it for the user.
    """
    if max(sdr.height, sdr.width) > _LONGEST_JPEG_SIDE:
        raise InputError(f"{sdr.name}: a JPEG cannot be more than {_LONGEST_JPEG_SIDE:,} pixels wide or high")
    photo = _as_photo(source)
    source_size = source.stat().st_size if source else math.inf
    if photo and (original := _reusable_jpeg(photo)):
        base, codes, notes = original, photo.shown(), []
        # Viewers take an untagged JPEG for sRGB, whatever curve the method was told.
        shown_as = replace(photo.description, transfer=photo.description.transfer or "srgb")
        signal = Signal.described(shown_as, 8, Declared(), photo.path)
        orientation = photo.description.orientation or Orientation()
        if source_size > len(bytes(base)) + jpeg.LONGEST_PADDING:
            notes.append("what followed the SDR picture, such as a gain map, preview or video, is not kept")
    else:
        codes, gamut = _base_codes(sdr, photo)
        base, notes = _encoded_base(codes, gamut, photo, _BASE_GROWTH * source_size)
        signal, orientation = Signal("srgb", gamut), Orientation()
    data, map_notes = with_gain_map(base, codes, signal, orientation, hdr, _GROWTH * source_size)
    return data, map_notes + notes


def pq_avif(hdr: np.ndarray, source: Path | None) -> tuple[bytes, list[str]]:
    """Encode an AVIF of 10-bit 4:4:4 Rec.2020 with the PQ curve.

    Args:
        hdr: Height × width × linear Rec.709 in cd/m², as float32.
        source: The file that the picture was made from, if any.

    Returns:
        The file's bytes, and notes on it for the user.
    """
    codes, notes = _pq_codes(hdr, _AVIF_BITS)
    data = imagecodecs.avif_encode(
        codes,
        _AVIF_QUALITY,
        speed=_AVIF_SPEED,
        bitspersample=_AVIF_BITS,
        pixelformat="yuv444",
        primaries=PRIMARIES_CODES["rec2020"],
        transfer=TRANSFER_CODES["pq"],
        matrix=BT2020,
        numthreads=max(2, torch.get_num_threads()),
    )
    if _upright_exif(_as_photo(source)):
        notes.append("its EXIF is not kept in AVIF; JPEG and PNG keep it")
    return bytes(data), notes


def pq_png(hdr: np.ndarray, source: Path | None) -> tuple[bytes, list[str]]:
    """Encode a PNG of 16-bit Rec.2020 with the PQ curve, which its cICP chunk states.

    Args:
        hdr: Height × width × linear Rec.709 in cd/m², as float32.
        source: The file whose EXIF is kept, if any.

    Returns:
        The file's bytes, and notes on it for the user.
    """
    codes, notes = _pq_codes(hdr, 16)
    data = png.encode_png(codes, PRIMARIES_CODES["rec2020"], TRANSFER_CODES["pq"])
    exif = _upright_exif(_as_photo(source)).removeprefix(jpeg.EXIF)
    return (png.with_chunk(data, b"eXIf", exif) if exif else data), notes


def _as_photo(source: Path | None) -> Stored | None:
    return read_photo(source) if source and source.suffix.lower() in PHOTOS else None


def _reusable_jpeg(photo: Stored) -> jpeg.Jpeg | None:
    """The photo's own picture, if it is a JPEG whose colours every gain-map decoder understands."""
    data = photo.path.read_bytes()
    if not data.startswith(jpeg.START) or (photo.profile and icc.needs_conversion(photo.profile, False)):
        return None
    picture = next(jpeg.pictures(data))
    if picture.channels == 1 and not photo.profile:  # a grey profile would not fit three channels
        return jpeg.with_neutral_chroma(picture)  # libultrahdr cannot apply a map to one channel
    return picture if picture.channels == 3 else None


def _base_codes(sdr: Clip, photo: Stored | None) -> tuple[np.ndarray, Gamut]:
    """Codes with the sRGB curve: Display P3 for a picture with wide colours, and else the clip's own."""
    if (
        photo
        and (photo.description.primaries, photo.description.transfer, photo.white_and_black) == _DISPLAY_P3
    ):
        return photo.shown(), "p3"  # a phone's HEIC needs no conversion
    light = sdr.exact(0) if sdr.exact else None
    if light is None or light.min() > _OUTSIDE_REC709:
        return sdr[0], "rec709"
    to_p3 = colour.conversion(GAMUTS["rec709"], GAMUTS["p3"])

    def encode(strip: Tensor) -> Tensor:
        return colour.quantise(colour.encode(colour.transform(to_p3, strip).clamp_(min=TINY), "srgb"))

    return in_strips(encode, as_tensor(light)).numpy(), "p3"


def _encoded_base(
    codes: np.ndarray, gamut: Gamut, photo: Stored | None, limit: float
) -> tuple[jpeg.Jpeg, list[str]]:
    quality, base = first_within(((each, jpeg.encode(codes, each)) for each in _BASE_QUALITIES), limit)
    space = "Display P3" if gamut == "p3" else "sRGB"
    notes, exif = [f"its SDR picture is encoded in {space} at quality {quality}"], _upright_exif(photo)
    if len(exif) > jpeg.LONGEST_CONTENT:
        notes.append("its EXIF is not kept, since it is too long for a JPEG")
    elif exif:
        base = base.with_segments(jpeg.Segment(jpeg.APP1, exif))
    profile = icc.make_profile(GAMUTS[gamut], "srgb")
    return base.with_segments(jpeg.Segment(jpeg.APP2, jpeg.ICC + profile)), notes


def _upright_exif(photo: Stored | None) -> bytes:
    """A photo's EXIF block, for a copy whose pixels are upright. It is empty if there is none."""
    if not photo or not photo.exif:
        return b""
    tags: Image.Exif = photo.exif
    tags[ExifTags.Base.Orientation] = 1
    with reading(photo.path, *FAILURES, problem="its EXIF is damaged"):
        return tags.tobytes()


def _pq_codes(hdr: np.ndarray, bits: int) -> tuple[np.ndarray, list[str]]:
    top, clipped = 2**bits - 1, 0

    def encode(strip: Tensor) -> Tensor:
        nonlocal clipped
        light = colour.to_rec2020(strip)
        clipped += int((colour.largest_channel(light) > colour.PQ_PEAK).sum())
        signal = colour.light_to_pq(light.clamp_(TINY, colour.PQ_PEAK))
        return signal.mul_(top).add_(0.5).clamp_(max=top).int().to(torch.uint16)

    codes = in_strips(encode, as_tensor(hdr)).numpy()
    notes = [f"{bits}-bit PQ in Rec.2020"]
    if clipped:
        notes.append(f"{clipped:,} pixel(s) are clipped at PQ's limit of {colour.PQ_PEAK:,.0f} cd/m²")
    return codes, notes
