"""The pixel loops of the codecs' formats, which Numba makes five times as fast as array operations.

Colour science reaches them as matrices and tables. Numba takes a second to load, so this
module is imported only where it is used.
"""

import numpy as np
from numba import njit

f4 = np.float32
compiled = njit(nogil=True, cache=True, fastmath={"contract", "nnan", "nsz", "reassoc"}, error_model="numpy")


@compiled
def _evaluate(table: np.ndarray, value: np.float32) -> np.float32:
    """Interpolate in a `tabulated` function, whose nodes are the upper halves of float32's bit patterns."""
    bits = f4(value).view(np.uint32)
    node = (bits >> 16) & 0x7FFF  # without the sign, no value can lead outside the table
    return table[node] + (table[node + 1] - table[node]) * f4(bits & 0xFFFF) * f4(1 / 0x10000)


@compiled
def _dot(row: np.ndarray, r: np.float32, g: np.float32, b: np.float32) -> np.float32:
    return row[0] * r + row[1] * g + row[2] * b


@compiled
def _chroma_row(plane: np.ndarray, row: int, halved: bool, blend: np.ndarray, wide: np.ndarray) -> None:
    near = row >> 1 if halved else row
    far = min(max(near + 2 * (row & 1) - 1, 0), len(plane) - 1) if halved else row
    count = plane.shape[1]
    target = wide if count == len(wide) - 1 else blend
    for x in range(count):
        target[x] = f4(0.75) * f4(plane[near, x]) + f4(0.25) * f4(plane[far, x])
    if target is blend:
        blend[count] = blend[count - 1]
        for x in range(count):
            wide[2 * x], wide[2 * x + 1] = blend[x], f4(0.5) * (blend[x] + blend[x + 1])


@compiled
def ycbcr_to_codes(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, matrix: np.ndarray, top: int, codes: np.ndarray
) -> None:
    """`matrix` is 3×4, with the offsets last. Chroma may be halved on either axis."""
    height, width = luma.shape
    blend, cb, cr = np.empty(width + 1, f4), np.empty(width + 1, f4), np.empty(width + 1, f4)
    planar = np.empty((3, width), codes.dtype)
    for y in range(height):
        _chroma_row(blue, y, len(blue) < height, blend, cb)
        _chroma_row(red, y, len(red) < height, blend, cr)
        for channel in range(3):
            a, b, c, offset = matrix[channel]
            for x in range(width):
                value = a * f4(luma[y, x]) + b * cb[x] + c * cr[x] + offset + f4(0.5)
                planar[channel, x] = np.int32(min(max(value, f4(0)), f4(top)))
        row = codes[y].reshape(-1)
        for x in range(width):
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = planar[0, x], planar[1, x], planar[2, x]


@compiled
def codes_to_light(
    codes: np.ndarray, table: np.ndarray, gains: np.ndarray | None, matrix: np.ndarray, light: np.ndarray
) -> None:
    """Of pixels × RGB: `matrix` times their table's values, times the gain for what its fourth row gives."""
    for i in range(len(codes)):
        r, g, b = table[codes[i, 0]], table[codes[i, 1]], table[codes[i, 2]]
        if gains is not None:
            gain = _evaluate(gains, _dot(matrix[3], r, g, b))
            r, g, b = r * gain, g * gain, b * gain
        light[i, 0], light[i, 1], light[i, 2] = (
            _dot(matrix[0], r, g, b),
            _dot(matrix[1], r, g, b),
            _dot(matrix[2], r, g, b),
        )


@compiled
def light_to_signal(
    light: np.ndarray,
    matrix: np.ndarray,
    ceiling: np.float32,
    gains: np.ndarray | None,
    curve: np.ndarray,
    signal: np.ndarray,
) -> tuple[float, float, int]:
    """The way back, from light that is not negative to RGB × pixels, with each channel held below `ceiling`.

    Gives the maximum and the sum of the pixels' largest channels, and how many pixels were clipped.
    """
    highest, total, clipped = f4(0), 0.0, 0
    for i in range(len(light)):
        r, g, b = light[i, 0], light[i, 1], light[i, 2]
        r, g, b = _dot(matrix[0], r, g, b), _dot(matrix[1], r, g, b), _dot(matrix[2], r, g, b)
        over = max(r, g, b) > ceiling * f4(1.0001)
        r, g, b = min(r, ceiling), min(g, ceiling), min(b, ceiling)
        highest, total = max(highest, r, g, b), total + float(max(r, g, b))
        if gains is not None:
            gain = _evaluate(gains, _dot(matrix[3], r, g, b))
            r, g, b = r * gain, g * gain, b * gain
        r, g, b = _evaluate(curve, r), _evaluate(curve, g), _evaluate(curve, b)
        clipped += int(over or max(r, g, b) > f4(1.0001))
        signal[0, i], signal[1, i], signal[2, i] = min(r, f4(1)), min(g, f4(1)), min(b, f4(1))
    return float(highest), total, clipped
