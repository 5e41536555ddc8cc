"""The pixel loops of the codecs' formats, which Numba makes many times as fast as array operations.

Each works a row at a time through short loops that the compiler can vectorise. Colour science reaches
them as matrices and tables. Numba takes a second to load, so this module is imported only where it is used.
"""

import numpy as np

from hdrbench.imaging.compiling import compiled
from hdrbench.io.ycbcr import Planes

f4 = np.float32
CLIPPING_MARGIN = f4(1.0001)  # rounding alone must not count as clipping


@compiled
def _evaluate(table: np.ndarray, value: np.float32) -> np.float32:
    """Interpolate in a `tabulated` function, whose nodes are the upper halves of float32's bit patterns."""
    bits = f4(value).view(np.uint32)
    node = (bits >> 16) & 0x7FFF  # without the sign, no value can lead outside the table
    return table[node] + (table[node + 1] - table[node]) * f4(bits & 0xFFFF) * f4(1 / 0x10000)


@compiled
def _apply_gains(rgb: np.ndarray, gains: np.ndarray, weights: np.ndarray) -> None:
    """Multiply each pixel of an RGB × width row by the tabulated gain for its luminance."""
    red, green, blue = weights
    for x in range(rgb.shape[1]):
        gain = _evaluate(gains, red * rgb[0, x] + green * rgb[1, x] + blue * rgb[2, x])
        for channel in range(3):
            rgb[channel, x] *= gain


@compiled
def _chroma_row(planes: Planes, plane: np.ndarray, y: int, narrow: np.ndarray, wide: np.ndarray) -> None:
    """Interpolate one chroma plane at the pixels of row `y`, into `wide`."""
    above, below, share = plane[planes.rows[y, 0]], plane[planes.rows[y, 1]], planes.shares[y]
    count = planes.chroma_width
    if count == planes.width:
        for x in range(count):
            wide[x] = (f4(1) - share) * f4(above[x]) + share * f4(below[x])
        return
    for x in range(count):
        narrow[x + 1] = (f4(1) - share) * f4(above[x]) + share * f4(below[x])
    narrow[0], narrow[count + 1] = narrow[1], narrow[count]
    before, after = f4(planes.across / 2), f4((1 - planes.across) / 2)
    for x in range(count):
        wide[2 * x] = (f4(1) - before) * narrow[x + 1] + before * narrow[x]
        wide[2 * x + 1] = (f4(1) - after) * narrow[x + 1] + after * narrow[x + 2]


@compiled
def _code_row(
    planes: Planes, y: int, matrix: np.ndarray, top: int, scratch: np.ndarray, codes: np.ndarray
) -> None:
    """Fill R'G'B' × width `codes` from row `y`."""
    luma, cb, cr = planes.luma[y], scratch[0], scratch[1]
    _chroma_row(planes, planes.blue, y, scratch[2], cb)
    _chroma_row(planes, planes.red, y, scratch[2], cr)
    for channel in range(3):
        a, b, c, offset = matrix[channel]
        row = codes[channel]
        for x in range(planes.width):
            value = a * f4(luma[x]) + b * cb[x] + c * cr[x] + offset + f4(0.5)
            row[x] = np.int32(min(max(value, f4(0)), f4(top)))


@compiled
def _light_row(
    linear: np.ndarray, gains: np.ndarray | None, matrix: np.ndarray, interleaved: np.ndarray
) -> None:
    """Take an RGB × width row through HLG's `gains` and the first three rows of `matrix`."""
    if gains is not None:
        _apply_gains(linear, gains, matrix[3])
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = matrix[0], matrix[1], matrix[2]
    red, green, blue = linear[0], linear[1], linear[2]
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        interleaved[3 * x] = rr * r + rg * g + rb * b
        interleaved[3 * x + 1] = gr * r + gg * g + gb * b
        interleaved[3 * x + 2] = br * r + bg * g + bb * b


