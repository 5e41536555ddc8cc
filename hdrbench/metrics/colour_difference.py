"""ΔE ITP (ITU-R BT.2124), in which 1 is about the least difference that can be seen."""

import numpy as np
from torch import Tensor

from hdrbench.imaging.colour import light_to_pq, transform
from hdrbench.imaging.tensors import TINY, even_strips
from hdrbench.metrics.features import root
from hdrbench.metrics.meter import Footage, FrameMean, Meter, Value, ratio, total
from hdrbench.metrics.picture import Picture

TO_REC2020 = [
    [0.6274039, 0.3292830, 0.0433131],
    [0.0690973, 0.9195404, 0.0113623],
    [0.0163914, 0.0880133, 0.8955953],
]
TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096 @ TO_REC2020
TO_ITP = np.array([[2048, 2048, 0], [3305, -6806.5, 3501.5], [17933, -17390, -543]]) / 4096
SCALE = 720  # makes a distance of 1 about visible


def _cone_signals(picture: Picture) -> list[Tensor]:
    return [
        light_to_pq(transform(TO_LMS, picture.shown(s)).clamp(min=TINY)) for s in even_strips(picture.frame)
    ]


def delta_e_itp(test: Picture, reference: Picture) -> Value:
    """Compute the mean colour difference of ITU-R BT.2124. Colours outside Rec.709 count.

    Args:
        test: The output's frame.
        reference: The ground truth.

    Returns:
        A number of 0 or more, in which 1 is about the least difference that can be seen.

    Example:
        >>> import torch
        >>> grey = torch.full((2, 2, 3), 100.0)
        >>> round(float(delta_e_itp(Picture(2 * grey), Picture(grey))))
        51
    """
    signals = zip(_cone_signals(test), reference.derived(_cone_signals), strict=True)
    differences = (transform(TO_ITP, a - b).movedim(-1, 0) for a, b in signals)
    distance = total(root(difference.square().sum(0)).sum() for difference in differences)
    return ratio(SCALE * distance, reference.pixel_count)


def meter(footage: Footage) -> Meter:
    """Make the meter of `delta_e_itp`.

    Args:
        footage: The scene.

    Returns:
        A meter of the mean of the frames' values.
    """
    return FrameMean(footage, delta_e_itp)
