"""Transfer functions: PQ, HLG, the SDR curves and a camera's response."""

from typing import NamedTuple

import torch
from torch import Tensor

from hdrbench.core.encoding import Curve
from hdrbench.imaging.colour.primaries import REC2020_LUMINANCE, transform
from hdrbench.imaging.tensors import TINY, power


class PqConstants(NamedTuple):
    """The constants of the PQ curve, under their names in SMPTE ST 2084.

    Attributes:
        m1: The exponent of the light.
        m2: The exponent of the whole fraction.
        c1: The numerator's offset.
        c2: The numerator's slope.
        c3: The denominator's slope.
    """

    m1: float
    m2: float
    c1: float
    c2: float
    c3: float


PQ = PqConstants(m1=2610 / 16384, m2=2523 / 32, c1=3424 / 4096, c2=2413 / 128, c3=2392 / 128)
PQ_PEAK = 10000.0  # cd/m²
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073  # of ITU-R BT.2100
HLG_PEAK, HLG_GAMMA = 1000.0, 1.2  # the reference display's peak in cd/m², and its system gamma
GAMMAS = {"gamma2.2": 2.2, "bt1886": 2.4}
# IEC 61966-2-1: a straight foot up to these values of light and signal, and then an offset power.
SRGB_FOOT_LIGHT, SRGB_FOOT_SIGNAL, SRGB_FOOT_SLOPE = 0.0031308, 0.04045, 12.92
SRGB_GAMMA, SRGB_OFFSET, SRGB_SCALE = 2.4, 0.055, 1.055


def pq_to_light(signal: Tensor, constants: tuple[float, ...] = PQ) -> Tensor:
    """Apply the PQ electro-optical transfer function of SMPTE ST 2084.

    Args:
        signal: From 0 to 1.
        constants: Other `PqConstants`, to match software that rounds them.

    Returns:
        Light in cd/m², from 0 to 10,000.

    Example:
        >>> round(float(pq_to_light(torch.tensor(0.5))), 1)
        92.2
    """
    m1, m2, c1, c2, c3 = constants
    root = power(signal, 1 / m2)
    return PQ_PEAK * power((root - c1).clamp(min=0) / (c2 - c3 * root), 1 / m1)


def light_to_pq(light: Tensor, constants: tuple[float, ...] = PQ) -> Tensor:
    """Apply the inverse of the PQ electro-optical transfer function of SMPTE ST 2084.

    Args:
        light: In cd/m², from 0 to 10,000.
        constants: Other `PqConstants`, to match software that rounds them.

    Returns:
        The signal, from 0 to 1.

    Example:
        >>> round(float(light_to_pq(torch.tensor(203.0))), 2)
        0.58
    """
    m1, m2, c1, c2, c3 = constants
    z = power(light * (1 / PQ_PEAK), m1)
    return power((c2 * z).add_(c1) / (c3 * z).add_(1), m2)


def hlg_to_scene(signal: Tensor) -> Tensor:
    """Apply the inverse of the HLG opto-electronic transfer function of ITU-R BT.2100.

    Args:
        signal: From 0 to 1.

    Returns:
        Relative scene light, from 0 to 1.

    Example:
        >>> round(float(hlg_to_scene(torch.tensor(0.75))), 3)
        0.265
    """
    return torch.where(signal <= 0.5, signal.square() / 3, (((signal - HLG_C) / HLG_A).exp() + HLG_B) / 12)


def scene_to_hlg(scene: Tensor) -> Tensor:
    """Apply the HLG opto-electronic transfer function of ITU-R BT.2100.

    Args:
        scene: Relative scene light, from 0 to 1.

    Returns:
        The signal, from 0 to 1.

    Example:
        >>> round(float(scene_to_hlg(torch.tensor(1 / 12))), 3)
        0.5
    """
    return torch.where(scene <= 1 / 12, (3 * scene).sqrt(), HLG_A * (12 * scene - HLG_B).log() + HLG_C)


