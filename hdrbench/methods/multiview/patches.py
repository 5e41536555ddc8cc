"""Training pairs: Eilertsen et al.'s virtual camera, and Santos et al.'s choice of textured patches."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from hdrbench.core.encoding import DEFAULT_CURVE
from hdrbench.imaging.colour import decode, encode, quantise, sigmoid_response
from hdrbench.imaging.tensors import quantile
from hdrbench.io.picture import through_jpeg
from hdrbench.methods.autoencoders import saturation
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.metrics.gaussian import blur, padded_strips
from hdrbench.training.loop import mixed

DARKEST = 1e-5
TRIES = 12  # for a patch with enough texture; then the best of them is taken
BASE_SIGMA = 10


def crop(picture: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """A random square of an RGB × height × width picture, at the size of a patch."""
    _, height, width = picture.shape
    side = min(
        max(round(random.uniform(min(recipe.crop), max(recipe.crop)) * width), recipe.smallest_crop),
        height,
        width,
    )
    top, left = random.integers(height - side + 1), random.integers(width - side + 1)
    square = picture[None, :, top : top + side, left : left + side]
    patch = interpolate(square, recipe.patch, mode="bilinear", antialias=True)[0]
    return patch.flip(-1) if random.random() < 0.5 else patch


def recolour(light: Tensor, hue: float, saturation: float) -> Tensor:
    """Shift the HSV of its square root, by `hue` degrees."""
    red, green, blue = signal = light.sqrt()
    value = signal.amax(0)
    chroma = (value - signal.amin(0)).clamp(min=1e-12)
    sixths = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    turned = (sixths / chroma + hue / 60 + light.new_tensor([5, 3, 1])[:, None, None]) % 6
    return (
        value
        - (chroma + saturation * value).clamp(min=0).minimum(value) * turned.minimum(4 - turned).clamp(0, 1)
    ).square()


def expose(patch: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """The target: with white at 1, and with noise and a change of colour."""
    white = quantile(patch, random.uniform(min(recipe.unclipped), max(recipe.unclipped)))
    if random.random() < recipe.metered:
        white = max(white, random.uniform(2, 5) * float(patch.mean()))
    light = patch / max(white, float(patch.max()) * 1e-9, 1e-30)
    if random.random() < recipe.graded:
        ceiling = 2 ** random.uniform(0.7, 3)
        light = ceiling * light / (light + ceiling - 1)
    noise = torch.from_numpy(random.standard_normal(light.shape, np.float32))
    light = light.add(noise, alpha=random.uniform(0, recipe.noise)).clamp_(DARKEST, recipe.brightest)
    return recolour(light, random.normal(0, 7), random.normal(0, 0.1)).clamp_(min=DARKEST)


def record(target: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """The input, linearised as it will be when the network is used."""
    if recipe.linearise == "stated":
        signal = encode(target, DEFAULT_CURVE)
    else:
        signal = sigmoid_response(
            target, np.clip(random.normal(0.9, 0.1), 0.2, 2.5), np.clip(random.normal(0.6, 0.1), 0.01, 5)
        )
    codes = quantise(signal)
    if random.random() < recipe.jpeg:
        stored = through_jpeg(codes.permute(1, 2, 0).numpy(), min(int(random.integers(30, 105)), 100))
        codes = torch.from_numpy(stored).permute(2, 0, 1)
    return decode(codes / 255, DEFAULT_CURVE) if recipe.linearise == "stated" else (codes / 255).square()


def texture_score(target: Tensor) -> float:
    """The mean Sobel gradient of the fine detail of log light, over the part that clips.

    Santos et al.'s bilateral filter has a range far wider than any log light, which makes it a Gaussian.
    """
    level, radius = target.mean(0).log1p(), round(1.5 * BASE_SIGMA)
    base = torch.cat(
        [blur(strip, BASE_SIGMA, radius)[inside] for strip, inside in padded_strips(level, radius)]
    )
    detail = pad((level - base)[None], [1] * 4, "reflect")[0]
    across, down = detail[:, 2:] - detail[:, :-2], (detail[2:] - detail[:-2]).T
    x, y = ((steps[:-2] + 2 * steps[1:-1] + steps[2:]).abs() for steps in (across, down))
    return float(((x + y.T) * saturation(target.amax(0))).mean())


def draw_pair(pictures: list[Tensor], recipe: Recipe, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """A linearised input and its target."""
    picture, other = (pictures[index] for index in random.integers(len(pictures), size=2))
    best, best_score, mixing = picture, -math.inf, random.random() < recipe.mixed
    for _ in range(TRIES):
        patch = crop(picture, recipe, random)
        if mixing:
            patch = mixed(patch.movedim(0, 2), crop(other, recipe, random).movedim(0, 2), random).movedim(
                2, 0
            )
        target = expose(patch, recipe, random)
        if (score := texture_score(target)) > best_score:
            best, best_score = target, score
        if score >= recipe.texture:
            break
    return record(best, recipe, random), best
