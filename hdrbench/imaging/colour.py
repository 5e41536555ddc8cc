"""Primaries and transfer functions. Pictures are tensors or arrays with RGB on the last axis."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Chromaticities, Curve
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, power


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
SDR_WHITE = 203.0  # cd/m², by ITU-R BT.2408
GAMMAS = {"gamma2.2": 2.2, "bt1886": 2.4}
# IEC 61966-2-1: a straight foot up to these values of light and signal, and then an offset power.
SRGB_FOOT_LIGHT, SRGB_FOOT_SIGNAL, SRGB_FOOT_SLOPE = 0.0031308, 0.04045, 12.92
SRGB_GAMMA, SRGB_OFFSET, SRGB_SCALE = 2.4, 0.055, 1.055

REC709_LUMINANCE = [0.212656, 0.715158, 0.072186]  # as the authors of PU21 round them
REC2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
EQUAL_ENERGY_WHITE = (1 / 3, 1 / 3)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_HALF_PATTERNS = 0x8000  # the upper halves of the bit patterns of positive float32 numbers


def luminance(rgb: Tensor) -> Tensor:
    """Compute the luminance Y of linear Rec.709 (ITU-R BT.709).

    Args:
        rgb: Linear light in any unit. Negative channels, of colours outside Rec.709, count as they are.

    Returns:
        The luminance in the same unit, without the last axis.

    Example:
        >>> round(float(luminance(torch.tensor([0.0, 100.0, 0.0]))), 2)
        71.52
    """
    return rgb @ rgb.new_tensor(REC709_LUMINANCE)


def luminance_map(picture: Tensor) -> Tensor:
    """Compute the luminance of a whole picture, with its negative samples taken as 0.

    Args:
        picture: Height × width × linear Rec.709, in any unit.

    Returns:
        Height × width, in the same unit.

    Example:
        >>> round(float(luminance_map(torch.tensor([[[-5.0, 100.0, 0.0]]]))), 2)
        71.52
    """
    return in_strips(lambda strip: luminance(strip.clamp(min=0)), picture)


def largest_channel(rgb: Tensor) -> Tensor:
    """Take the largest of each pixel's three channels.

    Args:
        rgb: Light or signal.

    Returns:
        The maxima, without the last axis.

    Example:
        >>> float(largest_channel(torch.tensor([1.0, 3.0, 2.0])))
        3.0
    """
    return rgb[..., 0].maximum(rgb[..., 1]).maximum(rgb[..., 2])


def transform(matrix: np.ndarray, pixels: Tensor) -> Tensor:
    """Multiply each pixel, as a column, by a matrix.

    Args:
        matrix: N × 3.
        pixels: Any shape × 3.

    Returns:
        That shape × N. It lies in memory plane by plane, which is far quicker to make.

    Example:
        >>> transform(np.array([[1, 1, 0]]), torch.tensor([[1.0, 2.0, 4.0]])).tolist()
        [[3.0]]
    """
    return (pixels.new_tensor(matrix) @ pixels.reshape(-1, 3).T).T.view(*pixels.shape[:-1], -1)


def rgb_to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    """Derive the normalised primary matrix of SMPTE RP 177.

    Args:
        chromaticities: The CIE x and y of red, green, blue and white.

    Returns:
        The 3×3 matrix from linear RGB to XYZ, for column vectors, with white at Y = 1.

    Example:
        >>> rgb_to_xyz(GAMUTS["rec709"])[1].round(4).tolist()
        [0.2126, 0.7152, 0.0722]
    """
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


def conversion(source: Chromaticities, target: Chromaticities) -> np.ndarray:
    """Derive the matrix between two linear RGB spaces.

    Where their whites differ, one is adapted to the other by the Bradford transform, as in ICC.1 and ACES,
    so that equal RGB stays neutral. A white of (1/3, 1/3) marks plain XYZ, which is never adapted.

    Args:
        source: The CIE x and y of the first space's red, green, blue and white.
        target: Those of the second.

    Returns:
        A 3×3 matrix for column vectors.

    Example:
        >>> (conversion(GAMUTS["aces-ap0"], GAMUTS["rec709"]) @ [1, 1, 1]).round(6).tolist()
        [1.0, 1.0, 1.0]
    """
    to_xyz, from_xyz = rgb_to_xyz(source), np.linalg.inv(rgb_to_xyz(target))
    whites = source[6:], target[6:]
    is_xyz = any(np.allclose(white, EQUAL_ENERGY_WHITE, rtol=0, atol=1e-3) for white in whites)
    if is_xyz or np.allclose(*whites, rtol=0, atol=1e-4):
        return from_xyz @ to_xyz
    source_cones, target_cones = (BRADFORD @ rgb_to_xyz(space).sum(1) for space in (source, target))
    adaptation = np.linalg.inv(BRADFORD) @ np.diag(target_cones / source_cones) @ BRADFORD
    return from_xyz @ adaptation @ to_xyz


REC709_TO_REC2020 = conversion(GAMUTS["rec709"], GAMUTS["rec2020"])
REC2020_TO_REC709 = conversion(GAMUTS["rec2020"], GAMUTS["rec709"])


def is_rec709(chromaticities: Chromaticities) -> bool:
    """Tell whether chromaticities are those of Rec.709, within the rounding of a file's tag.

    Args:
        chromaticities: The CIE x and y of red, green, blue and white.

    Returns:
        Whether each is within 0.0001.

    Example:
        >>> is_rec709(GAMUTS["p3"])
        False
    """
    return bool(np.allclose(chromaticities, GAMUTS["rec709"], rtol=0, atol=1e-4))


def to_rec709(rgb: Tensor, chromaticities: Chromaticities) -> Tensor:
    """Convert linear RGB to Rec.709, by `conversion`.

    Args:
        rgb: Linear light in any unit.
        chromaticities: The CIE x and y of its red, green, blue and white.

    Returns:
        Linear Rec.709 in the same unit. A colour outside that gamut has a negative channel.

    Example:
        >>> to_rec709(torch.tensor([100.0, 0.0, 0.0]), GAMUTS["p3"]).round().tolist()
        [122.0, -4.0, -2.0]
    """
    matrix = _matrix_to_rec709(chromaticities)
    return rgb if matrix is None else transform(matrix, rgb)


@cache
def _matrix_to_rec709(chromaticities: Chromaticities) -> np.ndarray | None:
    return None if is_rec709(chromaticities) else conversion(chromaticities, GAMUTS["rec709"])


def to_rec2020(rgb: Tensor) -> Tensor:
    """Convert linear Rec.709 to Rec.2020 (ITU-R BT.2087), in which the colours of real displays are positive.

    Args:
        rgb: Linear Rec.709 in any unit.

    Returns:
        Linear Rec.2020 in the same unit.

    Example:
        >>> to_rec2020(torch.tensor([100.0, 0.0, 0.0])).round().tolist()
        [63.0, 7.0, 2.0]
    """
    return transform(REC709_TO_REC2020, rgb)


def within_rec2020(rgb: Tensor, low: float = 0.0, high: float | None = None) -> Tensor:
    """Clamp light as a Rec.2020 display would. Unlike a plain clamp, this keeps colours outside Rec.709.

    Args:
        rgb: Linear Rec.709 in any unit.
        low: The least value of each Rec.2020 channel.
        high: The greatest, if there is one.

    Returns:
        Linear Rec.709 in the same unit.

    Example:
        >>> within_rec2020(torch.tensor([122.0, -4.0, -1.0])).round().tolist()
        [122.0, -4.0, -1.0]
    """
    return transform(REC2020_TO_REC709, to_rec2020(rgb).clamp(low, high))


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


def quantise(signal: Tensor) -> Tensor:
    """Round a signal to 8-bit codes.

    Args:
        signal: It is clipped to the range from 0 to 1.

    Returns:
        uint8 codes. Halves round up.

    Example:
        >>> quantise(torch.tensor([-1.0, 0.5, 2.0])).tolist()
        [0, 128, 255]
    """
    return (signal * 255).add_(0.5).clamp_(0, 255).int().to(torch.uint8)  # by way of int is quicker


def to_codes(light: np.ndarray, curve: Curve, white: float = 1.0) -> np.ndarray:
    """Give the codes that `quantise(encode(light / white))` gives, several times as fast.

    Args:
        light: Finite linear light. It is clipped to the range from 0 to `white`.
        curve: The curve, as for `decode`.
        white: The level that gets code 255.

    Returns:
        uint8 codes of the same shape.

    Example:
        >>> to_codes(np.float32([-1, 0.18, 2]), "srgb").tolist()
        [0, 118, 255]
    """
    from hdrbench.imaging.kernels import light_to_codes

    codes, samples = np.empty(light.shape, np.uint8), np.ascontiguousarray(light, np.float32).reshape(-1)
    light_to_codes(samples, np.float32(white), _quantising_table(curve), codes.reshape(-1))
    return codes


@cache
def _quantising_table(curve: Curve) -> np.ndarray:
    """The kernel's table. Floats that share an upper half span less than a code, so hold one step at most."""

    def codes_at(patterns: np.ndarray) -> np.ndarray:
        light = torch.from_numpy(patterns.view(np.float32)).nan_to_num().clamp(TINY, 1)
        return quantise(encode(light, curve)).numpy()

    first = np.arange(_HALF_PATTERNS, dtype=np.uint32) << 16
    codes, last_alike = codes_at(first), first
    for bit in reversed(range(16)):  # a binary search for the last float that has the first one's code
        further = last_alike | (1 << bit)
        last_alike = np.where(codes_at(further) == codes, further, last_alike)
    return (codes.astype(np.uint32) << 16) + (0xFFFF - (last_alike - first))


