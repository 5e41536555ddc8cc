"""The training loop, which can be stopped and taken up again."""

import time

import torch
from torch import nn

from hdrbench.core.job import Job
from hdrbench.methods.zeroshot.objectives import Objective
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import Batch, TailoredDataset
from hdrbench.training.checkpoints import Progress, learning_rate

PIXELS_A_PASS = {"cpu": 512 * 512, "gpu": 4 * 512 * 512}  # a larger batch is split, to bound memory


@torch.enable_grad()
def train(model: Objective, dataset: TailoredDataset, recipe: Recipe, job: Job) -> None:
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)
    steps = dataset.steps
    progress = Progress(job, model, [optimiser], steps)
    progress.announce(_seconds_a_step(model, dataset.batch(0), job.device))
    for step in range(progress.first, steps):
        optimiser.param_groups[0]["lr"] = learning_rate(recipe, (step + 0.5) / steps)
        _backward(model, dataset.batch(step), job.device)
        if recipe.max_gradient:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.max_gradient, foreach=True)
        optimiser.step()
        progress.finished(step)


def _samples_a_pass(batch: Batch, device: str) -> int:
    return max(1, PIXELS_A_PASS["cpu" if device == "cpu" else "gpu"] // batch.frames[0, 0].numel())


def _backward(model: Objective, batch: Batch, device: str) -> None:
    model.zero_grad()
    size = _samples_a_pass(batch, device)
    for start in range(0, len(batch), size):
        part = batch[start : start + size]
        (model.loss(part) * (len(part) / len(batch))).backward()


def _seconds_a_step(model: Objective, batch: Batch, device: str) -> float:
    """Timed on one pass, after another that lets the libraries set themselves up."""
    part = batch[: _samples_a_pass(batch, device)]
    for _ in range(2):
        started = time.perf_counter()
        _backward(model, part, device)
        model.network.head.weight.grad.cpu()  # type: ignore[union-attr]  # waits for a GPU
    return (time.perf_counter() - started) * len(batch) / len(part)
