"""Eilertsen et al.'s smoothness S: below 1 the output is rougher in time than the reference."""

import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from tempfile import TemporaryFile
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.tensors import blank
from hdrbench.metrics.gaussian import gaussian_taps
from hdrbench.metrics.meter import Footage, Meter, ratio
from hdrbench.metrics.picture import Picture

SMOOTHING_SECONDS = 0.15
CEILING = 100.0  # S of an output that is all but frozen, such as a black one
BATCH = 4  # frames whose clipped pixels are gathered at once: that takes longer than filtering them

Samples = Callable[[Picture, Tensor | None], Tensor]  # of the pixels at these flat indices, or of all


def _rgb(picture: Picture, pixels: Tensor | None) -> Tensor:
    return picture.shown(_at(picture.frame, pixels))


def _pu_luminance(picture: Picture, pixels: Tensor | None) -> Tensor:
    return _at(picture.pu_luminance, pixels).clone()


def _at(image: Tensor, pixels: Tensor | None) -> Tensor:
    flat = image.flatten(0, 1)
    return flat if pixels is None else flat.index_select(0, pixels)


class _Roughness(ABC):
    """The energy of a clip less its Gaussian average over time."""

    def __init__(self, footage: Footage, samples: Samples) -> None:
        sigma = SMOOTHING_SECONDS * footage.fps
        self.radius = int(4 * sigma + 0.5)
        self.taps = gaussian_taps(sigma, self.radius).numpy()
        self.timeline = np.pad(np.arange(footage.length), self.radius, "symmetric")
        self.length, self.pixels, self.samples = footage.length, footage.pixels, samples
        self.seen = 0
        self.energy = 0.0
        self.lock = Lock()  # the reference's is shared by meters that may work in different threads

    def add(self, index: int, picture: Picture) -> None:
        with self.lock:
            if index >= self.seen:
                self.seen += 1
                self._take(index, picture)

    @abstractmethod
    def _take(self, index: int, picture: Picture) -> None: ...

    def _within_reach(self, index: int) -> range:
        return range(max(0, index - self.radius), min(self.length, index + self.radius + 1))

    def _weight(self, index: int, centre: int) -> float:
        """They sum to 0, so taking one frame's values off all leaves a steady pixel at exactly 0."""
        window = self.timeline[centre : centre + len(self.taps)]
        return float(index == centre) - float(self.taps[window == index].sum())


class _Batch(NamedTuple):
    """A few frames in a row, at the pixels that clip in any of them."""

    pixels: Tensor
    clips: Tensor  # frames × pixels
    first: Tensor  # the first values that were taken
    residuals: Tensor  # frames × samples


def _clipped_in_batches(footage: Footage) -> Callable[[range, torch.device], tuple[Tensor, Tensor]]:
    """Gives the `pixels` and `clips` of a batch, which are the same for every output of the scene."""

    @lru_cache(maxsize=math.ceil(footage.fps))
    def find(centres: range, device: torch.device) -> tuple[Tensor, Tensor]:
        of_frames = [footage.pixels("clipped", centre).cpu().numpy() for centre in centres]
        frames = np.zeros(max(int(own.max(initial=0)) for own in of_frames) + 1, np.uint8)
        for bit, own in enumerate(of_frames):
            frames[own] |= 1 << bit  # one bit for each frame in which the pixel clips
        pixels = np.flatnonzero(frames != 0)
        clips = (frames[pixels] >> np.arange(len(centres), dtype=np.uint8)[:, None]) & 1
        return torch.from_numpy(pixels).to(device), torch.from_numpy(clips).to(device)

    return find


class _ClippedRoughness(_Roughness):
    """Only the clipped pixels are kept of the frames within the filter's reach."""

    def __init__(self, footage: Footage, samples: Samples) -> None:
        super().__init__(footage, samples)
        self.clipped_in = footage.shared(_clipped_in_batches)
        self.pending: dict[int, _Batch] = {}

    def _take(self, index: int, picture: Picture) -> None:
        reach = self._within_reach(index)
        for start in range(reach.start - reach.start % BATCH, reach.stop, BATCH):
            centres = range(start, min(start + BATCH, self.length))
            if start not in self.pending:
                self.pending[start] = self._begin(centres, picture)
                continue  # the first frame, less itself, adds nothing
            pixels, _, first, residuals = self.pending[start]
            weights = first.new_tensor([self._weight(index, centre) for centre in centres])
            residuals.addr_(weights, self.samples(picture, pixels).sub_(first).flatten())
            if index == self._within_reach(centres[-1])[-1]:
                self._finish(self.pending.pop(start))

    def _begin(self, centres: range, picture: Picture) -> _Batch:
        pixels, clips = self.clipped_in(centres, picture.frame.device)
        first = self.samples(picture, pixels)
        return _Batch(pixels, clips, first, blank(first, len(centres), first.numel()).zero_())

    def _finish(self, batch: _Batch) -> None:
        if len(batch.pixels):
            for clips, residual in zip(batch.clips, batch.residuals, strict=True):
                squares = residual.square_().view(len(clips), -1)
                self.energy += float((squares @ squares.new_ones(squares.shape[1])).mul_(clips).sum())


class _WholeRoughness(_Roughness):
    """The frames within the filter's reach wait on disk: at 4K they would fill 4 GB."""

    def __init__(self, footage: Footage, samples: Samples) -> None:
        super().__init__(footage, samples)
        self.ring = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.ring.close)

    def _take(self, index: int, picture: Picture) -> None:
        newest = self.samples(picture, None).cpu().contiguous()
        other = torch.empty_like(newest)
        self.ring.seek(index % len(self.taps) * newest.nbytes)
        self.ring.write(newest.numpy().data)
        for centre in (c for c in self._within_reach(index) if self._within_reach(c)[-1] == index):
            residual = torch.zeros_like(newest)
            for earlier in self._within_reach(centre):
                self.ring.seek(earlier % len(self.taps) * newest.nbytes)
                self.ring.readinto(other.numpy().data)
                residual.add_(other.sub_(newest), alpha=self._weight(earlier, centre))
            self.energy += float(residual.square_().sum())


class Smoothness(Meter):
    """The meter of S = √(Σ(R − GR)² / Σ(T − GT)²), for a test T, a reference R and a blur G over time.

    S is 0 or more and has no unit (Eilertsen et al. 2019).

    Args:
        kind: Whether the sums cover the clipped pixels or all of them.
        samples: Gives the values of a frame that T and R hold.
        footage: The scene.
    """

    def __init__(self, kind: type[_Roughness], samples: Samples, footage: Footage) -> None:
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


of_clipped = partial(Smoothness, _ClippedRoughness, _rgb)
of_clipped_pu = partial(Smoothness, _ClippedRoughness, _pu_luminance)
of_all = partial(Smoothness, _WholeRoughness, _rgb)
