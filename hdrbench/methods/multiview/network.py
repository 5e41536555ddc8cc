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


class _Fuse(nn.Conv2d):
    """Joins the decoder's features with the logarithm of the encoder's. It starts as their sum."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, width, 1)
        start(self.weight, lambda w: w.copy_(torch.eye(width).repeat(1, 2)[..., None, None]))
        nn.init.zeros_(self.bias)  # type: ignore[arg-type]

    def join(self, features: Tensor, skipped: Tensor) -> Tensor:
        return self(torch.cat([features, (skipped.square() + EPSILON).log()], 1))


class Autoencoder(nn.Module):
    """The network of Eilertsen et al. 2017, with the encoder that a recipe asks for.

    Args:
        recipe: Gives `encoder`, `fold` and `sees_mask`.

    Attributes:
        stride: Sizes are padded to a multiple of this.
        reach: No output depends on input that is further away than this many pixels.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.fold, self.sees_mask = recipe.fold, recipe.sees_mask
        samples = 3 * recipe.fold**2
        inputs = 2 * samples if recipe.sees_mask else samples
        widths = [level[-1] for level in recipe.encoder]
        self.encoder = nn.ModuleList(
            nn.ModuleList(nn.Conv2d(*pair, 3, padding=1) for pair in pairwise([before, *level]))
            for before, level in zip([inputs, *widths], recipe.encoder, strict=False)
        )
        for layer in self.convolutions:
            start(layer.weight, partial(nn.init.kaiming_normal_, nonlinearity="relu"))
        self.bottom = _normalised(nn.Conv2d(widths[-1], widths[-1], 3, padding=1), widths[-1])
        self.ups = nn.ModuleList(_up(*pair) for pair in pairwise([widths[-1], *widths[::-1]]))
        self.fuses = nn.ModuleList(map(_Fuse, widths[::-1]))
        self.head, self.last_fuse = _normalised(nn.Conv2d(widths[0], samples, 1), samples), _Fuse(samples)
        self.stride = self.fold * 2 ** len(widths)
        # Each convolution, pooling and way up adds its own step.
        reach = self.stride + sum(
            (len(level) + 3) * self.fold * 2**i for i, level in enumerate(recipe.encoder)
        )
        self.reach = math.ceil(reach / self.stride) * self.stride
        self.to(memory_format=torch.channels_last)

    @property
    def convolutions(self) -> list[nn.Conv2d]:
        """The encoder's convolutions, in order."""
        return [layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d)]

    def forward(self, linear: Tensor) -> Tensor:
        """Predict the light of every pixel.

        Args:
            linear: The linearised input, as batch × RGB × height × width.

        Returns:
            The natural logarithm of the light plus `EPSILON`, of the same shape.
        """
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
        logarithm = self.last_fuse.join(self.head(features), signal)
        return pixel_shuffle(logarithm, self.fold)[..., :height, :width]


def blend(linear: Tensor, logarithm: Tensor) -> Tensor:
    """Blend the prediction into the channels that are nearly clipped, by the paper's equations 4 and 5.

    Args:
        linear: The linearised input.
        logarithm: The network's output, of the same shape.

    Returns:
        Linear light. It is the input's up to 0.95, and the network's at 1.
    """
    light = (logarithm.clamp(max=LARGEST_LOG).exp() - EPSILON).clamp(min=0)
    return linear.lerp(light, saturation(linear))
