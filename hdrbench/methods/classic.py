"""Classic operators. Each gives a new luminance L', and each pixel's RGB is multiplied by L' / L."""

import math
from collections.abc import Callable
from functools import wraps

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.colour import largest_channel, luminance
from hdrbench.imaging.tensors import as_tensor, quantile
from hdrbench.methods import Expand, per_frame

LOG_EPSILON = 1e-6  # keeps the logarithm of black finite
CELLS_A_SIGMA = 2  # the resolution of the bilateral grid
LEAST_EXPONENT = -60  # of a Gaussian weight; smaller ones become subnormal numbers, which are slow

MASIA_REGRESSION = (2.4379, 0.2319, -1.1228, 0.0085)  # constant, log mean, key, percentage overexposed
MASIA_OVEREXPOSED = 254 / TOP_CODE
MASIA_LEAST_GAMMA = 0.1  # the regression falls to 0, and below, on dark frames

HUO_FILTERS = (16, 0.3), (10, 0.1)  # sigma in pixels and in luminance

KOVALESKI_GAMMA = 2.2  # of the codes in which its threshold and its tonal sigma are given
KOVALESKI_TONAL_CODES = 25
KOVALESKI_WIDTH = 1920  # of the frame for which its spatial sigma is given
KOVALESKI_BLACK, KOVALESKI_PEAK = 0.3, 1200.0  # cd/m²
KOVALESKI_BOOST = 4


def _operator(function: Callable[..., Tensor]) -> Expand:
    """Make a method of a function from a linear frame to its new luminance."""

    @wraps(function)
    def expand(frame: np.ndarray, **parameters: float) -> np.ndarray:
        rgb = as_tensor(frame)
        before = luminance(rgb)
        return (rgb * (function(rgb, **parameters) / before).where(before > 0, 0)[..., None]).numpy()

    return per_frame(expand)


