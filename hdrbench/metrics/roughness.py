"""Eilertsen et al.'s smoothness S: below 1 the output is rougher in time than the reference."""

import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hdrbench.metrics.gaussian import gaussian_taps
from hdrbench.metrics.meter import Footage, Meter, ratio
from hdrbench.metrics.picture import Picture

SMOOTHING_SECONDS = 0.15
CEILING = 100.0  # S of an output that is all but frozen, such as a black one
BATCH = 4  # frames whose clipped pixels are gathered at once: that takes longer than filtering them


def _rgb(picture: Picture) -> Tensor:
    return picture.shown(picture.frame).flatten(0, 1)


def _pu_luminance(picture: Picture) -> Tensor:
    return picture.pu_luminance.flatten()


class Roughness(ABC):
    """The energy of a clip less its Gaussian average over time."""

    def __init__(self, footage: Footage, samples: Callable[[Picture], Tensor]) -> None:
        sigma = SMOOTHING_SECONDS * footage.fps
        self.radius = int(4 * sigma + 0.5)
        self.taps = gaussian_taps(sigma, self.radius).numpy()
        self.timeline = np.pad(np.arange(footage.length), self.radius, "symmetric")
        self.length, self.pixels, self.samples = footage.length, footage.pixels, samples
        self.seen = 0
        self.energy = 0.0

    def add(self, index: int, picture: Picture) -> None:
        if index >= self.seen:
            self.seen += 1
            self._take(index, self.samples(picture))

    @abstractmethod
    def _take(self, index: int, samples: Tensor) -> None: ...

    def _within_reach(self, index: int) -> range:
        return range(max(0, index - self.radius), min(self.length, index + self.radius + 1))

    def _weight(self, index: int, centre: int) -> float:
        """They sum to 0, so taking one frame's values off all leaves a steady pixel at exactly 0."""
        window = self.timeline[centre : centre + len(self.taps)]
        return float(index == centre) - float(self.taps[window == index].sum())


class Batch(NamedTuple):
    """A few frames in a row, at the pixels that clip in any of them."""

    pixels: Tensor
    clips: Tensor  # frames × pixels
    first: Tensor  # the first values that were taken
    residuals: Tensor  # frames × samples


class ClippedRoughness(Roughness):
    """Only the clipped pixels are kept of the frames within the filter's reach."""

    def __init__(self, footage: Footage, samples: Callable[[Picture], Tensor]) -> None:
        super().__init__(footage, samples)
        self.pending: dict[int, Batch] = {}

    def _take(self, index: int, samples: Tensor) -> None:
        reach = self._within_reach(index)
        for start in range(reach.start - reach.start % BATCH, reach.stop, BATCH):
            centres = range(start, min(start + BATCH, self.length))
            if start not in self.pending:
                self.pending[start] = self._batch(centres, samples)
            pixels, clips, first, residuals = self.pending[start]
            weights = samples.new_tensor([self._weight(index, centre) for centre in centres])
            residuals.addr_(weights, samples.index_select(0, pixels).sub_(first).flatten())
            if index == self._within_reach(centres[-1])[-1]:
                squares = residuals.square_().view(*clips.shape, samples[0].numel())
                self.energy += float(squares.mul_(clips[..., None]).sum())
                del self.pending[start]

    def _batch(self, centres: range, samples: Tensor) -> Batch:
        clips = samples.new_zeros(len(centres), len(samples), dtype=torch.uint8)
        for row, centre in zip(clips, centres, strict=True):
            row.index_fill_(0, self.pixels("clipped", centre).long(), 1)
        pixels = clips.amax(0).nonzero()[:, 0]
        first = samples.index_select(0, pixels)
        residuals = first.new_zeros(len(centres), first.numel())
        return Batch(
            pixels.int(), torch.stack([row.index_select(0, pixels) for row in clips]), first, residuals
        )


class WholeRoughness(Roughness):
    """The frames within the filter's reach wait on disk: at 4K they would fill 4 GB."""

    def __init__(self, footage: Footage, samples: Callable[[Picture], Tensor]) -> None:
        super().__init__(footage, samples)
        self.ring = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.ring.close)

    def _take(self, index: int, samples: Tensor) -> None:
        newest, other = samples.cpu(), torch.empty_like(samples, device="cpu")
        self.ring.seek(index % len(self.taps) * newest.nbytes)
        self.ring.write(newest.contiguous().numpy().data)
        for centre in (c for c in self._within_reach(index) if self._within_reach(c)[-1] == index):
            residual = torch.zeros_like(newest)
            for earlier in self._within_reach(centre):
                self.ring.seek(earlier % len(self.taps) * newest.nbytes)
                self.ring.readinto(other.numpy().data)
                residual.add_(other.sub_(newest), alpha=self._weight(earlier, centre))
            self.energy += float(residual.square_().sum())


class Smoothness(Meter):
    """S = √(the reference's roughness / the test's), by the `kind` of roughness of their `samples`."""

    def __init__(self, kind: Any, samples: Callable[[Picture], Tensor], footage: Footage) -> None:
        self.test, self.reference = kind(footage, samples), footage.shared(kind, samples)
        self.compared = footage.compared

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        """Take the next frame, which has no value of its own."""
        self.reference.add(index, reference)
        self.test.add(index, test)
        return math.nan

    def result(self) -> float:
        """Return S. If the test never changes it is undefined, or in a comparison the ceiling."""
        if self.compared and self.reference.energy > CEILING**2 * self.test.energy:
            return CEILING
        return math.sqrt(ratio(self.reference.energy, self.test.energy))


of_clipped = partial(Smoothness, ClippedRoughness, _rgb)
of_clipped_pu = partial(Smoothness, ClippedRoughness, _pu_luminance)
of_all = partial(Smoothness, WholeRoughness, _rgb)
