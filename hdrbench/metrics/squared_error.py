"""PSNR: over whole frames, and over the pixels that the input lost."""

import math
from functools import partial

import torch
from torch import Tensor

from hdrbench.imaging.tensors import strips
from hdrbench.metrics.meter import Footage, FrameMean, Value, ratio, settled, total
from hdrbench.metrics.picture import PU21_WHITE, Picture


def decibels(mean_square: Value, peak: Value = PU21_WHITE) -> Value:
    share = mean_square / peak**2
    return -10 * (share if isinstance(share, Tensor) else torch.tensor(share, dtype=torch.float64)).log10()


def squared_error(test: Tensor, reference: Tensor) -> Value:
    return settled(total((a - b).square().sum() for a, b in strips(test, reference)))


def _psnr(test: Tensor, reference: Tensor, peak: Value = PU21_WHITE) -> Value:
    return decibels(squared_error(test, reference) / test.numel(), peak)


def whole(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: _psnr(test.pu_rgb, reference.pu_rgb))


def of_luminance(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: _psnr(test.pu_luminance, reference.pu_luminance))


def linear(_: Footage) -> FrameMean:
    def measure(test: Picture, reference: Picture) -> Value:
        return _psnr(test.shown(test.frame), reference.shown(reference.frame), reference.peak or math.nan)

    return FrameMean(measure)


class Masked:
    """Pools the error over the whole clip, since a frame may have few such pixels or none."""

    def __init__(self, kind: str, footage: Footage) -> None:
        self.pixels = partial(footage.pixels, kind)
        self.error: Value = 0.0
        self.samples = 0

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        pixels = self.pixels(index)
        error = squared_error(*(p.pu_rgb.flatten(0, 1).index_select(0, pixels) for p in (test, reference)))
        self.error = self.error + error
        self.samples += 3 * len(pixels)
        return decibels(ratio(error, 3 * len(pixels)))

    def result(self) -> Value:
        return decibels(ratio(self.error, self.samples))


clipped, dark = partial(Masked, "clipped"), partial(Masked, "dark")
