"""Error in dynamic range, taken before the display clamps anything."""

import math

from hdrbench.imaging.colour import luminance_map
from hdrbench.imaging.tensors import quantile
from hdrbench.metrics.meter import Footage, FrameMean
from hdrbench.metrics.picture import DARKEST, Picture


def _stops(picture: Picture) -> float:
    """Less the darkest and brightest thousandths."""
    y = luminance_map(picture.frame)
    low, high = (max(quantile(y, share) * picture.gain, DARKEST) for share in (0.001, 0.999))
    return math.log2(high / low)


def _log_span(picture: Picture) -> float:
    low, high = (max(float(bound), 0) for bound in picture.frame.aminmax())
    return math.log2((high - low) * picture.gain) if high > low else math.nan


def robust(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: abs(_stops(test) - reference.derived(_stops)))


def literal(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: abs(_log_span(test) - reference.derived(_log_span)))
