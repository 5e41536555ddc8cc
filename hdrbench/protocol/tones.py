"""The tone curves of the `wild` camera, in three families.

Each takes linear Rec.709 light (height × width × RGB, with the exposure's white at 1) and returns the SDR
signal in [0, 1]. The suite's scores depend on every number here: raise `WILD_VERSION` with any change.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, interpolate

from hdrbench.imaging.colour import encode, largest_channel, luminance, sigmoid_response
from hdrbench.imaging.tensors import power
from hdrbench.protocol.definitions import SIGMOID, ToneFamily

Tone = Callable[[Tensor], Tensor]
Range = tuple[float, float]

FAMILIES: tuple[ToneFamily, ...] = ("sigmoid", "filmic", "local")
MID_GREY = 0.18
DARKEST, BRIGHTEST = 1e-9, 1e9  # light is held between these, so that its powers stay finite
BASE_RANGE = (2.0**-10, 2.0**6)  # of the luminance that the base layer follows
BASE_SIDE = 48  # cells along the shorter side of the grid on which the base layer is fitted
MAX_LIFT_STOPS = 2.0  # phones limit how far they raise shadows, because of the noise there


def sigmoid_tone(light: Tensor, exponent: float, shoulder: float) -> Tensor:
    """Clip the light, then apply the camera response (1 + s)xⁿ / (xⁿ + s) of Eilertsen et al. 2017.

    Args:
        light: Linear RGB on the last axis, with white at 1.
        exponent: n, typically 0.9.
        shoulder: s, typically 0.6.

    Returns:
        The SDR signal, from 0 to 1.

    Example:
        >>> sigmoid_tone(torch.tensor([0.25, 1.0, 8.0]), exponent=1.0, shoulder=0.75)
        tensor([0.4375, 1.0000, 1.0000])
    """
    return sigmoid_response(light.clamp(DARKEST, 1), exponent, shoulder)


def filmic_tone(
    light: Tensor, contrast: float, grey: float, white_stops: float, hue_keeping: float
) -> Tensor:
    """Apply the shoulder t(x) = xᶜ / (xᶜ + 0.18ᶜ(1/m − 1)), divided by t(w), and then gamma 2.2.

    Args:
        light: Linear RGB on the last axis, with the exposure's white at 1.
        contrast: c, the slope of the curve in the shadows, in stops per stop.
        grey: m, the value of t at mid-grey (0.18).
        white_stops: log₂ w, where w is the light that reaches the top code.
        hue_keeping: 0 applies the curve to each channel, which bleaches highlights. 1 scales each pixel
            by the curve of its largest channel, which keeps its colour. Values between blend the two.

    Returns:
        The SDR signal, from 0 to 1.

    Example:
        >>> filmic_tone(torch.tensor([0.18, 1.0, 4.0]), 1.0, grey=0.18, white_stops=2, hue_keeping=0)
        tensor([0.4992, 0.8291, 1.0000])
    """
    knee = MID_GREY**contrast * (1 / grey - 1)
    at_white = 1 / (1 + knee / 2 ** (white_stops * contrast))

    def shoulder(values: Tensor) -> Tensor:
        raised = power(values, contrast)
        return (raised / (raised + knee)).div_(at_white).clamp_(max=1)

    light = light.clamp(DARKEST, BRIGHTEST)
    largest = largest_channel(light)[..., None]
    shown = shoulder(light).lerp_(light * (shoulder(largest) / largest), hue_keeping)
    return encode(shown.clamp_(min=DARKEST), "gamma2.2")


def local_tone(light: Tensor, compression: float, radius: int, edge_stops: float, then: Tone) -> Tensor:
    """Tone-map as a phone does: compress an edge-aware base layer towards mid-grey, and keep the detail.

    The base layer is the guided filter (He et al. 2013) of log₂ luminance, fitted on a coarse grid.

    Args:
        light: Height × width × RGB of linear light, with the exposure's white at 1.
        compression: The share of the base layer's distance from mid-grey, in stops, that is removed.
        radius: The filter's radius, in 48ths of the picture's shorter side.
        edge_stops: Variations much larger than this are edges, and much smaller ones are detail.
        then: The global curve that turns the result into a signal.

    Returns:
        The SDR signal, from 0 to 1.

    Example:
        >>> two_stops_above_grey = torch.full((8, 8, 3), 0.72)
        >>> local_tone(two_stops_above_grey, 0.5, radius=2, edge_stops=1.0, then=torch.clone)[0, 0]
        tensor([0.3600, 0.3600, 0.3600])
    """
    stops = luminance(light).clamp_(*BASE_RANGE).div_(MID_GREY).log2_()
    lift = (_base_layer(stops, radius, edge_stops) * -compression).clamp_(max=MAX_LIFT_STOPS)
    return then(light * lift.exp2_()[..., None])


def _base_layer(stops: Tensor, radius: int, edge_stops: float) -> Tensor:
    """Locally the base is slope × stops + offset, with a slope near 1 at edges and near 0 elsewhere."""
    cells = [max(1, round(side * BASE_SIDE / min(stops.shape))) for side in stops.shape]
    moments = adaptive_avg_pool2d(torch.stack([stops, stops.square()]), (cells[0], cells[1]))
    mean, mean_square = _box_mean(moments, radius)
    variance = (mean_square - mean.square()).clamp_(min=0)
    slope = variance / (variance + edge_stops**2)
    lines = _box_mean(torch.stack([slope, mean * (1 - slope)]), radius)
    slope, offset = interpolate(lines[None], stops.shape, mode="bilinear")[0]
    return slope * stops + offset


def _box_mean(planes: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    across = avg_pool2d(planes, (1, side), 1, (0, radius), count_include_pad=False)
    return avg_pool2d(across, (side, 1), 1, (radius, 0), count_include_pad=False)


def draw_tone(family: ToneFamily, random: np.random.Generator) -> Tone:
    """Draw one curve of a family.

    Args:
        family: "sigmoid", "filmic" or "local".
        random: The source of the curve's parameters.

    Returns:
        A function from height × width × RGB of linear light to the SDR signal.

    Example:
        >>> tone = draw_tone("local", np.random.default_rng(0))
        >>> tone(torch.rand(16, 16, 3)).shape
        torch.Size([16, 16, 3])
    """
    if family == "sigmoid":
        exponent, shoulder = SIGMOID
        return partial(
            sigmoid_tone,
            exponent=exponent + random.uniform(-0.15, 0.15),
            shoulder=shoulder + random.uniform(-0.2, 0.2),
        )
    if family == "filmic":
        return _draw_filmic(random, contrast=(1.0, 1.7), grey=(0.09, 0.24), white_stops=(1.0, 4.5))
    return partial(
        local_tone,
        compression=random.uniform(0.2, 0.55),
        radius=int(random.uniform(2, 7)),
        edge_stops=random.uniform(0.5, 1.2),
        then=_draw_filmic(random, contrast=(1.2, 1.6), grey=(0.12, 0.22), white_stops=(0.5, 2.0)),
    )


def _draw_filmic(random: np.random.Generator, contrast: Range, grey: Range, white_stops: Range) -> Tone:
    return partial(
        filmic_tone,
        contrast=random.uniform(*contrast),
        grey=random.uniform(*grey),
        white_stops=random.uniform(*white_stops),
        hue_keeping=random.uniform(0, 1),
    )
