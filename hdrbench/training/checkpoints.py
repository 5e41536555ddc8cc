"""Checkpoints, from which a training resumes exactly."""

import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.optim import Optimizer

from hdrbench.core.atomic import replacing
from hdrbench.core.job import Job

CHECKPOINT = "training.safetensors"
CHECKPOINT_SECONDS = 60.0
# A network's own tensors have no colon in their names. An optimiser's are "<parameter's number>:<key>".
STEPS_KEY, CHECKSUM_KEY = ":steps", ":crc"


class Checkpoints:
    """Saves and restores a network and its optimisers, in one file of a job's folder, if it has one."""

    def __init__(self, job: Job, name: str, network: nn.Module, optimisers: Sequence[Optimizer]) -> None:
        self._job, self._network = job, network
        self._path = job.folder / name if job.folder else None
        self._states = [(p, each.state[p]) for each in optimisers for p in each.param_groups[0]["params"]]
        self._saved_at = time.monotonic()

    def resume(self, steps: int) -> int:
        """Restore the checkpoint, if there is a whole one, and tell the user.

        Args:
            steps: The length of the training, for the message.

        Returns:
            The number of steps already taken.
        """
        if not (self._path and self._path.exists()):
            return 0
        tensors = _read_if_whole(self._path)
        if tensors is None:
            self._job.say(f"{self._path} is damaged, so training starts again")
            return 0
        taken = int(tensors.pop(STEPS_KEY))
        self._restore(tensors)
        self._job.say(f"resuming at step {taken} of {steps}")
        return taken

    def save_if_due(self, taken: int) -> None:
        """Save a checkpoint if the last one is over a minute old.

        Args:
            taken: The number of steps taken so far.
        """
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.save(taken)

    def save(self, taken: int) -> None:
        """Save a checkpoint.

        Args:
            taken: The number of steps taken so far.
        """
        if self._path is None:
            return
        tensors = {**self._network.state_dict(), STEPS_KEY: torch.tensor(taken)}
        for number, (_, state) in enumerate(self._states):
            tensors |= {f"{number}:{key}": value for key, value in state.items()}
        tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        with replacing(self._path) as partial:
            partial.write_bytes(save(tensors | {CHECKSUM_KEY: _checksums(tensors)}))
        self._saved_at = time.monotonic()

    def _restore(self, tensors: dict[str, Tensor]) -> None:
        self._network.load_state_dict({name: value for name, value in tensors.items() if ":" not in name})
        for name, value in tensors.items():
            number, _, key = name.partition(":")
            if not key:
                continue
            parameter, state = self._states[int(number)]
            if key == "step":
                state[key] = value.to(parameter.device)
            else:  # the fused update walks raw memory, so each moment must be laid out like its parameter
                state[key] = torch.empty_like(parameter).copy_(value)


def _checksums(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(
        [zlib.crc32(tensors[name].numpy().tobytes(), zlib.crc32(name.encode())) for name in sorted(tensors)]
    )


def _read_if_whole(path: Path) -> dict[str, Tensor] | None:
    try:
        tensors = load(path.read_bytes())
        return tensors if tensors.pop(CHECKSUM_KEY).equal(_checksums(tensors)) else None
    except SafetensorError, KeyError:
        return None
