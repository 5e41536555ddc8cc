"""PSNR, in dB: over whole frames, and over the pixels that the input lost."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from hdrbench.imaging.tensors import strips
from hdrbench.metrics.encoding import PU21_WHITE
from hdrbench.metrics.meter import Footage, FrameMean, MaskKind, Meter, Value, ratio, settled, total
from hdrbench.metrics.picture import Picture

# An exact match has an infinite PSNR, which would swallow every mean that it enters. This stands in for
# it: an error of 1/400 of a PU21 unit, finer than 16-bit PQ can store.
CEILING_DB = 100.0


def whole(footage: Footage) -> Meter:
    """Make the meter of `pu21_psnr`.

    Args:
        footage: The scene.

    Returns:
        A meter of 10 log₁₀(256² / MSE) of PU21-encoded R, G and B (Mantiuk and Azimi 2021).
    """

    def measure(test: Picture, reference: Picture) -> Value:
        error = settled(test.pu_squared_error(reference).sum())
        return _decibels(ratio(error, 3 * reference.pixel_count))

    return _MeanDecibels(footage, measure)


def of_luminance(footage: Footage) -> Meter:
    """Make the meter of `pu21_psnr_y`.

    Args:
        footage: The scene.

    Returns:
        A meter of 10 log₁₀(256² / MSE) of PU21-encoded luminance.
    """

    def measure(test: Picture, reference: Picture) -> Value:
        error = _squared_error(test.pu_luminance, reference.pu_luminance)
        return _decibels(ratio(error, reference.pixel_count))

    return _MeanDecibels(footage, measure)


def linear(footage: Footage) -> Meter:
    """Make the meter of `psnr`.

    Args:
        footage: The scene.

    Returns:
        A meter of 10 log₁₀(peak² / MSE) of linear R, G and B. The peak is the reference frame's largest
        sample.
    """

    def measure(test: Picture, reference: Picture) -> Value:
        error = _squared_error(test.shown(test.frame), reference.shown(reference.frame))
        return _decibels(ratio(error, 3 * reference.pixel_count), reference.peak or math.nan)

    return _MeanDecibels(footage, measure)


class Masked(Meter):
    """PU21-PSNR over the input's clipped or dark pixels.

    The error is pooled over the whole clip, since a frame may have few such pixels or none.
    """

    def __init__(self, footage: Footage, kind: MaskKind) -> None:
        self.pixels, self.compared = partial(footage.pixels, kind), footage.compared
        self.error: Value = 0.0
        self.samples = 0

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Add the frame's error to the pool, and return its own PSNR."""
        pixels = self.pixels(index)
        if reference.region is not None:
            pixels = pixels[reference.region.flatten().index_select(0, pixels)]
        error = settled(test.pu_squared_error(reference).flatten().index_select(0, pixels).sum())
        self.error = self.error + error
        self.samples += 3 * len(pixels)
        return self._psnr(error, 3 * len(pixels))

    def result(self) -> Value:
        """Return the PSNR of the pool, which is undefined if it is empty."""
        return self._psnr(self.error, self.samples)

    def _psnr(self, error: Value, samples: int) -> Value:
        psnr = _decibels(ratio(error, samples))
        return _capped(psnr) if self.compared else psnr


class _MeanDecibels(FrameMean):
    """A mean in which no frame counts for more than the ceiling.

    Outside a comparison, a single picture keeps its plain PSNR, and equal clips get infinity.
    """

    def __init__(self, footage: Footage, measure: Callable[[Picture, Picture], Value]) -> None:
        super().__init__(footage, measure)
        self.all_exact = True

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        psnr = super().add(index, test, reference)
        self.all_exact = self.all_exact and bool(psnr == math.inf)
        if self.footage.compared or self.footage.length > 1:
            self.values[-1] = _capped(psnr)
        return self.values[-1]

    def result(self) -> Value:
        mean = super().result()
        return mean + math.inf if self.all_exact and not self.footage.compared else mean


def _capped(psnr: Value) -> Value:
    return CEILING_DB if psnr > CEILING_DB else psnr


def _decibels(mean_square: Value, peak: float = PU21_WHITE) -> Tensor:
    share = mean_square / peak**2
    return -10 * (share if isinstance(share, Tensor) else torch.tensor(share, dtype=torch.float64)).log10()


def _squared_error(test: Tensor, reference: Tensor) -> Value:
    return settled(total((a - b).square().sum() for a, b in strips(test, reference)))
