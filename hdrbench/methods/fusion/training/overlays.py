"""The graphics network's training views and loss."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hdrbench.core.encoding import TOP_CODE
from hdrbench.methods.fusion.graphics import GraphicsNetwork, graphics_planes
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.tone import largest_of_rgb
from hdrbench.methods.fusion.training import cameras, drawing, scenes
from hdrbench.methods.fusion.training.scenes import chance
from hdrbench.training.crops import Crops

HEIGHT, WIDTH = 96, 160  # of a view, at the working size
COVERED = 40  # of 255: a pixel that a graphic covers this far belongs to it
SMALL_AREA = 0.02  # of a view
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Batch(NamedTuple):
    """Views for the graphics network.

    Attributes:
        planes: From `graphics_planes`, as views × 6 × height × width.
        labels: Views × height × width: 1 on graphics and the pixels that touch them, and 0 elsewhere.
        weights: The same shape: how much each pixel counts.
    """

    planes: Tensor
    labels: Tensor
    weights: Tensor


def draw(crops: Crops, recipe: Recipe, random: Generator) -> Batch:
    """Draw a batch of photographed views with graphics on them, and of pages that are all graphics.

    Each photographed view serves three times, with other graphics, since it is the costly part.

    Args:
        crops: The scenes.
        recipe: Gives the number of views.
        random: The source of all choices.

    Returns:
        The batch.
    """
    views = []
    for number in range(recipe.graphics_batch):
        if number % 3 == 0:
            factor = 2 if chance(0.25, random) else 1
            photograph = scenes.perhaps_sharpened(_photograph(crops, factor, recipe, random), random)
        if number % 3 == 2 and chance(0.75, random):
            codes = drawing.page(photograph, random, factor)
            coverage = np.full(codes.shape[:2], 255, np.uint8)
        else:
            codes, coverage = _with_overlays(
                cv2.flip(photograph, 1) if number % 3 else photograph.copy(), factor, random
            )
        views.append(_labelled(_worn(codes, random), coverage))
    planes, labels, weights = (torch.from_numpy(np.stack(part)) for part in zip(*views, strict=True))
    return Batch(planes.permute(0, 3, 1, 2), labels, weights)


def _photograph(crops: Crops, factor: int, recipe: Recipe, random: Generator) -> np.ndarray:
    shape, span = (factor * HEIGHT, factor * WIDTH), (0.25, 1.0)
    if crops.paired and chance(0.25, random):
        sdr, _ = crops.draw_paired(int(random.choice(crops.paired)), shape, span, random)
        return scenes.codes_of(sdr * scenes.log_uniform(0.8, 3, random))
    view, _ = scenes.varied_view(crops, shape, span, recipe, random)
    view /= np.float32(scenes.metered_white(view))
    if chance(0.4, random):
        view = view * np.float32(scenes.log_uniform(0.3, 1, random)) + drawing.lights(shape, factor, random)
    if chance(0.4, random):
        return cameras.unknown_camera(view, random)[0]
    # Much of it may clip, since clipped lamps and windows are what looks most like graphics.
    return scenes.codes_of(view * np.float32(2 ** random.uniform(-0.5, 1.8)))


def _with_overlays(codes: np.ndarray, factor: int, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    if chance(0.12, random):
        drawing.letterbox(random, codes)
    if chance(0.06, random):  # within a fade to black or white
        share = random.uniform(0.1, 0.7)
        codes = cv2.convertScaleAbs(codes, alpha=1 - share, beta=share * random.choice([0, TOP_CODE]))
    coverage = np.zeros(codes.shape[:2], np.uint8)
    for _ in range(random.choice([0, 0, 1, 1, 2, 3])):
        coverage = np.maximum(coverage, drawing.overlay(codes, factor, random))
    return codes, coverage


def _worn(codes: np.ndarray, random: Generator) -> np.ndarray:
    """As it might arrive: perhaps soft, grainy or compressed, and then reduced to the working size."""
    if chance(0.15, random):
        codes = cv2.GaussianBlur(codes, (5, 5), random.uniform(0.4, 0.9))
    if chance(0.05, random):
        codes = cv2.add(codes, random.integers(-2, 3, codes.shape, np.int16), dtype=cv2.CV_8U)
    codes = scenes.perhaps_compressed(codes, 0.6, range(50, 99), random)
    return cv2.resize(codes, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def _labelled(codes: np.ndarray, coverage: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Only bright pixels would gain anything, so only they count. The rim around a graphic does not."""
    covered = cv2.resize(coverage, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) > COVERED
    labels = cv2.dilate(covered.view(np.uint8), NEIGHBOURS)
    brightness = (cv2.dilate(largest_of_rgb(codes), NEIGHBOURS) / np.float32(TOP_CODE)) ** 3 + 0.01
    drawn, photographed = brightness * labels, brightness * (1 - cv2.dilate(labels, NEIGHBOURS))
    # A large area counts more than a small one, but not in proportion.
    drawn, photographed = (part / np.sqrt(part.mean() + SMALL_AREA) for part in (drawn, photographed))
    return graphics_planes(codes), labels.astype(np.float32), drawn + photographed


def loss(network: GraphicsNetwork, batch: Batch, recipe: Recipe) -> Tensor:
    """Compute the weighted binary cross-entropy, −mean(w × (y ln p + (1 − y) ln(1 − p))).

    Args:
        network: The graphics network, which gives the log odds of p.
        batch: From `draw`, with the labels y and the weights w.
        recipe: Not used.

    Returns:
        The loss.
    """
    return binary_cross_entropy_with_logits(network(batch.planes), batch.labels, batch.weights)
