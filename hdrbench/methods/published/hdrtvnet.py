"""HDRTVNet (Chen et al. 2021): global colour mapping, local enhancement and highlights, in PQ and BT.2020."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, leaky_relu_

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.autoencoders import saturation
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Conv, OwnNorm, as_affine, conv, linear
from hdrbench.methods.published.modulation import GlobalModulation, pixelwise
from hdrbench.methods.published.running import frame_by_frame, from_hdrtv
from hdrbench.methods.tiles import in_tiles, padded

SMALLEST = 68  # the colour mapping normalises over a picture 64 times smaller
BORDER = 8  # mirrored pixels, which the bicubic filter needs for a quarter-size picture
TOP_CODE = 65535  # the authors' stages exchange 16-bit pictures
SLOPE = 0.2


def condition(signal: Tensor) -> Tensor:
    """Shrink a picture as MATLAB's bicubic `imresize` does, which the authors use.

    Args:
        signal: 1 × 3 × height × width.

    Returns:
        The picture at a quarter of its size.
    """
    for axis in (2, 3):
        first, last = (signal.narrow(axis, start, BORDER).flip(axis) for start in (0, -BORDER))
        signal = torch.cat([first, signal, last], axis)
    inside = slice(BORDER // 4, -BORDER // 4)
    return interpolate(signal, scale_factor=1 / 4, mode="bicubic", antialias=True)[..., inside, inside]


def from_pq(signal: Tensor) -> Tensor:
    """Decode an output by way of the 16-bit picture that the authors write.

    Args:
        signal: 1 × 3 × height × width, in PQ with BT.2020 primaries.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    return from_hdrtv(_sixteen_bits(signal))


def _sixteen_bits(signal: Tensor) -> Tensor:
    return signal.clamp(0, 1).mul_(TOP_CODE).round_().div_(TOP_CODE)


def shuffling(layer: Conv) -> nn.Module:
    """Make an upsampling step.

    Args:
        layer: A convolution with four outputs for each channel wanted.

    Returns:
        The layer, a ReLU and a pixel shuffle by 2.
    """
    return nn.Sequential(layer, nn.ReLU(inplace=True), nn.PixelShuffle(2))


class ColourMapping(nn.Module):
    """Adaptive global colour mapping (AGCM): three 1×1 layers, modulated by a summary of the picture.

    Args:
        at: The authors' checkpoint.
    """

    NAMES = ("first", "conv_first", 3, 64), ("HR", "HRconv", 64, 64), ("last", "conv_last", 64, 3)
    VECTOR = 6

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
        self.summary = conv(model / 20, 128, self.VECTOR, 1)
        self.layers = nn.ModuleList()
        for name, key, inputs, width in self.NAMES:
            scale = linear(at / f"cond_scale_{name}", self.VECTOR, width)
            shift = linear(at / f"cond_shift_{name}", self.VECTOR, width)
            self.layers.append(GlobalModulation(conv(at / key, inputs, width, 1), scale, shift))

    def forward(self, signal: Tensor) -> Tensor:
        """Map each pixel's colour.

        Args:
            signal: 1 × RGB × height × width codes over 255, at least 68 × 68.

        Returns:
            A PQ signal with BT.2020 primaries, not clamped.
        """
        features = condition(signal)
        for level, norm in zip(self.levels, self.norms, strict=True):
            features = norm(leaky_relu_(avg_pool2d(level(features), 3, 2, 1), SLOPE))
        vector = self.summary(features).mean((2, 3), keepdim=True)
        first, middle, last = (layer(vector) for layer in self.layers)
        return pixelwise(lambda tile: last(middle(first(tile).relu_()).relu_()), signal)


class Enhancement(nn.Module):
    """Local enhancement (LE): sixteen residual blocks at half the size.

    Args:
        at: The authors' checkpoint.
    """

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
        """Enhance a picture.

        Args:
            signal: The colour mapping's output. The sides are even.

        Returns:
            The new PQ signal.
        """
        features = self.first(signal).relu_()
        for block in self.blocks:
            features += block(features)
        return self.last(self.up(features))


class Highlights(nn.Module):
    """Highlight generation (HG): a U-Net that gives what to add where the input clipped.

    Args:
        at: The authors' checkpoint.
    """

    TILING = 1920, 224, 32  # side, reach and stride
    LEVELS = ("conv3_", 128, 256), ("conv4_", 256, 512), ("conv5_", 512, 512), ("conv_code", 512, 512)

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()

        def block(name: str, inputs: int, width: int) -> nn.Module:
            keys = "weight", "bias", "running_mean", "running_var"
            norm = as_affine(*((at / f"{name}.1").take(key, width) for key in keys))
            return nn.Sequential(conv(at / f"{name}.0", inputs, width).affine(*norm), nn.ReLU(inplace=True))

        self.encoder = nn.ModuleList(
            [block("conv1", 3, 64), nn.Sequential(nn.MaxPool2d(2), block("conv2", 64, 128))]
        )
        for stem, inputs, width in self.LEVELS:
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
        """Predict the highlights.

        Args:
            signal: The local enhancement's output. The sides are multiples of 32.

        Returns:
            What to add to it, times the `saturation` of the input's largest channel.
        """
        features, skips = signal, []
        for level, skipped in zip(self.encoder, self.skipped, strict=False):
            features = level(features)
            skips.append(skipped(features))
        features = self.encoder[-1](features)
        for up, own in zip(self.ups, self.own, strict=True):
            features = own(up(features)).add_(skips.pop())
        return self.last(torch.cat([features, signal], 1))


def hdrtvnet(sdr: Clip, job: Job, weights: Sequence[Path]) -> Clip:
    """Expand each frame with HDRTVNet.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The checkpoints of AGCM, LE and HG. With only two, the last stage is left out.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    stages = []
    for path, stage in zip(weights, (ColourMapping, Enhancement, Highlights), strict=False):
        with opened(path) as checkpoint:
            stages.append(stage(checkpoint).to(job.device))
    mapping, enhancement, *highlights = stages

    def expand(signal: Tensor) -> Tensor:
        made = _sixteen_bits(mapping(signal))
        made = _sixteen_bits(in_tiles(enhancement, made, *Enhancement.TILING))
        for network in highlights:
            stride = Highlights.TILING[2]
            made, share = padded(made, stride), saturation(padded(signal.amax(1, keepdim=True), stride))
            made += share * in_tiles(network, made, *Highlights.TILING, share[0, 0] > 0)
        return from_pq(made)

    return frame_by_frame(sdr, expand, job.device, 4, SMALLEST)
