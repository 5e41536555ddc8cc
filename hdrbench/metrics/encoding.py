"""PU21, the perceptually uniform encoding of light that most metrics work on."""

import numpy as np
from torch import Tensor

from hdrbench.imaging.tensors import as_tensor, power

PU21 = (0.353487901, 0.3734658629, 8.277049286e-5, 0.9062562627, 0.09150303166, 0.9099517204, 596.3148142)
DARKEST, BRIGHTEST = 0.005, 10000.0  # cd/m²; the encoding is defined between these
PU21_WHITE = 256.0  # about 100 cd/m²; it plays the part of the largest code in SDR metrics


def pu21[Light: (Tensor, np.ndarray)](light: Light) -> Light:
    """Encode light so that equal steps are about equally visible.

    This is the variant "banding with glare" of Mantiuk and Azimi 2021:
    V = p₇(((p₁ + p₂z) / (1 + p₃z))^p₅ − p₆), with z = L^p₄. Gradients pass through it.

    Args:
        light: A tensor or an array of any shape, holding luminance or linear R, G or B in cd/m².
            Values are clamped to the range from 0.005 to 10,000.

    Returns:
        A tensor or an array likewise, with values from 0 to 595. 100 cd/m² gives about 256.

    Example:
        >>> pu21(np.array([0.005, 1, 100, 10000])).round(1).tolist()
        [0.0, 36.5, 256.4, 595.4]
    """
    if not isinstance(light, Tensor):
        return pu21(as_tensor(np.asarray(light))).numpy()
    return pu21_within_range(light.clamp(DARKEST, BRIGHTEST)).clamp_(min=0)


def pu21_within_range(light: Tensor) -> Tensor:
    """Apply the formula of `pu21` without its clamps, which pass no gradient at the ends of the range.

    Args:
        light: Luminance or linear R, G or B, from 0.005 to 10,000 cd/m².

    Returns:
        The encoded values.
    """
    p1, p2, p3, p4, p5, p6, p7 = PU21
    z = power(light, p4)
    return (power((p2 * z).add_(p1) / (p3 * z).add_(1), p5) - p6).mul_(p7)
