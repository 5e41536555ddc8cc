"""The UNet of the paper's Figure 6, at any width and depth."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, pad, pixel_shuffle, pixel_unshuffle

REACH_IN_STRIDES = 7  # a bound on the radius of the receptive field, at any depth


def _convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True))


class MixedPool(nn.Module):
    """Pooling over 2×2 pixels as a·maximum + (1 − a)·average, where a is learned."""

    def __init__(self) -> None:
        super().__init__()
        self.share = nn.Parameter(torch.tensor(0.5))

    def forward(self, features: Tensor) -> Tensor:
        """Halve the resolution.

        Args:
            features: Batch × channels × height × width, with even sides.

        Returns:
            The pooled features.
        """
        return avg_pool2d(features, 2).lerp(max_pool2d(features, 2), self.share)


class UNet(nn.Module):
    """A UNet with one 3×3 convolution a level, mixed pooling and bilinear upsampling.

    Args:
        inputs: The number of input channels.
        outputs: The number of output channels.
        channels: The width of each level, from the finest to the coarsest.
        fold: Each block of fold × fold pixels enters the network as one.

    Attributes:
        stride: Pictures are padded to a multiple of this many pixels.
        reach: No output pixel depends on input that is this many pixels away.
    """

    def __init__(self, inputs: int, outputs: int, channels: Sequence[int], fold: int) -> None:
        super().__init__()
        self.fold = fold
        self.stride = fold * 2 ** (len(channels) - 1)
        self.reach = REACH_IN_STRIDES * self.stride
        skips = channels[:-1]
        self.encoder = nn.ModuleList(_convolution(*pair) for pair in pairwise([inputs * fold**2, *channels]))
        self.pools = nn.ModuleList(MixedPool() for _ in skips)
        self.bottom = _convolution(channels[-1], skips[-1])
        self.decoder = nn.ModuleList(
            _convolution(2 * joined, narrower) for joined, narrower in pairwise([*skips[::-1], channels[0]])
        )
        self.head = nn.Conv2d(channels[0], outputs * fold**2, 1)
        self.lay_out(torch.channels_last)

    def lay_out(self, layout: torch.memory_format) -> None:
        """Choose how weights and features lie in memory, which changes only the speed.

        Args:
            layout: One of torch's memory formats.
        """
        self.layout = layout
        self.to(memory_format=layout)

    def forward(self, images: Tensor) -> Tensor:
        """Run the network.

        Args:
            images: Batch × inputs × height × width, of any size.

        Returns:
            Batch × outputs × height × width, with no final activation.
        """
        height, width = images.shape[-2:]
        if height % self.stride or width % self.stride:
            images = pad(images, (0, -width % self.stride, 0, -height % self.stride), mode="replicate")
        features = self.encoder[0](pixel_unshuffle(images, self.fold).contiguous(memory_format=self.layout))
        skips = []
        for level, pool in enumerate(self.pools, 1):
            skips.append(features)
            features = self.encoder[level](pool(features))
        features = self.bottom(features)
        for convolution in self.decoder:
            features = interpolate(features, scale_factor=2.0, mode="bilinear")
            features = convolution(torch.cat([features, skips.pop()], 1))
        return pixel_shuffle(self.head(features), self.fold)[..., :height, :width]
