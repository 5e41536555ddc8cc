"""Losses for training a network of your own, as torch modules.

Each takes an output and a target of N × 3 × H × W, in linear Rec.709 with the input's white at 1, and gives
one number that is 0 where they match. The number and its gradient are always finite, which minus PSNR is
not. They compute in at least float32, also under mixed precision.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from hdrbench.core.errors import InputError
from hdrbench.imaging.colour import SDR_WHITE, luminance
from hdrbench.metrics.encoding import BRIGHTEST, DARKEST, PU21_WHITE, pu21_within_range
from hdrbench.metrics.structure import similarity_maps


class _Loss(nn.Module, ABC):
    def forward(self, output: Tensor, target: Tensor, mask: Tensor | None = None) -> Tensor:
        """Compute the loss of a batch.

        Args:
            output: The network's pictures, as N × 3 × H × W of linear light with white at 1.
            target: The ground truth, likewise.
            mask: Weights from 0 to 1 for the pixels, such as a mask of those that clipped. It is
                N × H × W, N × 1 × H × W or N × 3 × H × W. By default all pixels count alike.

        Returns:
            The weighted mean over the pixels. It is 0 if the mask is empty.
        """
        if output.ndim != 4 or output.shape[1] != 3 or output.shape != target.shape:
            shapes = f"{tuple(output.shape)} and {tuple(target.shape)}"
            raise InputError(f"a loss needs an output and a target of N × 3 × H × W, and was given {shapes}")
        dtype = torch.promote_types(output.dtype, torch.float32)
        with torch.autocast(output.device.type, enabled=False):
            errors = self._errors(output.to(dtype), target.to(dtype))
            if mask is None:
                return errors.mean()
            errors, weights = torch.broadcast_tensors(errors, _as_weights(mask, output.shape).to(errors))
            total = weights.sum()
            return (errors * weights).sum() / torch.where(total > 0, total, 1)

    @abstractmethod
    def _errors(self, output: Tensor, target: Tensor) -> Tensor:
        """The loss at each pixel, as N × 3 × H × W or N × 1 × H × W."""


class _PU21Loss(_Loss):
    def __init__(self, white: float = SDR_WHITE) -> None:
        super().__init__()
        self.white = white

    def _encoded(self, light: Tensor) -> Tensor:
        return pu21_within_range(_clamped(light * self.white, DARKEST, BRIGHTEST)) / PU21_WHITE


class PU21L1Loss(_PU21Loss):
    """The mean absolute error in PU21 (Mantiuk and Azimi 2021).

    loss = mean |PU(w·output) − PU(w·target)| / 256, over R, G and B.

    Args:
        white: w, the luminance in cd/m² at which 1 is shown. For pictures in cd/m², give 1.

    Example:
        >>> target = torch.ones(2, 3, 8, 8)
        >>> round(PU21L1Loss()(2 * target, target).item(), 2)
        0.19
    """

    def _errors(self, output: Tensor, target: Tensor) -> Tensor:
        return (self._encoded(output) - self._encoded(target)).abs()


class PU21L2Loss(_PU21Loss):
    """The mean squared error in PU21, of which `pu21_psnr` is −10 log₁₀.

    loss = mean ((PU(w·output) − PU(w·target)) / 256)², over R, G and B.

    Args:
        white: w, the luminance in cd/m² at which 1 is shown. For pictures in cd/m², give 1.

    Example:
        >>> target = torch.ones(2, 3, 8, 8)
        >>> PU21L2Loss()(target, target).item()
        0.0
    """

    def _errors(self, output: Tensor, target: Tensor) -> Tensor:
        return (self._encoded(output) - self._encoded(target)).square()


class SSIMLoss(_PU21Loss):
    """One minus `pu21_ssim`, the structural similarity (Wang et al. 2004) of luminance in PU21.

    loss = 1 − mean SSIM(PU(w·Y(output)), PU(w·Y(target))), which is between 0 and 2. It does not see
    colour, so add it to another loss.

    Args:
        white: w, the luminance in cd/m² at which 1 is shown. For pictures in cd/m², give 1.

    Example:
        >>> target = torch.rand(2, 3, 16, 16)
        >>> SSIMLoss()(target, target).item()
        0.0
    """

    def _errors(self, output: Tensor, target: Tensor) -> Tensor:
        a, b = (self._encoded(luminance(batch.movedim(1, -1))) for batch in (output, target))
        ((level, structure),) = similarity_maps(a, b, peak=1.0)  # a stack is taken as one strip
        return (1 - level * structure)[:, None]


class LogLoss(_Loss):
    """HDRCNN's direct loss: the mean squared error of log light (Eilertsen et al. 2017).

    loss = mean (ln(output + ε) − ln(target + ε))², over R, G and B. The authors weight it by how nearly
    each pixel clipped; give that weight as the `mask`.

    Args:
        epsilon: ε, which keeps the logarithm finite at black, as a share of white.

    Example:
        >>> target = torch.full((2, 3, 8, 8), 10.0)
        >>> round(LogLoss()(torch.e * target, target).item(), 2)
        1.0
    """

    def __init__(self, epsilon: float = 1 / 255) -> None:
        super().__init__()
        if not epsilon > 0:
            raise InputError(f"epsilon must be positive, and is {epsilon}")
        self.epsilon = epsilon

    def _errors(self, output: Tensor, target: Tensor) -> Tensor:
        a, b = ((_clamped(light, 0.0, None) + self.epsilon).log() for light in (output, target))
        return (a - b).square()


def _clamped(light: Tensor, low: float, high: float | None) -> Tensor:
    """`clamp`, with the gradient of the nearest allowed value, so that a negative output can come back."""
    return light.detach().clamp(low, high) + (light - light.detach())


def _as_weights(mask: Tensor, shape: torch.Size) -> Tensor:
    weights = mask[:, None] if mask.ndim == 3 else mask
    if weights.shape not in (shape, (shape[0], 1, *shape[2:])):
        raise InputError(f"the mask is {tuple(mask.shape)}, but the pictures are {tuple(shape)}")
    return weights
