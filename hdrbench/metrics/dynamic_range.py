"""Error in dynamic range, taken before the display clamps anything."""

from hdrbench.metrics.meter import Footage, FrameMean


def meter(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: abs(test.stops - reference.stops))
