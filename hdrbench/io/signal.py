"""Decoded video frames to RGB, by their H.273 tags.

The matrix and range are applied here, in floating point, so that 10 and 12 bits arrive exact.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast, get_args

import av
import numpy as np
import torch
from torch import Tensor

from hdrbench import colour
from hdrbench.encoding import DEFAULT_CURVE, GAMUTS, Curve, Declared, Gamut, Transfer
from hdrbench.errors import InputError
from hdrbench.tensors import in_strips

UNSPECIFIED = 2
FULL_RANGE = 2
TRANSFERS: dict[int, Transfer] = {
    **dict.fromkeys((1, 6, 14, 15), "bt1886"),
    4: "gamma2.2",
    13: "srgb",
    16: "pq",
    18: "hlg",
}
PRIMARIES: dict[int, Gamut] = {1: "rec709", 5: "rec709", 6: "rec709", 9: "rec2020", 12: "p3"}
BT709, BT601, BT2020 = (0.2126, 0.0722), (0.299, 0.114), (0.2627, 0.0593)  # weights of red and blue
MATRICES = {1: BT709, 5: BT601, 6: BT601, 9: BT2020}
HDR_TRANSFERS = {"pq": colour.pq_to_light, "hlg": colour.hlg_to_light}

T = TypeVar("T")


def decode_image(codec: str, data: bytes) -> av.VideoFrame:
    """Decode a whole image file. FFmpeg's demuxers would cut some valid Radiance files in two."""
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    frames = decoder.decode(av.Packet(data)) or decoder.decode(None)
    if not frames:
        raise ValueError("no picture")
    return frames[0]


@dataclass(frozen=True)
class Signal:
    """How the frames of one file turn into a clip's frames."""

    transfer: Transfer
    primaries: Gamut
    weights: tuple[float, float]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, frame: av.VideoFrame, declared: Declared, path: Path) -> "Signal":
        notes = []

        def tagged(kind: str, code: int, table: dict[int, T], default: T, named: str = "") -> T:
            if code == UNSPECIFIED:
                notes.append(f"video without a {kind} tag is read as {named or default}")
                return default
            if code not in table:
                raise InputError(f"{path}: H.273 {kind} {code} is not supported")
            return table[code]

        bits = frame.format.components[0].bits
        if bits > 8 and not declared.transfer and frame.color_trc == UNSPECIFIED:
            raise InputError(
                f"{path}: has {bits} bits, and no tag says whether they are PQ, HLG or SDR. "
                "State it with --transfer, or with `transfer` in a dataset card."
            )
        transfer = declared.transfer or tagged("transfer", frame.color_trc, TRANSFERS, DEFAULT_CURVE)
        if transfer == "linear":
            raise InputError(f"{path}: linear light is read from EXR and Radiance files only")
        hdr = transfer in HDR_TRANSFERS
        usual: Gamut = "rec2020" if hdr else "rec709"
        primaries = declared.primaries or tagged("primaries", frame.color_primaries, PRIMARIES, usual)
        if not hdr and primaries != "rec709":
            raise InputError(f"{path}: SDR with {primaries} primaries is not supported")
        if not hdr and bits > 8:
            notes.append(f"{bits}-bit SDR is rounded to 8 bits")
        weights, name = (BT709, "BT.709") if frame.height > 576 else (BT601, "BT.601")
        if hdr:
            weights, name = BT2020, "BT.2020"
        if _has_chroma(frame):
            weights = tagged("matrix", frame.colorspace, MATRICES, weights, name)
        return cls(transfer, primaries, weights, tuple(notes))

    @property
    def curve(self) -> Curve | None:
        return cast(Curve, self.transfer) if self.transfer in get_args(Curve) else None

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """The frame, upright, as a clip gives it."""
        if not _has_chroma(frame):
            deep = frame.format.components[0].bits > 8
            codes = frame.to_ndarray(format="rgb48le" if deep else "rgb24").astype(np.float32)
            rgb = in_strips(self._decode, torch.from_numpy(codes) / (65535 if deep else 255))
        else:
            planes, matrix = self._ycbcr(frame)
            rgb = in_strips(
                lambda *s: self._decode(colour.transform(matrix, torch.stack(s).movedim(0, -1))), *planes
            )
        return np.ascontiguousarray(np.rot90(rgb.numpy(), round(frame.rotation / 90)))

    def _decode(self, signal: Tensor) -> Tensor:
        if self.curve:
            return colour.quantise(signal)
        return colour.to_rec709(HDR_TRANSFERS[self.transfer](signal.clamp(0, 1)), GAMUTS[self.primaries])

    def _ycbcr(self, frame: av.VideoFrame) -> tuple[list[Tensor], np.ndarray]:
        """Full-size planes of codes, counted from black, and the matrix that takes them to R'G'B'."""
        bits = frame.format.components[0].bits
        if len(frame.planes) < 3 or frame.format.is_big_endian:
            frame = frame.reformat(format="yuv444p" if bits == 8 else f"yuv444p{bits}le")
        step = 2 ** (bits - 8)
        full = frame.color_range == FULL_RANGE
        planes = []
        for plane, black in zip(frame.planes, [0 if full else 16, 128, 128], strict=False):
            rows = np.frombuffer(cast(bytes, plane), "u1" if bits == 8 else "<u2").reshape(plane.height, -1)
            codes = torch.from_numpy(np.subtract(rows[:, : plane.width], black * step, dtype=np.float32))
            planes.append(_upsample(codes, frame.height, frame.width))

        spans = [2**bits - 1] * 3 if full else [219 * step, 224 * step, 224 * step]
        red, blue = self.weights
        luma = np.array([red, 1 - red - blue, blue])
        forward = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        return planes, np.linalg.inv(forward) / spans


def _has_chroma(frame: av.VideoFrame) -> bool:
    return not frame.format.is_rgb and len(frame.format.components) >= 3


def _upsample(plane: Tensor, height: int, width: int) -> Tensor:
    """Linear interpolation of chroma that is sited on the left column and between rows."""
    while plane.shape[1] < width:
        following = torch.cat([plane[:, 1:], plane[:, -1:]], 1)
        plane = torch.stack([plane, plane.lerp(following, 0.5)], 2).flatten(1)
    while plane.shape[0] < height:
        padded = torch.cat([plane[:1], plane, plane[-1:]])
        plane = torch.stack([plane.lerp(padded[:-2], 0.25), plane.lerp(padded[2:], 0.25)], 1).flatten(0, 1)
    return plane[:height, :width]
