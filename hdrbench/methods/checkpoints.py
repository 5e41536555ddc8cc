"""What training loops share: a schedule, and checkpoints from which they resume exactly."""

import math
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from hdrbench.errors import reading
from hdrbench.methods import Job
from hdrbench.store import replacing

CHECKPOINT = "training.safetensors"
CHECKPOINT_SECONDS = 60.0
WORTH_SAYING_SECONDS = 120.0
WARM_UP_SHARE = 0.1


def learning_rate(recipe: Any, done: float) -> float:
    if not recipe.anneal:
        return recipe.learning_rate
    return recipe.learning_rate * min(done / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2


class Progress:
    """Takes a training up where it stopped, at step `first`."""

    def __init__(self, job: Job, model: nn.Module, optimiser: torch.optim.Optimizer, steps: int) -> None:
        self.job, self.state, self.steps = job, (model, optimiser), steps
        self.path = job.folder / CHECKPOINT if job.folder else None
        self.first = _restore(self.path, *self.state) if self.path and self.path.exists() else 0
        self.saved = time.monotonic()
        if self.first:
            job.say(f"resuming at step {self.first} of {steps}")

    def announce(self, seconds_a_step: float) -> None:
        left = self.steps - self.first
        if seconds_a_step * left > WORTH_SAYING_SECONDS:
            duration = timedelta(seconds=round(seconds_a_step * left))
            self.job.say(f"{left} training steps will take about {duration} (h:mm:ss) on {self.job.device}")

    def finished(self, step: int) -> None:
        self.job.progress((step + 1) / self.steps)
        if self.path and time.monotonic() - self.saved > CHECKPOINT_SECONDS:
            _save(self.path, *self.state)
            self.saved = time.monotonic()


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
