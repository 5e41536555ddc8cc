"""HDRCNN (Eilertsen et al. 2017): a VGG16 encoder, and a decoder of log light."""

from itertools import count, pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.autoencoders import EPSILON, VGG16, saturation
from hdrbench.methods.published.checkpoint import Checkpoint, opened, read_tensorlayer
from hdrbench.methods.published.layers import Conv, Doubling, as_affine
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles

MEAN_BGR = 103.939, 116.779, 123.68  # of VGG16's training pictures, in codes
STRIDE, REACH, TILE = 32, 224, 2048


def _logarithm(features: Tensor) -> Tensor:
    """In place: the encoder's features in the decoder's domain."""
    return features.div_(255).square_().add_(EPSILON).log_()


class _Arrays:
    """The checkpoint's layers, in their order."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.places = checkpoint, count()

    def take(self, *shape: int) -> Tensor:
        return self.checkpoint.take(str(next(self.places)), *shape)

    def conv(self, inputs: int, outputs: int, size: int) -> Conv:
        return Conv(self.take(size, size, inputs, outputs).permute(3, 2, 0, 1), self.take(outputs))

    def normalised(self, layer: Conv) -> Conv:
        beta, gamma, mean, variance = (self.take(len(layer.weight)) for _ in range(4))
        return layer.affine(*as_affine(gamma, beta, mean, variance))

    def up(self, inputs: int, outputs: int) -> Doubling:
        layer = self.normalised(
            Conv(self.take(4, 4, outputs, inputs).permute(2, 3, 0, 1), self.take(outputs))
        )
        return Doubling(layer.weight.transpose(0, 1), layer.bias)


class HdrCnn(nn.Module):
    """The network. Each skip connection is fused in the logarithmic domain, as log((h / 255)² + ε).

    Args:
        checkpoint: The authors' checkpoint.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        arrays, widths = _Arrays(checkpoint), [level[-1] for level in VGG16]
        self.encoder = nn.ModuleList(
            nn.ModuleList(arrays.conv(*pair, 3) for pair in pairwise([before, *level]))
            for before, level in zip([3, *widths], VGG16, strict=False)
        )
        self.bottom = arrays.normalised(arrays.conv(widths[-1], widths[-1], 3))
        self.ups, self.own, self.skipped = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for inputs, width in pairwise([widths[-1], *widths[::-1]]):
            self.ups.append(arrays.up(inputs, width))
            fuse = arrays.conv(2 * width, width, 1)
            if width == widths[0]:  # no activation parts the last fusion from the layer that makes RGB
                fuse = fuse.then(arrays.normalised(arrays.conv(width, 3, 1)))
            own, skipped = fuse.split(width, width)
            self.own.append(own)
            self.skipped.insert(0, skipped)
        self.last = arrays.conv(6, 3, 1)

    def forward(self, signal: Tensor) -> Tensor:
        """Predict the light.

        Args:
            signal: 1 × RGB × height × width codes over 255. The sides are multiples of 32.

        Returns:
            ŷ, the natural logarithm of light plus ε.
        """
        features, skips = (255 * signal).flip(1) - signal.new_tensor(MEAN_BGR)[:, None, None], []
        for level, skipped in zip(self.encoder, self.skipped, strict=True):
            for layer in level.children():
                features = layer(features).relu_()
            pooled = max_pool2d(features, 2)
            skips.append(skipped(_logarithm(features)))
            features = pooled
        features = self.bottom(features).relu_()
        for up, own in zip(self.ups, self.own, strict=True):
            features = own(up(features).relu_()).add_(skips.pop())
        return self.last(torch.cat([features.relu_(), _logarithm(255 * signal)], 1))


def hdrcnn(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with HDRCNN, as (1 − α)·x² + α·(exp(ŷ) − ε).

    Here x is the signal, and α is the `saturation` of its largest channel.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: One of the authors' `.npz` files.

    Returns:
        Linear light, with the input's white at 1.
    """
    with opened(weights, read_tensorlayer) as checkpoint:
        network = HdrCnn(checkpoint).to(job.device)

    def expand(signal: Tensor) -> Tensor:
        share = saturation(signal.amax(1, keepdim=True))
        logarithm = in_tiles(network, signal, TILE, REACH, STRIDE, share[0, 0] > 0)
        return signal.square().lerp_(logarithm.where(share > 0, 0).exp_() - EPSILON, share).clamp_(min=0)

    return frame_by_frame(sdr, expand, job.device, STRIDE)
