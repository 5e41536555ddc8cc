"""Our own method: a trained prior, corrected by how each clipped point looked in other frames or views."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table, linearise
from hdrbench.methods.fusion.borrowing import FAVOUR, Step, borrowed, evidence, sampled
from hdrbench.methods.fusion.prior import GAMMA, NEAR_WHITE, Estimate, Prior, lift
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.registration import links
from hdrbench.training.trained_file import description
from hdrbench.training.weights import load

WORKING_SIDE = 270  # frames are reduced by a whole factor until their shorter side is about this
MOST_STOPS = 12
WORTH_TRACKING = 0.05  # how far a pixel's light is guessed


def fusion(sdr: Clip, job: Job, weights: Path, reach: int) -> Clip:
    """A point is followed for `reach` frames either way."""
    if reach < 0:
        raise InputError(f"fusion: reach = {reach} is negative")
    recipe = Recipe.parse(description(weights)["recipe"], weights)
    return replace(
        sdr, read=Fusion(sdr, load(partial(Prior, recipe), weights), reach, job.device).frame, curve=None
    )


def summarised(codes: np.ndarray, signals: np.ndarray, factor: int) -> np.ndarray:
    """The prior's `summary`, made from bytes and a table of their signals."""
    codes = cv2.copyMakeBorder(
        codes, 0, -len(codes) % factor, 0, -codes.shape[1] % factor, cv2.BORDER_REPLICATE
    )
    whole = cv2.LUT(codes, signals), (codes == 255).astype(np.float32)
    return np.dstack(
        [cv2.resize(p, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA) for p in whole]
    )


class Fusion:
    """It remembers only the frames within reach. A frame does not depend on which were read before."""

    def __init__(self, sdr: Clip, prior: Prior, reach: int, device: str) -> None:
        factor = max(1, round((sdr.height * sdr.width * 9 / 16) ** 0.5 / WORKING_SIDE))
        signals = code_table(sdr.sdr_curve) ** (1 / GAMMA)
        views = np.arange(len(sdr)).reshape(sdr.grid or (1, -1))
        views[1::2] = views[1::2, ::-1]  # so that each view of a grid follows a neighbour
        order = views.ravel()
        prior.to(device)

        def batch_of(picture: np.ndarray) -> Tensor:
            return torch.from_numpy(picture).to(device)[None].permute(0, 3, 1, 2)

        # None of these refers to `self`: a cycle would keep the frames long after their clip.
        codes = lru_cache(reach + 3)(lambda place: sdr[int(order[place])])
        planes = lru_cache(reach + 3)(lambda place: summarised(codes(place), signals, factor))

        @lru_cache(2 * reach + 4)
        def linked(place: int) -> list[tuple[Tensor, float]]:
            pair = links(*(np.ascontiguousarray(planes(p)[..., :3]) for p in (place, place + 1)))
            return [(batch_of(link.field), link.stops) for link in pair or ()]

        @lru_cache(2 * reach + 4)
        def guess(place: int) -> tuple[Estimate, Tensor]:
            batch = batch_of(planes(place))
            estimate = prior(batch)
            return estimate, evidence(batch, estimate)

        self.sdr, self.reach, self.device = sdr, reach, device
        self.factor, self.signals, self.order = factor, signals, order
        self.codes, self.links, self.guess = codes, linked, guess

    def _path(self, place: int, direction: int) -> Iterator[Step]:
        for other in range(place + direction, place + direction * (self.reach + 1), direction):
            if not (0 <= other < len(self.sdr) and (pair := self.links(min(other, other - direction)))):
                return
            yield Step(*pair[direction < 0], self.guess(other)[1])

    @torch.inference_mode()
    def frame(self, index: int) -> np.ndarray:
        place = int(np.flatnonzero(self.order == index)[0]) if self.sdr.grid else index
        codes = self.codes(place)
        light, dim = linearise(codes, self.sdr.sdr_curve), int(np.searchsorted(self.signals, NEAR_WHITE)) - 1
        pixels = np.flatnonzero(cv2.inRange(codes, np.zeros(3), np.full(3, float(dim))) == 0)
        if not len(pixels):
            return light
        estimate, own = self.guess(place)
        planes = torch.cat([estimate.stops.clamp(0, MOST_STOPS), estimate.softness], 1)
        rows, columns = (own[0, 3:6].amax(0) > WORTH_TRACKING).nonzero(as_tuple=True)
        paths = (self._path(place, direction) for direction in (-1, 1) if len(rows))
        points, doubt = torch.stack([columns, rows], 1).float(), estimate.doubt[0, :, rows, columns]
        favour = 1 if self.sdr.grid else FAVOUR  # views should agree
        clips = own[0, 3:6, rows, columns] > 0.99
        planes[0, :3, rows, columns] = borrowed(
            planes[0, :3, rows, columns], doubt, clips, points, paths, favour
        )

        places = torch.from_numpy(np.stack(np.divmod(pixels, self.sdr.width)[::-1], 1)).to(self.device)
        stops, softness = sampled(planes, (places + 0.5) / self.factor - 0.5).T.split([3, 1], 1)
        signal = torch.from_numpy(self.signals[codes.reshape(-1, 3)[pixels]]).to(self.device)
        light.reshape(-1, 3)[pixels] *= (
            lift(stops.clamp(max=MOST_STOPS), softness, signal).exp2().cpu().numpy()
        )
        return light
