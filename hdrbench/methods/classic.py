"""Classic operators. Each gives a new luminance, and colour is scaled with it."""

import math
from collections.abc import Callable
from functools import wraps

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hdrbench.imaging.colour import largest_channel, luminance
from hdrbench.imaging.tensors import as_tensor, quantile
from hdrbench.methods import Expand, per_frame

GAMMA = 2.2  # of the codes in which the operators' thresholds are given
FLATTEST = 0.1  # Masia's regression falls to a gamma of 0, and below, on dark frames
CELLS_A_SIGMA = 2


def operator(function: Callable[..., Tensor]) -> Expand:
    """A method, of a function from a linear frame to its expanded luminance."""

    @wraps(function)
    def expand(frame: np.ndarray, **parameters: float) -> np.ndarray:
        rgb = as_tensor(frame)
        before = luminance(rgb)
        return (rgb * (function(rgb, **parameters) / before).where(before > 0, 0)[..., None]).numpy()

    return per_frame(expand)


def bilateral(values: Tensor, guide: Tensor, spatial: float, tonal: float) -> Tensor:
    """Gaussian in space and in `guide`, computed on the coarse grid of Paris and Durand 2006."""
    cell, step = max(1, int(spatial / CELLS_A_SIGMA)), tonal / CELLS_A_SIGMA
    rows, columns = (torch.arange(side) for side in guide.shape)
    level = guide / step
    shape = int(level.max()) + 2, len(rows) // cell + 1, len(columns) // cell + 1
    places = (
        (level.round().long() * shape[1] + rows[:, None] // cell) * shape[2] + columns // cell
    ).flatten()
    grid = torch.stack([places.bincount(w, math.prod(shape)).float() for w in (values.flatten(), None)])
    grid = grid.view(2, *shape)
    for size, sigma in zip(shape, (CELLS_A_SIGMA, spatial / cell, spatial / cell), strict=True):
        distances = torch.arange(size) - torch.arange(size)[:, None]
        grid = torch.tensordot(grid, (-0.5 * (distances / sigma) ** 2).clamp(min=-60).exp(), ([1], [0]))
    at = torch.broadcast_tensors((columns + 0.5) / cell, (rows[:, None] + 0.5) / cell, level + 0.5)
    at = torch.stack(at, -1) * 2 / torch.tensor(shape[::-1]) - 1
    total, weight = grid_sample(grid[None], at[None, None], padding_mode="border", align_corners=False)[
        0, :, 0
    ]
    return total / weight


@operator
def akyuz(rgb: Tensor, peak: float, gamma: float) -> Tensor:
    light = luminance(rgb)
    low, high = light.aminmax()
    return peak * ((light - low) / (high - low) if high > low else light) ** gamma


@operator
def landis(rgb: Tensor, peak: float, threshold: float, exponent: float) -> Tensor:
    light = luminance(rgb)
    weight = ((light - threshold) / (light.max() - threshold)).where(light > threshold, 0) ** exponent
    return light.lerp(peak * light, weight)


@operator
def masia(rgb: Tensor, peak: float) -> Tensor:
    light = luminance(rgb)
    lit, log_mean = light[light > 0], float((light + 1e-6).log().mean())
    low, high = (math.log(quantile(lit, share)) if len(lit) else 0 for share in (0.01, 0.99))
    key = (log_mean - low) / (high - low) if high > low else 0.5
    overexposed = 100 * float((light >= 254 / 255).float().mean())
    return peak * light ** max(2.4379 + 0.2319 * log_mean - 1.1228 * key + 0.0085 * overexposed, FLATTEST)


@operator
def huo(rgb: Tensor, peak: float, exponent: float) -> Tensor:
    light = luminance(rgb)
    surround = bilateral(light, light, 16, 0.3)
    surround = bilateral(surround, surround, 10, 0.1)
    level = (light + 1e-6).log().mean().exp()
    return light / light.max() * peak * (surround**exponent + level**exponent) ** (1 / exponent)


@operator
def kovaleski(rgb: Tensor, threshold: float, sigma: float) -> Tensor:
    """`threshold` is a code, and `sigma` is in pixels of a frame 1920 wide."""
    light, bright = luminance(rgb), (largest_channel(rgb) > (threshold / 255) ** GAMMA).float()
    spread = bilateral(bright, light, sigma * max(light.shape) / 1920, (25 / 255) ** GAMMA)
    return (0.3 + 1199.7 * light) * (1 + 3 * spread) / 4
