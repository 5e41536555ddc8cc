"""The observer: optics, photoreceptors and contrast sensitivity, with each version's constants."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.colour import transform
from hdrbench.imaging.tensors import in_strips
from hdrbench.metrics.hdrvdp.operators import doubled_filter, gains_for, interpolate

DARKEST = 1e-5  # cd/m²
ALPHA, BETA = 0.061466549455263, 0.9972737002377707
GLARE_TERMS = (
    (0.426 * BETA, 0.028),
    (0.574 * BETA, 0.37),
    ((1 - BETA) * ALPHA, 37),
    ((1 - BETA) * (1 - ALPHA), 360),
)


def optical_transfer(frequency: np.ndarray) -> np.ndarray:
    """By cycles a degree."""
    return np.asarray(sum(weight * np.exp(-rate * frequency) for weight, rate in GLARE_TERMS))


@lru_cache(maxsize=1)
def _glare_gains(height: int, width: int, ppd: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    like = torch.empty(0, dtype=dtype, device=device)
    return gains_for((height, width), lambda frequency: optical_transfer(ppd * frequency), like)


@dataclass(frozen=True, eq=False)
class Eye:
    receptors: np.ndarray  # from the display's RGB to the L cones, the M cones and the rods
    surround: float | None  # the light outside the picture; None for its mirror images
    joint: tuple[float, float, float, float]  # the sensitivity of cones and rods together
    rod: tuple[float, float, float]
    gain: float
    contrast: np.ndarray  # rows of a luminance and the four parameters of the sensitivity there

    def excitations(self, native: Tensor, ppd: float) -> Tensor:
        """From RGB × height × width on the display, through the eye's glare, to L, M and rod likewise."""
        gains = _glare_gains(*native.shape[1:], ppd, native.dtype, native.device)
        glared = torch.stack([doubled_filter(plane, gains, self.surround) for plane in native])
        return transform(self.receptors, glared.clamp_(DARKEST, 1e10).movedim(0, -1)).movedim(-1, 0)

    def response(self, excitations: Tensor, pupil: float = 1.0) -> Tensor:
        """The achromatic response, in just-noticeable differences."""
        cone, rod = self._response_tables

        def respond(strip: Tensor) -> Tensor:
            logs = (strip.movedim(1, 0) * pupil).log10_()
            return interpolate(cone, logs[0]).add_(interpolate(cone, logs[1])).add_(interpolate(rod, logs[2]))

        return in_strips(respond, excitations.movedim(0, 1))

    @cached_property
    def _response_tables(self) -> list[np.ndarray]:
        logs = np.linspace(-5, 5, 2048)
        luminance, (a1, a2, a3, a4), (r1, r2, r3) = 10**logs, self.joint, self.rod
        joint = a1 * (1 + (a2 / luminance) ** a3) ** -a4
        from_peak = np.log10(luminance / 1.1732)
        rod = 10**r3 * np.exp(
            -np.where(from_peak <= 0, abs(from_peak) ** r2 / r1, abs(from_peak) ** 2.9899 / 0.5547)
        )
        cone = np.interp(2 * luminance, luminance, np.maximum(joint - rod, 0.001)) / 2
        step = self.gain * np.log(10) * (logs[1] - logs[0])
        return [step * (np.cumsum(s) - (s + s[0]) / 2) for s in (cone, rod)]  # the trapezoid rule

    def sensitivity(self, frequency: np.ndarray | float, log_luminance: np.ndarray | float) -> np.ndarray:
        """To contrast at so many cycles a degree."""
        levels, *columns = self.contrast.T
        c1, c2, c3, c4 = (np.interp(log_luminance, np.log10(levels), column) for column in columns)
        return c4 * (-np.expm1(-((frequency / 7) ** 2))) ** (c3 / 2) / np.sqrt(1 + (c1 * frequency) ** c2)
