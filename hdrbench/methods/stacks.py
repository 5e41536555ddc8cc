"""From a stack of exposures to light."""

from collections.abc import Mapping

import torch
from torch import Tensor

from hdrbench.core.encoding import Curve
from hdrbench.imaging.colour import decode

NEAR_BLACK = 0.25 / 255


def merge(stack: Mapping[float, Tensor], curve: Curve) -> Tensor:
    """Debevec and Malik's radiance from signals by their exposure in stops, 0 among them."""
    total, weights = torch.zeros_like(stack[0]), torch.zeros_like(stack[0])
    for stops, signal in stack.items():
        # The hat is 0 at both ends, but no exposure knows more of white than the darkest, and likewise black.
        offset = (2 * signal - 1).clamp(0 if stops == max(stack) else -1, 0 if stops == min(stack) else 1)
        weight = 1 - offset**12 + (1e-6 if stops == 0 else 0)
        total += weight * (decode(signal.clamp(min=NEAR_BLACK), curve).log2() - stops)
        weights += weight
    return (total / weights).exp2()