@compiled
def ycbcr_to_codes(planes: Planes, to_rgb: np.ndarray, top: int, codes: np.ndarray) -> None:
    """Convert a frame to R'G'B' codes.

    Args:
        planes: The frame.
        to_rgb: The 3×4 matrix from its codes to R'G'B' codes, with the offsets last.
        top: The code for a signal of 1.
        codes: Height × width × RGB, which is filled.
    """
    height, width = codes.shape[:2]
    scratch, planar = np.empty((3, width + 3), f4), np.empty((3, width), codes.dtype)
    for y in range(height):
        _code_row(planes, y, to_rgb, top, scratch, planar)
        row = codes[y].reshape(-1)
        for x in range(width):
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = planar[0, x], planar[1, x], planar[2, x]


@compiled
def ycbcr_to_light(
    planes: Planes,
    to_rgb: np.ndarray,
    table: np.ndarray,
    gains: np.ndarray | None,
    matrix: np.ndarray,
    light: np.ndarray,
) -> None:
    """Convert a frame to linear light in one pass.

    Args:
        planes: The frame.
        to_rgb: The 3×4 matrix from its codes to places in `table`, with the offsets last.
        table: The linear value of each 16-bit code.
        gains: For HLG, the display's gain as a tabulated function of luminance.
        matrix: Three rows that convert the primaries, and a fourth that gives that luminance.
        light: Height × width × RGB, which is filled.
    """
    height, width = light.shape[:2]
    scratch, linear = np.empty((3, width + 3), f4), np.empty((3, width), f4)
    codes = np.empty((3, width), np.uint16)
    all_codes, all_linear = codes.reshape(-1), linear.reshape(-1)
    for y in range(height):
        _code_row(planes, y, to_rgb, len(table) - 1, scratch, codes)
        for x in range(3 * width):
            all_linear[x] = table[all_codes[x]]
        _light_row(linear, gains, matrix, light[y].reshape(-1))


@compiled
def codes_to_light(
    codes: np.ndarray, table: np.ndarray, gains: np.ndarray | None, matrix: np.ndarray, light: np.ndarray
) -> None:
    """Convert R'G'B' codes to linear light.

    Args:
        codes: Height × width × R'G'B', as uint16.
        table: The linear value of each 16-bit code.
        gains: For HLG, the display's gain as a tabulated function of luminance.
        matrix: Three rows that convert the primaries, and a fourth that gives that luminance.
        light: Height × width × RGB, which is filled.
    """
    height, width = light.shape[:2]
    linear = np.empty((3, width), f4)
    for y in range(height):
        row = codes[y].reshape(-1)
        for x in range(width):
            for channel in range(3):
                linear[channel, x] = table[row[3 * x + channel]]
        _light_row(linear, gains, matrix, light[y].reshape(-1))


@compiled
def _display_row(
    interleaved: np.ndarray, matrix: np.ndarray, ceiling: np.float32, rgb: np.ndarray, largest: np.ndarray
) -> None:
    """Convert a row's primaries and clip it. `largest` gets each pixel's largest channel before clipping."""
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = matrix[0], matrix[1], matrix[2]
    red, green, blue = rgb[0], rgb[1], rgb[2]
    for x in range(len(largest)):
        r, g, b = interleaved[3 * x], interleaved[3 * x + 1], interleaved[3 * x + 2]
        r, g, b = rr * r + rg * g + rb * b, gr * r + gg * g + gb * b, br * r + bg * g + bb * b
        largest[x] = max(max(r, g), max(b, f4(0)))
        red[x] = min(max(r, f4(0)), ceiling)
        green[x] = min(max(g, f4(0)), ceiling)
        blue[x] = min(max(b, f4(0)), ceiling)


