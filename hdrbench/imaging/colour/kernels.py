"""The pixel loop of `to_codes`. Numba takes a second to load, so this is imported where it is used."""

import numpy as np

from hdrbench.imaging.compiling import compiled

BLOCK = 4096  # samples at a time, which stay in the CPU's nearest cache


@compiled
def light_to_codes(light: np.ndarray, white: np.float32, table: np.ndarray, codes: np.ndarray) -> None:
    """Find each sample's 8-bit code from its bit pattern.

    Args:
        light: A flat float32 array.
        white: The level that gets the top code.
        table: For each upper half of a bit pattern, a number whose upper half is the code once the
            pattern's lower half is added to it.
        codes: A flat uint8 array, which is filled.
    """
    clipped = np.empty(BLOCK, np.float32)
    bits = clipped.view(np.uint32)
    for start in range(0, len(light), BLOCK):
        samples, block = light[start : start + BLOCK], codes[start : start + BLOCK]
        for i in range(len(samples)):
            clipped[i] = min(max(samples[i] / white, np.float32(0)), np.float32(1))
        for i in range(len(samples)):
            block[i] = (table[(bits[i] >> 16) & 0x7FFF] + (bits[i] & 0xFFFF)) >> 16
