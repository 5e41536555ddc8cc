"""The zero-shot method's training, in passes that fit into memory."""

import time

import torch

from hdrbench.core.job import Job
from hdrbench.methods.zeroshot.objectives import Objective
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import Batch, TailoredDataset
from hdrbench.training.loop import Schedule, fit

PIXELS_A_PASS = {"cpu": 512 * 512, "gpu": 4 * 512 * 512}  # a larger batch is split, to bound memory


@torch.enable_grad()
def train(model: Objective, dataset: TailoredDataset, recipe: Recipe, job: Job) -> None:
    """Train a network on the pairs made from its own input.

    Args:
        model: The network and its loss, on the job's device.
        dataset: Gives the number of steps and the batch of each.
        recipe: Gives the learning rate and the limit of the gradients.
        job: Gives the folder for checkpoints, and takes the progress and the messages.
    """
    if not dataset.steps:
        return
    fit(
        model,
        lambda step: _backward(model, dataset.batch(step), job.device),
        Schedule(steps=dataset.steps, learning_rate=recipe.learning_rate, anneal=recipe.anneal),
        job,
        max_gradient=recipe.max_gradient,
        seconds_a_step=_seconds_a_step(model, dataset.batch(0), job.device),
    )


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
