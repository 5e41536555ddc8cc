"""From a stack of exposures to light."""

from collections.abc import Mapping

import torch
from torch import Tensor

from hdrbench.core.encoding import Curve
from hdrbench.imaging.colour import decode

NEAR_BLACK = 0.25 / 255  # stands in for a signal of 0, which has no logarithm
HAT_EXPONENT = 12
INPUT_WEIGHT = 1e-6  # added for the exposure at 0 stops, so that the weights never sum to 0


def merge(stack: Mapping[float, Tensor], curve: Curve) -> Tensor:
    """Merge exposures as a weighted mean of log radiance (Debevec and Malik 1997, equation 6).

    A signal z has the weight 1 − (2z − 1)¹².

    Args:
        stack: Signals from 0 to 1, by their exposure in stops. One of them is at 0 stops.
        curve: The signals' transfer function.

    Returns:
        Linear light, with the white of the exposure at 0 stops at 1.
    """
    total, weights = torch.zeros_like(stack[0]), torch.zeros_like(stack[0])
    for stops, signal in stack.items():
        # The hat is 0 at both ends, but no exposure knows more of white than the darkest, and likewise black.
        offset = (2 * signal - 1).clamp(0 if stops == max(stack) else -1, 0 if stops == min(stack) else 1)
        weight = 1 - offset**HAT_EXPONENT + (INPUT_WEIGHT if stops == 0 else 0)
        total += weight * (decode(signal.clamp(min=NEAR_BLACK), curve).log2() - stops)
        weights += weight
    return (total / weights).exp2()
