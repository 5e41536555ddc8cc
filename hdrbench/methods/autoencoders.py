"""What HDRCNN and the networks that follow it have in common."""

from torch import Tensor

VGG16 = (64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512)
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's pictures
EPSILON = 1 / 255  # keeps the logarithm of black finite
THRESHOLD = 0.95


def saturation(values: Tensor) -> Tensor:
    """The share that the network has in the output: Mohan et al.'s equation 4."""
    return ((values - THRESHOLD) / (1 - THRESHOLD)).clamp(0, 1)
