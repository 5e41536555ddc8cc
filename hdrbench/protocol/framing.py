"""From pixels as stored to the scene in front of the camera: repaired, cropped and not negative."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor

MAX_REPAIRED_SHARE = 0.05


class Mended:
    """What had to change in a clip, by frame, so that reading a frame twice counts it once."""

    def __init__(self) -> None:
        self.repaired: Counter[int] = Counter()
        self.clamped: Counter[int] = Counter()

    def notes(self) -> list[str]:
        counts = {
            "NaN or infinite pixels were replaced by the mean of their finite neighbours": self.repaired,
            "negative samples were clamped to 0": self.clamped,
        }
        return [f"{count.total():,} {what}" for what, count in counts.items() if count.total()]


def trim(clip: Clip, rows: int, columns: int, height: int, width: int) -> Clip:
    """The `height` × `width` window that starts after `rows` and `columns`."""
    return clip.map(lambda f: f[rows : rows + height, columns : columns + width], height=height, width=width)


def trim_border(clip: Clip, border: int) -> Clip:
    if min(clip.height, clip.width) <= 2 * border:
        raise InputError(f"{clip.name}: {clip.width}×{clip.height} is too small for a border of {border}")
    return trim(clip, border, border, clip.height - 2 * border, clip.width - 2 * border)


def frame_scene(clip: Clip, square: int | None, mended: Mended) -> Clip:
    """An HDR clip made fit to be a reference, cut and averaged to `square` if that is given."""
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
        mended.clamped[index] = 0 if low >= 0 else int(np.count_nonzero(frame < 0))
        return np.maximum(frame, 0) if mended.clamped[index] else np.ascontiguousarray(frame)

    return replace(clip, read=read, height=square or clip.height, width=square or clip.width)


def _repair(frame: np.ndarray, source: str) -> tuple[np.ndarray, int]:
    bad = ~np.isfinite(frame).all(-1)
    if bad.mean() > MAX_REPAIRED_SHARE:
        raise InputError(f"{source}: {bad.mean():.0%} of its pixels are NaN or infinite, too many to repair")
    frame = np.where(bad[..., None], np.float32(0), frame)
    rows, columns = np.nonzero(bad)
    down, across = np.mgrid[:3, :3].reshape(2, 9, 1)
    around = rows + down, columns + across
    total = np.pad(frame, ((1, 1), (1, 1), (0, 0)))[around].sum(0, dtype=np.float64)
    frame[bad] = total / np.maximum(np.pad(~bad, 1)[around].sum(0), 1)[:, None]
    return frame, len(rows)


def area_average(frame: Tensor, side: int) -> Tensor:
    """Resize to `side` × `side`, weighting each pixel by the area that it shares with the new one."""
    for _ in range(2):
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
