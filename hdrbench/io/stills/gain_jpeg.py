"""Writing a JPEG with a gain map, in both the Ultra HDR and the ISO 21496-1 form.

libultrahdr's encoder, as imagecodecs offers it, makes an SDR picture of its own. Here the SDR picture
is the caller's, and its coded data is copied unchanged.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch

from hdrbench.core.encoding import GAMUTS, TOP_CODE
from hdrbench.imaging import colour
from hdrbench.imaging.tensors import as_tensor, in_strips, strips
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import Signal
from hdrbench.io.stills import jpeg
from hdrbench.io.stills.gain_metadata import DEFAULT_OFFSET, XMP_NAMESPACE, IsoGain
from hdrbench.io.stills.jpeg import Jpeg, Segment

# How many times smaller than the picture a map may be, and its JPEG quality; the best first.
_MAP_CHOICES = ((1, 90), (1, 75), (2, 80), (4, 80), (8, 80), (16, 70))
_COARSEST_MAP = 64  # pixels on its longer side. With fewer, the HDR would be visibly wrong.
_LEAST_STOPS = 1 / 64  # decoders reject a range of gains, or a headroom, of zero
_METADATA_BYTES = 1600  # at most what we add beside the map's own picture
_ISO_VERSIONS = bytes(4)  # all that the main picture's ISO 21496-1 segment holds

_XMP_PACKET = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{}</rdf:RDF></x:xmpmeta>'
)
_XMP_DIRECTORY = (
    '<rdf:Description rdf:about="" xmlns:Container="http://ns.google.com/photos/1.0/container/" '
    'xmlns:Item="http://ns.google.com/photos/1.0/container/item/" '
    f'xmlns:hdrgm="{XMP_NAMESPACE}" hdrgm:Version="1.0"><Container:Directory><rdf:Seq>'
    '<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="Primary" Item:Mime="image/jpeg"/>'
    '</rdf:li><rdf:li rdf:parseType="Resource">'
    '<Container:Item Item:Semantic="GainMap" Item:Mime="image/jpeg" Item:Length="{}"/>'
    "</rdf:li></rdf:Seq></Container:Directory></rdf:Description>"
)
# XMP properties that describe what followed the picture in its old file.
_STALE_NAMES = r"G?Container:Directory|hdrgm:\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
_STALE_XMP = re.compile(
    rf"""<({_STALE_NAMES})>.*?</\1>|\s(?:{_STALE_NAMES})=(["']).*?\2""".encode(), re.DOTALL
)
_XMP_BODY_START = re.compile(rb"<rdf:RDF\b[^>]*[^/]>")


def with_gain_map(
    base: Jpeg, codes: np.ndarray, signal: Signal, orientation: Orientation, hdr: np.ndarray, limit: float
) -> tuple[bytes, list[str]]:
    """Add a gain map to a JPEG picture, in place of any that it has.

    Args:
        base: The SDR picture.
        codes: Its upright 8-bit R'G'B' codes.
        signal: What those codes mean to a viewer.
        orientation: What makes the stored picture upright.
        hdr: The upright HDR picture, as linear Rec.709 in cd/m². It is overwritten.
        limit: The size in bytes that the file should not pass. The map is made coarser to meet it.

    Returns:
        The file's bytes, and notes on it for the user.
    """
    rule = _to_stops(hdr, codes, signal)
    gains = _as_stored(_quantised(hdr, rule), orientation)
    maps = _encoded_maps(gains)
    (reduction, quality), coded = first_within(maps, limit - len(bytes(base)) - _METADATA_BYTES)
    gain_map = _described_map(coded, rule)
    notes = [f"JPEG with a gain map of up to {rule.headroom:.1f} stops above SDR white"]
    if reduction > 1:
        notes.append(f"to keep the file small, its map has 1/{reduction} of the width, at quality {quality}")
    xmp = _merged_xmp(base.metadata(jpeg.XMP), len(bytes(gain_map)))
    if len(jpeg.XMP + xmp) > jpeg.LONGEST_CONTENT:
        xmp = _merged_xmp(b"", len(bytes(gain_map)))
        notes.append("its XMP is not kept, since that leaves no room for the gain map's entry")
    return jpeg.joined(_announcing(base, xmp), gain_map), notes


def first_within[T](choices: Iterable[tuple[T, Jpeg]], limit: float) -> tuple[T, Jpeg]:
    """Choose among encodings of one picture.

    Args:
        choices: The settings and the result of each, the best first.
        limit: The most bytes that are wanted.

    Returns:
        The first that is small enough. If none is, nothing is gained by losing quality, so the best.
    """
    too_large = []
    for settings, coded in choices:
        if len(bytes(coded)) <= limit:
            return settings, coded
        too_large.append((settings, coded))
    return too_large[0]


def _to_stops(hdr: np.ndarray, codes: np.ndarray, signal: Signal) -> IsoGain:
    """Overwrite `hdr` with each sample's gain in stops, in the SDR picture's primaries. Gives their rule."""
    every_code = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
    light = replace(signal, primaries="rec709").light(every_code, TOP_CODE)[0, :, 0]
    sdr_stops = torch.from_numpy(np.log2(light + np.float32(DEFAULT_OFFSET)))
    matrix = torch.from_numpy(
        colour.conversion(GAMUTS["rec709"], signal.chromaticities).T / colour.SDR_WHITE
    ).float()
    lowest, highest, peak = 0.0, _LEAST_STOPS, 2**_LEAST_STOPS
    for strip, sdr in strips(as_tensor(hdr), as_tensor(codes)):
        own = (strip @ matrix).clamp_(0, colour.PQ_PEAK / colour.SDR_WHITE)
        peak = max(peak, own.max().item())
        base = sdr_stops.index_select(0, sdr.flatten().int()).view(sdr.shape)
        least, most = torch.sub(own.add_(DEFAULT_OFFSET).log2_(), base, out=strip).aminmax()
        lowest, highest = min(lowest, least.item()), max(highest, most.item())
    return IsoGain((lowest,), (highest,), headroom=math.log2(peak))


def _quantised(stops: np.ndarray, rule: IsoGain) -> np.ndarray:
    (lowest,), (highest,) = rule.lowest, rule.highest
    return in_strips(
        lambda strip: colour.quantise((strip - lowest) / (highest - lowest)), as_tensor(stops)
    ).numpy()


def _as_stored(upright: np.ndarray, orientation: Orientation) -> np.ndarray:
    """Undo an orientation. After a transposition, its two flips trade places."""
    if orientation.transposed:
        orientation = Orientation(True, upside_down=orientation.mirrored, mirrored=orientation.upside_down)
    return orientation.upright(upright)


def _encoded_maps(gains: np.ndarray) -> Iterator[tuple[tuple[int, int], Jpeg]]:
    for reduction, quality in _MAP_CHOICES:
        size = [math.ceil(side / reduction) for side in (gains.shape[1], gains.shape[0])]
        if reduction > 1 and max(size) < _COARSEST_MAP:
            return
        reduced = cv2.resize(gains, size, interpolation=cv2.INTER_AREA) if reduction > 1 else gains
        yield (reduction, quality), jpeg.encode(reduced, quality)


def _described_map(picture: Jpeg, rule: IsoGain) -> Jpeg:
    xmp = _XMP_PACKET.format(f'<rdf:Description rdf:about="" {rule.to_xmp_attributes()}/>')
    return picture.with_segments(
        Segment(jpeg.APP1, jpeg.XMP + xmp.encode()), Segment(jpeg.APP2, jpeg.ISO_GAIN + rule.to_binary())
    )


def _merged_xmp(old: bytes, map_length: int) -> bytes:
    """The picture's own XMP, such as its title and rating, with our directory of the file in front."""
    directory = _XMP_DIRECTORY.format(map_length)
    old = _STALE_XMP.sub(b"", old)
    if start := _XMP_BODY_START.search(old):
        return old[: start.end()] + directory.encode() + old[start.end() :]
    return _XMP_PACKET.format(directory).encode()


def _announcing(base: Jpeg, xmp: bytes) -> Jpeg:
    """The main picture with the segments that announce our gain map, and without those of an older one."""
    replaced = jpeg.XMP, jpeg.ISO_GAIN, jpeg.MULTI_PICTURE
    kept = tuple(segment for segment in base.segments if not segment.content.startswith(replaced))
    return replace(base, segments=kept).with_segments(
        Segment(jpeg.APP1, jpeg.XMP + xmp), Segment(jpeg.APP2, jpeg.ISO_GAIN + _ISO_VERSIONS)
    )
