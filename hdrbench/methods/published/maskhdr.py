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


def _for_masks(layer: Conv) -> Conv:
    weight = layer.weight.abs()
    return Conv(weight / (weight.sum((1, 2, 3), keepdim=True) + 1e-6), None, **layer.options)


class Up(nn.Module):
    """A block of the decoder. What it gets from the encoder has a mask of ones."""

    def __init__(self, layer: Conv, lower: int, skipped: int) -> None:
        super().__init__()
        below, self.beside = layer.split(lower, skipped)
        mask_below, mask_beside = _for_masks(layer).split(lower, skipped)
        self.below, self.mask_below = Doubling.after_nearest(below), Doubling.after_nearest(mask_below)
        self.mask_beside = Conv(mask_beside.weight.sum(1, keepdim=True))

    def forward(self, masked: Tensor, skipped: Tensor) -> Tensor:
        return self.below(masked).add_(self.beside(skipped))

    def mask(self, mask: Tensor) -> Tensor:
        made = self.mask_below(mask)
        return made.add_(self.mask_beside(made.new_ones(1, 1, *made.shape[2:])))


class MaskHdr(nn.Module):
    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.downs, self.masks, ups = nn.ModuleList(), nn.ModuleList(), []
        for level, (outer, inner, size) in enumerate(zip(WIDTHS, WIDTHS[1:], SIZES, strict=False), 1):
            down = conv(at / f"enc_{level}.conv.input_conv", outer, inner, size, False, stride=2)
            self.downs.append(down)
            self.masks.append(_for_masks(down))
            up = conv(at / f"dec_{level}.conv.input_conv", inner + outer, outer, bias=level == 1)
            ups.append(Up(up, inner, outer))
        self.last, self.ups = ups[0], nn.ModuleList(ups[:0:-1])

    def forward(self, signal: Tensor) -> Tensor:
        """The logarithm of light plus 1."""
        mean, deviation = (signal.new_tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
        features, mask, skips = (signal - mean) / deviation, 1 - saturation(signal), []
        for down, for_mask in zip(self.downs, self.masks, strict=True):
            skips.append(features)
            features, mask = down(features * mask).relu_(), for_mask(mask)
        for up in self.ups:
            features, mask = leaky_relu_(up(features * mask, skips.pop()), 0.2), up.mask(mask)  # type: ignore[operator]
        return self.last(features.mul_(mask), skips.pop())


def maskhdr(sdr: Clip, job: Job, weights: Path) -> Clip:
    with opened(weights, unused=("mask_update_conv.weight",)) as checkpoint:
        network = MaskHdr(checkpoint).to(job.device)

    def expand(signal: Tensor) -> Tensor:
        share = saturation(signal)
        if not share.any():
            return signal.square()
        return signal.square().lerp_(torch.where(share > 0, network(signal), 0).expm1_(), share)

    return frame_by_frame(sdr, expand, job.device, STRIDE)
