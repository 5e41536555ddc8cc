"""The tone network: from a thumbnail and histograms, the curve and the local gain that undo a tone mapping.

Its answer is two coarse maps and three tables over the 8-bit codes. With c a channel's code and m the
pixel's largest code, the two tasks use them as follows:

    extra       = 2^(boost(x) + highlight[m]) × ramp[m]
    scene light = (linear[c] + floor) × 2^own[c] × (2^(base(x) + shared[m]) + extra)
    rendition   = linear[c] × (1 + extra)
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from hdrbench.core.encoding import TOP_CODE
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.unet import UNet
from hdrbench.training.weights import start

THUMBNAIL_SIDE = 64  # the thumbnail has about the area of a square of this side
SAMPLES_A_SIDE = 4  # each of its pixels is made from at most so many samples each way
FINE_WIDTH, HIDDEN_WIDTH, HISTOGRAM_WIDTH = 24, 128, 64
THUMBNAIL_PLANES = 9
# The codes at which tables are estimated and histograms are binned. They crowd where curves bend most.
KNOTS = (0, 3, 8, 16, 28, 44, 64, 88, 118, 144, 168, 188, 206, 220, 232, 241, 247, 251, 254, 255)
ANCHOR = KNOTS.index(118)  # mid-grey keeps its light, so that all frames of a clip have one scale
HISTOGRAM_FACTS = 6 * len(KNOTS)
FLOOR = 1e-4  # code 0 stands for a little light, and not for none
MOST_STOPS = 8.0

_CODES = np.arange(TOP_CODE + 1)
# Knots × codes. It interpolates a table from its knots, and shares a histogram out among them.
HATS = np.stack([np.interp(_CODES, KNOTS, row) for row in np.eye(len(KNOTS))]).astype(np.float32)
SCENE_RAMP = ((_CODES / TOP_CODE) ** 12).astype(np.float32)
RENDITION_RAMP = ((_CODES / TOP_CODE) ** 3).astype(np.float32)
_NEAR_TOP = np.exp((_CODES - TOP_CODE) / 4).astype(np.float32)


class Tone(NamedTuple):
    """The tone network's answer for one task, in stops. The module's description has the equations.

    Attributes:
        knots: Batch × 3 × knots: the tables `own`, `shared` and `highlight`.
        maps: Batch × 2 × height × width, at half the thumbnail's size: `base` and `boost`.
    """

    knots: Tensor
    maps: Tensor


def largest_of_rgb(picture: np.ndarray) -> np.ndarray:
    """Find each pixel's largest channel, several times faster than NumPy does.

    Args:
        picture: Height × width × RGB of codes or of light.

    Returns:
        Height × width, of the same type.
    """
    red, green, blue = cv2.split(picture)
    return np.maximum(np.maximum(red, green), blue)


def as_rgb(plane: np.ndarray) -> np.ndarray:
    """Repeat a plane for three channels, since NumPy broadcasts slowly over a last axis of three.

    Args:
        plane: Height × width.

    Returns:
        Height × width × 3.
    """
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def glance(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make the tone network's input from a picture of any size.

    Args:
        codes: Height × width × RGB of 8-bit codes.

    Returns:
        The thumbnail, as 9 × rows × columns, and the numbers that describe the picture's histograms.
    """
    height, width = codes.shape[:2]
    scale = THUMBNAIL_SIDE / math.sqrt(height * width)
    columns, rows = (2 * max(1, round(side * scale / 2)) for side in (width, height))
    # Single pixels keep the spread of codes near white, which averaging would smooth away.
    count = min(max(round(1 / scale), 1), SAMPLES_A_SIDE)
    samples = cv2.resize(codes, (count * columns, count * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    largest = largest_of_rgb(samples)

    def averaged(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA)

    signal = averaged(samples.astype(np.float32)) / TOP_CODE
    planes = [
        3 * signal - 1.5,
        3 * averaged(cv2.LUT(samples, _NEAR_TOP)),
        3 * averaged(cv2.LUT(largest, SCENE_RAMP)),
        np.log(signal[..., 1] + 0.02) + 1,
        np.broadcast_to(np.linspace(-1, 1, rows, dtype=np.float32)[:, None], (rows, columns)),
    ]
    red, green, blue = cv2.split(samples)
    channels = largest, green, cv2.min(cv2.min(red, green), blue)
    counts = np.stack(
        [cv2.calcHist([plane], [0], None, [len(_CODES)], [0, len(_CODES)]).ravel() for plane in channels]
    )
    shares = counts @ HATS.T / largest.size
    facts = np.concatenate([np.log(shares + 3e-4) / 2 + 2, 3 * shares.cumsum(1) - 2]).ravel()
    return np.dstack(planes).transpose(2, 0, 1), facts


class ToneNetwork(UNet):
    """Estimates the scene's light behind an unknown camera, and the HDR rendition that a phone would give.

    Args:
        recipe: Gives the widths.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(
            nn.Conv2d(THUMBNAIL_PLANES, FINE_WIDTH, 4, 2, 1), recipe.tone_widths, HISTOGRAM_WIDTH
        )
        self.histograms = nn.Sequential(
            nn.Linear(HISTOGRAM_FACTS, HIDDEN_WIDTH), nn.SiLU(), nn.Linear(HIDDEN_WIDTH, HISTOGRAM_WIDTH)
        )
        self.summary = nn.Sequential(
            nn.Linear(recipe.tone_widths[-1] + HISTOGRAM_WIDTH, HIDDEN_WIDTH),
            nn.SiLU(),
            nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
            nn.SiLU(),
        )
        self.slopes = nn.Linear(HIDDEN_WIDTH, 2 * 3 * len(KNOTS))
        self.last = nn.Conv2d(FINE_WIDTH, 2 * 2, 1)
        self.initialise()
        for layer in (self.slopes, self.last):
            start(layer.weight, nn.init.zeros_)

    def forward(self, thumbnail: Tensor, facts: Tensor) -> tuple[Tone, Tone]:
        """Estimate both tasks' tables and maps.

        Args:
            thumbnail: Batch × 9 × rows × columns, from `glance`.
            facts: Batch × numbers, from `glance`.

        Returns:
            The answer for scene light, and that for the rendition.
        """
        rows, columns = thumbnail.shape[2:]
        planes = self.padded(thumbnail).contiguous(memory_format=torch.channels_last)
        features, summary = self.features(planes, self.histograms(facts))
        summary = self.summary(summary)
        with torch.autocast(thumbnail.device.type, enabled=False):  # bfloat16 is too coarse for a curve
            # Each knot is a step from the one before, which keeps the tables smooth.
            knots = self.slopes(summary.float()).view(-1, 2, 3, len(KNOTS)).cumsum(-1) / 8
            maps = self.last(nn.functional.silu(features[..., : rows // 2, : columns // 2].float()))
        own, shared, highlight = knots.clamp(-MOST_STOPS, MOST_STOPS).unbind(2)
        anchored = [table - table[..., ANCHOR, None] for table in (own, shared)]
        knots = torch.stack([*anchored, highlight - highlight[..., -1:]], 2)
        base, boost = (MOST_STOPS * (maps / MOST_STOPS).tanh()).unflatten(1, (2, 2)).unbind(2)
        maps = torch.stack([base - base.mean((2, 3), keepdim=True), boost], 2)
        return Tone(knots[:, 0], maps[:, 0]), Tone(knots[:, 1], maps[:, 1])
