"""HDR-VDP 3.0.7 (Mantiuk et al. 2023), for its tasks quality and side-by-side, which are the same."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor, fft

from hdrbench.imaging.colour import transform
from hdrbench.imaging.tensors import in_strips, power, strips
from hdrbench.metrics.hdrvdp.eye import Eye, optical_transfer
from hdrbench.metrics.hdrvdp.model import Band, Model, Percept, Prediction
from hdrbench.metrics.hdrvdp.operators import blur, magnitude_power
from hdrbench.metrics.hdrvdp.taps import SP0

TO_NATIVE = np.array(
    [
        [1.110616346508, 0.003048952433086, 0.001038426130997],
        [-0.006644943882087, 0.9772333707846, -0.002130344455292],
        [0.003319996939379, 0.01440336551792, 0.9903247293468],
    ]
)
RECEPTORS = np.array(
    [
        [0.1582537045825, 0.4475706151576, 0.04186960986384],
        [0.03216842209386, 0.2814425390654, 0.03869510923684],
        [0.037953919506, 0.6257346224709, 0.3661734837479],
    ]
)
CONTRAST = np.array(
    [
        [0.0002, 1.26181, 4.27832, 0.361902, 3.11914],
        [0.002, 0.893585, 4.27832, 0.361902, 2.18938],
        [0.02, 0.84864, 3.57253, 0.530355, 3.12486],
        [0.2, 0.699243, 3.94545, 0.68608, 4.41846],
        [2.0, 0.530826, 4.25337, 0.866916, 4.65117],
        [20.0, 0.459297, 3.78765, 0.981028, 4.33546],
        [150.0, 0.312626, 4.15264, 0.952367, 3.22389],
    ]
)
P, Q = 10**0.3424, 10**0.108934275615  # the exponents of a difference and of its mask
OWN, NEIGHBOURS = 10**1.41846291721, 10**0.136877512403  # the weights of the masks
PSYCHOMETRIC_SLOPE = 10**0.34
POOLING = 0.8  # the exponent of the Minkowski mean
JOD_SCALE, JOD_EXPONENT = 0.52, 1.2812
ADAPTATION_DEGREES, SUMMATION_DEGREES, DETECTION_DEGREES = 10**-0.781367, 10**-0.502280453708, 0.25
AGE, CALIBRATED_AGE = 24, 28


def _pupil_factor(log_adaptation: Tensor, ppd: float) -> float:
    """The light that the observer's pupil lets in, over that at the age of calibration."""
    flux = (math.exp(log_adaptation.mean()) * log_adaptation.numel() / ppd**2 / 846) ** 0.41
    base = 7.75 - 5.75 * flux / (flux + 2)
    own, calibrated = (base + (age - 28.58) * (0.02132 - 0.009562 * base) for age in (AGE, CALIBRATED_AGE))
    return (own / calibrated) ** 2


@dataclass(frozen=True)
class Version3(Model):
    """HDR-VDP 3.0.7, whose pyramid has one plane in each band.

    Attributes:
        native: Whether pictures are in the primaries of the model's display (rgb-native), and not in Rec.709.
    """

    native: bool = False

    eye = Eye(
        RECEPTORS, None, (315.98, 6.7977, 1.6008, 0.25534), (1.32, 1.095, 1.8), 10**0.203943775672, CONTRAST
    )
    pyramid = SP0

    def perceive(self, rgb: Tensor) -> Percept:
        """Pass a picture through the eye, which adapts to the neighbourhood of each pixel."""
        native = (
            rgb if self.native else transform(TO_NATIVE, rgb.movedim(0, -1)).movedim(-1, 0).clamp_(min=1e-6)
        )
        excitations = self.eye.excitations(native, self.ppd)
        log_adaptation = blur(
            (excitations[0] + excitations[1]).log_(), ADAPTATION_DEGREES * self.ppd, replicate=True
        )
        response = self.eye.response(excitations, _pupil_factor(log_adaptation, self.ppd))
        depth = min(self.pyramid.deepest(response.shape), math.ceil(math.log2(self.ppd)) - 2)
        return Percept(native, log_adaptation.exp_(), self.pyramid.analyse(response, depth))

    def sensitivity(self, frequency: float, log_luminance: np.ndarray | float) -> np.ndarray:
        """Give the sensitivity of the nerves alone, since the optics have been applied as glare."""
        return self.eye.sensitivity(frequency, log_luminance) / optical_transfer(np.asarray(frequency))

    def base_band(
        self, test: Percept, reference: Percept, log_adaptation: Tensor
    ) -> tuple[Tensor, Tensor, float]:
        """Remove the means, and take the sensitivity at the frequency where the bands differ most."""
        t, r = (percept.bands[-1][0] - percept.bands[-1][0].mean() for percept in (test, reference))
        row, column = divmod(1 + int(fft.fft2(t - r).abs().flatten()[1:].argmax()), t.shape[1])
        strongest = math.hypot(np.fft.fftfreq(t.shape[0])[row], np.fft.fftfreq(t.shape[1])[column])
        frequency = 4 * self.frequency(len(test.bands) - 1) * strongest
        return t, r, float(self.sensitivity(frequency, float(log_adaptation.mean())))

    def masked_differences(self, band: Band) -> Iterator[Tensor]:
        """Mask the difference by the band's own contrast and that of the next bands."""

        def masked(
            test: Tensor, reference: Tensor, own: Tensor, neighbours: Tensor, sensitivity: Tensor
        ) -> Tensor:
            masking = magnitude_power(own, Q).mul_(OWN).add_(magnitude_power(neighbours, Q), alpha=NEIGHBOURS)
            return magnitude_power(test - reference, P).mul_(
                power(sensitivity, -2 * P).addcmul_(masking, masking).rsqrt_()
            )

        yield in_strips(masked, *band.test, *band.reference, *band.masks, *band.neighbours, band.sensitivity)

    def error(self, band: Band, difference: Tensor) -> float:
        """Take a Minkowski mean of the differences."""
        total = sum(float(magnitude_power(d * w, POOLING).sum()) for d, w in strips(difference, band.changed))
        return (total / difference.numel()) ** (1 / POOLING)

    def quality(self, errors: list[float]) -> Prediction:
        """Map the mean error to Q, and Q to JOD."""
        q = 10 - math.log1p(math.exp(4) * sum(errors) / len(errors))
        return Prediction(q, 10 - JOD_SCALE * (10 - q) ** JOD_EXPONENT)

    def summand(self, band: Band, difference: Tensor) -> Tensor:
        """Apply the slope of the psychometric function."""
        return magnitude_power(difference, PSYCHOMETRIC_SLOPE / P).mul_(2**band.index)

    def visibility(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Apply the psychometric function, and sum the probabilities over each neighbourhood."""
        p_map = 1 - blur(((-contrast).exp2() + 1e-4).log(), SUMMATION_DEGREES * self.ppd).exp()
        sigma = DETECTION_DEGREES * self.ppd
        return p_map, blur(p_map, sigma).max(), blur(contrast, sigma).max()