@cache
def code_table(curve: Curve) -> np.ndarray:
    """Tabulate `decode` for 8-bit codes.

    Args:
        curve: The curve.

    Returns:
        The float32 light of each of the 256 codes, from 0 to 1. Callers must not change it.

    Example:
        >>> round(float(code_table("gamma2.2")[128]), 3)
        0.22
    """
    return decode(torch.arange(256, dtype=torch.float64) / 255, curve).float().numpy()


def linearise(codes: np.ndarray, curve: Curve) -> np.ndarray:
    """Turn 8-bit codes into linear light.

    Args:
        codes: A picture of uint8 codes.
        curve: Their curve, as for `decode`.

    Returns:
        Float32 light of the same shape, from 0 to 1.

    Example:
        >>> linearise(np.uint8([[0, 255]]), "srgb").tolist()
        [[0.0, 1.0]]
    """
    return look_up(code_table(curve), codes)


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Compute `table[codes]`, in half of NumPy's time.

    Args:
        table: A value for each code.
        codes: A picture of integers.

    Returns:
        The values, in the shape of `codes`.

    Example:
        >>> look_up(np.float32([5, 7]), np.uint8([[1, 0]])).tolist()
        [[7.0, 5.0]]
    """
    values = torch.from_numpy(table)
    return in_strips(
        lambda strip: values.index_select(0, strip.flatten().int()).view(strip.shape), as_tensor(codes)
    ).numpy()


@cache
def tabulated(function: Callable[[Tensor], Tensor]) -> np.ndarray:
    """Tabulate a smooth function of light at 128 even steps in each octave, for linear interpolation.

    Args:
        function: It must take any value that is not negative.

    Returns:
        Its float32 values, indexed by the upper half of the argument's float32 bit pattern.

    Example:
        >>> float(tabulated(torch.sqrt)[np.float32(4).view(np.uint32) >> 16])
        2.0
    """
    largest_finite_octave = 0x7F00
    halves = np.arange(_HALF_PATTERNS + 1, dtype=np.uint32).clip(max=largest_finite_octave)
    return function(torch.from_numpy((halves << 16).view(np.float32)).double()).float().numpy()
