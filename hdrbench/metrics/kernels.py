"""Pixel loops that Numba makes several times as fast as the chains of torch operations that they replace.

None of them knows a metric: the encoding reaches them as a table, and a filter as its taps. Numba takes
half a second to load, so this module is imported only for frames that `shortcuts.applies` to.
"""

import numpy as np

from hdrbench.imaging.compiling import compiled

f4 = np.float32
CELL_BITS = 14  # a table has a node wherever so many low bits of a float32 are 0: 512 in each octave
CHUNK = 1024  # pixels that are worked on at a time, to stay in the fastest cache


@compiled
def look_up(samples: np.ndarray, gain: f4, low: f4, high: f4, table: np.ndarray, out: np.ndarray) -> None:
    """Scale and clamp samples, and interpolate a function of them in a table.

    Args:
        samples: Flat float32 values.
        gain: What they are multiplied by.
        low: The least that the product may be, which is positive.
        high: The most.
        table: A function's values at the nodes that `CELL_BITS` describes.
        out: Receives a value for each sample.
    """
    for i in range(len(samples)):
        bits = f4(min(max(samples[i] * gain, low), high)).view(np.uint32)
        node = (bits >> CELL_BITS) & 0x1FFFF  # without the sign, no value can lead outside the table
        between = f4(np.int32(bits & (2**CELL_BITS - 1))) * f4(2.0**-CELL_BITS)
        out[i] = table[node] + (table[node + 1] - table[node]) * between


@compiled
def squared_distances(
    samples: np.ndarray, gain: f4, low: f4, high: f4, table: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    """Measure how far each pixel lies from another picture's, after `look_up`.

    Args:
        samples: Flat float32 RGB.
        gain: What they are multiplied by.
        low: The least that the product may be.
        high: The most.
        table: A function's values at the nodes that `CELL_BITS` describes.
        others: The other picture, already looked up.
        out: Receives, for each pixel, the sum of the squared differences.
    """
    values = np.empty(3 * CHUNK, f4)
    for start in range(0, len(out), CHUNK):
        part = out[start : start + CHUNK]
        targets = others[3 * start : 3 * (start + CHUNK)]
        look_up(samples[3 * start : 3 * (start + CHUNK)], gain, low, high, table, values)
        for i in range(len(targets)):
            values[i] = (values[i] - targets[i]) ** 2
        for i in range(len(part)):
            part[i] = values[3 * i] + values[3 * i + 1] + values[3 * i + 2]


@compiled
def mix(samples: np.ndarray, gain: f4, low: f4, high: f4, weights: np.ndarray, out: np.ndarray) -> None:
    """Scale and clamp samples, and add up each pixel's three.

    Args:
        samples: Flat float32 RGB.
        gain: What they are multiplied by.
        low: The least that the product may be.
        high: The most.
        weights: The weights of R, G and B.
        out: Receives a sum for each pixel.
    """
    red, green, blue = weights[0], weights[1], weights[2]
    for i in range(len(out)):
        out[i] = (
            red * min(max(samples[3 * i] * gain, low), high)
            + green * min(max(samples[3 * i + 1] * gain, low), high)
            + blue * min(max(samples[3 * i + 2] * gain, low), high)
        )


@compiled
def local_moments(rows: np.ndarray, taps: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    """Find the weighted mean and variance around each pixel, with the sides replicated.

    The variance of a window is the mean of its columns' variances plus the variance of their means.

    Args:
        rows: Part of a plane, which reaches above and below the result by the filter's radius.
        taps: Symmetric weights that sum to 1, for both axes.
        mean: Receives the means.
        variance: Receives the variances.
    """
    radius, width = len(taps) // 2, rows.shape[1]
    padded_means, padded_variances = np.empty(width + 2 * radius, f4), np.empty(width + 2 * radius, f4)
    means, variances = padded_means[radius : radius + width], padded_variances[radius : radius + width]
    for y in range(len(mean)):
        middle = rows[y + radius]
        for x in range(width):
            means[x], variances[x] = 0, 0
        for k in range(radius):
            _add_steps(rows[y + k], middle, rows[y + 2 * radius - k], taps[k], means, variances)
        _settle(middle, means, variances)

        padded_means[:radius], padded_means[radius + width :] = means[0], means[-1]
        padded_variances[:radius], padded_variances[radius + width :] = variances[0], variances[-1]
        first, second = mean[y], variance[y]
        for x in range(width):
            first[x], second[x] = 0, taps[radius] * variances[x]
        for k in range(radius):
            _add_steps(padded_means[k:], means, padded_means[2 * radius - k :], taps[k], first, second)
            _add_pair(padded_variances[k:], padded_variances[2 * radius - k :], taps[k], second)
        _settle(means, first, second)


@compiled
def _add_steps(
    before: np.ndarray, middle: np.ndarray, after: np.ndarray, tap: f4, first: np.ndarray, second: np.ndarray
) -> None:
    """Moments are taken about the pixel in the middle, so that float32 loses nothing to cancellation."""
    for x in range(len(middle)):
        a, b = before[x] - middle[x], after[x] - middle[x]
        first[x] += tap * (a + b)
        second[x] += tap * (a * a + b * b)


@compiled
def _add_pair(before: np.ndarray, after: np.ndarray, tap: f4, sums: np.ndarray) -> None:
    for x in range(len(sums)):
        sums[x] += tap * (before[x] + after[x])


@compiled
def _settle(middle: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    """Turn the moments about `middle` into the mean and the variance."""
    for x in range(len(middle)):
        second[x] = max(second[x] - first[x] * first[x], f4(0))
        first[x] += middle[x]
