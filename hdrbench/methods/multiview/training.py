"""Supervised training, which is seeded and can be stopped and taken up again."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hdrbench.clip import Clip
from hdrbench.methods import Job, checkpoints
from hdrbench.methods.multiview import weights
from hdrbench.methods.multiview.loss import loss
from hdrbench.methods.multiview.network import Autoencoder
from hdrbench.methods.multiview.patches import draw_pair
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.tensors import as_tensor

PICTURES_HELD, STEPS_A_ROUND = 32, 100  # a large dataset is read a few pictures at a time
VALIDATION_BATCHES, REPORTS = 24, 12
MAX_GRADIENT = 1.0

Source = Callable[[], Clip]
Log = Callable[[int, float, float], None]  # a step, and its training and validation loss


class Batches:
    """A batch depends only on the seed and its number, so that training resumes exactly."""

    def __init__(self, sources: Sequence[Source], recipe: Recipe, seed: Sequence[int]) -> None:
        self.sources, self.recipe, self.seed = sources, recipe, seed
        self.clip = lru_cache(maxsize=PICTURES_HELD)(lambda index: sources[index]().remembering())
        self.pictures = lru_cache(maxsize=1)(self._pictures)

    def _pictures(self, turn: int) -> list[Tensor]:
        random = np.random.default_rng([*self.seed, 0, turn])
        clips = map(self.clip, random.permutation(len(self.sources))[:PICTURES_HELD].tolist())
        return [as_tensor(clip[int(random.integers(len(clip)))]).permute(2, 0, 1) for clip in clips]

    def __call__(self, step: int) -> Tensor:
        """Inputs and targets, as 2 × batch × RGB × height × width."""
        pictures, random = self.pictures(step // STEPS_A_ROUND), np.random.default_rng([*self.seed, 1, step])
        chosen = random.integers(len(pictures), size=self.recipe.batch)
        return torch.stack(
            [torch.stack(draw_pair(pictures[index], self.recipe, random)) for index in chosen], 1
        )


def train(
    training: Sequence[Source], validation: Sequence[Source], recipe: Recipe, job: Job, log: Log
) -> Callable[[Path, dict[str, Any]], None]:
    """Gives the function that saves the result."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.seed)
        network = Autoencoder(recipe)
    if recipe.vgg16:
        weights.start_from_vgg16(network, Path(recipe.vgg16).expanduser())
    optimiser = torch.optim.Adam(network.to(job.device).parameters(), recipe.learning_rate, fused=True)
    progress = checkpoints.Progress(job, network, optimiser, recipe.steps)
    batches = Batches(training, recipe, [job.seed, 0])
    held_out = list(map(Batches(validation, recipe, [job.seed, 1]), range(VALIDATION_BATCHES)))

    def loss_of(batch: Tensor) -> Tensor:
        linear, target = batch.to(job.device)
        return loss(network(linear), target, linear)

    recent, started = [], time.perf_counter()
    for step in range(progress.first, recipe.steps):
        optimiser.param_groups[0]["lr"] = checkpoints.learning_rate(recipe, (step + 0.5) / recipe.steps)
        optimiser.zero_grad()
        value = loss_of(batches(step))
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT, foreach=True)
        optimiser.step()
        recent.append(value.item())
        if step == progress.first + 2:
            progress.announce((time.perf_counter() - started) / 3)
        if (step + 1) * REPORTS // recipe.steps > step * REPORTS // recipe.steps:
            network.eval()
            with torch.no_grad():
                log(step + 1, float(np.mean(recent)), float(np.mean([loss_of(b).item() for b in held_out])))
            network.train()
            recent = []
        progress.finished(step)
    return lambda path, about: weights.save(path, network.cpu(), about)
