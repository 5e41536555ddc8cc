"""Half MAE and half MS-SSIM, of the intensity image within the saturation mask."""

from torch import Tensor

from hdrbench.methods.autoencoders import EPSILON, saturation
from hdrbench.methods.multiview.network import LARGEST_LOG
from hdrbench.metrics.structure import ms_ssim

# Plays the part of the largest code in MS-SSIM. With less, errors of several stops would saturate it.
LOG_RANGE = 25.0


def intensity(logarithm: Tensor) -> Tensor:
    """The picture, in the decoder's log domain, less its chromaticity: each channel's share of their sum."""
    return logarithm - logarithm.clamp(max=LARGEST_LOG).softmax(1)


def loss(logarithm: Tensor, target: Tensor, linear: Tensor) -> Tensor:
    mask = saturation(linear)
    truth = (target + EPSILON).log()
    # Unclipped channels never reach the output, so they must not steer the chromaticity.
    ours, theirs = mask * intensity(logarithm.where(mask > 0, truth)), mask * intensity(truth)
    similarity = ms_ssim(ours.flatten(0, 1), theirs.flatten(0, 1), LOG_RANGE)
    return 0.5 * (ours - theirs).abs().mean() + 0.5 * (1 - similarity)
