"""Gaussian filtering as products with a banded matrix: faster on a CPU than a one-channel convolution."""

from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from hdrbench.tensors import strip_rows

BLOCK = 16


def gaussian_taps(sigma: float, radius: int) -> Tensor:
    taps = (-0.5 * (torch.arange(-radius, radius + 1, dtype=torch.float64) / sigma) ** 2).exp()
    return taps / taps.sum()


@cache
@torch.inference_mode(False)  # a later call may want gradients
def _band(sigma: float, radius: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    taps = gaussian_taps(sigma, radius)
    return torch.stack([pad(taps, (row, BLOCK - 1 - row)) for row in range(BLOCK)]).to(device, dtype)


def padded_strips(image: Tensor, radius: int) -> Iterator[tuple[Tensor, tuple[slice, slice]]]:
    """Strips of an image for `blur`, each with the part of its result that lies within the image.

    They overlap by the filter's reach, replicate the borders, and are filled up to whole blocks.
    """
    height, width = image.shape
    margins = (radius, radius + -width % BLOCK, radius, radius + -height % BLOCK)
    padded = pad(image[None], margins, mode="replicate")[0]
    rows = -(-strip_rows(image) // BLOCK) * BLOCK
    for top in range(0, height, rows):
        yield padded[top : top + rows + 2 * radius], (slice(height - top), slice(width))


def blur(strip: Tensor, sigma: float, radius: int) -> Tensor:
    """Filter one of `padded_strips`, which loses its margins."""
    band = _band(sigma, radius, strip.dtype, strip.device)
    reach = BLOCK + 2 * radius
    columns = (band @ strip.unfold(0, reach, BLOCK).transpose(1, 2)).flatten(0, 1)
    return (columns.unfold(1, reach, BLOCK).flatten(0, 1) @ band.T).view(len(columns), -1)