@compiled
def _signal_row(rgb: np.ndarray, curve: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    """`_evaluate` for a whole row, in place. The look-ups stand apart so that the rest is vectorised."""
    values = rgb.reshape(-1)
    bits = values.view(np.uint32)
    for x in range(len(values)):
        node = (bits[x] >> 16) & 0x7FFF
        lower[x], upper[x] = curve[node], curve[node + 1]
    for x in range(len(values)):
        lower[x] += (upper[x] - lower[x]) * f4(np.int32(bits[x] & 0xFFFF)) * f4(1 / 0x10000)
    for x in range(len(values)):
        values[x] = lower[x]


@compiled
def _coded_row(signal: np.ndarray, weights: np.ndarray, codes: np.ndarray) -> None:
    """One of Y', Cb and Cr for an R'G'B' × width row, unrounded."""
    a, b, c, offset = weights
    red, green, blue = signal[0], signal[1], signal[2]
    for x in range(len(red)):
        codes[x] = a * min(red[x], f4(1)) + b * min(green[x], f4(1)) + c * min(blue[x], f4(1)) + offset


@compiled
def light_to_ycbcr(
    light: np.ndarray,
    matrix: np.ndarray,
    ceiling: np.float32,
    gains: np.ndarray | None,
    curve: np.ndarray,
    to_ycbcr: np.ndarray,
    luma: np.ndarray,
    chroma: np.ndarray,
) -> tuple[float, float, int]:
    """Convert finite linear light to 4:2:2, with chroma on the left, and measure it.

    Args:
        light: Height × width × RGB, of even width.
        matrix: Three rows that take it to the display's primaries and units, and a fourth that gives the
            luminance there.
        ceiling: Where each of the display's channels is clipped.
        gains: For HLG, the gain from display to scene as a tabulated function of luminance.
        curve: The tabulated function from light to signal.
        to_ycbcr: The 3×4 matrix from signal to codes, with the offsets last.
        luma: The plane that is filled with luma codes. Its rows may be longer than the picture's.
        chroma: 2 × height × half the width, which is filled with unrounded codes.

    Returns:
        The maximum and the sum of the pixels' largest channels, and how many pixels were clipped.
    """
    height, width = light.shape[:2]
    rgb, scratch = np.empty((3, width), f4), np.empty((2, 3 * width), f4)
    largest, codes = np.empty(width, f4), np.empty(width + 1, f4)
    highest, total, clipped = f4(0), np.float64(0), 0
    for y in range(height):
        _display_row(light[y].reshape(-1), matrix, ceiling, rgb, largest)
        if gains is not None:
            _apply_gains(rgb, gains, matrix[3])
        _signal_row(rgb, curve, scratch[0], scratch[1])
        for x in range(width):
            level = min(largest[x], ceiling)
            highest, total = max(highest, level), total + level
            beyond_signal = max(max(rgb[0, x], rgb[1, x]), rgb[2, x]) > CLIPPING_MARGIN
            clipped += (largest[x] > ceiling * CLIPPING_MARGIN) | beyond_signal
        _coded_row(rgb, to_ycbcr[0], codes)
        for x in range(width):
            luma[y, x] = np.int32(codes[x] + f4(0.5))
        for plane in range(2):
            _coded_row(rgb, to_ycbcr[plane + 1], codes[1:])
            codes[0], halved = codes[1], chroma[plane, y]
            for x in range(width // 2):
                halved[x] = f4(0.25) * (codes[2 * x] + codes[2 * x + 2]) + f4(0.5) * codes[2 * x + 1]
    return float(highest), total, clipped


@compiled
def mix_rows(source: np.ndarray, rows: np.ndarray, weights: np.ndarray, plane: np.ndarray) -> None:
    """Fill each row of a plane with a rounded, weighted sum of four rows of unrounded codes.

    Args:
        source: The unrounded codes.
        rows: For each row of the plane, four rows of `source`.
        weights: Their weights.
        plane: The plane. Its rows may be longer than those of `source`.
    """
    for y in range(len(rows)):
        first, second, third, fourth = (
            source[rows[y, 0]],
            source[rows[y, 1]],
            source[rows[y, 2]],
            source[rows[y, 3]],
        )
        a, b, c, d = weights[y]
        for x in range(len(first)):
            plane[y, x] = np.int32(a * first[x] + b * second[x] + c * third[x] + d * fourth[x] + f4(0.5))
