"""How a metric follows a clip: one frame at a time, so that memory does not grow with its length."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from hdrbench.core.errors import running
from hdrbench.core.plugins import load_function
from hdrbench.metrics.picture import Picture

T = TypeVar("T")
Value = Tensor | float  # a tensor only if it carries gradients; NaN stands for undefined


@dataclass
class Footage:
    """What a meter may know of a scene, beside the frames that it is given."""

    length: int
    fps: float
    ppd: float
    pixels: Callable[[str, int], Tensor]  # a frame's "clipped" or "dark" ones, as flat indices
    pair: Callable[[int], tuple[Picture, Picture]]  # any frame, for a metric that must fetch its own
    keep_map: Callable[[Any, Picture], None] | None = (
        None  # is given each map of visibility, and the reference
    )
    grid: tuple[int, int] | None = None
    disparity: Callable[[int], Tensor] | None = None  # as a Clip has it
    common: dict[Any, Any] = field(default_factory=dict)  # to all the meters of the scene

    def shared(self, make: Callable[..., T], *arguments: Any) -> T:
        """One `make(self, *arguments)` for the scene, so that the reference is worked on once."""
        if (make, arguments) not in self.common:
            self.common[make, arguments] = make(self, *arguments)
        return self.common[make, arguments]


class Meter(Protocol):
    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Take the next frame, and give its own value."""

    def result(self) -> Value: ...


def settled(value: Value) -> Value:
    return value if isinstance(value, Tensor) and value.requires_grad else float(value)


def total(parts: Iterable[Tensor]) -> Tensor:
    return torch.stack(list(parts)).sum(0)


class FrameMean:
    """The meter of an image metric."""

    def __init__(self, measure: Callable[[Picture, Picture], Value]) -> None:
        self.measure = measure
        self.values: list[Value] = []

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        self.values.append(settled(self.measure(test, reference)))
        return self.values[-1]

    def result(self) -> Value:
        return sum(self.values) / len(self.values)


class Corrected:
    """The meter of a `_crf` variant."""

    def __init__(self, make: Callable[[Footage], Meter], footage: Footage) -> None:
        def pair(index: int) -> tuple[Picture, Picture]:
            test, reference = footage.pair(index)
            return test.corrected_to(reference), reference

        self.plain = make(replace(footage, pair=pair))

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        return self.plain.add(index, test.corrected_to(reference), reference)

    def result(self) -> Value:
        return self.plain.result()


def of_function(_: Footage, entry: str, arguments: dict[str, Any], pictures: int) -> FrameMean:
    """The meter of a user's function. It gets its own copies, so it cannot spoil another metric's."""
    function = load_function(entry)

    def measure(*pair: Picture) -> float:
        with running(f"metric {entry.rpartition(':')[2]}"):
            return float(function(*(p.shown(p.frame).cpu().numpy() for p in pair[:pictures]), **arguments))

    return FrameMean(measure)


def ratio(numerator: Any, denominator: float) -> Any:
    return numerator / denominator if denominator else math.nan
