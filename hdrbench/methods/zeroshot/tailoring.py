"""The paper's tailored dataset: frames of the input, and how far to brighten each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.protocol.camera import well_exposed

S6_INTERVAL = 6
MAX_TRAINING_PIXELS = 1280 * 720  # at which a step of the paper's network needs several GB
FRAMES_HELD = 256
SPOTS_A_SIDE = 64  # of the coarse grid on which bright crops are placed
BRIGHTNESS_EXPONENT = 8  # bright crops go where brightening will clip something
ORDER_STREAM, STEP_STREAM = 1, 2  # keep the random numbers of an epoch apart from those of a step


@dataclass(frozen=True)
class Batch:
    """The samples of one training step. It can be sliced like a list.

    Attributes:
        frames: Signals from 0 to 1, as batch × RGB × height × width.
        following: The next frame of each, if the temporal loss needs it.
        shift: The stops by which each sample's input and target are both brightened.
        stops: The further stops by which its input is brightened.
    """

    frames: Tensor
    following: Tensor | None
    shift: Tensor
    stops: Tensor

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice) -> Batch:
        following = None if self.following is None else self.following[part]
        return Batch(self.frames[part], following, self.shift[part], self.stops[part])


def sample_frames(sdr: Clip, recipe: Recipe, random: np.random.Generator) -> list[int]:
    """Choose the frames of a clip to train on.

    Under "su", frame t is drawn with the probability F(t) / ΣF, where F counts well-exposed pixels
    (the paper's equations 4 and 5).

    Args:
        sdr: The 8-bit input.
        recipe: Gives the kind of sampling and the number of samples.
        random: The source of the draws.

    Returns:
        The frames' indices, which may repeat.
    """
    if recipe.sampling == "s6":
        return list(range(0, len(sdr), S6_INTERVAL))
    if recipe.sampling == "even":
        return np.linspace(0, len(sdr) - 1, recipe.samples).round().astype(int).tolist()
    counts = np.array([np.count_nonzero(well_exposed(frame)) for frame in sdr])
    odds = counts / counts.sum() if counts.any() else None
    return random.choice(len(sdr), recipe.samples, p=odds).tolist()


class TailoredDataset:
    """Training batches made from the inputs. A batch depends only on the seed and the step.

    Args:
        clips: The 8-bit inputs.
        recipe: The method's parameters.
        job: Gives the seed and the device.

    Attributes:
        samples: The frames of one epoch, each as the number of its clip and its index.
        size: The height and width of a sample, which fits into every clip.
        steps: The number of training steps.
    """

    def __init__(self, clips: Sequence[Clip], recipe: Recipe, job: Job) -> None:
        self._clips, self._recipe, self._job = clips, recipe, job
        self.size = _sample_size(clips, recipe)
        self.samples = _samples(clips, recipe, np.random.default_rng(job.seed))
        self._steps_an_epoch = math.ceil(len(self.samples) / recipe.batch)
        self.steps = recipe.steps or recipe.epochs * self._steps_an_epoch
        self._frame = lru_cache(FRAMES_HELD)(self._read_frame)
        self._odds = cache(self._brightness_odds)
        for sample in sorted(set(self.samples))[: FRAMES_HELD // 2]:  # in order, which a video decodes faster
            self._frames(*sample)

    def batch(self, step: int) -> Batch:
        """Make the batch of one step. Each epoch takes the samples in a new order.

        Args:
            step: Its number, from 0.

        Returns:
            The batch, on the job's device.
        """
        recipe, seed = self._recipe, self._job.seed
        epoch, turn = divmod(step, self._steps_an_epoch)
        order = np.random.default_rng([seed, ORDER_STREAM, epoch]).permutation(self.samples)
        chosen = order[turn * recipe.batch : (turn + 1) * recipe.batch].tolist()
        random = np.random.default_rng([seed, STEP_STREAM, step])
        crops = torch.stack([self._crop(clip, index, random) for clip, index in chosen], 1) / TOP_CODE
        shift, spread = crops.new_tensor(random.random((2, len(chosen), 1, 1, 1)))
        following = crops[1] if recipe.temporal_weight else None
        return Batch(crops[0], following, shift * recipe.shift, recipe.stops + spread * recipe.stops_spread)

    def _read_frame(self, clip: int, index: int) -> Tensor:
        return as_tensor(self._clips[clip][index]).to(self._job.device).permute(2, 0, 1)

    def _frames(self, clip: int, index: int) -> list[Tensor]:
        """A frame, and the next one if the temporal loss needs it."""
        frames = [self._frame(clip, index)]
        if self._recipe.temporal_weight:
            frames.append(self._frame(clip, min(index + 1, len(self._clips[clip]) - 1)))
        return frames

    def _crop(self, clip: int, index: int, random: np.random.Generator) -> Tensor:
        """The same window of a sample's one or two frames."""
        frames = self._frames(clip, index)
        whole = list(frames[0].shape[1:])
        if not self._recipe.patch and whole == self.size:
            return torch.stack(frames)
        if self._recipe.crops == "uniform":
            return self._cut(frames, random.integers(np.subtract(whole, self.size) + 1).tolist())
        corner = []
        for place, side, limit in zip(self._bright_spot(clip, index, random), self.size, whole, strict=True):
            corner.append(min(max(place - int(random.integers(side)), 0), limit - side))
        crops = self._cut(frames, corner)
        return crops.flip(-1) if random.random() < 0.5 else crops

    def _cut(self, frames: Sequence[Tensor], corner: Sequence[int]) -> Tensor:
        (top, left), (height, width) = corner, self.size
        return torch.stack([frame[:, top : top + height, left : left + width] for frame in frames])

    def _bright_spot(self, clip: int, index: int, random: np.random.Generator) -> tuple[int, int]:
        """Draw the row and column of a pixel, with odds of (its highest code + 1)⁸."""
        odds, spacing = self._odds(clip, index)
        drawn = int(odds.ravel().searchsorted(random.random() * odds[-1, -1]))
        row, column = divmod(drawn, odds.shape[1])
        return row * spacing, column * spacing

    def _brightness_odds(self, clip: int, index: int) -> tuple[np.ndarray, int]:
        """The cumulative odds of each spot of a coarse grid, and that grid's spacing."""
        frame = self._frame(clip, index)
        spacing = max(1, min(frame.shape[1:]) // SPOTS_A_SIDE)
        peaks = frame[:, ::spacing, ::spacing].cpu().numpy().max(0)
        return np.cumsum((peaks + 1.0) ** BRIGHTNESS_EXPONENT).reshape(peaks.shape), spacing


def _sample_size(clips: Sequence[Clip], recipe: Recipe) -> list[int]:
    height, width = min(clip.shape[1] for clip in clips), min(clip.shape[2] for clip in clips)
    if recipe.patch:
        height, width = min(height, recipe.patch), min(width, recipe.patch)
    if height * width > MAX_TRAINING_PIXELS:
        raise InputError(
            f"{clips[0].name}: training on {width}×{height} pixels at once is past "
            "the limit of 1280×720. Use --protocol banterle2024, or --set the method's `patch` to 512."
        )
    return [height, width]


def _samples(clips: Sequence[Clip], recipe: Recipe, random: np.random.Generator) -> list[tuple[int, int]]:
    samples = []
    for number, clip in enumerate(clips):
        count = recipe.samples
        if recipe.pooled:  # the first clips take the remainder, and every clip gives at least one frame
            share, remainder = divmod(recipe.samples, len(clips))
            count = share + 1 if number < remainder else max(1, share)
        own = recipe.model_copy(update={"samples": count})
        samples += [(number, index) for index in sample_frames(clip, own, random)]
    return samples
