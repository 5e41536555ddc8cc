"""Between R'G'B' and the planes of a video frame.

This is done here in floating point: FFmpeg's converter misses 10-bit codes, and assumes BT.601 when writing.
Chroma is sited on the left column and between rows, as in H.264 and HEVC.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
import torch

from hdrbench.imaging.tensors import STRIP_SAMPLES

BT709, BT601, BT2020 = 1, 6, 9  # H.273 matrix tags
# The weights of red and blue in luma.
WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}
LIMITED_RANGE, FULL_RANGE = 1, 2


@dataclass(frozen=True)
class Coding:
    """Codes are `matrix` times R'G'B', plus `black`."""

    weights: tuple[float, float]
    bits: int
    full_range: bool = False

    @property
    def matrix(self) -> np.ndarray:
        red, blue = self.weights
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        spans = 2**self.bits - 1 if self.full_range else np.array([[219], [224], [224]]) << self.bits - 8
        return np.array(rows) * spans

    @property
    def black(self) -> np.ndarray:
        return np.array([[0 if self.full_range else 16], [128], [128]]) << self.bits - 8


def has_chroma(frame: av.VideoFrame) -> bool:
    return not frame.format.is_rgb and len(frame.format.components) >= 3


def depth(frame: av.VideoFrame) -> int:
    return frame.format.components[0].bits


def _planes(frame: av.VideoFrame) -> list[np.ndarray]:
    kind = "u1" if depth(frame) == 8 else "<u2"
    return [np.frombuffer(cast(bytes, p), kind).reshape(p.height, -1)[:, : p.width] for p in frame.planes[:3]]


def rgb_codes(frame: av.VideoFrame, weights: tuple[float, float], top: int) -> np.ndarray:
    """Height × width × R'G'B', from 0 to `top`."""
    from hdrbench.io.kernels import ycbcr_to_codes

    coding = Coding(weights, depth(frame), frame.color_range == FULL_RANGE)
    if len(frame.planes) < 3 or frame.format.is_big_endian or 2 * frame.planes[1].width < frame.width:
        frame = frame.reformat(format="yuv444p" if coding.bits == 8 else f"yuv444p{coding.bits}le")
    inverse = np.linalg.inv(coding.matrix) * top
    matrix = np.hstack([inverse, -inverse @ coding.black], dtype=np.float32)
    luma, blue, red = (np.array(plane) for plane in _planes(frame))  # without gaps, for the kernel's speed
    codes = np.empty((*luma.shape, 3), np.min_scalar_type(top))
    ycbcr_to_codes(luma, blue, red, matrix, top, codes)
    return codes


def coded_size(height: int, width: int) -> tuple[int, int]:
    """4:2:0 needs even sides, and the encoders need 16 pixels."""
    return max(16, height + height % 2), max(16, width + width % 2)


def frame_420(
    picture: np.ndarray, signal: Callable[[np.ndarray], np.ndarray], coding: Coding
) -> av.VideoFrame:
    """A frame of `coded_size`, with the last row and column repeated.

    `signal` takes pixels × RGB of the picture to R'G'B' × pixels.
    """
    height, width = coded_size(*picture.shape[:2])
    if (height, width) != picture.shape[:2]:
        picture = np.pad(picture, [(0, height - len(picture)), (0, width - picture.shape[1]), (0, 0)], "edge")
    frame = av.VideoFrame(width, height, "yuv420p" if coding.bits == 8 else f"yuv420p{coding.bits}le")
    luma, blue, red = _planes(frame)
    matrix, offset = (torch.from_numpy(values).float() for values in (coding.matrix, coding.black + 0.5))
    step = 2 * max(1, STRIP_SAMPLES // (3 * width))
    for top in range(0, height, step):
        rgb = torch.from_numpy(signal(picture[top : top + step].reshape(-1, 3)))
        codes = (matrix @ rgb).add_(offset).view(3, -1, width)
        luma[top : top + step] = codes[0].numpy()
        halved = codes[1:, 0::2].lerp(codes[1:, 1::2], 0.5)
        before = torch.cat([halved[..., :1], halved[..., 1:-1:2]], -1)
        chroma = before.lerp_(halved[..., 1::2], 0.5).lerp_(halved[..., 0::2], 0.5)
        blue[top // 2 : (top + step) // 2], red[top // 2 : (top + step) // 2] = chroma.numpy()
    return frame
