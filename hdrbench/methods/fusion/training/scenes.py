"""What the training of all three networks shares: varied views of scenes, and a camera's noise and JPEG.

The bare numbers in this package are the ranges and odds of random choices.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.colour import luminance
from hdrbench.io.stills.picture import through_jpeg
from hdrbench.methods.fusion.prior import GAMMA
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.protocol.camera import meter
from hdrbench.protocol.definitions import Camera
from hdrbench.training.crops import Crops, Shape, Span, mixed

DARKEST = 1e-6
DEFAULT_CAMERA = Camera()


def chance(share: float, random: Generator) -> bool:
    """Decide something at random.

    Args:
        share: How often the answer is yes.
        random: The source of the choice.

    Returns:
        The answer.
    """
    return random.random() < share


def log_uniform(low: float, high: float, random: Generator) -> float:
    """Draw a number whose logarithm is uniform.

    Args:
        low: The least that it can be.
        high: The most that it can be.
        random: The source of the choice.

    Returns:
        The number.
    """
    return math.exp(random.uniform(math.log(low), math.log(high)))


def grey(view: np.ndarray) -> np.ndarray:
    """Compute a view's luminance.

    Args:
        view: Height × width × RGB of linear light.

    Returns:
        Height × width.
    """
    return luminance(torch.from_numpy(view)).numpy()


def varied_view(
    crops: Crops, shape: Shape, span: Span, recipe: Recipe, random: Generator
) -> tuple[np.ndarray, bool]:
    """Draw a view of one or two scenes, with other contrast and colours.

    Args:
        crops: The scenes.
        shape: The view's height and width.
        span: The range of its extent, as for `Crops.draw`.
        recipe: Gives `variety` and `mixed`.
        random: The source of all choices.

    Returns:
        Positive linear light, and whether it is of panoramas alone. Those are raw scene light, while a
        phone has already shaped the highlights of the other training scenes.
    """
    indices = random.integers(len(crops.scenes), size=2 if chance(recipe.mixed, random) else 1).tolist()
    views = [crops.draw(index, shape, span, random) for index in indices]
    view = mixed(views[0], views[1], random) if len(views) > 1 else views[0]
    contrast, saturation, *gains = random.normal(0, recipe.variety * np.array([0.15, 0.25, 0.2, 0.05, 0.2]))
    mix = math.exp(contrast) * (np.eye(3) + saturation * (np.eye(3) - 1 / 3))
    logarithm = np.log(np.maximum(view, DARKEST * float(view.mean()) + 1e-30))
    logarithm = cv2.transform(logarithm, np.column_stack([mix, gains]))
    is_raw = all(crops.scenes[index].card.layout == "pans" for index in indices)
    return np.exp((logarithm - logarithm.mean()).clip(-20, 20)), is_raw


def metered_white(view: np.ndarray) -> float:
    """Find the level that the default camera's meter would map to white.

    Args:
        view: Height × width × RGB of linear light.

    Returns:
        The level.
    """
    return next(meter([view], DEFAULT_CAMERA))[1]


def noisy(light: np.ndarray, random: Generator) -> np.ndarray:
    """Add a sensor's shot noise, of a random strength.

    Args:
        light: Linear light, with white at 1.
        random: The source of the noise.

    Returns:
        Positive linear light.
    """
    # Uniform noise is several times quicker to draw than normal noise, and its variance is 1/12.
    noise = random.random(light.shape, np.float32) - 0.5
    return np.maximum(light + noise * np.sqrt(light * (12 * log_uniform(1e-5, 1e-3, random))), DARKEST)


def codes_of(light: np.ndarray) -> np.ndarray:
    """Clip linear light, encode it with gamma 2.2 and round it.

    Args:
        light: Linear light, with white at 1.

    Returns:
        8-bit codes.
    """
    return cv2.convertScaleAbs(np.exp2(np.log2(np.maximum(light, DARKEST)) / GAMMA), alpha=TOP_CODE)


def perhaps_sharpened(codes: np.ndarray, random: Generator) -> np.ndarray:
    """Sharpen half of all pictures, since the panoramas are softer than most footage at the same size.

    Args:
        codes: Height × width × RGB of 8-bit codes.
        random: The source of the choices.

    Returns:
        8-bit codes.
    """
    if chance(0.5, random):
        return codes
    amount = random.uniform(0.3, 1.8)
    return cv2.addWeighted(codes, 1 + amount, cv2.GaussianBlur(codes, (5, 5), 1), -amount, 0)


def perhaps_compressed(
    codes: np.ndarray, share: float, qualities: Sequence[int], random: Generator
) -> np.ndarray:
    """Store a picture as JPEG and read it back, or else leave it.

    Args:
        codes: Height × width × RGB of 8-bit codes.
        share: How often it is compressed.
        qualities: The range of the JPEG quality.
        random: The source of the choices.

    Returns:
        8-bit codes.
    """
    return through_jpeg(codes, int(random.choice(qualities))) if chance(share, random) else codes
