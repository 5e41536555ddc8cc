"""A trained network as one safetensors file, which carries its recipe and what it saw."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialise
from torch import Tensor, nn

from hdrbench.core.atomic import replacing
from hdrbench.core.errors import reading
from hdrbench.core.job import Job
from hdrbench.training.trained_file import KEY

FAILURES = (SafetensorError, KeyError, RuntimeError)

Network = TypeVar("Network", bound=nn.Module)
Save = Callable[[Path, dict[str, Any]], None]


def seeded(build: Callable[[], Network], job: Job) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.seed)
        return build()


def start(weight: Tensor, initialise: Callable[[Tensor], Any]) -> None:
    """Give it its first values, unless it is about to be loaded: that would cost a second of imports."""
    if not weight.is_meta:
        initialise(weight.detach())


def save(network: nn.Module, path: Path, about: dict[str, Any]) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as partial:
        partial.write_bytes(serialise(tensors, {KEY: json.dumps(about)}))  # save_file hides it from others


def load(build: Callable[[], Network], path: Path) -> Network:
    with (
        reading(path, *FAILURES, problem="does not hold the network that it describes"),
        torch.device("meta"),
    ):
        network = build()
        network.load_state_dict(load_file(path), assign=True)
    return network.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
