"""PU21-PSNR, over whole frames and over clipped pixels."""

import math

from torch import Tensor

from hdrbench.metrics.meter import Footage, FrameMean, ratio
from hdrbench.metrics.picture import PU21_WHITE, Picture
from hdrbench.tensors import strips


def decibels(mean_square: float) -> float:
    return math.inf if mean_square == 0 else 10 * math.log10(PU21_WHITE**2 / mean_square)


def squared_error(test: Tensor, reference: Tensor) -> float:
    return sum(float((a - b).square_().sum()) for a, b in strips(test, reference))


def whole(_: Footage) -> FrameMean:
    return FrameMean(lambda test, ref: decibels(squared_error(test.pu_rgb, ref.pu_rgb) / ref.pu_rgb.numel()))


class Clipped:
    """Pools the error over the whole clip, since a frame may have few clipped pixels or none."""

    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self.error, self.samples = 0.0, 0

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        pixels = self.footage.clipped(index)
        error = squared_error(*(p.pu_rgb.flatten(0, 1).index_select(0, pixels) for p in (test, reference)))
        self.error += error
        self.samples += 3 * len(pixels)
        return decibels(ratio(error, 3 * len(pixels)))

    def result(self) -> float:
        return decibels(ratio(self.error, self.samples))
