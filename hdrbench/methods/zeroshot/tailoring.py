"""The tailored dataset: frames of the input, and how far to brighten each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.protocol.camera import well_exposed

MAX_TRAINING_PIXELS = 1280 * 720  # at which a step of the paper's network needs several GB
FRAMES_HELD = 256
SPOTS_A_SIDE = 64
BRIGHTNESS_EXPONENT = 8  # crops go where brightening will clip something


@dataclass(frozen=True)
class Batch:
    """Signals in [0, 1], as batch × RGB × height × width, with one exposure for each."""

    frames: Tensor
    following: Tensor | None  # the next frame of each, for the temporal loss
    shift: Tensor
    stops: Tensor

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice) -> "Batch":
        following = None if self.following is None else self.following[part]
        return Batch(self.frames[part], following, self.shift[part], self.stops[part])


def sample_frames(sdr: Clip, recipe: Recipe, random: np.random.Generator) -> list[int]:
    if recipe.sampling == "s6":
        return list(range(0, len(sdr), 6))
    if recipe.sampling == "even":
        return np.linspace(0, len(sdr) - 1, recipe.samples).round().astype(int).tolist()
    counts = np.array([np.count_nonzero(well_exposed(frame)) for frame in sdr])
    return random.choice(len(sdr), recipe.samples, p=counts / counts.sum() if counts.any() else None).tolist()


class TailoredDataset:
    """A batch depends only on the seed and the step, so that training can resume exactly."""

    def __init__(self, clips: Sequence[Clip], recipe: Recipe, job: Job) -> None:
        self.clips, self.recipe, self.job = clips, recipe, job
        self.size = [min(min(c.shape[axis], recipe.patch or c.shape[axis]) for c in clips) for axis in (1, 2)]
        if math.prod(self.size) > MAX_TRAINING_PIXELS:
            raise InputError(
                f"{clips[0].name}: training on {self.size[1]}×{self.size[0]} pixels at once is past "
                "the limit of 1280×720. Use --protocol banterle2024, or --set the method's `patch` to 512."
            )
        random, self.samples = np.random.default_rng(job.seed), []
        for number, clip in enumerate(clips):
            count = len(range(number, recipe.samples, len(clips))) if recipe.pooled else recipe.samples
            own = recipe.model_copy(update={"samples": max(1, count)})
            self.samples += [(number, index) for index in sample_frames(clip, own, random)]
        self.frame, self.spots = lru_cache(FRAMES_HELD)(self._frame), cache(self._brightness)
        for sample in sorted(set(self.samples))[: FRAMES_HELD // 2]:  # in order, which a video decodes faster
            self._frames(*sample)
        self.steps_an_epoch = math.ceil(len(self.samples) / recipe.batch)
        self.steps = (
            recipe.steps * (1 if recipe.pooled else len(clips)) or recipe.epochs * self.steps_an_epoch
        )

    def _frame(self, clip: int, index: int) -> Tensor:
        return as_tensor(self.clips[clip][index]).to(self.job.device).permute(2, 0, 1)

    def _frames(self, clip: int, index: int) -> list[Tensor]:
        """A frame, and the next one if the recipe needs it."""
        after = [min(index + 1, len(self.clips[clip]) - 1)] * bool(self.recipe.temporal_weight)
        return [self.frame(clip, i) for i in (index, *after)]

    def _brightness(self, clip: int, index: int) -> tuple[np.ndarray, int]:
        """The cumulative odds of a crop covering each spot of a coarse grid, and that grid's spacing."""
        frame = self.frame(clip, index)
        spacing = max(1, min(frame.shape[1:]) // SPOTS_A_SIDE)
        peaks = frame[:, ::spacing, ::spacing].cpu().numpy().max(0)
        return np.cumsum((peaks + 1.0) ** BRIGHTNESS_EXPONENT).reshape(peaks.shape), spacing

    def _crop(self, clip: int, index: int, random: np.random.Generator) -> Tensor:
        frames = self._frames(clip, index)
        if not self.recipe.patch and list(frames[0].shape[1:]) == self.size:
            return torch.stack(frames)
        odds, spacing = self.spots(clip, index)
        spot = divmod(int(odds.ravel().searchsorted(random.random() * odds[-1, -1])), odds.shape[1])
        window = []
        for place, side, whole in zip(spot, self.size, frames[0].shape[1:], strict=True):
            start = min(max(place * spacing - int(random.integers(side)), 0), whole - side)
            window.append(slice(start, start + side))
        crops = torch.stack([frame[:, *window] for frame in frames])
        return crops.flip(-1) if random.random() < 0.5 else crops

    def batch(self, step: int) -> Batch:
        recipe, (epoch, turn) = self.recipe, divmod(step, self.steps_an_epoch)
        order = np.random.default_rng([self.job.seed, 1, epoch]).permutation(self.samples)
        random = np.random.default_rng([self.job.seed, 2, step])
        chosen = order[turn * recipe.batch : (turn + 1) * recipe.batch].tolist()
        crops = torch.stack([self._crop(clip, index, random) for clip, index in chosen], 1) / 255
        shift, spread = crops.new_tensor(random.random((2, len(chosen), 1, 1, 1)))
        following = crops[1] if recipe.temporal_weight else None
        return Batch(crops[0], following, shift * recipe.shift, recipe.stops + spread * recipe.stops_spread)
