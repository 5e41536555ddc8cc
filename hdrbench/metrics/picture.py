"""A frame as the metrics see it, with each encoding made once."""

import math
from functools import cached_property

from torch import Tensor

from hdrbench.colour import luminance, luminance_map
from hdrbench.metrics import correction
from hdrbench.tensors import in_strips, power, quantile

PU21 = (0.353487901, 0.3734658629, 8.277049286e-5, 0.9062562627, 0.09150303166, 0.9099517204, 596.3148142)
DARKEST, BRIGHTEST = 0.005, 10000.0  # cd/m²
PU21_WHITE = 256.0  # about 100 cd/m²; it plays the part of the largest code in SDR metrics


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
        self._corrected: Picture | None = None

    def shown(self, pixels: Tensor) -> Tensor:
        """Some pixels of `frame`, as the display emits them."""
        return (pixels * self.gain).clamp_(*self.limits)

    def corrected_to(self, reference: "Picture") -> "Picture":
        """With its tone and colour fitted to those of its one reference, on the same display."""
        if self._corrected is None:
            own = correction.tone_and_colour(self.frame, self.shown)
            frame = correction.corrected(own, reference.tone_and_colour, self.frame.shape)
            self._corrected = Picture(frame, limits=self.limits)
        return self._corrected

    @cached_property
    def tone_and_colour(self) -> list[Tensor]:
        return correction.tone_and_colour(self.frame, self.shown)

    @cached_property
    def pu_rgb(self) -> Tensor:
        return in_strips(lambda strip: pu21(self.shown(strip)), self.frame)

    @cached_property
    def pu_luminance(self) -> Tensor:
        return in_strips(lambda strip: pu21(luminance(self.shown(strip))), self.frame)

    @cached_property
    def stops(self) -> float:
        """The dynamic range before the display's limits, less the darkest and brightest thousandths."""
        y = luminance_map(self.frame)
        low, high = (max(quantile(y, share) * self.gain, DARKEST) for share in (0.001, 0.999))
        return math.log2(high / low)
