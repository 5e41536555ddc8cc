"""Gaussian filtering as products with a banded matrix: faster on a CPU than a one-channel convolution."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from hdrbench.imaging.tensors import strip_rows
from hdrbench.metrics import shortcuts

BLOCK = 16  # samples that one product gives; strips are whole multiples of it


@cache
@torch.inference_mode(False)  # a later call may want gradients
def gaussian_taps(sigma: float, radius: int) -> Tensor:
    """Sample a Gaussian.

    Args:
        sigma: Its standard deviation, in samples.
        radius: The number of taps on each side of the middle one.

    Returns:
        The taps in float64, which sum to 1. The caller must not change them.
    """
    taps = (-0.5 * (torch.arange(-radius, radius + 1, dtype=torch.float64) / sigma) ** 2).exp()
    return taps / taps.sum()


def local_moments(plane: Tensor, sigma: float, radius: int, rows: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Find the mean and the variance around each pixel, in a Gaussian window with replicated borders.

    Args:
        plane: Height × width values, or a stack of such planes.
        sigma: The window's standard deviation, in pixels.
        radius: How far it reaches.
        rows: The height of the strips to work in, from `strip_height`.

    Yields:
        For each strip from the top, its means and its variances.
    """
    if plane.ndim == 2 and shortcuts.applies(plane):
        taps = gaussian_taps(sigma, radius)
        for top in range(0, len(plane), rows):
            yield shortcuts.local_moments(plane, top, min(top + rows, len(plane)), taps)
        return
    for strip, inside in padded_strips(plane, radius, rows):
        # Taking a constant off first keeps float32 from losing the variance in a large square.
        centre = strip.detach().mean((-2, -1), keepdim=True)
        strip = strip - centre
        mean = blur(strip, sigma, radius)
        variance = blur(strip.square(), sigma, radius).addcmul(mean, mean, value=-1).clamp(min=0)
        yield (mean + centre)[inside], variance[inside]


def strip_height(image: Tensor) -> int:
    """Choose how many rows to filter at a time.

    Args:
        image: A plane, or a stack of planes.

    Returns:
        A multiple of `BLOCK`. A stack, or a plane on a GPU or with gradients, is taken whole.
    """
    rows = strip_rows(image) if image.ndim == 2 else image.shape[-2]
    return -(-rows // BLOCK) * BLOCK


def padded_strips(image: Tensor, radius: int, rows: int = 0) -> Iterator[tuple[Tensor, tuple[Any, ...]]]:
    """Cut a plane into strips for `blur`.

    They overlap by the filter's reach, replicate the borders, and are filled up to whole blocks.

    Args:
        image: A plane, or a stack of planes.
        radius: The filter's reach.
        rows: The height of the strips. By default, `strip_height(image)`.

    Yields:
        Each strip, and the index of the part of its blurred version that lies inside the plane.
    """
    height, width = image.shape[-2:]
    margins = (radius, radius + -width % BLOCK, radius, radius + -height % BLOCK)
    padded = pad(image[None], margins, mode="replicate")[0]
    rows = rows or strip_height(image)
    for top in range(0, height, rows):
        yield padded[..., top : top + rows + 2 * radius, :], (..., slice(height - top), slice(width))


def blur(strip: Tensor, sigma: float, radius: int) -> Tensor:
    """Filter with a Gaussian along both axes.

    Args:
        strip: One of `padded_strips`.
        sigma: The standard deviation, in pixels.
        radius: The reach that the strip was padded for.

    Returns:
        The blurred strip, without its margins.
    """
    band = _band(sigma, radius, strip.dtype, strip.device)
    reach = BLOCK + 2 * radius
    columns = (band @ strip.unfold(-2, reach, BLOCK).mT).flatten(-3, -2)
    return (columns.unfold(-1, reach, BLOCK).reshape(-1, reach) @ band.T).view(*columns.shape[:-1], -1)


@cache
@torch.inference_mode(False)
def _band(sigma: float, radius: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    taps = gaussian_taps(sigma, radius)
    return torch.stack([pad(taps, (row, BLOCK - 1 - row)) for row in range(BLOCK)]).to(device, dtype)
