"""The error in dynamic range, in stops (after Mohan et al. 2022). It is taken before the display clamps."""

import math

import numpy as np

from hdrbench.imaging.tensors import quantile_index
from hdrbench.metrics.encoding import DARKEST
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture

TAIL = 0.001  # the share of the pixels that is ignored at each end of the range
SAMPLE_STEP = 37  # one pixel in so many gives a first bound on each tail
UNLIMITED = (0.0, 1e38)  # cd/m²; all that float32 holds


def robust(footage: Footage) -> Meter:
    """Make the meter of `dr_error`.

    Args:
        footage: The scene.

    Returns:
        A meter of the absolute error in log₂(Q(Y, 0.999) / Q(Y, 0.001)), where Q is a quantile and the
        luminance Y is at least 0.005 cd/m².
    """
    return FrameMean(footage, lambda test, reference: abs(_stops(test) - reference.derived(_stops)))


def literal(footage: Footage) -> Meter:
    """Make the meter of `dr_error_literal`.

    Args:
        footage: The scene.

    Returns:
        A meter of the absolute error in log₂(max − min) of all samples.
    """
    return FrameMean(footage, lambda test, reference: abs(_log_span(test) - reference.derived(_log_span)))


def _stops(picture: Picture) -> float:
    if not picture.pixel_count:
        return math.nan
    plane = picture.luminance(UNLIMITED)
    values = (plane if picture.region is None else plane[picture.region]).cpu().numpy().ravel()
    low, high = (max(level, DARKEST) for level in _tails(values))
    return math.log2(high / low)


def _tails(values: np.ndarray) -> tuple[float, float]:
    """The exact quantiles at TAIL and 1 − TAIL."""
    low_rank, high_rank = (quantile_index(values.size, share) for share in (TAIL, 1 - TAIL))
    # A sample gives bounds within which the tails almost surely end, and only what lies beyond is sorted.
    sample = np.sort(values[::SAMPLE_STEP])
    margin = int(4 * TAIL * len(sample))
    darkest, brightest = sample[margin], sample[-1 - margin]
    below, above = np.sort(values[values < darkest]), np.sort(values[values > brightest])
    ordered = np.count_nonzero(values <= darkest), np.count_nonzero(values >= brightest)
    from_top = values.size - 1 - high_rank
    if low_rank >= ordered[0] or from_top >= ordered[1]:
        low, high = np.partition(values, [low_rank, high_rank])[[low_rank, high_rank]]
    else:
        low = below[low_rank] if low_rank < len(below) else darkest
        high = above[-1 - from_top] if from_top < len(above) else brightest
    return float(low), float(high)


def _log_span(picture: Picture) -> float:
    """A flat picture gets the span of the darkest light that PU21 knows, so that it has a value."""
    if not picture.pixel_count:
        return math.nan
    low, high = (max(float(bound), 0) for bound in picture.scored.aminmax())
    return math.log2(max((high - low) * picture.gain, DARKEST))
