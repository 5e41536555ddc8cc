"""PIQUE (Venkatanath et al. 2015), with the input convention of the pypiqe port."""

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.tensors import TINY
from hdrbench.metrics.features import root
from hdrbench.metrics.gaussian import blur, padded_strips
from hdrbench.metrics.meter import Footage, FrameMean, Meter

SIGMA, RADIUS = 7 / 6, 3
BLOCK = 16
SEGMENT = 6
THRESHOLD = 0.1
CENTRE_COLUMNS = [7, 8]
SURROUND_COLUMNS = [column for column in range(BLOCK) if column not in (7, 9)]  # as in MATLAB's piqe


def pique(plane: Tensor) -> Tensor:
    """From 0 to 100; a flat or black plane scores 100."""
    exact = 255 * (plane / plane.max().clamp(min=TINY))
    codes = (exact + 0.5).floor()
    if plane.requires_grad:  # gradients pass the rounding as if it were not there
        codes = codes + (exact - exact.detach())
    for axis, size in enumerate(plane.shape):
        if size % BLOCK:
            mirrored = np.pad(np.arange(size), (0, -size % BLOCK), "symmetric")
            codes = codes.index_select(axis, torch.from_numpy(mirrored).to(codes.device))
    judged = [_judge_blocks(_normalise(strip)) for strip, _ in padded_strips(codes, RADIUS)]
    distortion, active = torch.stack(judged).sum(0)
    return 100 * (1 + distortion) / (1 + active)


def _normalise(strip: Tensor) -> Tensor:
    strip = strip - strip.mean().round()  # keeps the variance exact enough in float32
    mean = blur(strip, SIGMA, RADIUS)
    deviation = root((blur(strip.square(), SIGMA, RADIUS) - mean.square()).abs())
    return (strip[RADIUS:-RADIUS, RADIUS:-RADIUS] - mean) / (deviation + 1)


def _variance(total: Tensor, squares: Tensor, count: int) -> Tensor:
    return ((squares - total.square() / count) / (count - 1)).clamp(min=0)


def _judge_blocks(strip: Tensor) -> Tensor:
    """The summed distortion of a strip's active blocks, and their number."""
    blocks = strip.unflatten(0, (-1, BLOCK)).unflatten(2, (-1, BLOCK))  # block row, row, block column, column
    totals, squares = blocks.sum(1), blocks.square().sum(1)

    def variance_of(columns: list[int]) -> Tensor:
        return _variance(totals[..., columns].sum(-1), squares[..., columns].sum(-1), BLOCK * len(columns))

    variance = variance_of(list(range(BLOCK)))
    deviation = variance.sqrt()
    contrast = (variance_of(CENTRE_COLUMNS) / variance_of(SURROUND_COLUMNS)).sqrt().nan_to_num(0, torch.inf)
    noisy = deviation > 2 * (deviation - contrast).abs() / deviation.maximum(contrast)

    edges = torch.stack([blocks[:, 0], blocks[:, -1], blocks[..., 0].mT, blocks[..., -1].mT], 2)
    offsets = torch.arange(BLOCK, device=strip.device)[:, None] - torch.arange(
        BLOCK - SEGMENT + 1, device=strip.device
    )
    segments = ((offsets >= 0) & (offsets < SEGMENT)).to(strip.dtype)
    blocky = _variance(edges @ segments, edges.square() @ segments, SEGMENT).flatten(2).amin(2) < THRESHOLD**2

    active = variance > THRESHOLD
    return torch.stack([((blocky * (1 - variance) + noisy * variance) * active).sum(), active.sum()])


def meter(footage: Footage) -> Meter:
    """Make the meter of `pu21_pique` for `footage`."""
    return FrameMean(footage, lambda test, _: pique(test.pu_luminance))