def bilateral(values: Tensor, guide: Tensor, spatial: float, tonal: float) -> Tensor:
    """A cross-bilateral filter with Gaussian weights, on the coarse grid of Paris and Durand 2006.

    Args:
        values: The height × width map to smooth.
        guide: A map of the same size, not negative, whose edges are kept.
        spatial: Sigma in pixels.
        tonal: Sigma in the guide's units.

    Returns:
        The smoothed map.
    """
    cell, level = max(1, int(spatial / CELLS_A_SIGMA)), guide / (tonal / CELLS_A_SIGMA)
    rows, columns = torch.arange(guide.shape[0])[:, None], torch.arange(guide.shape[1])
    shape = int(level.max()) + 2, len(rows) // cell + 1, len(columns) // cell + 1

    # Each cell of the grid holds the sum of its pixels' values, and their number.
    places = ((level.round().long() * shape[1] + rows // cell) * shape[2] + columns // cell).flatten()
    sums, counts = (
        places.bincount(values.flatten(), math.prod(shape)),
        places.bincount(None, math.prod(shape)),
    )
    grid = torch.stack([sums.float(), counts.float()]).view(2, *shape)

    # Each product blurs along the first of the three axes, and moves it to the end.
    for size, sigma in zip(shape, (CELLS_A_SIGMA, spatial / cell, spatial / cell), strict=True):
        distances = torch.arange(size) - torch.arange(size)[:, None]
        gaussian = (-0.5 * (distances / sigma) ** 2).clamp(min=LEAST_EXPONENT).exp()
        grid = torch.tensordot(grid, gaussian, ([1], [0]))

    axes = torch.broadcast_tensors((columns + 0.5) / cell, (rows + 0.5) / cell, level + 0.5)
    centres = torch.stack(axes, -1) * 2 / torch.tensor(shape[::-1]) - 1
    sampled = grid_sample(grid[None], centres[None, None], padding_mode="border", align_corners=False)
    total, weight = sampled[0, :, 0]
    return total / weight


@_operator
def akyuz(rgb: Tensor, peak: float, gamma: float) -> Tensor:
    """Stretch luminance to a display's range (Akyüz et al. 2007): L' = peak·((L − min) / (max − min))^gamma.

    Args:
        rgb: Height × width × RGB linear light, with white at 1.
        peak: The display's peak, in cd/m².
        gamma: The exponent. 1 is a linear stretch.

    Returns:
        The new luminance, in cd/m².
    """
    light = luminance(rgb)
    low, high = light.aminmax()
    return peak * ((light - low) / (high - low) if high > low else light) ** gamma


@_operator
def landis(rgb: Tensor, peak: float, threshold: float, exponent: float) -> Tensor:
    """Lift what is above a threshold R (Landis 2002): L' = (1 − k)·L + k·peak·L.

    The share k is ((L − R) / (max − R))^exponent above the threshold, and 0 below.

    Args:
        rgb: Height × width × RGB linear light, with white at 1.
        peak: What the brightest pixel is multiplied by.
        threshold: R, as a luminance.
        exponent: How late the lift sets in.

    Returns:
        The new luminance, with the input's white at 1.
    """
    light = luminance(rgb)
    weight = ((light - threshold) / (light.max() - threshold)).where(light > threshold, 0) ** exponent
    return light.lerp(peak * light, weight)


@_operator
def masia(rgb: Tensor, peak: float) -> Tensor:
    """Apply a gamma that is predicted from the frame's statistics (Masia et al. 2017): L' = peak·L^gamma.

    The gamma is 2.4379 + 0.2319·m − 1.1228·k + 0.0085·p. Here m is the mean of ln L, the key k is the place
    of m between the logarithms of the 1st and the 99th percentile, and p is the percentage overexposed.

    Args:
        rgb: Height × width × RGB linear light, with white at 1.
        peak: The display's peak, in cd/m².

    Returns:
        The new luminance, in cd/m².
    """
    light = luminance(rgb)
    lit, log_mean = light[light > 0], float((light + LOG_EPSILON).log().mean())
    low, high = (math.log(quantile(lit, share)) if len(lit) else 0 for share in (0.01, 0.99))
    key = (log_mean - low) / (high - low) if high > low else 0.5
    overexposed = 100 * float((light >= MASIA_OVEREXPOSED).float().mean())
    constant, by_mean, by_key, by_overexposed = MASIA_REGRESSION
    gamma = constant + by_mean * log_mean + by_key * key + by_overexposed * overexposed
    return peak * light ** max(gamma, MASIA_LEAST_GAMMA)


@_operator
def huo(rgb: Tensor, peak: float, exponent: float) -> Tensor:
    """Invert the retina's response (Huo et al. 2014): L' = peak·(L / max)·(Sⁿ + Gⁿ)^(1/n).

    The surround S is L after two bilateral filters, and G is the geometric mean of L.

    Args:
        rgb: Height × width × RGB linear light, with white at 1.
        peak: The display's peak, in cd/m².
        exponent: n, the retina's sensitivity.

    Returns:
        The new luminance, in cd/m².
    """
    surround = light = luminance(rgb)
    for spatial, tonal in HUO_FILTERS:
        surround = bilateral(surround, surround, spatial, tonal)
    level = (light + LOG_EPSILON).log().mean().exp()
    return light / light.max() * peak * (surround**exponent + level**exponent) ** (1 / exponent)


@_operator
def kovaleski(rgb: Tensor, threshold: float, sigma: float) -> Tensor:
    """Boost around highlights (Kovaleski and Oliveira 2014): L' = (0.3 + 1199.7·L)·(1 + 3·B) / 4.

    B is the mask of the highlights, spread by a bilateral filter that stops at the edges of L.

    Args:
        rgb: Height × width × RGB linear light, with white at 1.
        threshold: The 8-bit code above which a channel is a highlight.
        sigma: How far the boost spreads, in pixels of a frame whose longer side is 1920.

    Returns:
        The new luminance, in cd/m².
    """
    light = luminance(rgb)
    highlights = (largest_channel(rgb) > (threshold / TOP_CODE) ** KOVALESKI_GAMMA).float()
    tonal = (KOVALESKI_TONAL_CODES / TOP_CODE) ** KOVALESKI_GAMMA
    spread = bilateral(highlights, light, sigma * max(light.shape) / KOVALESKI_WIDTH, tonal)
    stretched = KOVALESKI_BLACK + (KOVALESKI_PEAK - KOVALESKI_BLACK) * light
    return stretched * (1 + (KOVALESKI_BOOST - 1) * spread) / KOVALESKI_BOOST
