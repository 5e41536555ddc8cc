"""The training loop, which can be stopped and taken up again."""

import math
import time
from datetime import timedelta
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from hdrbench.errors import reading
from hdrbench.methods import Job
from hdrbench.methods.zeroshot.objectives import Objective
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import Batch, TailoredDataset
from hdrbench.store import replacing

CHECKPOINT_SECONDS = 60.0
WORTH_SAYING_SECONDS = 120.0
WARM_UP_SHARE = 0.1
PIXELS_A_PASS = {"cpu": 512 * 512, "gpu": 4 * 512 * 512}  # a larger batch is split, to bound memory


def learning_rate(recipe: Recipe, done: float) -> float:
    if not recipe.anneal:
        return recipe.learning_rate
    return recipe.learning_rate * min(done / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2


def train(model: Objective, dataset: TailoredDataset, recipe: Recipe, job: Job) -> None:
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)
    steps = recipe.epochs * dataset.steps_an_epoch
    checkpoint = job.folder / "training.safetensors" if job.folder else None
    first = _restore(checkpoint, model, optimiser) if checkpoint and checkpoint.exists() else 0
    if first:
        job.say(f"resuming at step {first} of {steps}")

    seconds = _seconds_a_step(model, dataset.batch(0), job.device) * (steps - first)
    if seconds > WORTH_SAYING_SECONDS:
        duration = timedelta(seconds=round(seconds))
        job.say(f"{steps - first} training steps will take about {duration} (h:mm:ss) on {job.device}")

    saved = time.monotonic()
    for step in range(first, steps):
        optimiser.param_groups[0]["lr"] = learning_rate(recipe, (step + 0.5) / steps)
        _backward(model, dataset.batch(step), job.device)
        if recipe.max_gradient:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.max_gradient, foreach=True)
        optimiser.step()
        job.progress((step + 1) / steps)
        if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
            _save(checkpoint, model, optimiser)
            saved = time.monotonic()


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


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    tensors = dict(model.state_dict())
    for name, parameter in model.named_parameters():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state[parameter].items()}
    with replacing(path) as partial:
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, partial)


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Gives the number of steps already taken."""
    with reading(path, SafetensorError, KeyError, RuntimeError):
        tensors = load_file(path)
        model.load_state_dict({name: tensor for name, tensor in tensors.items() if ":" not in name})
        for name, parameter in model.named_parameters():
            step: Tensor = tensors[f"{name}:step"]
            # The fused update walks raw memory, so each moment must be laid out like its parameter.
            moments = {
                k: torch.empty_like(parameter).copy_(tensors[f"{name}:{k}"])
                for k in ("exp_avg", "exp_avg_sq")
            }
            optimiser.state[parameter] = moments | {"step": step.to(parameter.device)}
    return int(step)
