"""PIQUE (Venkatanath et al. 2015), with the input convention of the pypiqe port."""

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.tensors import TINY, in_strips
from hdrbench.metrics.features import root
from hdrbench.metrics.gaussian import local_moments, strip_height
from hdrbench.metrics.meter import Footage, FrameMean, Meter

SIGMA, RADIUS = 7 / 6, 3  # of the window in which contrast is normalised
BLOCK = 16  # the side of the squares that are judged
SEGMENT = 6  # a block has an artefact if so many pixels in a row along its edge are flat
ACTIVE_VARIANCE = 0.1  # blocks with less are not judged
FLAT_DEVIATION = 0.1
CENTRE_COLUMNS = [7, 8]
SURROUND_COLUMNS = [column for column in range(BLOCK) if column not in (7, 9)]  # as in MATLAB's piqe


def pique(plane: Tensor) -> Tensor:
    """Judge a picture's blockiness and noise, without a reference.

    Args:
        plane: Height × width values of 0 or more, usually PU21-encoded luminance. They are scaled to
            8-bit codes, with the largest at 255.

    Returns:
        A score from 0 to about 100, where lower is better. A flat or black plane gets 100.

    Example:
        >>> float(pique(torch.ones(32, 32)))
        100.0
    """
    codes = _whole_blocks(_codes(plane))
    rows = strip_height(codes)
    strips = zip(codes.split(rows), local_moments(codes, SIGMA, RADIUS, rows), strict=True)
    summaries = [_summarise((strip - mean) / (root(variance) + 1)) for strip, (mean, variance) in strips]
    totals, squares, edges = map(torch.cat, zip(*summaries, strict=True))
    variance = _column_variance(totals, squares, list(range(BLOCK)))
    distortion = _is_blocky(edges) * (1 - variance) + _is_noisy(totals, squares, variance) * variance
    active = variance > ACTIVE_VARIANCE
    return 100 * (1 + (distortion * active).sum()) / (1 + active.sum())


def meter(footage: Footage) -> Meter:
    """Make the meter of `pu21_pique`.

    Args:
        footage: The scene.

    Returns:
        A meter of `pique` of PU21-encoded luminance.
    """
    return FrameMean(footage, lambda test, _: pique(test.pu_luminance))


def _codes(plane: Tensor) -> Tensor:
    largest = plane.amax().clamp(min=TINY)

    def rounded(strip: Tensor) -> Tensor:
        exact = (strip / largest).mul_(TOP_CODE)
        codes = (exact.detach() + 0.5).floor_()
        # Gradients pass the rounding as if it were not there.
        return codes + (exact - exact.detach()) if exact.requires_grad else codes

    return in_strips(rounded, plane)


def _whole_blocks(plane: Tensor) -> Tensor:
    """Mirrored at the bottom and on the right, up to multiples of BLOCK."""
    for axis, size in enumerate(plane.shape):
        if size % BLOCK:
            mirrored = np.pad(np.arange(size), (0, -size % BLOCK), "symmetric")[size:]
            margin = plane.index_select(axis, torch.from_numpy(mirrored).to(plane.device))
            plane = torch.cat([plane, margin], axis)
    return plane


def _summarise(strip: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each block: its columns' sums, their sums of squares, and its four edges."""
    blocks = strip.unflatten(0, (-1, BLOCK)).unflatten(2, (-1, BLOCK))  # block row, row, block column, column
    edges = torch.stack([blocks[:, 0], blocks[:, -1], blocks[..., 0].mT, blocks[..., -1].mT], 2)
    return blocks.sum(1), blocks.square().sum(1), edges


def _variance(total: Tensor, squares: Tensor, count: int) -> Tensor:
    return (squares.addcmul(total, total, value=-1 / count) / (count - 1)).clamp(min=0)


def _column_variance(totals: Tensor, squares: Tensor, columns: list[int]) -> Tensor:
    chosen = totals.new_tensor([column in columns for column in range(BLOCK)])
    return _variance(totals @ chosen, squares @ chosen, BLOCK * len(columns))


def _is_noisy(totals: Tensor, squares: Tensor, variance: Tensor) -> Tensor:
    centre, surround = (_column_variance(totals, squares, c) for c in (CENTRE_COLUMNS, SURROUND_COLUMNS))
    deviation, contrast = variance.sqrt(), (centre / surround).sqrt().nan_to_num(0, torch.inf)
    return deviation > 2 * (deviation - contrast).abs() / deviation.maximum(contrast)


def _is_blocky(edges: Tensor) -> Tensor:
    places, starts = torch.arange(BLOCK), torch.arange(BLOCK - SEGMENT + 1)[:, None]
    segments = ((places >= starts) & (places < starts + SEGMENT)).to(edges)
    samples = edges.detach().reshape(-1, BLOCK).T
    flattest = _variance(segments @ samples, segments @ samples.square(), SEGMENT).amin(0)
    return flattest.view(edges.shape[:3]).amin(2) < FLAT_DEVIATION**2
