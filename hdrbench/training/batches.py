"""Drawing batches ahead in other processes, so that a GPU does not wait for them."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import cv2
from torch.utils.data import DataLoader, Dataset

from hdrbench.core.cores import thread_limit


def spare_cores(device: str) -> int:
    """Count the cores that are free to draw batches while a network trains.

    Args:
        device: Where the network trains.

    Returns:
        All but one beside a GPU, and otherwise none. Only on Linux can a forked process safely share the
        pictures that are already in memory.
    """
    return thread_limit() - 1 if device != "cpu" and sys.platform == "linux" else 0


def drawn_ahead(draw: Callable[[int], Any], numbers: range, workers: int) -> Iterator[Any]:
    """Draw batches, each of which depends only on its number.

    Args:
        draw: Makes the batch with a given number, on the CPU.
        numbers: The numbers of the batches.
        workers: The number of processes that draw. With 0, a batch is drawn here when it is wanted.

    Returns:
        The batches, in the order of their numbers.

    Example:
        >>> list(drawn_ahead(lambda number: number**2, range(2, 5), workers=0))
        [4, 9, 16]
    """
    if not workers:
        return map(draw, numbers)
    loader = DataLoader(
        _Batches(draw),
        batch_size=None,
        sampler=numbers,
        num_workers=workers,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        multiprocessing_context="fork",
    )
    return iter(loader)


class _Batches(Dataset[Any]):
    def __init__(self, draw: Callable[[int], Any]) -> None:
        self._draw = draw

    def __getitem__(self, number: int) -> Any:
        return self._draw(number)
