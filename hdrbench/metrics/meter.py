"""Meters: how a metric follows a clip one frame at a time, so that memory does not grow with its length."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from hdrbench.core.errors import BadOutput
from hdrbench.metrics.picture import Picture

Value = Tensor | float  # a tensor only if it carries gradients; NaN stands for undefined
MaskKind = Literal["clipped", "dark"]


@dataclass
class Footage:
    """What a meter may know about a scene, beside the frames that it is given.

    Attributes:
        length: The number of frames.
        fps: The frame rate.
        ppd: Pixels per degree of visual angle.
        pixels: Gives the flat indices of the clipped or the dark pixels of one of the input's frames.
        pair: Gives the test and the reference of any frame, for a metric that must fetch its own.
        is_blank: Tells whether the frame that is being added has nothing in it.
        keep_map: Is given a frame's index, its map of visible differences and its reference.
        grid: Rows and columns, if the frames are the views of a camera grid.
        disparity: Gives a view's disparity, as `Clip.disparity` does.
        compared: Whether the score will be averaged over scenes and compared between methods. It must
            then be finite, and may be undefined only because of the scene, never because of the output.
        common: What all the meters of the scene share.
    """

    length: int
    fps: float
    ppd: float
    pixels: Callable[[MaskKind, int], Tensor]
    pair: Callable[[int], tuple[Picture, Picture]]
    is_blank: Callable[[int], bool]
    keep_map: Callable[[int, Any, Picture], None] | None = None
    grid: tuple[int, int] | None = None
    disparity: Callable[[int], Tensor] | None = None
    compared: bool = False
    common: dict[Any, Any] = field(default_factory=dict)

    def shared[T](self, make: Callable[..., T], *arguments: Any) -> T:
        """Make something once for the scene, so that the reference is not worked on for each method.

        Args:
            make: A function of the footage and the `arguments`.
            *arguments: Hashable values.

        Returns:
            `make(self, *arguments)`.
        """
        if (make, arguments) not in self.common:
            self.common[make, arguments] = make(self, *arguments)
        return self.common[make, arguments]


class Meter(Protocol):
    """One metric at work on one output."""

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Take the next frame. Frames come in order, but blank ones may be left out.

        Args:
            index: The frame's number in the clip.
            test: The output's frame.
            reference: The reference's frame, or `test` again if there is no reference.

        Returns:
            The frame's own value, or NaN if the metric has none for single frames.
        """

    def result(self) -> Value:
        """Return the score of the frames that were added."""


def settled(value: Value) -> Value:
    """Turn a tensor into a float, unless it carries gradients.

    Args:
        value: One number.

    Returns:
        The same number.
    """
    return value if isinstance(value, Tensor) and value.requires_grad else float(value)


def is_undefined(value: Value) -> bool:
    """Tell whether a value is NaN.

    Args:
        value: One number, which may carry gradients.

    Returns:
        Whether it is NaN.
    """
    return bool(value.isnan()) if isinstance(value, Tensor) else math.isnan(value)


def total(parts: Iterable[Tensor]) -> Tensor:
    """Add up the results of a picture's strips.

    Args:
        parts: Tensors of one shape.

    Returns:
        Their sum.
    """
    return torch.stack(list(parts)).sum(0)


def ratio(numerator: Any, denominator: float) -> Any:
    """Divide, where there may be nothing to divide by.

    Args:
        numerator: A float or a tensor.
        denominator: A count or a sum.

    Returns:
        The quotient, or NaN if the denominator is 0.
    """
    return numerator / denominator if denominator else math.nan


class FrameMean(Meter):
    """The meter of an image metric: the mean of `measure(test, reference)` over the frames."""

    def __init__(self, footage: Footage, measure: Callable[[Picture, Picture], Value]) -> None:
        self.footage, self.measure = footage, measure
        self.values: list[Value] = []

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Measure a frame. In a comparison, it is an error if the output alone leaves it undefined."""
        value = settled(self.measure(test, reference))
        if self.footage.compared and is_undefined(value) and not self._undefined_anyway(reference):
            raise BadOutput(f"it has no value for frame {index} of this output, but has for the reference")
        self.values.append(value)
        return value

    def _undefined_anyway(self, reference: Picture) -> bool:
        return is_undefined(self.measure(reference, reference))

    def result(self) -> Value:
        """Return the mean."""
        return sum(self.values) / len(self.values)


class SkippingBlank(Meter):
    """Keeps blank frames from the meter that `make` gives, unless the clip has no other kind.

    A blank frame, as at the end of a fade, is matched exactly by almost any method. Its score says nothing,
    and can outweigh all the others.
    """

    def __init__(self, make: Callable[[Footage], Meter], footage: Footage) -> None:
        self.make, self.footage = make, footage
        self.meter = make(footage)
        self.only_blank = True  # so far

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Measure a frame, unless it is blank and an earlier one was not."""
        if self.footage.is_blank(index):
            return self.meter.add(index, test, reference) if self.only_blank else math.nan
        if self.only_blank and index > 0:
            self.meter = self.make(self.footage)  # forgets the blank frames that the clip began with
        self.only_blank = False
        return self.meter.add(index, test, reference)

    def result(self) -> Value:
        """Return the score of the frames that count."""
        return self.meter.result()


class Corrected(Meter):
    """The meter of a `_crf` variant. It corrects each test frame for the meter that `make` gives."""

    def __init__(self, make: Callable[[Footage], Meter], footage: Footage) -> None:
        def pair(index: int) -> tuple[Picture, Picture]:
            test, reference = footage.pair(index)
            return test.corrected_to(reference), reference

        self.plain = make(replace(footage, pair=pair))

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        """Correct a frame, and measure it."""
        return self.plain.add(index, test.corrected_to(reference), reference)

    def result(self) -> Value:
        """Return the score of the corrected frames."""
        return self.plain.result()
