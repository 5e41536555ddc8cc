"""Deep recursive HDRI (Lee et al. 2018): two networks make the next brighter and darker exposures."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Doubling, OwnNorm, conv
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.stacks import merge

WIDTHS = 64, 128, 256, 512, 512
DECODER = "deconv4", "deconv5", "deconv6", "deconv7", "output_deconv"
STRIDE = 32
STEPS = 3  # of one stop, in each direction
BRIGHTER, DARKER = 1, -1


class _Activation(nn.Module):
    """Normalisation, if a width is given, and a PReLU. The darkening network has −PReLU(−x)."""

    def __init__(self, at: Checkpoint, width: int | None, direction: int) -> None:
        super().__init__()
        self.norm = (
            OwnNorm(at.take("bn.weight", width), at.take("bn.bias", width)) if width else nn.Identity()
        )
        self.slope, self.direction = float(at.take("act.weight", 1)), direction

    def forward(self, features: Tensor) -> Tensor:
        features = self.norm(features)
        if self.direction > 0:
            return leaky_relu_(features, self.slope)
        return leaky_relu_(features.neg_(), self.slope).neg_()


class NextExposure(nn.Module):
    """A U-Net that moves a picture's exposure by one stop.

    The authors leave dropout on, which makes their output random. It is off here.

    Args:
        at: The authors' checkpoint.
        direction: 1 for the network that brightens, and −1 for the one that darkens.
    """

    def __init__(self, at: Checkpoint, direction: int) -> None:
        super().__init__()
        first = (
            conv(at / "input_conv.conv", 3, WIDTHS[0], 4, stride=2),
            _Activation(at / "input_conv", None, direction),
        )
        self.encoder = nn.ModuleList([nn.Sequential(*first)])
        for level, (inputs, width) in enumerate(pairwise(WIDTHS), 1):
            block = at / f"conv{level}"
            layer = conv(block / "conv", inputs, width, 4, False, stride=2)
            self.encoder.append(nn.Sequential(layer, _Activation(block, width, direction)))
        self.decoder = nn.ModuleList()
        for name, (below, width) in zip(DECODER, pairwise((*WIDTHS[::-1], 3)), strict=True):
            inputs = below if name == DECODER[0] else 2 * below  # with the skip connection
            block = at / f"{name}.upsample.1"
            layer = Doubling.after_nearest(conv(block / "conv", inputs, width, bias=False))
            self.decoder.append(nn.Sequential(layer, _Activation(block, width, direction)))
        self.last = conv(at / "output.conv", 6, 3, bias=False)

    def forward(self, centred: Tensor) -> Tensor:
        """Make the next exposure.

        Args:
            centred: 1 × RGB × height × width signal, from −1 to 1. The sides are multiples of 32.

        Returns:
            The new signal, from −1 to 1.
        """
        skips = [centred]
        for block in self.encoder:
            skips.append(block(skips[-1]))
        features = skips.pop()
        for block in self.decoder:
            features = torch.cat([block(features), skips.pop()], 1)
        return self.last(features).tanh_()


def deep_recursive(sdr: Clip, job: Job, weights: Sequence[Path]) -> Clip:
    """Expand each frame by making three brighter and three darker exposures, and merging all seven.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The checkpoints of the brightening and of the darkening network.

    Returns:
        Linear light, with the input's white at 1.
    """
    networks = {}
    for path, direction in zip(weights, (BRIGHTER, DARKER), strict=True):
        with opened(path, unused=("running_mean", "running_var")) as checkpoint:
            networks[direction] = NextExposure(checkpoint, direction).to(job.device)

    def expand(signal: Tensor) -> Tensor:
        stack = {0.0: signal}
        for direction, network in networks.items():
            for stops in range(direction, direction * (STEPS + 1), direction):
                centred = network(2 * stack[stops - direction] - 1)
                stack[stops] = centred.add_(1).mul_(255 / 2).floor_().div_(255)  # the authors save 8 bits
        return merge(stack, sdr.sdr_curve)

    return frame_by_frame(sdr, expand, job.device, STRIDE)
