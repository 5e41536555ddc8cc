"""HDRCNN's autoencoder at any width: an SDR encoder, a decoder of log light, and skips between them."""

import math
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad, pixel_shuffle, pixel_unshuffle

from hdrbench.methods.autoencoders import DEVIATION, EPSILON, MEAN, saturation
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.training.weights import start

LARGEST_LOG = math.log(1e6)


def _normalised(layer: nn.Module, width: int) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


def _up(inputs: int, outputs: int) -> nn.Module:
    """It starts as bilinear interpolation, plus a little noise."""
    layer = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)
    taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
    start(
        layer.weight,
        lambda w: w.copy_(torch.randn(inputs, outputs, 1, 1) / math.sqrt(inputs) * taps.outer(taps)),
    )
    return _normalised(layer, outputs)


class Fuse(nn.Conv2d):
    """Joins the decoder's features with the logarithm of the encoder's. It starts as their sum."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, width, 1)
        start(self.weight, lambda w: w.copy_(torch.eye(width).repeat(1, 2)[..., None, None]))
        nn.init.zeros_(self.bias)  # type: ignore[arg-type]

    def join(self, features: Tensor, skipped: Tensor) -> Tensor:
        return self(torch.cat([features, (skipped.square() + EPSILON).log()], 1))


class Autoencoder(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.fold, self.sees_mask, samples = recipe.fold, recipe.sees_mask, 3 * recipe.fold**2
        widths = [level[-1] for level in recipe.encoder]
        self.encoder = nn.ModuleList(
            nn.ModuleList(nn.Conv2d(*pair, 3, padding=1) for pair in pairwise([before, *level]))
            for before, level in zip([samples * (1 + self.sees_mask), *widths], recipe.encoder, strict=False)
        )
        for layer in self.convolutions:
            start(layer.weight, partial(nn.init.kaiming_normal_, nonlinearity="relu"))
        self.bottom = _normalised(nn.Conv2d(widths[-1], widths[-1], 3, padding=1), widths[-1])
        self.ups = nn.ModuleList(_up(*pair) for pair in pairwise([widths[-1], *widths[::-1]]))
        self.fuses = nn.ModuleList(map(Fuse, widths[::-1]))
        self.head, self.last_fuse = _normalised(nn.Conv2d(widths[0], samples, 1), samples), Fuse(samples)
        self.stride = self.fold * 2 ** len(widths)  # sizes are padded to a multiple of this
        # No output depends on input this far away: each convolution, pooling and way up adds its own step.
        reach = self.stride + sum(
            (len(level) + 3) * self.fold * 2**i for i, level in enumerate(recipe.encoder)
        )
        self.reach = -(-reach // self.stride) * self.stride
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def convolutions(self) -> list[nn.Conv2d]:
        return [layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d)]

    def forward(self, linear: Tensor) -> Tensor:
        """From linearised input, as batch × RGB × height × width, to the logarithm of light plus EPSILON."""
        height, width = linear.shape[-2:]
        signal = pad(linear, (0, -width % self.stride, 0, -height % self.stride), mode="replicate").sqrt()
        signal = pixel_unshuffle(signal, self.fold).contiguous(memory_format=torch.channels_last)
        mean, deviation = (
            signal.new_tensor(v).repeat_interleave(self.fold**2)[:, None, None] for v in (MEAN, DEVIATION)
        )
        features, skips = (signal - mean) / deviation, []
        if self.sees_mask:
            features = torch.cat([features, 4 * saturation(signal.square())], 1)
        for level in self.encoder:
            for convolution in level.children():
                features = convolution(features).relu_()
            skips.append(features)
            features = max_pool2d(features, 2)
        features = self.bottom(features)
        for up, fuse in zip(self.ups, self.fuses, strict=True):
            features = fuse.join(up(features), skips.pop())  # type: ignore[operator]
        return pixel_shuffle(self.last_fuse.join(self.head(features), signal), self.fold)[
            ..., :height, :width
        ]


def light(logarithm: Tensor) -> Tensor:
    return (logarithm.clamp(max=LARGEST_LOG).exp() - EPSILON).clamp(min=0)


def blend(linear: Tensor, logarithm: Tensor) -> Tensor:
    """The paper's equation 5."""
    return linear.lerp(light(logarithm), saturation(linear))
