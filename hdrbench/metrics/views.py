"""How well the views of a grid agree with one another.

Flat, clipped output agrees with itself, so these mean something only beside a score of fidelity.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations
from statistics import fmean, stdev

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hdrbench.core.errors import BadOutput
from hdrbench.imaging.tensors import quantile, strips
from hdrbench.metrics.meter import Footage, Meter, ratio
from hdrbench.metrics.picture import Picture

SAME_SURFACE = 0.25  # pixels of disparity, within which two views see the same point
VIEWS_HELD_BYTES = 1 << 30
TEST, REFERENCE = 0, 1

Pairs = Iterator[tuple[Tensor, Tensor]]


def _summed_difference(a: Tensor, b: Tensor) -> float:
    return sum(float((x - y).abs_().sum()) for x, y in strips(a, b))


def _mean_difference(a: Tensor, b: Tensor) -> float:
    return ratio(_summed_difference(a, b), a.numel())


def _correlation(a: Tensor, b: Tensor) -> float:
    """Pearson's. It is 0 if either side is flat, so that a collapsed output has a score."""
    if not a.numel():
        return math.nan
    if any(plane.amin() == plane.amax() for plane in (a, b)):
        return 0.0
    mean_a, mean_b = a.mean(), b.mean()
    products = squares_a = squares_b = 0.0
    for x, y in strips(a, b):
        x, y = x - mean_a, y - mean_b
        products += float((x * y).sum())
        squares_a += float(x.square().sum())
        squares_b += float(y.square().sum())
    return products / math.sqrt(squares_a * squares_b) if squares_a and squares_b else 0.0


def _all_pairs(footage: Footage, side: int) -> Pairs:
    """Linear RGB as it lies, of every two views."""

    def light(view: int) -> Tensor:
        picture = footage.pair(view)[side]
        return picture.shown(picture.frame)

    kept = lru_cache(maxsize=max(2, VIEWS_HELD_BYTES // light(0).nbytes))(light)
    return ((kept(a), kept(b)) for a, b in combinations(range(footage.length), 2))


def _registered_pairs(footage: Footage, side: int) -> Pairs:
    """PU21 luminance of the points that two neighbouring views both see."""
    if not (footage.grid and (disparity := footage.disparity)):
        return
    rows, columns = footage.grid
    plane = lru_cache(maxsize=2 * columns + 1)(lambda view: footage.pair(view)[side].pu_luminance)
    for view in range(footage.length):
        row, column = divmod(view, columns)
        for other, axis, exists in ((view + 1, 0, column + 1 < columns), (view + columns, 1, row + 1 < rows)):
            if exists:
                own, shift = plane(view), disparity(view)
                there, seen = _fetched(
                    torch.stack([plane(other), disparity(other).to(own)]), shift.to(own), axis
                )
                seen &= (there[1] - shift).abs() < SAME_SURFACE
                yield own[seen], there[0][seen]


def _fetched(planes: Tensor, shift: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The planes' values `shift` pixels to the left (axis 0) or above, and where that is within them."""
    height, width = shift.shape
    y, x = torch.meshgrid(*(torch.arange(side).to(shift) for side in (height, width)), indexing="ij")
    places = [x, y]
    places[axis] = places[axis] - shift
    grid = torch.stack(
        [(2 * place + 1) / side - 1 for place, side in zip(places, (width, height), strict=True)], -1
    )
    inside = (places[axis] >= 0) & (places[axis] <= (width, height)[axis] - 1)
    return grid_sample(planes[None], grid[None], align_corners=False)[0], inside


KINDS: dict[str, tuple[Callable[[Footage, int], Pairs], Callable[[Tensor, Tensor], float]]] = {
    "sad": (_registered_pairs, _mean_difference),
    "ncc": (_registered_pairs, _correlation),
    "sad_literal": (_all_pairs, _summed_difference),
    "ncc_literal": (_all_pairs, _correlation),
}


def _agreement(footage: Footage, kind: str, side: int) -> float:
    pairs, measure = KINDS[kind]
    values = [value for a, b in pairs(footage, side) if not math.isnan(value := measure(a, b))]
    return fmean(values) if values else math.nan


class Agreement(Meter):
    """The meter of the `view_sad` and `view_ncc` metrics (after Mohan et al. 2022).

    It needs several views at once, so it fetches them in a pass of its own.

    Args:
        footage: The scene.
        kind: A key of `KINDS`, which says how views are paired and compared.
        of_reference: Whether to measure the reference's views in place of the output's.
    """

    def __init__(self, footage: Footage, kind: str, of_reference: bool = False) -> None:
        self.footage, self.kind, self.of_reference = footage, kind, of_reference

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        """Pass over a view, which has no value of its own."""
        return math.nan

    def result(self) -> float:
        """Return the mean over the pairs of views, which is undefined if there are none."""
        if self.of_reference:
            return self.footage.shared(_agreement, self.kind, REFERENCE)
        return _agreement(self.footage, self.kind, TEST)


class Spread(Meter):
    """The meter of `view_spread`: the standard deviation, over views, of the median error in stops."""

    def __init__(self, footage: Footage) -> None:
        self.compared = footage.compared
        self.stops: list[float] = []

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        """Take a view, and return its median error in stops."""
        a, b = test.luminance(test.limits), reference.luminance(reference.limits)
        ratios = (a / b)[(a > 0) & (b > 0)]
        if self.compared and not len(ratios) and (b > 0).any():
            raise BadOutput(f"view {index} of this output is black")
        self.stops.append(math.log2(quantile(ratios, 0.5)) if len(ratios) else math.nan)
        return self.stops[-1]

    def result(self) -> float:
        """Return the spread, which is undefined without two views."""
        defined = [stops for stops in self.stops if not math.isnan(stops)]
        return stdev(defined) if len(defined) > 1 else math.nan
