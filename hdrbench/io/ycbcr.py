"""Between R'G'B' and the planes of a video frame.

This is done here in floating point: FFmpeg's converter misses 10-bit codes, and assumes BT.601 when writing.
Chroma is sited on the left column and between rows, as in H.264 and HEVC.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
import torch
from torch import Tensor

from hdrbench.tensors import STRIP_SAMPLES, as_tensor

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


def _even_rows(width: int) -> int:
    return 2 * max(1, STRIP_SAMPLES // (6 * width))


def rgb_strips(frame: av.VideoFrame, weights: tuple[float, float], top_code: int) -> Iterator[Tensor]:
    """R'G'B' from 0 to `top_code`, as strips of RGB × rows × columns."""
    coding = Coding(weights, depth(frame), frame.color_range == FULL_RANGE)
    if len(frame.planes) < 3 or frame.format.is_big_endian or 2 * frame.planes[1].width < frame.width:
        frame = frame.reformat(format="yuv444p" if coding.bits == 8 else f"yuv444p{coding.bits}le")
    inverse = np.linalg.inv(coding.matrix) * top_code
    matrix, offset = (torch.from_numpy(values).float() for values in (inverse, -inverse @ coding.black))
    luma, blue, red = _planes(frame)
    (height, width), step = luma.shape, _even_rows(frame.width)
    for top in range(0, height, step):
        count = min(step, height - top)
        codes = torch.empty(3, count + count % 2, width)
        codes.numpy()[0, :count] = luma[top : top + count]
        halved = len(blue) < height
        rows = np.arange(top // 2 - 1, (top + count + 3) // 2) if halved else np.arange(top, top + count)
        rows = rows.clip(0, len(blue) - 1)
        chroma = _widen(torch.from_numpy(np.stack([blue[rows], red[rows]], dtype=np.float32)), width)
        if halved:
            torch.lerp(chroma[:, 1:-1], chroma[:, :-2], 0.25, out=codes[1:, 0::2])
            torch.lerp(chroma[:, 1:-1], chroma[:, 2:], 0.25, out=codes[1:, 1::2])
        else:
            codes[1:, :count] = chroma
        yield (matrix @ codes[:, :count].flatten(1)).add_(offset).view(3, count, width)


def _widen(chroma: Tensor, width: int) -> Tensor:
    if chroma.shape[-1] == width:
        return chroma
    between = torch.cat([chroma[..., 1:], chroma[..., -1:]], -1).lerp_(chroma, 0.5)
    return torch.view_as_real(torch.complex(chroma, between)).flatten(-2)[..., :width]  # a quick interleave


def coded_size(height: int, width: int) -> tuple[int, int]:
    """4:2:0 needs even sides, and the encoders need 16 pixels."""
    return max(16, height + height % 2), max(16, width + width % 2)


def frame_420(picture: np.ndarray, signal: Callable[[Tensor], Tensor], coding: Coding) -> av.VideoFrame:
    """A frame of `coded_size`, with the last row and column repeated. `signal` takes rows to R'G'B'."""
    height, width = coded_size(*picture.shape[:2])
    if (height, width) != picture.shape[:2]:
        picture = np.pad(picture, [(0, height - len(picture)), (0, width - picture.shape[1]), (0, 0)], "edge")
    frame = av.VideoFrame(width, height, "yuv420p" if coding.bits == 8 else f"yuv420p{coding.bits}le")
    luma, blue, red = _planes(frame)
    matrix, offset = (torch.from_numpy(values).float() for values in (coding.matrix, coding.black + 0.5))
    step = _even_rows(width)
    for top in range(0, height, step):
        rgb = signal(as_tensor(picture[top : top + step]))
        codes = (matrix @ rgb.movedim(-1, 0).flatten(1)).add_(offset).view(3, -1, width)
        luma[top : top + step] = codes[0].numpy()
        halved = codes[1:, 0::2].lerp(codes[1:, 1::2], 0.5)
        before = torch.cat([halved[..., :1], halved[..., 1:-1:2]], -1)
        chroma = before.lerp_(halved[..., 1::2], 0.5).lerp_(halved[..., 0::2], 0.5)
        blue[top // 2 : (top + step) // 2], red[top // 2 : (top + step) // 2] = chroma.numpy()
    return frame
