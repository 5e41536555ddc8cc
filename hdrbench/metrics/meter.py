"""How a metric follows a clip: one frame at a time, so that memory does not grow with its length."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from hdrbench.errors import InputError
from hdrbench.metrics import Metric
from hdrbench.metrics.picture import Picture
from hdrbench.tensors import as_tensor

T = TypeVar("T")


@dataclass
class Footage:
    """What the meters of one scene have in common."""

    length: int
    fps: float
    clipped: Callable[[int], Tensor]  # a frame's clipped pixels, as indices into its flattened rows
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def shared(self, make: Callable[["Footage"], T]) -> T:
        """One `make(self)` for the scene: the way to do the reference's work once for all methods."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]


class Meter(Protocol):
    def add(self, index: int, test: Picture, reference: Picture) -> float:
        """Take the next frame, and give its own value. NaN stands for undefined."""

    def result(self) -> float: ...


class FrameMean:
    """The meter of an image metric."""

    def __init__(self, measure: Callable[[Picture, Picture], Tensor | float]) -> None:
        self.measure = measure
        self.values: list[float] = []

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        self.values.append(float(self.measure(test, reference)))
        return self.values[-1]

    def result(self) -> float:
        return fmean(self.values)


@dataclass
class Corrected:
    """The meter of a `_crf` variant."""

    plain: Meter

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        return self.plain.add(index, test.corrected_to(reference), reference)

    def result(self) -> float:
        return self.plain.result()


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


def measure_arrays(metric: Metric, test: Any, reference: Any, clipped: Any, fps: float) -> float:
    if reference is None and metric.needs_reference:
        raise InputError(f"{metric.name} needs a reference")
    tests = _as_video(test, "test")
    references = tests if reference is None else _as_video(reference, "reference")
    if tests.shape != references.shape:
        raise InputError(f"the test is {tuple(tests.shape)}, but the reference is {tuple(references.shape)}")

    def clipped_pixels(index: int) -> Tensor:
        if clipped is None:
            raise InputError(f"{metric.name} needs `clipped`, the mask of the input's clipped pixels")
        masks = _as_tensor(clipped).to(tests.device)
        if masks.shape not in (tests.shape[:3], tests.shape[1:3]):
            raise InputError(f"`clipped` is {tuple(masks.shape)}, but the test is {tuple(tests.shape)}")
        return masks.expand(tests.shape[:3])[index].flatten().nonzero()[:, 0]

    meter = metric.start(Footage(len(tests), fps, clipped_pixels))
    for index, frames in enumerate(zip(tests, references, strict=True)):
        meter.add(index, *map(Picture, frames))
    return meter.result()


def _as_tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values.detach()
    return as_tensor(np.asarray(values))


def _as_video(values: Any, role: str) -> Tensor:
    video = _as_tensor(values)
    if not video.is_floating_point():
        raise InputError(f"the {role} holds {video.dtype} codes, where linear light in cd/m² is needed")
    if video.ndim not in (3, 4) or video.shape[-1] != 3 or not video.numel():
        raise InputError(f"the {role} is {tuple(video.shape)}, not [frames ×] height × width × 3")
    if not all(bound.isfinite() for bound in video.aminmax()):
        raise InputError(f"the {role} has NaN or infinite values")
    return video.to(torch.promote_types(video.dtype, torch.float32)).reshape(-1, *video.shape[-3:])
