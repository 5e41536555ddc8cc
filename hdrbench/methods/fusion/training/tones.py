"""The tone network's training views and loss."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from hdrbench.core.encoding import Curve
from hdrbench.imaging.colour import code_table, linearise
from hdrbench.imaging.tensors import quantile
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.tone import (
    FLOOR,
    HATS,
    RENDITION_RAMP,
    SCENE_RAMP,
    THUMBNAIL_SIDE,
    Tone,
    ToneNetwork,
    as_rgb,
    glance,
    largest_of_rgb,
)
from hdrbench.methods.fusion.training import cameras, drawing, scenes
from hdrbench.methods.fusion.training.scenes import chance, grey
from hdrbench.metrics.encoding import pu21
from hdrbench.protocol.camera import WELL_EXPOSED_CODES
from hdrbench.protocol.definitions import Display
from hdrbench.training.crops import Crops

SIDE = 2 * THUMBNAIL_SIDE  # of a view
SCORED = np.s_[1::3, 1::3]  # the pixels of a view on which the loss is taken
SPAN = (0.35, 1.0)
REAL_SHARE = 0.22  # of the renditions, which are phones' own pairs if the scenes include any
NEGLIGIBLE = 8.0  # a mean square error in PU21 units: about 39 dB
CURVE: Curve = "gamma2.2"
DISPLAY = Display()


class Batch(NamedTuple):
    """Views for the tone network. The last third are renditions, and the others are of unknown cameras.

    Attributes:
        thumbnails: From `glance`.
        facts: From `glance`.
        codes: Views × RGB × scored pixels.
        truth: The same shape, in cd/m² on the display.
    """

    thumbnails: Tensor
    facts: Tensor
    codes: Tensor
    truth: Tensor


def draw(crops: Crops, recipe: Recipe, random: Generator) -> Batch:
    """Draw a batch for both of the tone network's tasks.

    Args:
        crops: The scenes.
        recipe: Gives the number of views.
        random: The source of all choices.

    Returns:
        The batch.
    """
    views = []
    for number in range(recipe.tone_batch):
        make = _of_unknown_camera if number < _scene_views(recipe.tone_batch) else _of_rendition
        codes, truth = make(crops, recipe, random)
        views.append((*glance(codes), codes[SCORED].reshape(-1, 3).T, truth.reshape(-1, 3).T))
    return Batch(*(torch.from_numpy(np.stack(part)) for part in zip(*views, strict=True)))


def _scene_views(count: int) -> int:
    return count - count // 3


def _of_unknown_camera(crops: Crops, recipe: Recipe, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    view, _ = scenes.varied_view(crops, (SIDE, SIDE), SPAN, recipe, random)
    codes, light = cameras.unknown_camera(view, random)
    brightest = quantile(torch.from_numpy(largest_of_rgb(light)), DISPLAY.quantile)
    truth = light * np.float32(DISPLAY.peak / max(brightest, DISPLAY.headroom))
    if chance(0.05, random):
        drawing.letterbox(random, codes, truth)
    return scenes.perhaps_compressed(codes, 0.75, range(70, 99), random), truth[SCORED]


def _of_rendition(crops: Crops, recipe: Recipe, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    if crops.paired and chance(REAL_SHARE, random):
        sdr, hdr = crops.draw_paired(int(random.choice(crops.paired)), (SIDE, SIDE), (0.5, 1), random)
        stops = np.log2((grey(hdr) + 1e-3) / (grey(sdr) + 1e-3))
        tint = np.exp(random.normal(0, 0.1, 3)).astype(np.float32)
        codes = scenes.codes_of(sdr ** random.uniform(0.8, 1.25) * tint)
    else:
        view, _ = scenes.varied_view(crops, (SIDE, SIDE), SPAN, recipe, random)
        codes, stops = cameras.phone_pair(view, random)
    if chance(0.08, random):
        drawing.letterbox(random, codes)
    codes = scenes.perhaps_compressed(scenes.perhaps_sharpened(codes, random), 0.25, range(80, 99), random)
    gain = as_rgb(np.exp2(stops[SCORED]).astype(np.float32))
    return codes, DISPLAY.white * gain * linearise(np.ascontiguousarray(codes[SCORED]), CURVE)


def apply_tone(tone: Tone, codes: Tensor, is_rendition: bool) -> Tensor:
    """Turn the scored pixels of views into light, as `fusion` does for whole frames.

    Args:
        tone: The network's answer for these views.
        codes: Views × RGB × scored pixels.
        is_rendition: Which task the answer is for.

    Returns:
        Light of that shape. For a rendition, SDR white is 1.
    """
    indices, largest = codes.long(), codes.amax(1).long()
    own, shared, highlight = (tone.knots @ tone.knots.new_tensor(HATS)).unbind(1)
    maps = interpolate(tone.maps.exp2(), (SIDE, SIDE), mode="bilinear")[(..., *SCORED)]
    base, boost = maps.flatten(2).unbind(1)
    linear, ramp = (
        own.new_tensor(t) for t in (code_table(CURVE), RENDITION_RAMP if is_rendition else SCENE_RAMP)
    )
    extra = boost * (highlight.exp2() * ramp).gather(1, largest)
    if is_rendition:
        return linear[indices] * (1 + extra[:, None])
    channels = ((linear + FLOOR) * own.exp2()).gather(1, indices.flatten(1)).view(indices.shape)
    return channels * (base * shared.exp2().gather(1, largest) + extra)[:, None]


def log_error(light: Tensor, codes: Tensor, truth: Tensor, is_rendition: bool) -> Tensor:
    """Score each view as the protocols do: aligned to its reference, or else with white at 203 cd/m².

    Args:
        light: Views × RGB × pixels, with SDR white at 1.
        codes: The input's codes, of the same shape.
        truth: The reference, in cd/m².
        is_rendition: Whether the views are renditions, which are not aligned.

    Returns:
        For each view, the logarithm of its mean squared PU21 error plus a floor.
    """
    if is_rendition:
        shown = DISPLAY.white * light
    else:
        ratios = (truth[:, 1] + 1e-6).log() - (light[:, 1] + 1e-9).log()
        darkest, brightest = WELL_EXPOSED_CODES
        weights = usable = ((codes.amin(1) >= darkest) & (codes.amax(1) <= brightest)) + 1e-6
        for _ in range(3):  # reweighting turns the mean into nearly the median, and keeps it differentiable
            middle = (weights * ratios).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
            weights = usable / ((ratios - middle).detach().abs() + 0.03)
        shown = (light * middle.exp()[..., None]).clamp(DISPLAY.black, DISPLAY.peak)
        truth = truth.clamp(DISPLAY.black, DISPLAY.peak)
    return ((pu21(shown) - pu21(truth)).square().mean((1, 2)) + NEGLIGIBLE).log()


def loss(network: ToneNetwork, batch: Batch, recipe: Recipe) -> Tensor:
    """Compute mean(e − e₀ + caution × max(e − e₀, 0)) over the views.

    e is a view's `log_error`, which is what PU21-PSNR averages, and e₀ is that of doing nothing.

    Args:
        network: The tone network.
        batch: From `draw`.
        recipe: Gives `caution`.

    Returns:
        The loss. Times −4.34, it is about the mean gain in dB.
    """
    split, changes = _scene_views(len(batch.codes)), []
    answers = network(batch.thumbnails, batch.facts)
    for tone, views, is_rendition in zip(
        answers, (slice(split), slice(split, None)), (False, True), strict=True
    ):
        codes, truth = batch.codes[views], batch.truth[views]
        ours = apply_tone(Tone(tone.knots[views], tone.maps[views]), codes, is_rendition)
        untouched = truth.new_tensor(code_table(CURVE))[codes.long()]
        changes.append(
            log_error(ours, codes, truth, is_rendition) - log_error(untouched, codes, truth, is_rendition)
        )
    change = torch.cat(changes)
    return (change + recipe.caution * change.relu()).mean()
