"""HDRTVNet (Chen et al. 2021): global colour mapping, local enhancement and highlights, in PQ and BT.2020."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, leaky_relu_

from hdrbench.core.encoding import GAMUTS
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import pq_to_light, to_rec709
from hdrbench.imaging.tensors import TINY, in_strips
from hdrbench.methods.autoencoders import saturation
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Conv, OwnNorm, as_affine, conv
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles, padded

SMALLEST = 68  # the colour mapping normalises over a picture 64 times smaller
BORDER = 8


def condition(signal: Tensor) -> Tensor:
    """The picture at a quarter of its size, as MATLAB's bicubic `imresize` makes it."""
    for axis in (2, 3):
        first, last = (signal.narrow(axis, start, BORDER).flip(axis) for start in (0, -BORDER))
        signal = torch.cat([first, signal, last], axis)
    return interpolate(signal, scale_factor=0.25, mode="bicubic", antialias=True)[..., 2:-2, 2:-2]


def from_pq(signal: Tensor) -> Tensor:
    """To Rec.709 in cd/m², by way of the 16-bit picture that the authors write."""
    pixels = sixteen_bits(signal)[0].permute(1, 2, 0)
    light = in_strips(lambda strip: to_rec709(pq_to_light(strip.clamp(min=TINY)), GAMUTS["rec2020"]), pixels)
    return light.permute(2, 0, 1)[None]


def sixteen_bits(signal: Tensor) -> Tensor:
    return signal.clamp(0, 1).mul_(65535).round_().div_(65535)


def shuffling(layer: Conv) -> nn.Module:
    """With a pixel shuffle and a ReLU after it."""
    return nn.Sequential(layer, nn.ReLU(inplace=True), nn.PixelShuffle(2))


class ColourMapping(nn.Module):
    """AGCM: three layers on each pixel, tuned to the picture by six numbers."""

    NAMES = ("first", "conv_first", 3, 64), ("HR", "HRconv", 64, 64), ("last", "conv_last", 64, 3)
    TILE = 128

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        model, widths = at / "classifier.model", (3, 16, 32, 64, 128, 128)
        self.levels = nn.ModuleList(
            conv(model / (4 * i), *pair, 1) for i, pair in enumerate(pairwise(widths))
        )
        self.norms = nn.ModuleList(
            OwnNorm(model.take(f"{4 * i + 3}.weight", width), model.take(f"{4 * i + 3}.bias", width))
            for i, width in enumerate(widths[1:5])
        ).append(nn.Identity())
        self.summary = conv(model / 20, 128, 6, 1)
        self.layers = nn.ModuleList(conv(at / key, inputs, width, 1) for _, key, inputs, width in self.NAMES)
        self.scales, self.shifts = (
            nn.ModuleList(self._linear(at / f"cond_{kind}_{name}", width) for name, *_, width in self.NAMES)
            for kind in ("scale", "shift")
        )

    @staticmethod
    def _linear(at: Checkpoint, width: int) -> Conv:
        return Conv(at.take("weight", width, 6)[..., None, None], at.take("bias", width))

    def forward(self, signal: Tensor) -> Tensor:
        features = condition(signal)
        for level, norm in zip(self.levels, self.norms, strict=True):
            features = norm(leaky_relu_(avg_pool2d(level(features), 3, 2, 1), 0.2))
        tuning = self.summary(features).mean((2, 3), keepdim=True)
        first, middle, last = (
            layer.affine(1 + scale(tuning).flatten(), shift(tuning).flatten())  # type: ignore[operator]
            for layer, scale, shift in zip(self.layers, self.scales, self.shifts, strict=True)
        )
        return in_tiles(lambda tile: last(middle(first(tile).relu_()).relu_()), signal, self.TILE, 0)


class Enhancement(nn.Module):
    """LE: sixteen residual blocks at half the size."""

    TILING = 2048, 72, 2  # side, reach and stride

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.first = conv(at / "conv_first", 3, 64, stride=2)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv(block / "conv1", 64, 64), nn.ReLU(inplace=True), conv(block / "conv2", 64, 64))
            for block in (at / f"recon_trunk.{i}" for i in range(16))
        )
        self.up = shuffling(conv(at / "upconv", 64, 256))
        self.last = nn.Sequential(
            conv(at / "HRconv", 64, 64), nn.ReLU(inplace=True), conv(at / "conv_last", 64, 3)
        )

    def forward(self, signal: Tensor) -> Tensor:
        features = self.first(signal).relu_()
        for block in self.blocks:
            features += block(features)
        return self.last(self.up(features))


class Highlights(nn.Module):
    """HG: a UNet that gives what to add where the input clipped."""

    TILING = 1920, 224, 32
    LEVELS = ("3", 128, 256), ("4", 256, 512), ("5", 512, 512), ("_code", 512, 512)

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()

        def block(name: str, inputs: int, width: int) -> nn.Module:
            keys = "weight", "bias", "running_mean", "running_var"
            norm = as_affine(*((at / f"{name}.1").take(key, width) for key in keys))
            return nn.Sequential(conv(at / f"{name}.0", inputs, width).affine(*norm), nn.ReLU(inplace=True))

        self.encoder = nn.ModuleList(
            [block("conv1", 3, 64), nn.Sequential(nn.MaxPool2d(2), block("conv2", 64, 128))]
        )
        for name, inputs, width in self.LEVELS:
            stem = f"conv{name}" + "_" * name.isdigit()
            first, second = block(f"{stem}1", inputs, width), block(f"{stem}2", width, width)
            self.encoder.append(nn.Sequential(first, nn.MaxPool2d(2), second))
        self.ups, self.own, self.skipped = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for number, (width, narrower) in enumerate(pairwise((512, 512, 256, 128, 64, 3)), 1):
            self.ups.append(shuffling(conv(at / f"Up_conv{number}.0", width, 4 * width)))
            own, skipped = conv(at / f"conv{number + 5}", 2 * width, narrower, 1).split(width, width)
            self.own.append(own)
            self.skipped.insert(0, skipped)
        self.last = conv(at / "conv_last", 6, 3, 1)

    def forward(self, signal: Tensor) -> Tensor:
        features, skips = signal, []
        for level, skipped in zip(self.encoder, self.skipped, strict=False):
            features = level(features)
            skips.append(skipped(features))
        features = self.encoder[-1](features)
        for up, own in zip(self.ups, self.own, strict=True):
            features = own(up(features)).add_(skips.pop())
        return self.last(torch.cat([features, signal], 1))


def hdrtvnet(sdr: Clip, job: Job, weights: Sequence[Path]) -> Clip:
    """With two files it stops after the local enhancement."""
    stages = []
    for path, stage in zip(weights, (ColourMapping, Enhancement, Highlights), strict=False):
        with opened(path) as checkpoint:
            stages.append(stage(checkpoint).to(job.device))
    mapping, enhancement, *highlights = stages

    def expand(signal: Tensor) -> Tensor:
        made = sixteen_bits(mapping(signal))
        made = sixteen_bits(in_tiles(enhancement, made, *Enhancement.TILING))
        for network in highlights:
            made, share = (
                padded(part, Highlights.TILING[2]) for part in (made, signal.amax(1, keepdim=True))
            )
            share = saturation(share)
            made += share * in_tiles(network, made, *Highlights.TILING, share[0, 0] > 0)
        return from_pq(made)

    return frame_by_frame(sdr, expand, job.device, 4, SMALLEST)
