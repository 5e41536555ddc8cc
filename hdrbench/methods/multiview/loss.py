"""Half MAE and half MS-SSIM, of the intensity image within the saturation mask."""

from torch import Tensor

from hdrbench.methods.autoencoders import EPSILON, saturation
from hdrbench.methods.multiview.network import LARGEST_LOG
from hdrbench.metrics.structure import ms_ssim

# Plays the part of the largest code in MS-SSIM. With less, errors of several stops would saturate it.
LOG_RANGE = 25.0


def intensity(logarithm: Tensor) -> Tensor:
    """Make the paper's intensity image: log light less chromaticity, each channel's share of their sum.

    Args:
        logarithm: The natural logarithm of light, as batch × RGB × height × width.

    Returns:
        The intensity image, of the same shape.
    """
    return logarithm - logarithm.clamp(max=LARGEST_LOG).softmax(1)


def loss(logarithm: Tensor, target: Tensor, linear: Tensor) -> Tensor:
    """Compute ½ mean|mÎ − mI| + ½ (1 − MS-SSIM(mÎ, mI)), after Mohan et al. 2022.

    Î and I are the intensity images of the output and of the target, and m is the saturation mask.

    Args:
        logarithm: The network's output, as batch × RGB × height × width.
        target: The true linear light, with white at 1.
        linear: The linearised input.

    Returns:
        The loss.

    Example:
        >>> import torch
        >>> target = torch.full((1, 3, 32, 32), 4.0)
        >>> round(float(loss(target.log() + 1, target, target.clamp(max=1))), 1)
        0.5
    """
    mask = saturation(linear)
    truth = (target + EPSILON).log()
    # Unclipped channels never reach the output, so they must not steer the chromaticity.
    ours, theirs = mask * intensity(logarithm.where(mask > 0, truth)), mask * intensity(truth)
    similarity = ms_ssim(ours.flatten(0, 1), theirs.flatten(0, 1), LOG_RANGE)
    return 0.5 * (ours - theirs).abs().mean() + 0.5 * (1 - similarity)
