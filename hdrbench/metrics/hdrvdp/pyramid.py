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
class Filter:
    taps: np.ndarray

    def then(self, other: "Filter") -> "Filter":
        """Both in one. That is exact at the mirrored borders too, as long as the first is symmetric."""
        return Filter(convolve2d(self.taps, other.taps))


@lru_cache(maxsize=64)
def _spectrum(kernel: Filter, size: tuple[int, int], dtype: torch.dtype, device: torch.device) -> Tensor:
    offsets = np.arange(len(kernel.taps)) - len(kernel.taps) // 2
    down, across = (
        np.exp(2j * np.pi * np.outer(f, offsets)) for f in (np.fft.fftfreq(size[0]), np.fft.rfftfreq(size[1]))
    )
    return torch.from_numpy(down @ kernel.taps @ across.T).to(device, dtype)


def correlations(plane: Tensor, kernels: Sequence[Filter]) -> Iterator[Tensor]:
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
    def __init__(
        self, high: np.ndarray, first_low: np.ndarray, low: np.ndarray, bands: list[np.ndarray]
    ) -> None:
        self.high, self.first_low, self.low = Filter(high), Filter(first_low), Filter(low)
        self.level = [*map(Filter, bands), self.low]
        self.first_level = [self.high, *map(self.first_low.then, self.level)]
        self.reversed_bands = [Filter(taps[::-1, ::-1]) for taps in bands]

    def deepest(self, shape: Sequence[int]) -> int:
        return (min(shape) // len(self.low.taps)).bit_length()

    def analyse(self, plane: Tensor, depth: int) -> list[list[Tensor]]:
        """The planes of each band, over its gain of 2 ** band: high-pass, `depth` levels, and base."""
        high, *planes, low = correlations(plane, self.first_level)
        bands = [[high], [oriented.mul_(0.5) for oriented in planes]]
        for _ in range(1, depth):
            *planes, low = correlations(low[::2, ::2] * 0.5, self.level)
            bands.append([oriented.mul_(0.5) for oriented in planes])
        return [*bands, [low[::2, ::2] * 0.25]]

    def synthesise(self, bands: list[list[Tensor]]) -> Tensor:
        """From planes that have their gains."""
        total = bands[-1][0]
        for planes in reversed(bands[1:-1]):
            spread = torch.zeros_like(planes[0])
            spread[::2, ::2] = total
            parts = zip([spread, *planes], [self.low, *self.reversed_bands], strict=True)
            total = torch.stack([next(correlations(plane, [kernel])) for plane, kernel in parts]).sum(0)
        return next(correlations(total, [self.first_low])) + next(correlations(bands[0][0], [self.high]))
