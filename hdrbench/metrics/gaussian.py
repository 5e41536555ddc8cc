"""Gaussian filtering as products with a banded matrix: faster on a CPU than a one-channel convolution."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from hdrbench.imaging.tensors import strip_rows

BLOCK = 16


def gaussian_taps(sigma: float, radius: int) -> Tensor:
    taps = (-0.5 * (torch.arange(-radius, radius + 1, dtype=torch.float64) / sigma) ** 2).exp()
    return taps / taps.sum()


@cache
@torch.inference_mode(False)  # a later call may want gradients
def _band(sigma: float, radius: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    taps = gaussian_taps(sigma, radius)
    return torch.stack([pad(taps, (row, BLOCK - 1 - row)) for row in range(BLOCK)]).to(device, dtype)


def padded_strips(image: Tensor, radius: int) -> Iterator[tuple[Tensor, tuple[Any, ...]]]:
    """Strips of an image or a stack for `blur`, each with the part of its result that lies inside.

    They overlap by the filter's reach, replicate the borders, and are filled up to whole blocks.
    """
    height, width = image.shape[-2:]
    margins = (radius, radius + -width % BLOCK, radius, radius + -height % BLOCK)
    padded = pad(image[None], margins, mode="replicate")[0]
    rows = -(-(strip_rows(image) if image.ndim == 2 else height) // BLOCK) * BLOCK
    for top in range(0, height, rows):
        yield padded[..., top : top + rows + 2 * radius, :], (..., slice(height - top), slice(width))


def blur(strip: Tensor, sigma: float, radius: int) -> Tensor:
    """Filter one of `padded_strips`, which loses its margins."""
    band = _band(sigma, radius, strip.dtype, strip.device)
    reach = BLOCK + 2 * radius
    columns = (band @ strip.unfold(-2, reach, BLOCK).mT).flatten(-3, -2)
    return (columns.unfold(-1, reach, BLOCK).reshape(-1, reach) @ band.T).view(*columns.shape[:-1], -1)
