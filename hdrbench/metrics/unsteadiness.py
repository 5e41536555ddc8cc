"""Flicker: how unsteady the error of an output is over time, in PU21 units."""

import math
from collections import deque
from itertools import pairwise

import torch
from torch import Tensor

from hdrbench.metrics.meter import Footage, Meter, Value, ratio, settled
from hdrbench.metrics.picture import Picture

TILES = 4  # along each side


class Flicker(Meter):
    """The root mean square of the second difference in time of each tile's mean PU21 error.

    It is 0 for an error that is constant or changes evenly. A difference is never taken across a blank
    frame, or in a tile that lies outside the region in one of its three frames.
    """

    def __init__(self, footage: Footage) -> None:
        self.errors: deque[Tensor] = deque(maxlen=3)
        self.next_index = 0
        self.squares: list[Value] = []

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Take the next frame, and return the flicker of it and the two before it."""
        if index != self.next_index:
            self.errors.clear()
        self.next_index = index + 1
        self.errors.append(_tile_errors(test, reference))
        if len(self.errors) < 3:
            return math.nan
        jumps = self.errors[0] - 2 * self.errors[1] + self.errors[2]
        jumps = jumps[~jumps.isnan()]
        if not len(jumps):
            return math.nan
        self.squares.append(settled(jumps.square().mean()))
        return self.squares[-1] ** 0.5

    def result(self) -> Value:
        """Return the flicker of the clip, which is undefined without three frames in a row."""
        return ratio(sum(self.squares), len(self.squares)) ** 0.5


def _tile_errors(test: Picture, reference: Picture) -> Tensor:
    """The mean error of each tile's scored pixels, or NaN where it has none."""
    errors = _tile_means(test.pu_luminance - reference.pu_luminance)
    if reference.region is None:
        return errors
    shares = _tile_means(reference.region.to(errors.dtype))
    return torch.where(shares > 0, errors / shares, math.nan)


def _tile_means(plane: Tensor) -> Tensor:
    for _ in range(2):  # rows and then columns, since each pass transposes
        edges = [tile * len(plane) // TILES for tile in range(TILES + 1)]
        plane = torch.stack([plane[start:end].mean(0) for start, end in pairwise(edges)], 1)
    return plane
