"""For a known camera: each clipped point's light, from the prior and from how other frames show it."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table
from hdrbench.methods.fusion.footage import Footage, as_batch, working_factor
from hdrbench.methods.fusion.prior import GAMMA, NEAR_WHITE, Prior, block_means, lifted_share
from hdrbench.methods.fusion.registration import Link
from hdrbench.methods.fusion.smoothing import UNKNOWN, Belief, Carry, Smoother
from hdrbench.methods.fusion.tone import as_rgb, largest_of_rgb

MOST_STOPS = 12
DARKEST_SIGNAL = 0.3  # nothing darker matters to a highlight
NEIGHBOURS = np.ones((3, 3), np.uint8)

# The expected errors of the filter, in stops. They were tuned on training pans that the prior had not seen.
SEEN = 0.003  # of a channel that did not clip
AGEING = 0.002  # added by each step between frames
ROUGHNESS = 0.03  # added for each stop of local contrast, since registration is never exact
MISMATCH = 3.0  # added for each unit of signal that the camera's motion does not explain
SHORTFALL = 0.15  # added for each stop below the frame's own guess: a slipped track ends on a highlight's rim
IMPOSSIBLE = 5.0  # added for each stop below white, where the frame itself is clipped
DOUBT_POWER = 1.5  # of the prior's expected error; below 2, since the errors of frames are correlated
DARKER = 4.0  # a guess from a frame that is one stop darker has e to this power times less variance
MISMATCH_BLUR = (7, 7)


class _Findings(NamedTuple):
    """Of one frame, at the working size."""

    signal: np.ndarray
    belief: Belief  # about each channel's stops above white, whether it was seen or is guessed
    guessed: np.ndarray  # how far each channel's light is a guess, from 0 to 1
    guess: np.ndarray  # the prior's stops and softness


class Highlights:
    """Makes the frames of a clip whose camera is known. Only near-white pixels differ from the input.

    Args:
        sdr: The clip.
        prior: The highlight network.
        reach: As for `fusion`.
        device: Where the network runs.
    """

    def __init__(self, sdr: Clip, prior: Prior, reach: int, device: str) -> None:
        self._linear, self._factor = code_table(sdr.sdr_curve), working_factor(sdr)
        self._signals = self._linear ** (1 / GAMMA)
        examine = partial(_examine, prior.to(device), device, self._signals, self._factor)
        self._footage = footage = Footage(sdr, reach, examine)
        self._smoother = Smoother(
            len(sdr), reach, lambda place: footage[place].belief, partial(_transition, footage)
        )

    def frame(self, index: int) -> np.ndarray:
        """Make one frame.

        Args:
            index: Which one.

        Returns:
            Height × width × RGB of linear light, with the input's white at 1.
        """
        place, codes = self._footage.visit(index)
        light = cv2.LUT(codes, self._linear)
        pixels = np.flatnonzero(largest_of_rgb(codes) >= int(np.searchsorted(self._signals, NEAR_WHITE)))
        if not len(pixels):
            return light
        own = self._footage[place]
        planes = own.guess.copy()
        planes[..., :3] += own.guessed * (self._smoother[place] - own.belief.mean)
        stops, softness = self._at(planes, pixels, codes.shape[1]).split([3, 1], 1)
        signal = torch.from_numpy(cv2.LUT(codes.reshape(-1, 3).take(pixels, 0), self._signals))
        gain = (stops.clamp(0, MOST_STOPS) * lifted_share(softness, signal)).exp2()
        samples, indices = torch.from_numpy(light).view(-1, 3), torch.from_numpy(pixels)
        samples.index_copy_(0, indices, gain * samples.index_select(0, indices))
        return light

    def _at(self, planes: np.ndarray, pixels: np.ndarray, width: int) -> Tensor:
        """Pixels × channels: planes of the working size, interpolated at pixels of the full size."""
        rows, columns = np.divmod(pixels.astype(np.int32), width)
        places = torch.from_numpy(np.stack([columns, rows], 1))
        grid = (2 * places + 1) / (self._factor * torch.tensor(planes.shape[1::-1])) - 1
        sampled = grid_sample(
            as_batch(planes, "cpu"), grid[None, None], padding_mode="border", align_corners=False
        )
        return sampled[0, :, 0].T.contiguous()


@torch.inference_mode()
def _examine(prior: Prior, device: str, signals: np.ndarray, factor: int, codes: np.ndarray) -> _Findings:
    batch = as_batch(block_means(codes, signals, factor), device)
    estimate, (signal, clipped) = prior(batch), batch.split(3, 1)
    guess = estimate.stops.clamp(0, MOST_STOPS)
    guessed = clipped.maximum(lifted_share(estimate.softness, signal))
    stops = (GAMMA * signal.clamp(min=DARKEST_SIGNAL).log2()).lerp(guess, guessed)
    variance = SEEN**2 + guessed.square() * (DOUBT_POWER * estimate.doubt).exp()
    packed = torch.cat([guess, estimate.softness], 1)
    signal, stops, variance, guessed, packed = (  # type: ignore[assignment]
        np.ascontiguousarray(planes[0].permute(1, 2, 0).cpu().numpy())
        for planes in (signal, stops, variance, guessed, packed)
    )
    return _Findings(signal, Belief(stops, variance), guessed, packed)  # type: ignore[arg-type]


def _transition(footage: Footage[_Findings], source: int, target: int) -> Carry | None:
    link = footage.link(source, target)
    if link is None:
        return None
    there = footage[target]
    mismatch = cv2.blur(link.mismatch(footage[source].signal, there.signal), MISMATCH_BLUR)
    grey = cv2.cvtColor(there.belief.mean, cv2.COLOR_RGB2GRAY)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS)
    return partial(_carry, link, AGEING**2 + (ROUGHNESS * contrast) ** 2 + (MISMATCH * mismatch) ** 2, there)


def _carry(link: Link, drift: np.ndarray, there: _Findings, belief: Belief) -> Belief:
    stops = link.carried(belief.mean, sharp=True) - link.stops
    surprise = SHORTFALL * np.maximum(there.belief.mean - stops, 0)
    surprise -= IMPOSSIBLE * there.guessed * np.minimum(stops, 0)
    variance = link.carried(belief.variance, UNKNOWN) * math.exp(DARKER * min(max(link.stops, -1), 1))
    return Belief(stops, np.minimum(variance + as_rgb(drift) + surprise * surprise, UNKNOWN))
