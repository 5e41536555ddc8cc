"""Training views: random framings of HDR pictures, through many kinds of camera."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, affine_grid, grid_sample, interpolate, softplus

from hdrbench.imaging.colour import largest_channel, luminance, power, quantise
from hdrbench.imaging.tensors import quantile
from hdrbench.io.picture import through_jpeg
from hdrbench.methods.fusion.prior import GAMMA
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.training.loop import mixed

TRIES = 3  # for a view in which something clips
DARKEST = 1e-6


class Views(NamedTuple):
    signal: Tensor
    stops: Tensor  # by which the truth exceeds white
    peak: Tensor  # of the display, in stops above white
    factor: int


def framed(picture: Tensor, side: int, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """Side × side × RGB: a little turned, stretched and sheared, and most often near the horizon."""
    _, height, width = picture.shape
    half = math.exp(random.uniform(*np.log(recipe.field)))
    angle = random.normal(0, 0.1) if random.random() < 0.85 else random.uniform(0, math.tau)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    shape = turn @ (np.diag([random.choice([-1, 1]), 1]) + random.normal(0, 0.12, (2, 2)))
    centre = [[random.uniform(-1, 1)], [random.normal(-0.1, 0.15)]]
    theta = np.hstack([shape * half * [[1], [width / height]], centre])
    grid = affine_grid(picture.new_tensor(theta[None]), [1, 3, side, side], align_corners=False)
    view = grid_sample(picture[None], grid, padding_mode="reflection", align_corners=False)[0]
    return view.permute(1, 2, 0).contiguous()


def varied(view: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """With other contrast and colours, and perhaps graded."""
    contrast, saturation, *gains = random.normal(0, recipe.variety * np.array([0.15, 0.25, 0.2, 0.05, 0.2]))
    view = view.clamp(min=DARKEST * float(view.mean()) + 1e-30)
    mix = math.exp(contrast) * (np.eye(3) + saturation * (np.eye(3) - 1 / 3))
    logarithm = view.log() @ view.new_tensor(mix) + view.new_tensor(gains)
    view = (logarithm - logarithm.mean()).clamp_(-20, 20).exp_()
    return graded(view, random) if random.random() < recipe.graded else view


def graded(view: Tensor, random: np.random.Generator) -> Tensor:
    """Perhaps tone-mapped locally, and then under a ceiling: a soft shoulder, or a sensor's hard limit."""
    if random.random() < 0.5:
        coarse = adaptive_avg_pool2d(luminance(view)[None, None], int(random.integers(3, 20)))
        surround = interpolate(coarse.log(), len(view), mode="bilinear")[0, 0, ..., None]
        view = view * (surround * -random.uniform(0, 0.4)).exp()
    sample = luminance(view[::4, ::4])
    level = float(sample.clamp(max=quantile(sample, random.uniform(0.7, 0.97))).mean())
    ceiling, hardness = level * 2 ** random.uniform(1.7, 4.5), 2 ** random.uniform(0, 3.5)
    peak = view if random.random() < 0.6 else largest_channel(view)[..., None]
    return view * (softplus(hardness * (peak / ceiling).log()) / -hardness).exp()


def exposed(view: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    level = luminance(view)
    if random.random() < recipe.metered:  # a meter lags behind the scene
        white = max(4 * float(level.mean()), quantile(level[::4, ::4], 0.9)) * 2 ** random.laplace(0, 0.3)
    elif random.random() < 0.5:
        white = quantile(view[::2, ::2], 1 - 10 ** random.uniform(-3, -0.7))
    else:
        white = float(level.mean()) * 2 ** random.uniform(0.5, 5)
    return view / white


def recorded(light: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """8-bit codes."""
    if random.random() < 0.25:
        noise = torch.from_numpy(random.standard_normal(light.shape, np.float32))
        light = light + noise * (light * 10 ** random.uniform(-5, -2.7)).sqrt()
    codes = quantise(power(light.clamp(DARKEST, 1), 1 / GAMMA))
    if random.random() < recipe.compressed:
        return torch.from_numpy(through_jpeg(codes.numpy(), int(random.integers(45, 98))))
    return codes


def draw(recipe: Recipe, pictures: list[Tensor], random: np.random.Generator) -> Views:
    factor = int(random.choice([2, 3])) if random.random() < recipe.reduced else 1
    side = factor * int(random.choice(recipe.sides) if factor == 1 else min(recipe.sides))
    parts = []
    for _ in range(recipe.batch):
        for _ in range(TRIES):
            first, second = (pictures[index] for index in random.integers(len(pictures), size=2))
            view = framed(first, side, recipe, random)
            if random.random() < recipe.mixed:
                view = mixed(view, framed(second, side, recipe, random), random)
            light = exposed(varied(view, recipe, random), recipe, random)
            if light.max() > 1.02:
                break
        peak = max(quantile(largest_channel(light[::2]), 0.999) * 2 ** random.normal(0, 0.5), 4)
        parts.append(
            (recorded(light, recipe, random) / 255, light.clamp(min=1).log2(), torch.tensor(peak).log2())
        )
    signal, stops, peaks = map(torch.stack, zip(*parts, strict=True))
    return Views(signal.permute(0, 3, 1, 2), stops.permute(0, 3, 1, 2), peaks[:, None, None, None], factor)
