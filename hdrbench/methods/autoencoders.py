"""What HDRCNN and the networks that follow it have in common."""

from torch import Tensor

VGG16 = (64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512)  # each level's widths
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's pictures
EPSILON = 1 / 255  # keeps the logarithm of black finite
THRESHOLD = 0.95  # the signal above which the network takes over from the input


def saturation(values: Tensor) -> Tensor:
    """The share that the network has in the output: max(0, v − τ) / (1 − τ), Mohan et al.'s equation 4.

    Args:
        values: The input signal v, from 0 to 1.

    Returns:
        0 up to the threshold τ = 0.95, rising to 1 at white.
    """
    return ((values - THRESHOLD) / (1 - THRESHOLD)).clamp(0, 1)
