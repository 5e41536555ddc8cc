"""What HDR scenes look like in general: a UNet that tells how far above white each clipped channel lies."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, layer_norm, pad, silu

from hdrbench.imaging.tensors import power
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.training.weights import start

FINE_WIDTH = 16
TAILS = 16  # planes
NEAR_WHITE = 0.88  # pixels with no signal above this stay as they are
GAMMA = 2.2  # of the signal that the network gets, whatever the input's curve


class Estimate(NamedTuple):
    stops: Tensor  # above white, for each channel
    softness: Tensor  # the logarithm of how many codes below the top a clipped channel may have fallen
    doubt: Tensor  # the logarithm of the expected error of `stops`


def summary(signal: Tensor, factor: int) -> Tensor:
    """The mean signal and the clipped share of each block of factor × factor pixels."""
    planes = torch.cat([signal, signal.floor()], 1)
    return avg_pool2d(planes, factor, ceil_mode=True) if factor > 1 else planes


def enlarged(planes: Tensor, factor: int) -> Tensor:
    return interpolate(planes, scale_factor=factor, mode="bilinear") if factor > 1 else planes


def lift(stops: Tensor, softness: Tensor, signal: Tensor) -> Tensor:
    """The stops that each sample gets: all at the top code, and some just below if compression blurred it."""
    return stops * ((signal - 1) * 255 * (-softness).exp()).clamp(min=-30).exp()


def tails(light: Tensor, clipped: Tensor) -> Tensor:
    """For each block of 4×4: how much clips, how much lies ever nearer to white, and how steeply it rises.

    Their ratios tell how far the light goes on, and a network finds ratios only from logarithms.
    """
    near = light.square() * (1 - clipped)
    nearer = (near + 1e-4) ** 3
    nearest = nearer**3
    green = pad(light[:, 1:2], (0, 1, 0, 1), mode="replicate")
    slope = 4 * (green.diff(dim=2)[..., :-1].abs() + green.diff(dim=3)[..., :-1, :].abs())
    steep = torch.stack([plane[:, 1] for plane in (clipped, nearer, nearest)], -1).permute(0, 3, 1, 2) * slope
    white = (clipped[:, 0] * clipped[:, 1] * clipped[:, 2])[:, None]
    return torch.cat([avg_pool2d(planes, 4) for planes in (clipped, near, nearer, nearest, steep, white)], 1)


class Block(nn.Conv2d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(silu(features))


class Prior(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        widths, self.whole_view = (FINE_WIDTH, *recipe.widths), recipe.whole_view
        self.stride = 2 ** len(recipe.widths)
        self.first = nn.Conv2d(9, FINE_WIDTH, 3, padding=1)
        self.downs = nn.ModuleList(
            nn.Sequential(nn.SiLU(), nn.Conv2d(outer, inner, 2, 2), Block(inner))
            for outer, inner in pairwise(widths)
        )
        self.ups = nn.ModuleList(
            nn.Sequential(Block(inner), nn.SiLU(), nn.Conv2d(inner, outer, 1))
            for outer, inner in pairwise(widths)
        )
        self.tails = nn.ModuleList(nn.Conv2d(TAILS, width, 1) for width in widths[2:] if recipe.tails)
        lowest = widths[-1]
        self.whole = nn.Sequential(
            nn.Linear(lowest + 10 + TAILS * recipe.tails, lowest),
            nn.SiLU(),
            nn.Linear(lowest, lowest),
            nn.SiLU(),
            nn.Linear(lowest, 2 * sum(widths[1:])),
        )
        self.widths = widths[1:]
        self.last = nn.Sequential(nn.SiLU(), nn.Conv2d(FINE_WIDTH, 5, 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and not isinstance(layer, Block):
                start(layer.weight, partial(nn.init.kaiming_normal_, nonlinearity="linear"))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Estimate:
        """From a batch of `summary`."""
        height, width = planes.shape[2:]
        planes = pad(planes, (0, -width % self.stride, 0, -height % self.stride), mode="replicate")
        signal, clipped = (part.contiguous(memory_format=torch.channels_last) for part in planes.split(3, 1))
        light = power(signal + 1e-4, GAMMA)
        means = torch.cat([part[..., :height, :width].mean((2, 3)) for part in (light, clipped)], 1)
        level = (means[:, :3] * means.new_tensor([0.2126, 0.7152, 0.0722])).sum(1, keepdim=True)
        facts = torch.cat([(means + 1e-4).log() / 2 + 1, 10 * means[:, :3] - 2, 20 * level - 4], 1)
        hints: list[Tensor | float] = [0.0] * len(self.downs)
        if self.tails:
            shares = tails(light, clipped)
            facts = torch.cat([facts, (shares.mean((2, 3)) + 1e-4).log() / 2 + 1.5], 1)
            for depth, layer in enumerate(self.tails, 1):
                hints[depth] = layer((shares + 3e-3).log() / 4 + 0.75)
                shares = avg_pool2d(shares, 2, ceil_mode=True)
        skips = [self.first(torch.cat([3 * signal - 1.5, 2 * clipped, 3 * light.square()], 1))]
        for down, hint in zip(self.downs, hints, strict=True):
            activate, halve, block = down.children()
            skips.append(block(halve(activate(skips[-1])) + hint))
        features = skips.pop()
        tunings = (
            self.whole(torch.cat([layer_norm(features.mean((2, 3)), features.shape[1:2]), facts], 1))
            * self.whole_view
        )
        for up, tuning in zip(
            self.ups[::-1], tunings.split([2 * w for w in self.widths], 1)[::-1], strict=True
        ):
            scale, shift = tuning[..., None, None].chunk(2, 1)
            features = enlarged(up(shift.addcmul(features, 1 + scale.tanh())), 2) + skips.pop()
        stops, softness, doubt = self.last(features)[..., :height, :width].float().split([3, 1, 1], 1)
        return Estimate(stops + 0.5, 0.5 + 2.5 * (softness / 2.5).tanh(), 3 * (doubt / 3).tanh() - 1.5)
