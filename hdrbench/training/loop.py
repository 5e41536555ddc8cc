"""Training on HDR pictures, which is seeded and can be stopped and taken up again."""

import math
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any, cast

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.optim import Adam, Muon, Optimizer

from hdrbench.core.job import Job
from hdrbench.core.settings import Settings
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.training import checkpoints

PICTURES_HELD, STEPS_A_ROUND = 32, 100  # a large dataset is read a few pictures at a time
VALIDATION_BATCHES, REPORTS = 24, 12
TIMED_SECONDS = 5  # of training, from which its length is estimated
MAX_GRADIENT = 1.0
NARROWEST = 16

Share = Annotated[float, Field(ge=0, le=1)]
Source = Callable[[], Clip]
Log = Callable[[int, float, float], None]  # a step, and its training and validation loss
Draw = Callable[[list[Tensor], np.random.Generator], Any]  # a batch, from RGB × height × width pictures


class Schedule(Settings):
    steps: PositiveInt
    learning_rate: PositiveFloat
    anneal: bool = False
    muon: bool = False  # in place of Adam, for all but the narrowest layers
    validation: Share = 0.15  # of the scenes


class Batches:
    """A batch depends only on the seed and its number, so that training resumes exactly."""

    def __init__(self, sources: Sequence[Source], draw: Draw, seed: Sequence[int]) -> None:
        self.sources, self.draw, self.seed = sources, draw, seed
        self.clip = lru_cache(maxsize=PICTURES_HELD)(lambda index: sources[index]().remembering())
        self.pictures = lru_cache(maxsize=1)(self._pictures)

    def _pictures(self, turn: int) -> list[Tensor]:
        random = np.random.default_rng([*self.seed, 0, turn])
        clips = map(self.clip, random.permutation(len(self.sources))[:PICTURES_HELD].tolist())
        return [as_tensor(clip[int(random.integers(len(clip)))]).permute(2, 0, 1) for clip in clips]

    def __call__(self, step: int) -> Any:
        return self.draw(self.pictures(step // STEPS_A_ROUND), np.random.default_rng([*self.seed, 1, step]))


def _matrix(kernel: Tensor) -> Tensor:
    """Muon takes only matrices. This one shares the memory of a kernel that has its channels last."""
    return kernel.movedim(1, -1).view(len(kernel), -1)


@torch.enable_grad()
def fit(
    network: nn.Module,
    draw: Draw,
    loss_of: Callable[[Any], Tensor],
    sources: tuple[Sequence[Source], Sequence[Source]],
    schedule: Schedule,
    job: Job,
    log: Log,
) -> None:
    """`sources` are the scenes for training, and those for validation."""
    parameters = list(network.to(job.device).parameters())
    kernels = [p for p in parameters if schedule.muon and p.ndim > 1 and min(_matrix(p).shape) >= NARROWEST]
    matrices = [_matrix(kernel.detach()) for kernel in kernels]
    others = [p for p in parameters if not any(p is kernel for kernel in kernels)]
    optimisers: list[Optimizer] = [Adam(others, fused=True)]
    optimisers += [Muon(matrices, adjust_lr_fn="match_rms_adamw")] if matrices else []
    progress = checkpoints.Progress(job, network, optimisers, schedule.steps)
    batches, unseen = (Batches(scenes, draw, [job.seed, part]) for part, scenes in enumerate(sources))
    held_out = list(map(unseen, range(VALIDATION_BATCHES)))
    recent, started = [], math.inf
    for step in range(progress.first, schedule.steps):
        network.zero_grad()
        value = loss_of(batches(step))
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT, foreach=True)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _matrix(cast(Tensor, kernel.grad))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = checkpoints.learning_rate(
                schedule, (step + 0.5) / schedule.steps
            )
            optimiser.step()
        recent.append(value.item())
        if step == progress.first:  # it also read the pictures
            started = time.perf_counter()
        elif (elapsed := time.perf_counter() - started) > TIMED_SECONDS:
            progress.announce(elapsed / (step - progress.first))
            started = math.inf
        if (step + 1) * REPORTS // schedule.steps > step * REPORTS // schedule.steps:
            network.eval()
            with torch.no_grad():
                log(step + 1, float(np.mean(recent)), float(np.mean([loss_of(b).item() for b in held_out])))
            network.train()
            recent = []
        progress.finished(step)


def mixed(first: Tensor, second: Tensor, random: np.random.Generator) -> Tensor:
    """Two square RGB views, overlaid or spliced, since a few dozen pictures are soon learned by heart."""
    first, second = (view / (view.mean() + 1e-30) for view in (first, second))
    second = second * 2 ** random.normal(-0.5, 1)
    if random.random() < 0.35:
        return first + second
    coarse = torch.from_numpy(random.standard_normal((1, 1, 3, 3), np.float32))
    field = interpolate(coarse, len(first), mode="bicubic")[0, 0, ..., None]
    return first.lerp(second, (field * 2 ** random.uniform(1, 7)).sigmoid())
