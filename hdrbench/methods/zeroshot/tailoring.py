"""The tailored dataset: frames of the input, and how far to brighten each."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hdrbench.camera import well_exposed
from hdrbench.clip import Clip
from hdrbench.errors import InputError
from hdrbench.methods import Job
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.tensors import as_tensor

MAX_TRAINING_PIXELS = 1280 * 720  # at which a step of the paper's network needs several GB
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

    def __init__(self, sdr: Clip, recipe: Recipe, job: Job) -> None:
        self.recipe, self.job, self.last = recipe, job, len(sdr) - 1
        self.size = min(sdr.height, recipe.patch or sdr.height), min(sdr.width, recipe.patch or sdr.width)
        if math.prod(self.size) > MAX_TRAINING_PIXELS:
            raise InputError(
                f"{sdr.name}: training on {self.size[1]}×{self.size[0]} pixels at once is past the limit of "
                "1280×720. Use --protocol banterle2024, or --set the method's `patch` to 512."
            )
        self.indices = sample_frames(sdr, recipe, np.random.default_rng(job.seed))
        needed = {*self.indices, *(map(self._after, self.indices) if recipe.temporal_weight else ())}
        self.frames = {i: as_tensor(sdr[i]).to(job.device).permute(2, 0, 1) for i in sorted(needed)}
        self.spacing = max(1, min(sdr.height, sdr.width) // SPOTS_A_SIDE)
        self.spots = {i: self._brightness(self.frames[i]) for i in set(self.indices)}
        self.steps_an_epoch = math.ceil(len(self.indices) / recipe.batch)

    def _after(self, index: int) -> int:
        return min(index + 1, self.last)

    def _brightness(self, frame: Tensor) -> np.ndarray:
        """The cumulative odds of a crop covering each spot of a coarse grid."""
        peaks = frame[:, :: self.spacing, :: self.spacing].cpu().numpy().max(0)
        return np.cumsum((peaks + 1.0) ** BRIGHTNESS_EXPONENT).reshape(peaks.shape)

    def _crop(self, index: int, random: np.random.Generator) -> Tensor:
        """Of a frame, and of the next one if the recipe needs it."""
        pair = [index, self._after(index)] if self.recipe.temporal_weight else [index]
        if not self.recipe.patch:
            return torch.stack([self.frames[i] for i in pair])
        odds = self.spots[index]
        spot = divmod(int(odds.ravel().searchsorted(random.random() * odds[-1, -1])), odds.shape[1])
        window = []
        for place, side, whole in zip(spot, self.size, self.frames[index].shape[1:], strict=True):
            start = min(max(place * self.spacing - int(random.integers(side)), 0), whole - side)
            window.append(slice(start, start + side))
        crops = torch.stack([self.frames[i][:, *window] for i in pair])
        return crops.flip(-1) if random.random() < 0.5 else crops

    def batch(self, step: int) -> Batch:
        recipe, (epoch, turn) = self.recipe, divmod(step, self.steps_an_epoch)
        order = np.random.default_rng([self.job.seed, 1, epoch]).permutation(self.indices)
        random = np.random.default_rng([self.job.seed, 2, step])
        chosen = order[turn * recipe.batch : (turn + 1) * recipe.batch].tolist()
        crops = torch.stack([self._crop(index, random) for index in chosen], 1) / 255
        shift, spread = crops.new_tensor(random.random((2, len(chosen), 1, 1, 1)))
        following = crops[1] if recipe.temporal_weight else None
        return Batch(crops[0], following, shift * recipe.shift, recipe.stops + spread * recipe.stops_spread)
