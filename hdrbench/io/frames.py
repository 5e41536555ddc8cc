"""Frames as FFmpeg decodes them, to upright RGB."""

from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
import numpy as np

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.io import ycbcr
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import UNTAGGED, Signal, by_tag

TALLEST_SD = 576


def decode_image(codec: str, data: bytes) -> av.VideoFrame:
    """Decode a whole image file. FFmpeg's demuxers would cut some valid Radiance files in two."""
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    frames = decoder.decode(av.Packet(data)) or decoder.decode(None)
    if not frames:
        raise ValueError("no picture")
    return frames[0]


def _tags(frame: av.VideoFrame) -> tuple[int, int, int]:
    return frame.color_trc, frame.color_primaries, frame.colorspace


@dataclass(frozen=True)
class FrameReader:
    """What the first frame of a file says about all of them."""

    signal: Signal
    weights: tuple[float, float]
    orientation: Orientation
    tags: tuple[int, int, int]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, first: av.VideoFrame, declared: Declared, path: Path) -> "FrameReader":
        signal = Signal.of(ycbcr.depth(first), first.color_trc, first.color_primaries, declared, path)
        notes = list(signal.notes)
        matrix = first.colorspace if ycbcr.has_chroma(first) else ycbcr.BT709
        if matrix in UNTAGGED:
            matrix, name = (ycbcr.BT709, "BT.709") if first.height > TALLEST_SD else (ycbcr.BT601, "BT.601")
            if signal.absolute or signal.primaries == "rec2020":
                matrix, name = ycbcr.BT2020, "BT.2020"
            notes.append(f"without a matrix tag, it is read as {name}")
        if first.interlaced_frame:
            notes.append("it is interlaced, and each frame holds both fields")
        weights = by_tag("matrix", matrix, ycbcr.WEIGHTS, path)
        return cls(signal, weights, _orientation(first, path), _tags(first), tuple(notes))

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """The frame as a clip gives it."""
        if any(
            now != first and now not in UNTAGGED for now, first in zip(_tags(frame), self.tags, strict=True)
        ):
            raise ValueError("its colour tags change along the way")
        if ycbcr.has_chroma(frame):
            rgb = self.signal.decode(ycbcr.rgb_codes(frame, self.weights, self.signal.top), self.signal.top)
        else:
            codes = frame.to_ndarray(format="rgb48le" if ycbcr.depth(frame) > 8 else "rgb24")
            rgb = self.signal.decode(codes, 256**codes.itemsize - 1)
        return self.orientation.upright(rgb)


def _orientation(frame: av.VideoFrame, path: Path) -> Orientation:
    """By the whole display matrix, since `frame.rotation` takes a mirror for a half turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Orientation()
    a, b, _, c, d = map(int, np.frombuffer(bytes(matrix), np.int32, 5))
    if (a or d) and (b or c):
        raise InputError(f"{path}: its rotation of {frame.rotation}° is not a multiple of 90°")
    return Orientation(transposed=bool(b), upside_down=b + d < 0, mirrored=a + c < 0)
