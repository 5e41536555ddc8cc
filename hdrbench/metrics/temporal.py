"""How steady an output is over time."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from hdrbench.metrics.gaussian import gaussian_taps
from hdrbench.metrics.meter import Footage, ratio
from hdrbench.metrics.picture import Picture

SMOOTHING_SECONDS = 0.15
TILES = 4


class Roughness:
    """The energy, at clipped pixels, of a clip less its Gaussian average over time.

    Only those pixels are kept of the frames within the filter's reach, never whole frames.
    """

    def __init__(self, footage: Footage) -> None:
        sigma = SMOOTHING_SECONDS * footage.fps
        self.radius = int(4 * sigma + 0.5)
        self.taps = gaussian_taps(sigma, self.radius).numpy()
        self.timeline = np.pad(np.arange(footage.length), self.radius, "symmetric")
        self.footage = footage
        self.pending: dict[int, tuple[Tensor, Tensor, Tensor]] = {}  # frame: pixels, first values, residual
        self.seen = 0
        self.energy = 0.0

    def add(self, index: int, picture: Picture) -> None:
        if index < self.seen:
            return
        self.seen += 1
        shown = picture.shown(picture.frame).flatten(0, 1)
        for centre in range(max(0, index - self.radius), min(self.footage.length, index + self.radius + 1)):
            if centre not in self.pending:
                pixels = self.footage.clipped(centre)
                first = shown.index_select(0, pixels)
                self.pending[centre] = pixels, first, torch.zeros_like(first)
            pixels, first, residual = self.pending[centre]
            window = self.timeline[centre : centre + len(self.taps)]
            weight = float(index == centre) - float(self.taps[window == index].sum())
            # The weights sum to 0, so taking the first values off leaves a steady pixel at exactly 0.
            residual.add_(shown.index_select(0, pixels).sub_(first), alpha=weight)
            if index == min(centre + self.radius, self.footage.length - 1):
                self.energy += float(self.pending.pop(centre)[2].square().sum())


class Smoothness:
    """Eilertsen et al.'s S: below 1 the output is rougher than the reference, above 1 smoother."""

    def __init__(self, footage: Footage) -> None:
        self.test, self.reference = Roughness(footage), footage.shared(Roughness)

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        self.test.add(index, test)
        self.reference.add(index, reference)
        return math.nan

    def result(self) -> float:
        return math.sqrt(ratio(self.reference.energy, self.test.energy))


class Flicker:
    """The root mean square of the second difference in time of each tile's mean PU21 error."""

    def __init__(self, _: Footage) -> None:
        self.errors: deque[Tensor] = deque(maxlen=3)
        self.squares: list[float] = []

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        self.errors.append(_tile_means(test.pu_luminance - reference.pu_luminance))
        if len(self.errors) < 3:
            return math.nan
        self.squares.append(float((self.errors[0] - 2 * self.errors[1] + self.errors[2]).square().mean()))
        return math.sqrt(self.squares[-1])

    def result(self) -> float:
        return math.sqrt(ratio(sum(self.squares), len(self.squares)))


def _tile_means(plane: Tensor) -> Tensor:
    for _ in range(2):
        edges = [tile * len(plane) // TILES for tile in range(TILES + 1)]
        plane = torch.stack([plane[start:end].mean(0) for start, end in pairwise(edges)], 1)
    return plane
