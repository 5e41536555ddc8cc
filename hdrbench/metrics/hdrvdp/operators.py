"""The filters and look-ups that both versions use."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, fft

from hdrbench.imaging.tensors import TINY, in_strips, power
from hdrbench.metrics.resampling import Taps, separable, with_zeros_outside

WIDEST_SPATIAL_SIGMA = 4.3  # from here on the authors blur by Fourier transform, with other borders
Gain = Callable[[np.ndarray], np.ndarray]  # of the radial frequency, in cycles a sample


def gains_for(shape: Sequence[int], gain: Gain, like: Tensor) -> Tensor:
    """Sample a filter for `doubled_filter`.

    Args:
        shape: The plane's height and width.
        gain: The filter's gain by radial frequency.
        like: A tensor with the wanted type and device.

    Returns:
        The gains, by column frequency and then row frequency.
    """
    quarter = gain(np.hypot(np.fft.rfftfreq(2 * shape[1])[:, None], np.fft.rfftfreq(2 * shape[0])))
    return torch.from_numpy(np.hstack([quarter, quarter[:, -2:0:-1]])).to(like.device, like.dtype)


def doubled_filter(plane: Tensor, gains: Tensor, outside: float | None) -> Tensor:
    """Filter a plane within one of twice its size.

    It takes one axis at a time, so that the rows that are added or cut off again are never transformed.

    Args:
        plane: Height × width values.
        gains: The filter, from `gains_for`.
        outside: The value that fills the rest of the larger plane, or None for the plane's mirror images.

    Returns:
        The filtered plane, at its own size.
    """
    height, width = plane.shape

    def extended(lines: Tensor) -> Tensor:
        return torch.cat([lines, lines.flip(1) if outside is None else torch.zeros_like(lines)], 1)

    def filter_columns(gain: Tensor, columns: Tensor) -> Tensor:
        spectrum = fft.fft(extended(columns.contiguous()))
        return fft.ifft(spectrum.mul_(gain))[:, :height]

    spectra = in_strips(lambda rows: fft.rfft(extended(rows - (outside or 0))), plane)
    spectra = in_strips(filter_columns, gains, spectra.T).T
    level = (outside or 0) * float(gains[0, 0])
    return in_strips(lambda rows: fft.irfft(rows.contiguous(), 2 * width)[:, :width] + level, spectra)


def _gaussian(length: int, sigma: float, replicate: bool) -> Taps:
    spatial = sigma < WIDEST_SPATIAL_SIGMA
    radius = int(6 * sigma + 0.5) // 2 if spatial else math.ceil(6.5 * sigma)
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    positions = np.arange(length)[:, None] + offsets
    # The Fourier blur equals this one around a circle of twice the length, so it mixes the two far edges.
    positions, weights = positions if spatial else positions % (2 * length), weights / weights.sum()
    return (
        (positions.clip(0, length - 1), weights)
        if replicate
        else with_zeros_outside(positions, weights, length)
    )


def blur(plane: Tensor, sigma: float, replicate: bool = False) -> Tensor:
    """Blur with a Gaussian, with the borders of the authors' code.

    Args:
        plane: Height × width values.
        sigma: The standard deviation, in pixels.
        replicate: Whether the borders are replicated. Otherwise there are zeros outside.

    Returns:
        The blurred plane.
    """
    return separable(plane, _gaussian, sigma, replicate)


def magnitude_power(values: Tensor, exponent: float) -> Tensor:
    """Raise magnitudes to a power.

    Args:
        values: Values of either sign.
        exponent: The power.

    Returns:
        A new tensor of |values| ** exponent.
    """
    return power(values.abs().clamp_(min=TINY), exponent)


def interpolate(table: np.ndarray, log_luminance: Tensor) -> Tensor:
    """Look values up in a table, holding its ends.

    Args:
        table: Values at nodes that lie evenly from −5 to 5.
        log_luminance: Where to look, as log₁₀ of cd/m².

    Returns:
        The linearly interpolated values.
    """
    values, slopes = _on_device(table.tobytes(), log_luminance.dtype, log_luminance.device)
    last = len(table) - 1
    place = (log_luminance.flatten() * (last / 10)).add_(last / 2).clamp_(0, last)
    node = place.int()
    return (
        values.index_select(0, node)
        .addcmul_(slopes.index_select(0, node), place.frac_())
        .view(log_luminance.shape)
    )


@lru_cache(maxsize=64)
def _on_device(table: bytes, dtype: torch.dtype, device: torch.device) -> Tensor:
    values = np.frombuffer(table)
    return torch.tensor(np.stack([values, np.diff(values, append=values[-1])]), dtype=dtype, device=device)
