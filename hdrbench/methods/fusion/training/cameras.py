"""Cameras with unknown curves, and imitations of a phone's SDR and HDR pictures, for training."""

from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.colour import quantise
from hdrbench.methods.fusion.tone import as_rgb, largest_of_rgb
from hdrbench.methods.fusion.training import scenes
from hdrbench.methods.fusion.training.scenes import DARKEST, chance, grey, log_uniform
from hdrbench.protocol.camera import draw_look
from hdrbench.protocol.definitions import find_protocol
from hdrbench.protocol.tones import MID_GREY, filmic_tone, local_tone

WILD_SHARE = 0.5  # of the unknown cameras, which are the protocol's; the others draw a free curve
WILD_CAMERA = find_protocol("wild").camera
CURVE_STEP = 1 / 32  # stops between the entries of a free curve's table
CURVE_STOPS = np.arange(-18, 12, CURVE_STEP)  # around mid-grey


def unknown_camera(view: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Record a view with a random exposure and tone curve.

    Args:
        view: Height × width × RGB of positive linear light.
        random: The source of all choices.

    Returns:
        The 8-bit codes, and the light with the exposure's white at 1.
    """
    lagging_white = scenes.metered_white(view) * 2 ** random.laplace(0, 0.3)
    if WILD_CAMERA and chance(WILD_SHARE, random) and (look := draw_look(WILD_CAMERA, random)):
        light = view * np.float32(look.exposure / lagging_white)
        return quantise(look.tone(torch.from_numpy(_sensed(light, random)))).numpy(), light
    white = lagging_white if chance(0.65, random) else _log_average(view) / MID_GREY
    light = view * np.float32(2 ** random.uniform(-1, 1) / white)
    sensed = _sensed(light, random)
    if chance(0.15, random):  # hardly any curve at all
        return scenes.codes_of(sensed ** random.uniform(0.9, 1.1)), light
    if chance(0.2, random):
        radius = int(random.integers(2, 10))
        compression, edge_stops = random.uniform(0.1, 0.6), random.uniform(0.4, 2)
        sensed = local_tone(torch.from_numpy(sensed), compression, radius, edge_stops, torch.clone).numpy()
    return scenes.codes_of(_through_free_curve(sensed, random)), light


def _sensed(light: np.ndarray, random: Generator) -> np.ndarray:
    return scenes.noisy(light, random) if chance(0.3, random) else np.maximum(light, DARKEST)


def _log_average(view: np.ndarray) -> float:
    luminance = grey(view)[::2, ::2]
    return float(np.exp(np.log(luminance + luminance.mean() / 300).mean()))


def _free_curve(random: Generator) -> np.ndarray:
    """The display's light at each of `CURVE_STOPS`. Its slope in stops has a toe, a shoulder and wiggles."""

    def falling(centre: float, width: float) -> np.ndarray:
        return 0.5 - 0.5 * np.tanh((CURVE_STOPS - centre) / (2 * width))

    least = max(0, random.uniform(-0.3, 0.35))
    slope = log_uniform(0.85, 1.8, random) * (
        least + (1 - least) * falling(random.uniform(0.5, 4), random.uniform(0.4, 1.7))
    )
    slope *= 1 + random.uniform(-0.2, 0.4) * falling(random.uniform(-5, -2), 1)
    slope *= np.exp(np.interp(CURVE_STOPS, np.linspace(-8, 8, 9), random.normal(0, 0.06, 9)))
    stops = slope.cumsum() * CURVE_STEP
    return np.exp2(stops - np.interp(random.uniform(2.3, 7.5), CURVE_STOPS, stops)).astype(np.float32)


def _through_free_curve(light: np.ndarray, random: Generator) -> np.ndarray:
    """Applied to each channel, or in part to the luminance or the largest channel, which keeps the colour."""
    table = _free_curve(random)

    def curve(values: np.ndarray) -> np.ndarray:
        places = (np.log2(values / MID_GREY) - float(CURVE_STOPS[0])) / CURVE_STEP
        return table.take(places.astype(np.int32), mode="clip")

    shown = curve(light)
    if chance(0.5, random):
        guide = grey(light) if chance(0.6, random) else largest_of_rgb(light)
        share = min(random.uniform(0.3, 1.5), 1)
        shown += share * (light * as_rgb(curve(guide) / guide) - shown)
    if chance(0.25, random):
        saturation = random.normal(0, 0.1)
        shown = cv2.transform(shown, np.eye(3) + saturation * (np.eye(3) - 1 / 3))
    return shown


def phone_pair(view: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Imitate a phone's photograph and its gain map.

    The ranges were set so that the gains resemble those in `phone-photos-train`.

    Args:
        view: Height × width × RGB of positive linear light.
        random: The source of all choices.

    Returns:
        The SDR picture's 8-bit codes, and height × width of the stops that the HDR picture adds.
    """
    night = random.uniform(-3, -0.5) if chance(0.25, random) else random.normal(0.1, 0.4)
    key = max(_log_average(view), float(np.quantile(grey(view)[::4, ::4], 0.85)) / 4)
    light = view * np.float32(MID_GREY * 2**night / key)
    curve = partial(
        filmic_tone,
        contrast=random.uniform(1.3, 2),
        grey=random.uniform(0.14, 0.28),
        white_stops=random.uniform(-0.5, 1.8),
        hue_keeping=random.uniform(0.1, 1),
    )
    compression = random.uniform(0.1, 0.65) if night > -0.5 else random.uniform(0, 0.3)
    radius, edge_stops = int(random.integers(3, 12)), random.uniform(0.4, 1.2)
    if chance(0.15, random):  # ordinary video, in which windows and skies clip
        codes = scenes.codes_of(light)
    else:
        codes = quantise(local_tone(torch.from_numpy(light), compression, radius, edge_stops, curve)).numpy()
    signal = (
        largest_of_rgb(codes) / np.float32(2) + cv2.cvtColor(codes, cv2.COLOR_RGB2GRAY) / np.float32(2)
    ) / TOP_CODE
    overall = max(0, random.uniform(-0.6, 0.7)) * np.sqrt(signal)
    if chance(0.35, random):  # the gain follows the SDR picture
        return codes, overall + random.uniform(1, 2.6) * signal ** random.uniform(2, 6)
    return codes, np.maximum(overall, _gain_by_scene(light, signal, random))


def _gain_by_scene(light: np.ndarray, signal: np.ndarray, random: Generator) -> np.ndarray:
    """What is much brighter in the scene than its shadows gains, up to the phone's headroom."""
    stops = np.log2(grey(light) + largest_of_rgb(light) + DARKEST)
    shadows, bright = np.quantile(stops[::4, ::4], [random.uniform(0.08, 0.45), 0.9]).tolist()
    threshold = max(shadows + random.uniform(0, 1.6), bright - random.uniform(1, 3.5))
    excess = np.log2(1 + np.exp2(3 * (stops - threshold).clip(-8, 12))) / 3
    headroom = random.uniform(2, 3.4)
    gain = np.minimum(random.uniform(0.5, 0.95) * excess, headroom)
    darkest = random.uniform(0.05, 0.35)  # of the signals that gain anything
    return gain * ((signal - darkest) / 0.3).clip(0, 1)
