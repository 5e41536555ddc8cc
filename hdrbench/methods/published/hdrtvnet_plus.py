"""HDRTVNet++: HDRTVNet's colour mapping, then a UNet that each pixel's context tunes."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.hdrtvnet import SMALLEST, ColourMapping, from_pq, shuffling
from hdrbench.methods.published.layers import Conv, conv
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles

SLOPE = 0.1
STRIDE, REACH, TILE = 8, 128, 1280


def _leaky(*layers: Conv) -> nn.Module:
    """With no activation after the last."""
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.LeakyReLU(SLOPE, inplace=True))))[
        :-1
    ]


class Tuning(nn.Module):
    """SFT: a scale and a shift for each feature, from the condition."""

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        first, scale, second, shift = (
            conv(at / f"SFT_{kind}_conv{i}", 16, 16 * (i + 1), 1)
            for kind in ("scale", "shift")
            for i in (0, 1)
        )
        ones = torch.ones(32)
        self.scale, self.shift = _leaky(first, scale.affine(ones, ones)), _leaky(second, shift)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        return self.shift(condition).addcmul_(features, self.scale(condition))


class Block(nn.Module):
    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.tune_first, self.tune_second = Tuning(at / "sft1"), Tuning(at / "sft2")
        self.first, self.second = conv(at / "conv1", 32, 32), conv(at / "conv2", 32, 32)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        hidden = self.first(self.tune_first(features, condition)).relu_()
        return self.second(self.tune_second(hidden, condition)).add_(features)


class Enhancement(nn.Module):
    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.context = _leaky(
            *(conv(at / f"cond_first.{2 * i}", 64 if i else 3, 64, 1 if i else 3) for i in range(3))
        )
        self.conditions = nn.ModuleList(
            _leaky(
                *(
                    conv(
                        at / f"CondNet{level + 1}.{2 * i}",
                        64,
                        width,
                        3 if i < level else 1,
                        stride=1 + (i < level),
                    )
                    for i, width in enumerate((64, 64, 16))
                )
            )
            for level in range(4)
        )
        self.first, self.last = conv(at / "conv_first", 3, 32), conv(at / "conv_last", 32, 3)
        self.tune_in, self.tune_out = Tuning(at / "SFT_layer1"), Tuning(at / "SFT_layer2")
        self.fine_in, self.fine_out = conv(at / "HR_conv1", 32, 32), conv(at / "HR_conv2", 32, 32)
        self.downs = nn.ModuleList(conv(at / f"down_conv{i}", 32, 32, stride=2) for i in (1, 2, 3))
        self.ups = nn.ModuleList(shuffling(conv(at / f"up_conv{i}.0", 32, 128)) for i in (1, 2, 3))
        self.descent = nn.ModuleList(Block(at / f"recon_trunk{i}.0") for i in (1, 2))
        self.bottom = nn.ModuleList(Block(at / f"recon_trunk3.{i}") for i in range(4))
        self.ascent = nn.ModuleList(Block(at / f"recon_trunk{i}.0") for i in (4, 5))

    def forward(self, mapped: Tensor) -> Tensor:
        context = leaky_relu_(self.context(mapped), SLOPE)
        fine, *middle, coarse = (branch(context) for branch in self.conditions)
        del context
        skips = [self.fine_in(self.tune_in(self.first(mapped).relu_(), fine)).relu_()]
        for down, block, condition in zip(self.downs, self.descent, middle, strict=False):
            skips.append(block(down(skips[-1]).relu_(), condition))
        features = lowest = self.downs[-1](skips[-1]).relu_()
        for block in self.bottom:
            features = block(features, coarse)
        features += lowest
        for up, block, condition in zip(self.ups, self.ascent, middle[::-1], strict=False):
            features = block(up(features).add_(skips.pop()), condition)
        features = self.tune_out(self.ups[-1](features).add_(skips.pop()), fine)
        return self.last(self.fine_out(features).relu_()).add_(mapped)


class HdrTvNetPlus(nn.Module):
    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.mapping, self.enhancement = ColourMapping(at / "AGCM"), Enhancement(at / "LE")

    def forward(self, signal: Tensor) -> Tensor:
        return in_tiles(self.enhancement, self.mapping(signal), TILE, REACH, STRIDE)


def hdrtvnet_plus(sdr: Clip, job: Job, weights: Path) -> Clip:
    with opened(weights) as checkpoint:
        network = HdrTvNetPlus(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: from_pq(network(signal)), job.device, STRIDE, SMALLEST)
