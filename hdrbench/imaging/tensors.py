"""Small tensor helpers that every stage shares."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import starmap

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.cores import thread_limit
from hdrbench.core.errors import InputError

STRIP_SAMPLES = 1 << 17
TINY = 1e-30  # as good as black, and its logarithm takes a tenth of the time of that of 0
MAX_HELPERS = 4  # threads beside the main one; each holds a frame


def as_tensor(array: np.ndarray) -> Tensor:
    """View a NumPy array as a tensor.

    Args:
        array: Any array.

    Returns:
        A tensor that shares its memory. A flipped or read-only array is copied, since torch allows neither.
    """
    can_share = array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if can_share else array.copy())


def strip_rows(image: Tensor) -> int:
    """Choose how many rows of a picture to process at a time.

    Args:
        image: A tensor whose first dimension is the rows.

    Returns:
        Few enough rows to fit in a CPU's cache. On a GPU, or with gradients, all of them.
    """
    whole = not image.is_cpu or image.requires_grad
    return max(1, len(image) if whole else STRIP_SAMPLES // math.prod(image.shape[1:]))


def strips(*images: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Cut pictures of one height into matching horizontal strips.

    Args:
        *images: The pictures. If any of them wants gradients, each stays whole.

    Returns:
        For each strip from the top, a tuple with that part of every picture.
    """
    wants_gradients = any(image.requires_grad for image in images)
    rows = max(1, len(images[0])) if wants_gradients else strip_rows(images[0])
    return zip(*(image.split(rows) for image in images), strict=True)


def even_strips(image: Tensor) -> tuple[Tensor, ...]:
    """Cut a picture into strips whose height depends only on its size and device.

    Args:
        image: The picture, with or without gradients.

    Returns:
        Its strips from the top.
    """
    return image.split(strip_rows(image.detach()))


def in_strips(function: Callable[..., Tensor], *images: Tensor) -> Tensor:
    """Compute `function(*images)` strip by strip, which keeps the work in the CPU's cache.

    Args:
        function: A function in which each row of the result depends only on that row of the arguments.
        *images: Its arguments, all of one height.

    Returns:
        The whole result.
    """
    return joined(starmap(function, strips(*images)), len(images[0]))


def joined(parts: Iterable[Tensor], height: int) -> Tensor:
    """Put strips together, copying each while it is still in the cache.

    Args:
        parts: The strips from the top.
        height: Their total number of rows.

    Returns:
        One contiguous picture.
    """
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
    """Allocate a tensor without filling it.

    Args:
        like: A tensor with the wanted type and device.
        *shape: The wanted shape.

    Returns:
        The new tensor.
    """
    if not like.is_cpu:
        return like.new_empty(shape)
    # NumPy asks for huge pages, which fill three times as fast as torch's.
    return torch.from_numpy(np.empty(shape, like.new_empty(0).numpy().dtype))


def power(base: Tensor, exponent: float) -> Tensor:
    """Raise to a power by way of logarithms, in a third of the time that `torch.pow` takes.

    Args:
        base: Values of 0 or more.
        exponent: The power.

    Returns:
        `base ** exponent`.
    """
    return base.log2().mul_(exponent).exp2_()


def quantile_index(count: int, share: float) -> int:
    """Find where a quantile lies among sorted values, without interpolating.

    Args:
        count: The number of values.
        share: The quantile, from 0 to 1.

    Returns:
        The index of the k-th smallest value, where k is count × share rounded half up, and at least 1.
    """
    return max(1, int(count * share + 0.5)) - 1


def quantile(values: Tensor, share: float) -> float:
    """Find a quantile without interpolating.

    Args:
        values: The values, in any shape.
        share: The quantile, from 0 to 1.

    Returns:
        The value at `quantile_index`.

    Example:
        >>> quantile(torch.tensor([4.0, 1.0, 3.0, 2.0]), 0.5)
        2.0
    """
    flat = values.detach().cpu().numpy().ravel()
    index = quantile_index(flat.size, share)
    return float(np.partition(flat, index)[index])


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Set the number of torch's threads for the length of a block.

    Args:
        count: The number of threads. None leaves it as it is, and still restores it afterwards.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T], count: int | None = None) -> Iterator[R]:
    """Apply a function in background threads, staying only a few items ahead of the consumer.

    Args:
        function: What to apply. It runs with one torch thread.
        items: Its arguments.
        count: The number of threads. A single thread takes the items strictly in order. The default is
            as many as the limits on threads allow, and at most four.

    Yields:
        The results, in the order of the items.
    """
    count = count or min(MAX_HELPERS, thread_limit())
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
    """Check that a device is on this machine.

    Args:
        name: A torch device such as "cpu" or "cuda:1", or "auto" for a GPU where there is one.

    Returns:
        The name of the torch device.
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    here = ["cpu"]
    if accelerator:
        here += [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())]
        here.append(accelerator.type)
    if name != "auto" and name not in here:
        raise InputError(f"device '{name}' is not on this machine. Use one of: auto, {', '.join(here)}.")
    return here[-1] if name == "auto" else name


@contextmanager
def exact_arithmetic(device: str) -> Iterator[None]:
    """Make a GPU compute in full float32 and repeatably, for the length of a block.

    TF32 keeps ten bits, which is too few for the metrics' tolerances, and several CUDA kernels add in a
    varying order. The caller's own settings return afterwards. An operation that torch cannot do
    repeatably still runs, with torch's warning.

    Args:
        device: The torch device of the work. Only CUDA needs anything changed.
    """
    if not device.startswith("cuda"):
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is repeatable only with this
    precision = torch.get_float32_matmul_precision()
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.set_float32_matmul_precision("highest")
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        cudnn = torch.backends.cudnn
        with cudnn.flags(enabled=cudnn.enabled, benchmark=False, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_float32_matmul_precision(precision)
        torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)
