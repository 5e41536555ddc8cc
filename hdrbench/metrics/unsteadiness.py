"""Flicker: how unsteady the error of an output is over time."""

import math
from collections import deque
from itertools import pairwise

import torch
from torch import Tensor

from hdrbench.metrics.meter import Footage, Value, ratio, settled
from hdrbench.metrics.picture import Picture

TILES = 4


class Flicker:
    """The root mean square of the second difference in time of each tile's mean PU21 error."""

    def __init__(self, _: Footage) -> None:
        self.errors: deque[Tensor] = deque(maxlen=3)
        self.squares: list[Value] = []

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        self.errors.append(_tile_means(test.pu_luminance - reference.pu_luminance))
        if len(self.errors) < 3:
            return math.nan
        self.squares.append(settled((self.errors[0] - 2 * self.errors[1] + self.errors[2]).square().mean()))
        return self.squares[-1] ** 0.5

    def result(self) -> Value:
        return ratio(sum(self.squares), len(self.squares)) ** 0.5


def _tile_means(plane: Tensor) -> Tensor:
    for _ in range(2):
        edges = [tile * len(plane) // TILES for tile in range(TILES + 1)]
        plane = torch.stack([plane[start:end].mean(0) for start, end in pairwise(edges)], 1)
    return plane
