"""Small tensor helpers that every stage shares."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from hdrbench.errors import InputError

STRIP_SAMPLES = 1 << 17


def as_tensor(array: np.ndarray) -> Tensor:
    """Shares memory, unless the array is flipped or read-only: torch allows neither."""
    return torch.from_numpy(
        array if array.flags.writeable and min(array.strides, default=0) >= 0 else array.copy()
    )


def strip_rows(image: Tensor) -> int:
    """Rows to take at a time: few enough to stay in a CPU's cache, and all of them on a GPU."""
    return max(1, STRIP_SAMPLES // math.prod(image.shape[1:]) if image.is_cpu else len(image))


def strips(*images: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows = strip_rows(images[0])
    return zip(*(image.split(rows) for image in images), strict=True)


def in_strips(function: Callable[..., Tensor], *images: Tensor) -> Tensor:
    """`function(*images)` for a function that treats each row on its own, several times faster."""
    result, top = torch.empty(0), 0
    for parts in strips(*images):
        strip = function(*parts)
        if not top:
            result = strip.new_empty(len(images[0]), *strip.shape[1:])
        result[top : top + len(strip)] = strip
        top += len(strip)
    return result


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


def pick_device(name: str) -> str:
    """Resolve 'auto' to a GPU where there is one, and refuse a device that is not here."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    here = ["cpu"]
    if accelerator:
        here += [f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count())]
        here.append(accelerator.type)
    if name != "auto" and name not in here:
        raise InputError(f"device '{name}' is not on this machine. Use one of: auto, {', '.join(here)}.")
    return here[-1] if name == "auto" else name
