"""Between light and 8-bit codes, and the tables that make that quick."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE, Curve
from hdrbench.imaging.colour.curves import decode, encode
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips

_HALF_PATTERNS = 0x8000  # the upper halves of the bit patterns of positive float32 numbers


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
    return (signal * TOP_CODE).add_(0.5).clamp_(0, TOP_CODE).int().to(torch.uint8)  # by way of int is quicker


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
    from hdrbench.imaging.colour.kernels import light_to_codes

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
    return decode(torch.arange(TOP_CODE + 1, dtype=torch.float64) / TOP_CODE, curve).float().numpy()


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
