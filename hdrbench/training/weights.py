"""A trained network as one safetensors file, which carries its recipe and what it saw."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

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

Tensors = dict[str, Tensor]
Save = Callable[[Path, dict[str, Any]], None]  # takes the file's path and its description


def seeded[Network: nn.Module](build: Callable[[], Network], job: Job) -> Network:
    """Build a network from the job's seed, and leave torch's own generator as it was.

    Args:
        build: Makes the network.
        job: Gives the seed.

    Returns:
        The network.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.seed)
        return build()


def start(weight: Tensor, initialise: Callable[[Tensor], Any]) -> None:
    """Give a weight its first values, unless it is about to be loaded: that would cost a second of imports.

    Args:
        weight: A parameter of a network that is being built.
        initialise: Fills a tensor in place.
    """
    if not weight.is_meta:
        initialise(weight.detach())


def save(network: nn.Module, path: Path, about: dict[str, Any]) -> None:
    """Write a trained file. It appears whole or not at all.

    Args:
        network: The network.
        path: The file.
        about: Its description, as JSON values.
    """
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as partial:
        # The library's `save_file` would make the file unreadable to other users.
        partial.write_bytes(serialise(tensors, {KEY: json.dumps(about)}))


def load[Network: nn.Module](
    build: Callable[[], Network], path: Path, migrate: Callable[[Tensors], Tensors] = dict
) -> Network:
    """Read a trained file, which must hold exactly the tensors of the network.

    Args:
        build: Makes the network.
        path: The file.
        migrate: Renames the tensors of a file from an earlier version.

    Returns:
        The network, on the CPU and in evaluation mode.
    """
    problem = "does not hold the network that it describes"
    with reading(path, *FAILURES, problem=problem), torch.device("meta"):
        network = build()
        network.load_state_dict(migrate(load_file(path)), assign=True)
    return network.to(memory_format=torch.channels_last).eval()
