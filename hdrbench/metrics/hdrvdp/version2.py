"""HDR-VDP 2.2.1 (Mantiuk et al. 2011; Narwaria et al. 2015), for rgb-bt.709."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.tensors import in_strips, power, strips
from hdrbench.metrics.hdrvdp.eye import DARKEST, Eye
from hdrbench.metrics.hdrvdp.model import Band, Model, Percept, Prediction
from hdrbench.metrics.hdrvdp.operators import doubled_filter, gains_for, magnitude_power
from hdrbench.metrics.hdrvdp.taps import SP3

RECEPTORS = np.array(
    [
        [0.1989961203379, 0.4047626070381, 0.05439061925532],
        [0.04100586040759, 0.2549233064413, 0.0500122489593],
        [0.01437736862112, 0.4809208410841, 0.4542758956694],
    ]
)
CONTRAST = np.array(
    [
        [0.002, 0.991265, 3.74038, 0.50722, 4.46044],
        [0.02, 0.800889, 3.54104, 0.682505, 4.94958],
        [0.2, 0.476505, 4.37453, 0.750315, 5.28678],
        [2.0, 0.405782, 4.40602, 0.935314, 5.61425],
        [20.0, 0.334278, 3.79542, 1.07327, 6.4635],
        [150.0, 0.394533, 2.7755, 1.16577, 7.45665],
    ]
)
BAND_FREQUENCIES = (0.1172, 0.2344, 0.4688, 0.9375, 1.875, 3.75, 7.5, 15, 30, 60)
BAND_WEIGHTS = (0, 0, 0.0003, 0.0003, 0.0398, 0.2690, 0.2142, 0.2832, 0.2832, 0)
P, Q = 10**0.544068, 10**0.49576  # the exponents of a difference and of its mask
OWN, ORIENTATIONS, NEIGHBOURS = 10**0.189065, 10**0.449199, 10**1.52512  # the weights of the masks
PSYCHOMETRIC_SLOPE = 3.5


@dataclass(frozen=True)
class Version2(Model):
    """HDR-VDP 2.2.1, whose pyramid has four orientations."""

    eye = Eye(
        RECEPTORS,
        DARKEST,
        (30.162, 4.0627, 1.6596, 0.2712),
        (1.1478, 1.2167, 1.1414),
        0.006894596 * 10**2.4,
        CONTRAST,
    )
    pyramid = SP3

    def perceive(self, rgb: Tensor) -> Percept:
        """Pass a picture through the eye, which adapts to each pixel on its own."""
        excitations = self.eye.excitations(rgb, self.ppd)
        response = self.eye.response(excitations)
        bands = self.pyramid.analyse(response.sub_(response.mean()), self.pyramid.deepest(response.shape))
        return Percept(rgb, excitations[0] + excitations[1], bands)

    def base_band(
        self, test: Percept, reference: Percept, log_adaptation: Tensor
    ) -> tuple[Tensor, Tensor, float]:
        """Filter both base bands by the eye's sensitivity, which then needs no further factor."""
        scale = 2 * math.sqrt(2) * self.frequency(len(test.bands) - 1)

        def filtered(percept: Percept) -> Tensor:
            base, level = percept.bands[-1][0], math.log10(percept.adaptation.mean())
            gains = gains_for(
                base.shape, lambda frequency: self.eye.sensitivity(scale * frequency, level), base
            )
            return doubled_filter(base, gains, float(reference.bands[-1][0].mean()))

        return filtered(test), filtered(reference), 1.0

    def masked_differences(self, band: Band) -> Iterator[Tensor]:
        """Mask each orientation's difference by its own contrast, the others' and the next bands'."""
        gain = 2**band.index
        floor, scale = power(band.sensitivity, -2 * P), power(band.sensitivity, Q).mul_(gain)
        all_masks = reduce(torch.add, band.masks)

        def masked(
            test: Tensor,
            reference: Tensor,
            own: Tensor,
            neighbours: Tensor,
            total: Tensor,
            floor: Tensor,
            scale: Tensor,
        ) -> Tensor:
            masking = magnitude_power(own, Q).mul_(OWN).add_(magnitude_power(neighbours, Q), alpha=NEIGHBOURS)
            if len(band.masks) > 1:
                masking.add_(magnitude_power(total - own, Q), alpha=ORIENTATIONS)
            masking.mul_(scale)
            return (
                magnitude_power(test - reference, P).mul_(floor.addcmul(masking, masking).rsqrt_()).mul_(gain)
            )

        for planes in zip(band.test, band.reference, band.masks, band.neighbours, strict=True):
            yield in_strips(masked, *planes, all_masks, floor, scale)

    def error(self, band: Band, difference: Tensor) -> float:
        """Weight the logarithm of the Euclidean norm by the frequency (Narwaria et al. 2015)."""
        norm = math.sqrt(sum(float((d * w).square_().sum()) for d, w in strips(difference, band.changed)))
        weight = float(np.interp(band.frequency, BAND_FREQUENCIES, BAND_WEIGHTS))
        return weight * math.log1p(norm / difference.numel() / 1e-12)

    def quality(self, errors: list[float]) -> Prediction:
        """Subtract the errors from 100."""
        return Prediction(100 - sum(errors))

    def summand(self, band: Band, difference: Tensor) -> Tensor:
        """Apply the slope of the psychometric function."""
        return magnitude_power(difference / 2**band.index, PSYCHOMETRIC_SLOPE / P).mul_(2**band.index)

    def visibility(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Sum over space, and apply the psychometric function."""
        pooled = contrast * (contrast.sum() / (contrast.max() + 1e-12))
        p_map = 1 - (-pooled).exp2()
        return p_map, p_map.max(), pooled.max()
