"""Small tensor helpers that every stage shares."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import starmap
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError

STRIP_SAMPLES = 1 << 17
TINY = 1e-30  # as good as black, and its logarithm takes a tenth of the time of that of 0
MAX_HELPERS = min(4, torch.get_num_threads())  # threads beside the main one; each holds a frame

T = TypeVar("T")
R = TypeVar("R")


def as_tensor(array: np.ndarray) -> Tensor:
    """Shares memory, unless the array is flipped or read-only: torch allows neither."""
    return torch.from_numpy(
        array if array.flags.writeable and min(array.strides, default=0) >= 0 else array.copy()
    )


def strip_rows(image: Tensor) -> int:
    """Rows to take at a time: few enough for a CPU's cache; all of them on a GPU or with gradients."""
    whole = not image.is_cpu or image.requires_grad
    return max(1, len(image) if whole else STRIP_SAMPLES // math.prod(image.shape[1:]))


def strips(*images: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows = max(map(strip_rows, images)) if any(i.requires_grad for i in images) else strip_rows(images[0])
    return zip(*(image.split(rows) for image in images), strict=True)


def even_strips(image: Tensor) -> tuple[Tensor, ...]:
    """Strips that match those of any other picture of its size, with gradients or without."""
    return image.split(strip_rows(image.detach()))


def in_strips(function: Callable[..., Tensor], *images: Tensor) -> Tensor:
    """`function(*images)` for a function that treats each row on its own, several times faster."""
    return joined(starmap(function, strips(*images)), len(images[0]))


def joined(parts: Iterable[Tensor], height: int) -> Tensor:
    """Strips as one contiguous picture, each copied while it is still in the cache."""
    result, top = torch.empty(0), 0
    for strip in parts:
        if not top:
            result = blank(strip, height, *strip.shape[1:])
        rows = slice(top, top + len(strip))
        if strip.ndim == 3 and strip.stride(2) > 1:  # torch interleaves planes slowly, unless one by one
            for channel in range(strip.shape[2]):
                result[rows, :, channel] = strip[..., channel]
        else:
            result[rows] = strip
        top += len(strip)
    return result


def blank(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`. NumPy asks for huge pages, which fill three times as fast as torch's."""
    if not like.is_cpu:
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, like.new_empty(0).numpy().dtype))


def power(base: Tensor, exponent: float) -> Tensor:
    """`base ** exponent` for base >= 0, in a third of torch's time."""
    return base.log2().mul_(exponent).exp2_()


def quantile(values: Tensor, share: float) -> float:
    """The max(1, round(N·share))-th smallest of N values, with halves rounding up."""
    flat = values.detach().cpu().numpy().ravel()
    rank = max(1, int(flat.size * share + 0.5)) - 1
    return float(np.partition(flat, rank)[rank])


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_threads(function: Callable[[T], R], items: Iterable[T], count: int = MAX_HELPERS) -> Iterator[R]:
    """`map`, by threads that keep only a few items ahead. One thread takes them strictly in order."""
    pending: deque[Future[R]] = deque()
    with threads(None), ThreadPoolExecutor(count, initializer=_use_one_core) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _use_one_core() -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(1)


def pick_device(name: str) -> str:
    """Resolve 'auto' to a GPU where there is one, and refuse a device that is not here."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    here = ["cpu"]
    if accelerator:
        here += [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())]
        here.append(accelerator.type)
    if name != "auto" and name not in here:
        raise InputError(f"device '{name}' is not on this machine. Use one of: auto, {', '.join(here)}.")
    # TF32 keeps ten bits, which is too few for the metrics' tolerances.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return here[-1] if name == "auto" else name
