"""MaskHDR (Santos et al. 2020): a UNet whose features are weighted by how well exposed their sources were."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.autoencoders import DEVIATION, MEAN, saturation
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Conv, Doubling, conv
from hdrbench.methods.published.running import frame_by_frame

WIDTHS, SIZES = (3, 64, 128, 256, 512, 512, 512, 512), (7, 5, 5, 3, 3, 3, 3)
STRIDE = 128
SLOPE = 0.2
MASK_EPSILON = 1e-6


def _for_masks(layer: Conv) -> Conv:
    """The layer that carries a mask on: its weights' magnitudes, scaled to sum to 1 for each output."""
    weight = layer.weight.abs()
    return Conv(weight / (weight.sum((1, 2, 3), keepdim=True) + MASK_EPSILON), None, **layer.options)


class _Up(nn.Module):
    """A block of the decoder. What it gets from the encoder has a mask of ones."""

    def __init__(self, layer: Conv, lower: int, skipped: int) -> None:
        super().__init__()
        below, self.beside = layer.split(lower, skipped)
        mask_below, mask_beside = _for_masks(layer).split(lower, skipped)
        self.below, self.mask_below = Doubling.after_nearest(below), Doubling.after_nearest(mask_below)
        self.mask_beside = Conv(mask_beside.weight.sum(1, keepdim=True))

    def features(self, masked: Tensor, skipped: Tensor) -> Tensor:
        return self.below(masked).add_(self.beside(skipped))

    def forward(self, features: Tensor, mask: Tensor, skipped: Tensor) -> tuple[Tensor, Tensor]:
        new_mask = self.mask_below(mask)
        new_mask += self.mask_beside(new_mask.new_ones(1, 1, *new_mask.shape[2:]))
        return leaky_relu_(self.features(features * mask, skipped), SLOPE), new_mask


class MaskHdr(nn.Module):
    """The network. Each layer's input is multiplied by a mask, which is convolved along with it.

    Args:
        at: The authors' checkpoint.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.downs, self.masks, ups = nn.ModuleList(), nn.ModuleList(), []
        for level, (outer, inner, size) in enumerate(zip(WIDTHS, WIDTHS[1:], SIZES, strict=False), 1):
            down = conv(at / f"enc_{level}.conv.input_conv", outer, inner, size, False, stride=2)
            self.downs.append(down)
            self.masks.append(_for_masks(down))
            up = conv(at / f"dec_{level}.conv.input_conv", inner + outer, outer, bias=level == 1)
            ups.append(_Up(up, inner, outer))
        self.last, self.ups = ups[0], nn.ModuleList(ups[:0:-1])

    def forward(self, signal: Tensor) -> Tensor:
        """Predict the light.

        Args:
            signal: 1 × RGB × height × width codes over 255. The sides are multiples of 128.

        Returns:
            ŷ, the natural logarithm of light plus 1.
        """
        mean, deviation = (signal.new_tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
        features, mask, skips = (signal - mean) / deviation, 1 - saturation(signal), []
        for down, for_mask in zip(self.downs, self.masks, strict=True):
            skips.append(features)
            features, mask = down(features * mask).relu_(), for_mask(mask)
        for up in self.ups:
            features, mask = up(features, mask, skips.pop())
        return self.last.features(features.mul_(mask), skips.pop())


def maskhdr(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with MaskHDR, as (1 − α)·x² + α·(exp(ŷ) − 1).

    Here x is the signal, and α is the `saturation` of each channel.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The authors' `ldr2hdr.pth`.

    Returns:
        Linear light, with the input's white at 1.
    """
    with opened(weights, unused=("mask_update_conv.weight",)) as checkpoint:
        network = MaskHdr(checkpoint).to(job.device)

    def expand(signal: Tensor) -> Tensor:
        share = saturation(signal)
        if not share.any():
            return signal.square()
        return signal.square().lerp_(torch.where(share > 0, network(signal), 0).expm1_(), share)

    return frame_by_frame(sdr, expand, job.device, STRIDE)
