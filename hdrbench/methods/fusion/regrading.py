"""For an unknown camera or a rendition: the tone network's answer, steadied and applied at full size."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table
from hdrbench.imaging.tensors import threads
from hdrbench.methods.fusion.footage import Footage, as_batch, working_factor
from hdrbench.methods.fusion.graphics import GraphicsNetwork, graphics_planes
from hdrbench.methods.fusion.registration import Link
from hdrbench.methods.fusion.smoothing import UNKNOWN, Belief, Carry, Smoother
from hdrbench.methods.fusion.tone import (
    FLOOR,
    HATS,
    RENDITION_RAMP,
    SCENE_RAMP,
    ToneNetwork,
    as_rgb,
    glance,
    largest_of_rgb,
)

# A frame's own estimate has a variance of 1. These are what a neighbour's gains with each frame between
# them, so that about 1 / √drift frames either way count.
TABLE_DRIFT, MAP_DRIFT, GRAPHICS_DRIFT = 1e-4, 0.003, 0.02
# A mismatch of this much signal adds 1 to that variance.
MAP_MISMATCH, GRAPHICS_MISMATCH = 0.08, 0.04
SUREST_ODDS = 6.0  # as a logarithm, so that no single frame outvotes its neighbours
PHOTOGRAPHED_ODDS, DRAWN_ODDS = -1.5, 0.3  # between these log odds of a graphic, the gain falls to nothing
LETTER_GAP = np.ones((7, 7), np.uint8)  # doubtful spots of this size within a graphic count as part of it
RIM, RIM_DOUBT = np.ones((5, 5), np.uint8), 1.2  # and so does its rim, with log odds this much lower
FADE_FROM = 0.25  # as a picture's darkest signal rises from this to white, its gain falls to nothing
MOST_RENDITION_GAIN = 2**3.3
REGISTERED_SIDE = 128  # frames are halved for registration as long as their shorter side stays this large


class _Findings(NamedTuple):
    """Of one frame."""

    signal: np.ndarray
    knots: np.ndarray
    maps: np.ndarray  # with their channels last
    odds: np.ndarray  # of a graphic, as a logarithm, at the working size


class Regrading:
    """Makes the frames of a clip whose camera is not known.

    Args:
        sdr: The clip.
        tone: The tone network.
        graphics: The graphics network, if there is one. Only a rendition uses it.
        is_rendition: Whether the HDR rendition is wanted, or else the scene's light.
        reach: As for `fusion`.
        device: Where the networks run.
    """

    def __init__(
        self,
        sdr: Clip,
        tone: ToneNetwork,
        graphics: GraphicsNetwork | None,
        is_rendition: bool,
        reach: int,
        device: str,
    ) -> None:
        self._linear, self._is_rendition = code_table(sdr.sdr_curve), is_rendition
        graphics = graphics.to(device) if graphics and is_rendition else None
        examine = partial(_examine, tone.to(device), graphics, is_rendition, working_factor(sdr), device)
        self._footage = footage = Footage(sdr, reach, examine)
        smoother = partial(Smoother, len(sdr), reach)
        self._knots = smoother(lambda place: _own(footage[place].knots), partial(_of_tables, footage))
        self._maps = smoother(lambda place: _own(footage[place].maps), partial(_of_maps, footage))
        self._odds = smoother(lambda place: _own(footage[place].odds), partial(_of_graphics, footage))

    def frame(self, index: int) -> np.ndarray:
        """Make one frame.

        Args:
            index: Which one.

        Returns:
            Height × width × RGB of linear light. Mid-grey keeps about the level that it has in the input.
        """
        with threads(1):  # the networks are so small that more threads would only hinder a video's encoder
            place, codes = self._footage.visit(index)
        own, shared, highlight = np.exp2(self._knots[place] @ HATS)
        base, boost = cv2.split(np.exp2(self._maps[place]))
        largest = largest_of_rgb(codes)
        if self._is_rendition:
            gain = _product(boost, highlight * RENDITION_RAMP, largest)
            np.minimum(gain, MOST_RENDITION_GAIN - 1, out=gain)
            np.multiply(gain, cv2.resize(self._photographed(place), largest.shape[::-1]), out=gain)
            gain += 1
            light = cv2.LUT(codes, self._linear)
        else:
            gain = _product(base, shared, largest)
            gain += _product(boost, highlight * SCENE_RAMP, largest)
            light = cv2.LUT(codes, (self._linear + FLOOR) * own)
        return cv2.multiply(light, as_rgb(gain), dst=light)

    def _photographed(self, place: int) -> np.ndarray:
        """How much of its gain each pixel keeps: none on graphics, and less and less in a fade to white."""
        darkest = float(cv2.cvtColor(self._footage[place].signal, cv2.COLOR_RGB2GRAY).min())
        unfaded = min((1 - darkest) / (1 - FADE_FROM), 1) ** 2
        return unfaded * ((DRAWN_ODDS - self._odds[place]) / (DRAWN_ODDS - PHOTOGRAPHED_ODDS)).clip(0, 1)


def _product(coarse_map: np.ndarray, table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    product = cv2.resize(coarse_map, codes.shape[::-1])
    np.multiply(product, cv2.LUT(codes, table), out=product)
    return product


@torch.inference_mode()
def _examine(
    tone: ToneNetwork,
    graphics: GraphicsNetwork | None,
    is_rendition: bool,
    factor: int,
    device: str,
    codes: np.ndarray,
) -> _Findings:
    scene, rendition = tone(*(torch.from_numpy(part).to(device)[None] for part in glance(codes)))
    knots, maps = (part[0].cpu().numpy() for part in (rendition if is_rendition else scene))
    small = _reduced(codes, factor)
    odds = np.full((1, 1), -SUREST_ODDS, np.float32)
    if graphics:
        odds = graphics(as_batch(graphics_planes(small), device))[0].cpu().numpy()
        odds = cv2.morphologyEx(odds.clip(-SUREST_ODDS, SUREST_ODDS), cv2.MORPH_CLOSE, LETTER_GAP)  # type: ignore[assignment]
        odds = np.maximum(odds, cv2.dilate(odds, RIM) - RIM_DOUBT)
    while min(small.shape[:2]) >= 2 * REGISTERED_SIDE:
        small = _reduced(small, 2)
    return _Findings(small / np.float32(TOP_CODE), knots, cv2.merge(list(maps)), odds)


def _reduced(codes: np.ndarray, factor: int) -> np.ndarray:
    size = [max(1, side // factor) for side in codes.shape[1::-1]]
    return cv2.resize(codes, size, interpolation=cv2.INTER_AREA)


def _own(values: np.ndarray) -> Belief:
    return Belief(values, np.ones_like(values))


def _of_tables(footage: Footage[_Findings], source: int, target: int) -> Carry | None:
    if footage.link(source, target) is None:
        return None
    return lambda belief: Belief(belief.mean, belief.variance + TABLE_DRIFT)


def _of_maps(footage: Footage[_Findings], source: int, target: int) -> Carry | None:
    link = footage.link(source, target)
    if link is None:
        return None
    mismatch = link.mismatch(footage[source].signal, footage[target].signal)
    mismatch = cv2.resize(mismatch, footage[target].maps.shape[1::-1], interpolation=cv2.INTER_AREA)
    return partial(_carry, link, MAP_DRIFT + (mismatch[..., None] / MAP_MISMATCH) ** 2, None)


def _of_graphics(footage: Footage[_Findings], source: int, target: int) -> Carry | None:
    link = footage.link(source, target)
    if link is None:
        return None
    # Where a subtitle appears, or stands still while the scene moves, each frame decides for itself.
    mismatch = cv2.blur(link.mismatch(footage[source].signal, footage[target].signal), (3, 3))
    drift = GRAPHICS_DRIFT + np.square(np.square(mismatch / GRAPHICS_MISMATCH))
    return partial(_carry, link, cv2.resize(drift, footage[target].odds.shape[::-1]), UNKNOWN)


def _carry(link: Link, drift: np.ndarray, outside: float | None, belief: Belief) -> Belief:
    return Belief(link.carried(belief.mean), link.carried(belief.variance, outside) + drift)
