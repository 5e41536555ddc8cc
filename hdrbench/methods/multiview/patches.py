"""Training pairs: Eilertsen et al.'s virtual camera, and Santos et al.'s choice of textured patches."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from hdrbench.core.encoding import DEFAULT_CURVE
from hdrbench.imaging.colour import decode, encode, quantise, sigmoid_response
from hdrbench.imaging.tensors import quantile
from hdrbench.io.stills.picture import through_jpeg
from hdrbench.methods.autoencoders import saturation
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.metrics.gaussian import blur, padded_strips
from hdrbench.protocol.definitions import SIGMOID
from hdrbench.training.crops import mixed

DARKEST = 1e-5
TRIES = 12  # for a patch with enough texture; then the best of them is taken
BASE_SIGMA = 10  # pixels, of the blur that separates detail from its base
HUE_SPREAD, SATURATION_SPREAD = 7, 0.1  # HDRCNN's; the first is in degrees
EXPONENTS, SHOULDERS = (0.2, 2.5), (0.01, 5)  # the limits of a random sigmoid response
RESPONSE_SPREAD = 0.1


def _crop(picture: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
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
    """Shift the hue and saturation of a picture's square root, in HSV.

    Args:
        light: RGB × height × width of linear light.
        hue: The change of hue, in degrees.
        saturation: What is added to the saturation, which runs from 0 to 1.

    Returns:
        Linear light of the same shape.
    """
    red, green, blue = signal = light.sqrt()
    value = signal.amax(0)
    chroma = (value - signal.amin(0)).clamp(min=1e-12)
    sixths = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    turned = (sixths / chroma + hue / 60 + light.new_tensor([5, 3, 1])[:, None, None]) % 6
    new_chroma = (chroma + saturation * value).clamp(min=0).minimum(value)
    return (value - new_chroma * turned.minimum(4 - turned).clamp(0, 1)).square()


def _expose(patch: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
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
    return recolour(light, random.normal(0, HUE_SPREAD), random.normal(0, SATURATION_SPREAD)).clamp_(
        min=DARKEST
    )


def _record(target: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """The input, linearised as it will be when the network is used."""
    if recipe.linearise == "stated":
        signal = encode(target, DEFAULT_CURVE)
    else:
        exponent, shoulder = random.normal(SIGMOID, RESPONSE_SPREAD)
        signal = sigmoid_response(target, np.clip(exponent, *EXPONENTS), np.clip(shoulder, *SHOULDERS))
    codes = quantise(signal)
    if random.random() < recipe.jpeg:
        stored = through_jpeg(codes.permute(1, 2, 0).numpy(), min(int(random.integers(30, 105)), 100))
        codes = torch.from_numpy(stored).permute(2, 0, 1)
    return decode(codes / 255, DEFAULT_CURVE) if recipe.linearise == "stated" else (codes / 255).square()


def texture_score(target: Tensor) -> float:
    """Measure how much texture a patch's highlights have, after Santos et al. 2020.

    Their bilateral filter has a range far wider than any log light, which makes it a Gaussian.

    Args:
        target: RGB × height × width of linear light, with white at 1.

    Returns:
        The mean Sobel gradient of the fine detail of log light, counting only the part that clips.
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
    """Draw one training pair, trying several patches until one has enough texture.

    Args:
        pictures: The pictures to draw from, each RGB × height × width of linear light.
        recipe: The size of a patch, and the virtual camera.
        random: The source of all choices.

    Returns:
        The linearised input and its target, each RGB × patch × patch with white at 1.
    """
    picture, other = (pictures[index] for index in random.integers(len(pictures), size=2))
    best, best_score, mixing = picture, -math.inf, random.random() < recipe.mixed
    for _ in range(TRIES):
        patch = _crop(picture, recipe, random)
        if mixing:
            first, second = (p.movedim(0, 2).numpy() for p in (patch, _crop(other, recipe, random)))
            patch = torch.from_numpy(mixed(first, second, random)).movedim(2, 0)
        target = _expose(patch, recipe, random)
        if (score := texture_score(target)) > best_score:
            best, best_score = target, score
        if score >= recipe.texture:
            break
    return _record(best, recipe, random), best
