"""What a job is given by the process that runs it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from hdrbench.core.progress import Reporter
from hdrbench.core.store import Store


@dataclass(frozen=True)
class Worker:
    """The surroundings of one job.

    Attributes:
        store: The run's store.
        run: The run's token.
        device: The torch device to compute on.
        reporter: The job's line to the progress bar.
        scratch: A folder for unfinished frames. The run removes it even if the worker is killed.
    """

    store: Store
    run: str
    device: str
    reporter: Reporter
    scratch: Path


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python for a block, and restore them afterwards.

    Args:
        seed: The seed.
    """
    of_numpy, of_python = np.random.get_state(), random.getstate()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            np.random.seed(seed)
            random.seed(seed)
            yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)