def hlg_display_gain(scene_luminance: Tensor) -> Tensor:
    """Compute the gain of HLG's opto-optical transfer function (ITU-R BT.2100) on a 1000 cd/m² display.

    Args:
        scene_luminance: A pixel's relative scene luminance, from 0 to 1.

    Returns:
        What its scene light is multiplied by to give cd/m².

    Example:
        >>> round(0.265 * float(hlg_display_gain(torch.tensor(0.265))))
        203
    """
    return HLG_PEAK * power(scene_luminance, HLG_GAMMA - 1)


def hlg_to_light(signal: Tensor) -> Tensor:
    """Apply the HLG electro-optical transfer function of ITU-R BT.2100, for a 1000 cd/m² display.

    Args:
        signal: From 0 to 1, with Rec.2020 R'G'B' on the last axis.

    Returns:
        Light in cd/m², from 0 to 1000, in the same primaries.

    Example:
        >>> hlg_to_light(torch.full((1, 3), 0.75)).round().tolist()
        [[203.0, 203.0, 203.0]]
    """
    scene = hlg_to_scene(signal)
    return scene * hlg_display_gain(transform(REC2020_LUMINANCE, scene))


def hlg_scene_gain(luminance: Tensor) -> Tensor:
    """Compute the gain that undoes `hlg_display_gain` (ITU-R BT.2100).

    Args:
        luminance: A pixel's luminance on the display, in cd/m², from 0 to 1000.

    Returns:
        What its light in cd/m² is multiplied by to give relative scene light.

    Example:
        >>> round(203 * float(hlg_scene_gain(torch.tensor(203.0))), 3)
        0.265
    """
    return power(luminance.clamp(min=TINY) / HLG_PEAK, 1 / HLG_GAMMA - 1) / HLG_PEAK


def decode(signal: Tensor, curve: Curve) -> Tensor:
    """Turn an SDR signal into linear light.

    Args:
        signal: From 0 to 1.
        curve: A pure power of 2.2, that of 2.4 (ITU-R BT.1886 with black at 0), or sRGB (IEC 61966-2-1).

    Returns:
        Light from 0 to 1.

    Example:
        >>> round(float(decode(torch.tensor(0.5), "srgb")), 3)
        0.214
    """
    if curve == "srgb":
        upper = power((signal + SRGB_OFFSET) / SRGB_SCALE, SRGB_GAMMA)
        return torch.where(signal <= SRGB_FOOT_SIGNAL, signal / SRGB_FOOT_SLOPE, upper)
    return power(signal, GAMMAS[curve])


def encode(light: Tensor, curve: Curve) -> Tensor:
    """Turn linear light into an SDR signal.

    Args:
        light: Not negative, with white at 1.
        curve: The curve, as for `decode`.

    Returns:
        The signal, with white at 1.

    Example:
        >>> round(float(encode(torch.tensor(0.18), "gamma2.2")), 3)
        0.459
    """
    if curve == "srgb":
        upper = SRGB_SCALE * power(light, 1 / SRGB_GAMMA) - SRGB_OFFSET
        return torch.where(light <= SRGB_FOOT_LIGHT, light * SRGB_FOOT_SLOPE, upper)
    return power(light, 1 / GAMMAS[curve])


def sigmoid_response(light: Tensor, exponent: float, shoulder: float) -> Tensor:
    """Apply the camera response (1 + s)·xⁿ / (xⁿ + s) of Eilertsen et al. 2017.

    Args:
        light: x, from 0 to 1.
        exponent: n.
        shoulder: s. The smaller it is, the more highlights are compressed.

    Returns:
        The signal, from 0 to 1.

    Example:
        >>> round(float(sigmoid_response(torch.tensor(0.18), 0.9, 0.6)), 2)
        0.42
    """
    z = power(light, exponent)
    return (1 + shoulder) * z / (z + shoulder)
