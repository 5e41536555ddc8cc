"""What training loops share: a schedule, and checkpoints from which they resume exactly."""

import math
import time
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.optim import Optimizer

from hdrbench.core.atomic import replacing
from hdrbench.core.job import Job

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

    def __init__(self, job: Job, model: nn.Module, optimisers: Sequence[Optimizer], steps: int) -> None:
        self.job, self.state, self.steps = job, (model, optimisers), steps
        self.path = job.folder / CHECKPOINT if job.folder else None
        self.first, self.saved = 0, time.monotonic()
        if self.path and self.path.exists():
            if tensors := _whole(self.path):
                self.first = _restore(tensors, *self.state)
                job.say(f"resuming at step {self.first} of {steps}")
            else:
                job.say(f"{self.path} is damaged, so training starts again")

    def announce(self, seconds_a_step: float) -> None:
        left = self.steps - self.first
        if seconds_a_step * left > WORTH_SAYING_SECONDS:
            duration = timedelta(seconds=round(seconds_a_step * left))
            self.job.say(f"{left} training steps will take about {duration} (h:mm:ss) on {self.job.device}")

    def finished(self, step: int) -> None:
        self.job.progress((step + 1) / self.steps)
        if self.path and time.monotonic() - self.saved > CHECKPOINT_SECONDS:
            _save(self.path, step + 1, *self.state)
            self.saved = time.monotonic()


def _states(optimisers: Sequence[Optimizer]) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
    return ((p, optimiser.state[p]) for optimiser in optimisers for p in optimiser.param_groups[0]["params"])


def _crc(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(
        [zlib.crc32(tensors[name].numpy().tobytes(), zlib.crc32(name.encode())) for name in sorted(tensors)]
    )


def _save(path: Path, steps: int, model: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    tensors = {**model.state_dict(), ":steps": torch.tensor(steps)}
    for number, (_, state) in enumerate(_states(optimisers)):
        tensors |= {f"{number}:{key}": value for key, value in state.items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors | {":crc": _crc(tensors)}))


def _whole(path: Path) -> dict[str, Tensor] | None:
    try:
        tensors = load(path.read_bytes())
        return tensors if tensors.pop(":crc").equal(_crc(tensors)) else None
    except (SafetensorError, KeyError):
        return None


def _restore(tensors: dict[str, Tensor], model: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """Gives the number of steps already taken."""
    model.load_state_dict({name: tensor for name, tensor in tensors.items() if ":" not in name})
    states = list(_states(optimisers))
    for name, value in tensors.items():
        number, _, key = name.partition(":")
        if number and key:
            parameter, state = states[int(number)]
            # The fused update walks raw memory, so each moment must be laid out like its parameter.
            state[key] = (
                value.to(parameter.device) if key == "step" else torch.empty_like(parameter).copy_(value)
            )
    return int(tensors[":steps"])
