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
    """Evaluate the modulation transfer function of the eye's optics, which causes glare.

    Args:
        frequency: In cycles per degree.

    Returns:
        The share of the contrast that is kept, from 0 to 1.
    """
    return np.asarray(sum(weight * np.exp(-rate * frequency) for weight, rate in GLARE_TERMS))


@lru_cache(maxsize=1)
def _glare_gains(height: int, width: int, ppd: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    like = torch.empty(0, dtype=dtype, device=device)
    return gains_for((height, width), lambda frequency: optical_transfer(ppd * frequency), like)


@dataclass(frozen=True, eq=False)
class Eye:
    """The early stages of vision, with one version's constants.

    Attributes:
        receptors: The matrix from the display's RGB to the L cones, the M cones and the rods.
        surround: The luminance outside the picture in cd/m², or None for its mirror images.
        joint: The parameters of the sensitivity of cones and rods together.
        rod: Those of the rods alone.
        gain: The factor of the overall sensitivity.
        contrast: Rows of a luminance and the four parameters of the sensitivity to contrast there.
    """

    receptors: np.ndarray
    surround: float | None
    joint: tuple[float, float, float, float]
    rod: tuple[float, float, float]
    gain: float
    contrast: np.ndarray

    def excitations(self, native: Tensor, ppd: float) -> Tensor:
        """Pass a picture through the eye's optics to its receptors.

        Args:
            native: RGB × height × width in cd/m², in the display's primaries.
            ppd: Pixels per degree.

        Returns:
            3 × height × width for the L cones, the M cones and the rods. L + M is the luminance.
        """
        gains = _glare_gains(*native.shape[1:], ppd, native.dtype, native.device)
        glared = torch.stack([doubled_filter(plane, gains, self.surround) for plane in native])
        return transform(self.receptors, glared.clamp_(DARKEST, 1e10).movedim(0, -1)).movedim(-1, 0)

    def response(self, excitations: Tensor, pupil: float = 1.0) -> Tensor:
        """Sum the receptors' responses.

        Args:
            excitations: What `excitations` gave.
            pupil: A factor for the light that the pupil lets in.

        Returns:
            The achromatic response as height × width, in just-noticeable differences.
        """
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
        """Evaluate the contrast sensitivity function.

        Args:
            frequency: In cycles per degree.
            log_luminance: log₁₀ of the adapting luminance in cd/m².

        Returns:
            The reciprocal of the threshold.
        """
        levels, *columns = self.contrast.T
        c1, c2, c3, c4 = (np.interp(log_luminance, np.log10(levels), column) for column in columns)
        return c4 * (-np.expm1(-((frequency / 7) ** 2))) ** (c3 / 2) / np.sqrt(1 + (c1 * frequency) ** c2)
