"""Simoncelli's steerable pyramid. Its filters are large and not separable, so they go by FFT."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from scipy.fft import next_fast_len
from scipy.signal import convolve2d
from torch import Tensor, fft
from torch.nn.functional import pad


@dataclass(frozen=True, eq=False)
class _Filter:
    taps: np.ndarray

    def then(self, other: _Filter) -> _Filter:
        """Both in one. That is exact at the mirrored borders too, as long as the first is symmetric."""
        return _Filter(convolve2d(self.taps, other.taps))


@lru_cache(maxsize=64)
def _spectrum(kernel: _Filter, size: tuple[int, int], dtype: torch.dtype, device: torch.device) -> Tensor:
    offsets = np.arange(len(kernel.taps)) - len(kernel.taps) // 2
    down, across = (
        np.exp(2j * np.pi * np.outer(f, offsets)) for f in (np.fft.fftfreq(size[0]), np.fft.rfftfreq(size[1]))
    )
    return torch.from_numpy(down @ kernel.taps @ across.T).to(device, dtype)


def _correlations(plane: Tensor, kernels: Sequence[_Filter]) -> Iterator[Tensor]:
    """With each kernel, mirroring the plane about its edge samples."""
    (height, width), reach = plane.shape, max(len(kernel.taps) for kernel in kernels) // 2
    size = (
        next_fast_len(height + 2 * reach, real=True),
        2 * next_fast_len((width + 1) // 2 + reach, real=True),
    )
    spectrum = fft.rfft2(pad(plane[None], [reach] * 4, "reflect")[0], size)
    for kernel in kernels:
        filtered = fft.irfft2(spectrum * _spectrum(kernel, size, spectrum.dtype, plane.device), size)
        yield filtered[reach : reach + height, reach : reach + width]


class Pyramid:
    """A division of a plane into bands of frequency and orientation.

    Args:
        high: The taps of the filter that gives the finest band.
        first_low: Those of the low-pass filter that gives the rest.
        low: Those of the low-pass filter before each halving.
        bands: Those of each orientation's band-pass filter.
    """

    def __init__(
        self, high: np.ndarray, first_low: np.ndarray, low: np.ndarray, bands: list[np.ndarray]
    ) -> None:
        self.high, self.first_low, self.low = _Filter(high), _Filter(first_low), _Filter(low)
        self.level = [*map(_Filter, bands), self.low]
        self.first_level = [self.high, *map(self.first_low.then, self.level)]
        self.reversed_bands = [_Filter(taps[::-1, ::-1]) for taps in bands]

    def deepest(self, shape: Sequence[int]) -> int:
        """Count the levels that a plane has room for.

        Args:
            shape: Its height and width.

        Returns:
            The largest `depth` for `analyse`.
        """
        return (min(shape) // len(self.low.taps)).bit_length()

    def analyse(self, plane: Tensor, depth: int) -> list[list[Tensor]]:
        """Divide a plane into bands.

        Args:
            plane: Height × width values.
            depth: The number of band-pass levels.

        Returns:
            The planes of the high-pass band, of each level and of the base band. Those of band n are divided
            by its gain of 2ⁿ.
        """
        high, *planes, low = _correlations(plane, self.first_level)
        bands = [[high], [oriented.mul_(0.5) for oriented in planes]]
        for _ in range(1, depth):
            *planes, low = _correlations(low[::2, ::2] * 0.5, self.level)
            bands.append([oriented.mul_(0.5) for oriented in planes])
        return [*bands, [low[::2, ::2] * 0.25]]

    def synthesise(self, bands: list[list[Tensor]]) -> Tensor:
        """Put bands together again.

        Args:
            bands: Planes as `analyse` gives them, but multiplied by their gains.

        Returns:
            One plane of the full size.
        """
        total = bands[-1][0]
        for planes in reversed(bands[1:-1]):
            spread = torch.zeros_like(planes[0])
            spread[::2, ::2] = total
            parts = zip([spread, *planes], [self.low, *self.reversed_bands], strict=True)
            total = torch.stack([next(_correlations(plane, [kernel])) for plane, kernel in parts]).sum(0)
        return next(_correlations(total, [self.first_low])) + next(_correlations(bands[0][0], [self.high]))
