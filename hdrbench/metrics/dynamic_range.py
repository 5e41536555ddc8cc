"""The error in dynamic range, in stops (after Mohan et al. 2022). It is taken before the display clamps."""

import math

import numpy as np
from torch import Tensor

from hdrbench.imaging.colour import luminance
from hdrbench.imaging.tensors import in_strips
from hdrbench.metrics.encoding import DARKEST
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture

TAIL = 0.001  # the share of the pixels that is ignored at each end of the range
SAMPLE_STEP = 37  # one pixel in so many gives a first bound on each tail
BRIGHTEST = float(np.finfo(np.float32).max)


def robust(footage: Footage) -> Meter:
    """Make the meter of `dr_error` for `footage`, whose range is log₂(Q(Y, 0.999) / Q(Y, 0.001))."""
    return FrameMean(footage, lambda test, reference: abs(_stops(test) - reference.derived(_stops)))


def literal(footage: Footage) -> Meter:
    """Make the meter of `dr_error_literal` for `footage`, whose range is log₂(max − min) of all samples."""
    return FrameMean(footage, lambda test, reference: abs(_log_span(test) - reference.derived(_log_span)))


def _stops(picture: Picture) -> float:
    if not picture.pixel_count:
        return math.nan
    plane = in_strips(lambda strip: luminance(picture.lit(strip)), picture.scored)
    low, high = (min(max(level, DARKEST), BRIGHTEST) for level in _tails(plane))
    return math.log2(high / low)


def _tails(plane: Tensor) -> tuple[float, float]:
    """The exact quantiles at TAIL and 1 − TAIL, ranked as `imaging.tensors.quantile` ranks them."""
    values = plane.cpu().numpy().ravel()
    low_rank, high_rank = (max(1, int(values.size * share + 0.5)) - 1 for share in (TAIL, 1 - TAIL))
    # Selecting among the few values beyond a rough bound is several times as fast as among them all.
    sample = np.sort(values[::SAMPLE_STEP])
    margin = int(4 * TAIL * len(sample))
    low = _ranked(values[values < sample[margin]], low_rank)
    high = _ranked(-values[values > sample[-1 - margin]], values.size - 1 - high_rank)
    return (
        float(np.partition(values, low_rank)[low_rank]) if low is None else low,
        float(np.partition(values, high_rank)[high_rank]) if high is None else -high,
    )


def _ranked(values: np.ndarray, rank: int) -> float | None:
    return float(np.partition(values, rank)[rank]) if rank < len(values) else None


def _log_span(picture: Picture) -> float:
    """A flat picture gets the span of the darkest light that PU21 knows, so that it has a value."""
    if not picture.pixel_count:
        return math.nan
    low, high = (max(float(bound), 0) for bound in picture.scored.aminmax())
    return math.log2(max((high - low) * picture.gain, DARKEST))
