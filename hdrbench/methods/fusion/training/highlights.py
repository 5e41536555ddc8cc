"""The highlight network's training views and loss."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.tensors import quantile
from hdrbench.methods.fusion.prior import NEAR_WHITE, Prior, block_means, lifted_share
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.tone import as_rgb, largest_of_rgb
from hdrbench.methods.fusion.training import scenes
from hdrbench.methods.fusion.training.scenes import chance, grey
from hdrbench.methods.fusion.unet import enlarged
from hdrbench.protocol.definitions import Display
from hdrbench.training.crops import Crops

TRIES = 3  # for a view in which something clips
PICTURES_A_PANORAMA = 3  # the recipe's `field` counts any other picture as a third of one
NEGLIGIBLE = 3e-4  # a mean square error, in stops: about 50 dB of PU21-PSNR
BEYOND_THE_DISPLAY = 0.02  # the weight of errors that it would not show
DOUBT_WEIGHT = 0.1
SIGNALS = np.linspace(0, 1, TOP_CODE + 1, dtype=np.float32)
DISPLAY = Display()


class Batch(NamedTuple):
    """Views for the highlight network. Only their near-white pixels are listed, since no others change.

    Attributes:
        planes: The network's input, as views × 6 × height × width.
        factor: By how much the views were reduced for it.
        pixels: Where the near-white pixels lie, among all the pixels of the unreduced views.
        signal: Pixels × RGB, from 0 to 1.
        truth: Pixels × RGB of the stops by which the scene exceeds white.
        peaks: For each view, the display's peak in stops above white.
    """

    planes: Tensor
    factor: Tensor
    pixels: Tensor
    signal: Tensor
    truth: Tensor
    peaks: Tensor


def draw(crops: Crops, recipe: Recipe, random: Generator) -> Batch:
    """Draw a batch: views of the scenes through a camera that clips, and whose curve is known.

    Args:
        crops: The scenes.
        recipe: The sizes of the views, and the shares of their kinds.
        random: The source of all choices.

    Returns:
        The batch.
    """
    factor = int(random.choice([2, 3])) if chance(recipe.reduced, random) else 1
    side = factor * int(random.choice(recipe.sides) if factor == 1 else min(recipe.sides))
    planes, pixels, signal, truth, peaks = [], [], [], [], []
    for number in range(recipe.batch):
        light = _clipping_view(crops, side, recipe, random)
        codes = scenes.codes_of(scenes.noisy(light, random) if chance(0.25, random) else light)
        codes = scenes.perhaps_compressed(codes, recipe.compressed, range(45, 98), random)
        near = np.flatnonzero(largest_of_rgb(codes) > NEAR_WHITE * TOP_CODE)
        planes.append(block_means(codes, SIGNALS, factor))
        pixels.append(near + number * side**2)
        signal.append(SIGNALS[codes.reshape(-1, 3)[near]])
        truth.append(np.log2(np.maximum(light.reshape(-1, 3)[near], 1)))
        brightest = quantile(torch.from_numpy(largest_of_rgb(light)[::2]), DISPLAY.quantile)
        peaks.append(np.log2(max(brightest * 2 ** random.normal(0, 0.5), DISPLAY.headroom)))
    return Batch(
        torch.from_numpy(np.stack(planes)).permute(0, 3, 1, 2),
        torch.tensor(factor),
        *(torch.from_numpy(np.concatenate(part)) for part in (pixels, signal, truth)),  # type: ignore[call-arg]
        torch.tensor(peaks, dtype=torch.float32),
    )


def _clipping_view(crops: Crops, side: int, recipe: Recipe, random: Generator) -> np.ndarray:
    low, high = (min(max(PICTURES_A_PANORAMA * share, 0.01), 1) for share in recipe.field)
    for _ in range(TRIES):
        view, is_raw = scenes.varied_view(crops, (side, side), (low, high), recipe, random)
        if is_raw and chance(recipe.graded, random):
            view = _graded(view, random)
        light = view / np.float32(_white(view, recipe, random))
        if light.max() > 1.02:
            break
    return light


def _graded(view: np.ndarray, random: Generator) -> np.ndarray:
    """Perhaps tone-mapped locally, and then under a ceiling: a soft shoulder, or a sensor's hard limit."""
    if chance(0.5, random):
        cells = int(random.integers(3, 20))
        coarse = cv2.resize(grey(view), (cells, cells), interpolation=cv2.INTER_AREA)
        view = view * as_rgb(np.exp(cv2.resize(np.log(coarse), view.shape[1::-1]) * -random.uniform(0, 0.4)))
    sample = grey(view)[::4, ::4]
    level = float(np.minimum(sample, quantile(torch.from_numpy(sample), random.uniform(0.7, 0.97))).mean())
    ceiling, hardness = level * 2 ** random.uniform(1.7, 4.5), 2 ** random.uniform(0, 3.5)
    excess = hardness * np.log((view if chance(0.6, random) else as_rgb(largest_of_rgb(view))) / ceiling)
    softplus = np.maximum(excess, 0) + np.log(1 + np.exp(-np.minimum(abs(excess), 20)))
    return view * np.exp(softplus / -hardness)


def _white(view: np.ndarray, recipe: Recipe, random: Generator) -> float:
    if chance(recipe.metered, random):  # a meter lags behind the scene
        return scenes.metered_white(view) * 2 ** random.laplace(0, 0.3)
    if chance(0.5, random):
        return quantile(torch.from_numpy(view[::2]), 1 - scenes.log_uniform(0.001, 0.2, random))
    return float(view.mean()) * 2 ** random.uniform(0.5, 5)


def loss(network: Prior, batch: Batch, recipe: Recipe) -> Tensor:
    """Compute mean(e + caution × max(e − e₀, 0)) + 0.1 × mean(|error| / σ + ln σ).

    e is the logarithm of a view's mean squared error in stops, which is what PSNR averages, and e₀ is that
    of doing nothing. The last term is the Laplace likelihood of the clipped samples, with σ = exp(doubt).

    Args:
        network: The highlight network.
        batch: From `draw`.
        recipe: Gives `caution`.

    Returns:
        The loss.
    """
    planes = enlarged(torch.cat(network(batch.planes), 1), int(batch.factor)).permute(0, 2, 3, 1)
    area = planes[0, ..., 0].numel()
    view, truth = batch.pixels // area, batch.truth
    stops, softness, doubt = planes.flatten(0, 2).index_select(0, batch.pixels).split([3, 1, 1], 1)
    stops, peak = stops * lifted_share(softness, batch.signal), batch.peaks[view, None]
    shown = torch.where(truth > peak, (stops - peak).clamp(max=0), stops - truth)

    def log_error_of_views(errors: Tensor) -> Tensor:
        return (errors.new_zeros(len(planes)).index_add(0, view, errors.mean(1)) / area + NEGLIGIBLE).log()

    ours = log_error_of_views(shown.square() + BEYOND_THE_DISPLAY * (stops - truth).abs())
    untouched = log_error_of_views(truth.minimum(peak).square())
    fidelity = (ours + recipe.caution * (ours - untouched).relu()).mean()
    clipped = batch.signal.floor()
    surprise = ((shown.detach().abs() + 0.01) * (-doubt).exp() + doubt) * clipped
    return fidelity + DOUBT_WEIGHT * surprise.sum() / (clipped.sum() + 100)
