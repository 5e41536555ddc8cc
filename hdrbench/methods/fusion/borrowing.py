"""What a clipped point looked like in other frames, weighed against what the prior makes of it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, max_pool2d

from hdrbench.methods.fusion.prior import GAMMA, Estimate, lift

# The parts of a sighting's expected error, in stops. They were fitted on held-out pans of the training set.
SEEN, ROUGH, MISMATCH, AGE, GUESSED = 0.005, 0.1, 0.3, 0.005, 10.0
FAVOUR = 4.0  # a frame's own guess counts as so much surer,
FADING = 4.0  # and that fades over so many frames: a step in the weights would flicker
DARKER = 5.0  # the error of a guess, or of a slip, falls by this exponent for each stop darker,
SUREST = 0.1  # but only to this share, so that no guess outweighs what was seen
SHARPNESS = 0.75  # of the weights, as a power of the precision
IMPOSSIBLE = 0.02  # stops below white at which a sighting cannot be of a point that clips
LOST, STRAYED = 0.06, 0.2  # a track ends at this mismatch, or so many stops below white
DARKEST = 0.3  # signal


class Step(NamedTuple):
    field: Tensor  # and `stops`, of a Link
    stops: float
    evidence: Tensor  # of the frame that it leads to


def evidence(planes: Tensor, estimate: Estimate) -> Tensor:
    """What one frame tells others: its light, how far that is guessed, the doubt, and the local contrast."""
    signal, clipped = planes.split(3, 1)
    guessed = clipped.maximum(lift(torch.ones(()), estimate.softness, signal))
    stops = (GAMMA * signal.clamp(min=DARKEST).log2()).lerp(estimate.stops.clamp(min=0), guessed)
    grey = stops.mean(1, keepdim=True)
    contrast = max_pool2d(torch.cat([grey, -grey], 1), 3, 1, 1).sum(1, keepdim=True)
    return torch.cat([stops.exp2(), guessed, estimate.doubt, contrast], 1).contiguous()


def sampled(planes: Tensor, places: Tensor) -> Tensor:
    """Channels × points, at x and y in pixels."""
    grid = (2 * places + 1) / places.new_tensor([planes.shape[3], planes.shape[2]]) - 1
    return grid_sample(planes, grid[None, None], padding_mode="border", align_corners=False)[0, :, 0]


def borrowed(
    own: Tensor, doubt: Tensor, clips: Tensor, points: Tensor, paths: Iterable[Iterable[Step]], favour: float
) -> Tensor:
    """The stops of 3 × `points`, each followed along every path until lost. `clips` marks its channels."""
    weights = (-2 * SHARPNESS * (doubt + math.log(GUESSED / favour))).exp().repeat(3, 1)
    total = weights * own
    for path in paths:
        places, members, darker = points, torch.arange(len(points), device=points.device), 0.0
        mismatches = own.new_zeros(len(points))
        for age, (field, change, other) in enumerate(path, 1):
            moved = sampled(field, places)
            places, mismatches, darker = places + moved[:2].T, mismatches + moved[2], darker + change
            light, guessed, its_doubt, contrast = sampled(other, places).split([3, 3, 1, 1])
            stops = light.log2() + darker
            inside = (places >= 0) & (places <= places.new_tensor([other.shape[3], other.shape[2]]) - 1)
            strayed = ((stops < -STRAYED) & clips[:, members]).any(0)
            followed = inside[:, 0] & inside[:, 1] & (moved[2] < LOST) & ~strayed

            # A track that slips within a highlight ends up on its rim, which looks like a sure, dim sighting.
            distrust = GUESSED / favour ** math.exp(-((age / FADING) ** 2))
            guess, shortfall = distrust * guessed * its_doubt.exp(), (own[:, members] - stops).clamp(min=0)
            variance = (guess**2 + shortfall**2) * (SUREST + math.exp(-DARKER * max(darker, -3))) ** 2
            variance += (ROUGH * contrast) ** 2 + (MISMATCH * mismatches) ** 2
            surprise = (
                SHARPNESS * (variance + SEEN**2 + AGE**2 * age).log() + (stops.clamp(max=0) / IMPOSSIBLE) ** 2
            )
            weight = (-surprise.clamp(max=50)).exp() * followed
            weights.index_add_(1, members, weight)
            total.index_add_(1, members, weight * stops.clamp(min=0))
            (kept,) = followed.nonzero(as_tuple=True)
            if not len(kept):
                break
            places, members, mismatches = places[kept], members[kept], mismatches[kept]
    return total / weights
