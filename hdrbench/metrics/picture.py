"""A frame as the metrics see it, with each encoding made once."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from torch import Tensor

from hdrbench.imaging.colour import luminance
from hdrbench.imaging.tensors import in_strips, power
from hdrbench.metrics import correction

PU21 = (0.353487901, 0.3734658629, 8.277049286e-5, 0.9062562627, 0.09150303166, 0.9099517204, 596.3148142)
DARKEST, BRIGHTEST = 0.005, 10000.0  # cd/m²
PU21_WHITE = 256.0  # about 100 cd/m²; it plays the part of the largest code in SDR metrics

T = TypeVar("T")


def pu21(light: Tensor) -> Tensor:
    """cd/m² to perceptually uniform values (Mantiuk and Azimi 2021, banding with glare)."""
    p1, p2, p3, p4, p5, p6, p7 = PU21
    z = power(light.clamp(DARKEST, BRIGHTEST), p4)
    return (power((p2 * z).add_(p1) / (p3 * z).add_(1), p5) - p6).mul_(p7).clamp_(min=0)


class Picture:
    def __init__(
        self, frame: Tensor, gain: float = 1.0, limits: tuple[float, float] = (0.0, math.inf)
    ) -> None:
        """`frame` times `gain` is in cd/m², on a display that shows what lies within `limits`."""
        self.frame, self.gain, self.limits = frame, gain, limits
        self._derived: dict[Any, Any] = {}

    def shown(self, pixels: Tensor) -> Tensor:
        """Some pixels of `frame`, as the display emits them."""
        return (pixels * self.gain).clamp_(*self.limits)

    def mapped(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """A function of each pixel on the display."""
        return in_strips(lambda strip: function(self.shown(strip)), self.frame)

    def derived(self, make: Callable[..., T], *arguments: Any) -> T:
        """One `make(self, *arguments)`, however many metrics and methods ask for it."""
        if (make, arguments) not in self._derived:
            self._derived[make, arguments] = make(self, *arguments)
        return self._derived[make, arguments]

    def corrected_to(self, reference: "Picture") -> "Picture":
        """With its tone and colour fitted to the reference's, on the same display."""
        return self.derived(_corrected, reference)

    @cached_property
    def pu_rgb(self) -> Tensor:
        return self.mapped(pu21)

    @cached_property
    def pu_luminance(self) -> Tensor:
        return self.mapped(lambda light: pu21(luminance(light)))

    @cached_property
    def peak(self) -> float:
        """Its largest sample on the display."""
        return float(self.shown(self.frame.detach().max()))


def _tone_and_colour(picture: Picture) -> list[Tensor]:
    return correction.tone_and_colour(picture.frame, picture.shown)


def _corrected(test: Picture, reference: Picture) -> Picture:
    frame = correction.corrected(
        _tone_and_colour(test), reference.derived(_tone_and_colour), test.frame.shape
    )
    return Picture(frame, limits=test.limits)
