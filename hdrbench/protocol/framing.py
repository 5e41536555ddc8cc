"""From pixels as stored to the scene in front of the camera: repaired, cropped, reduced and in gamut."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import encode, linearise, quantise
from hdrbench.imaging.tensors import as_tensor

MAX_REPAIRED_SHARE = 0.05


class Mended:
    """What `frame_scene` had to change in a clip. Counts are by frame, so rereading one adds nothing.

    Attributes:
        repaired: The number of NaN or infinite pixels in each frame.
        clamped: The number of negative samples in each frame that were set to 0.
    """

    def __init__(self) -> None:
        self.repaired: Counter[int] = Counter()
        self.clamped: Counter[int] = Counter()

    def notes(self) -> list[str]:
        """Describe the changes to the frames that have been read, with one note for each kind."""
        counts = {
            "NaN or infinite pixels were replaced by the mean of their finite neighbours": self.repaired,
            "negative samples were clamped to 0": self.clamped,
        }
        return [f"{count.total():,} {what}" for what, count in counts.items() if count.total()]


def trim(clip: Clip, rows: int, columns: int, height: int, width: int) -> Clip:
    """Cut the same window out of every frame.

    Args:
        clip: Any clip.
        rows: The number of rows above the window.
        columns: The number of columns to its left.
        height: The window's height.
        width: Its width.

    Returns:
        The smaller clip.
    """
    window = np.s_[rows : rows + height, columns : columns + width]
    return clip.map(lambda frame: frame[window], height=height, width=width)


def trim_border(clip: Clip, border: int) -> Clip:
    """Remove a border from all four sides of every frame.

    Args:
        clip: Any clip.
        border: The border's width, in pixels.

    Returns:
        The smaller clip.
    """
    if min(clip.height, clip.width) <= 2 * border:
        raise InputError(f"{clip.name}: {clip.width}×{clip.height} is too small for a border of {border}")
    return trim(clip, border, border, clip.height - 2 * border, clip.width - 2 * border)


def reduced(clip: Clip, longest_side: int) -> Clip:
    """Reduce a clip by the smallest whole factor that fits it in a size, averaging blocks of linear light.

    Rows and columns at the bottom and right that do not fill a block are left out.

    Args:
        clip: An HDR or SDR clip. SDR is decoded, averaged and encoded again with its own curve.
        longest_side: The most pixels that either side may have.

    Returns:
        The reduced clip, or the same one if it fits already.

    Example:
        >>> reduced(Clip.of(np.ones((1, 30, 41, 3), np.float32)), 16).shape
        (1, 10, 13)
    """
    factor = math.ceil(max(clip.height, clip.width) / longest_side)
    if factor == 1:
        return clip
    if min(clip.height, clip.width) < factor:
        raise InputError(f"{clip.name}: {clip.width}×{clip.height} is too narrow to reduce {factor} times")
    curve = clip.curve

    def reduce(frame: np.ndarray) -> np.ndarray:
        light = as_tensor(linearise(frame, curve) if curve else frame)
        averaged = avg_pool2d(light[None].permute(0, 3, 1, 2), factor)[0].permute(1, 2, 0).contiguous()
        return (quantise(encode(averaged, curve)) if curve else averaged).numpy()

    return clip.map(reduce, height=clip.height // factor, width=clip.width // factor)


def frame_scene(clip: Clip, square: int | None, mended: Mended, keep_negative: bool = False) -> Clip:
    """Make an HDR clip fit to be a reference: finite and, by default, not negative.

    Args:
        clip: The clip as it was read.
        square: If given, the central square is cut out and averaged to this many pixels a side.
        mended: Collects what had to be changed.
        keep_negative: Keep negative samples, which are colours outside Rec.709.

    Returns:
        The clip. Reading a frame with more than 5% of NaN or infinite pixels raises `InputError`.
    """
    if square:
        side = min(clip.height, clip.width)
        clip = trim(clip, (clip.height - side) // 2, (clip.width - side) // 2, side, side)

    def read(index: int) -> np.ndarray:
        frame = clip.read(index)
        low, high = map(float, as_tensor(frame).aminmax())
        if not math.isfinite(high - low):
            frame, mended.repaired[index] = _repair(frame, f"{clip.name}, frame {index}")
        if square:
            frame = area_average(as_tensor(frame), square).numpy()
        if low >= 0 or keep_negative:
            return np.ascontiguousarray(frame)
        mended.clamped[index] = int(np.count_nonzero(frame < 0))
        return np.maximum(frame, 0)

    return replace(clip, read=read, height=square or clip.height, width=square or clip.width)


def _repair(frame: np.ndarray, source: str) -> tuple[np.ndarray, int]:
    """The frame with each bad pixel set to the mean of its good neighbours, and the number of bad pixels."""
    bad = ~np.isfinite(frame).all(-1)
    if bad.mean() > MAX_REPAIRED_SHARE:
        raise InputError(f"{source}: {bad.mean():.0%} of its pixels are NaN or infinite, too many to repair")
    frame = np.where(bad[..., None], np.float32(0), frame)
    rows, columns = np.nonzero(bad)
    down, across = np.mgrid[:3, :3].reshape(2, 9, 1)
    neighbours = rows + down, columns + across  # in a frame that is padded by one pixel
    total = np.pad(frame, ((1, 1), (1, 1), (0, 0)))[neighbours].sum(0, dtype=np.float64)
    good_neighbours = np.pad(~bad, 1)[neighbours].sum(0)
    frame[bad] = total / np.maximum(good_neighbours, 1)[:, None]
    return frame, len(rows)


def area_average(frame: Tensor, side: int) -> Tensor:
    """Resize a frame to a square, weighting each pixel by the area that it shares with the new one.

    Args:
        frame: Height × width × RGB of linear light.
        side: The side of the result, in pixels.

    Returns:
        Side × side × RGB.
    """
    for _ in range(2):  # once for the rows and, after transposing, once for the columns
        edges = torch.arange(side + 1, dtype=torch.float64) * len(frame) / side
        start, end = edges[:-1], edges[1:]
        averaged = frame.new_zeros(side, *frame.shape[1:])
        for tap in range(math.ceil(len(frame) / side) + 1):
            row = start.floor() + tap
            share = (end.minimum(row + 1) - start.maximum(row)).clamp(min=0) / (end - start)
            rows = frame.index_select(0, row.long().clamp(max=len(frame) - 1))
            averaged.addcmul_(rows, share.to(frame.dtype)[:, None, None])
        frame = averaged.transpose(0, 1).contiguous()
    return frame
