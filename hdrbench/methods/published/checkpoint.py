"""Published checkpoints, read strictly and without running their code."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError, reading

Tensors = Mapping[str, Any]
FAILURES = (pickle.UnpicklingError, BadZipFile, EOFError, LookupError, TypeError, ValueError, AttributeError)
NOT_PLAIN = "damaged, or not a checkpoint of plain arrays"


def from_torch(path: Path, entry: str = "") -> Tensors:
    try:
        stored = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, OSError) as error:
        raise ValueError(type(error).__name__) from error  # torch's own message advises an unsafe load
    return {key.removeprefix("module."): value for key, value in (stored[entry] if entry else stored).items()}


def from_chainer(path: Path) -> Tensors:
    with np.load(path) as archive:
        return dict(archive)


def _latin1(text: str, _: str) -> bytes:
    return text.encode("latin1")


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core", ".core"), name:
            case "numpy.core.multiarray", "_reconstruct":
                return lambda *_: np.empty(0)
            case "numpy", "ndarray":
                return None  # it is only passed to the above; called, it could point into memory
            case "numpy", "dtype":
                return np.dtype
            case "_codecs", "encode":
                return _latin1
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def from_tensorlayer(path: Path) -> Tensors:
    """Its arrays have no names, so their keys are their places."""
    with ZipFile(path) as archive, archive.open("params.npy") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return {str(place): array for place, array in enumerate(_ArraysOnly(file, encoding="latin1").load())}


class Checkpoint:
    """A network takes each tensor from it once, by name and shape."""

    def __init__(self, path: Path, tensors: dict[str, Any], prefix: str = "") -> None:
        self.path, self.tensors, self.prefix = path, tensors, prefix

    def __truediv__(self, name: str | int) -> "Checkpoint":
        return Checkpoint(self.path, self.tensors, f"{self.prefix}{name}.")

    def take(self, name: str, *shape: int) -> Tensor:
        key = self.prefix + name
        if key not in self.tensors:
            raise InputError(f"{self.path}: is not this method's checkpoint: it lacks '{key}'")
        with reading(self.path, TypeError, ValueError, RuntimeError, problem=f"'{key}' is not an array"):
            tensor = torch.as_tensor(self.tensors.pop(key)).float()
        if tensor.shape != shape:
            raise InputError(f"{self.path}: '{key}' has shape {tuple(tensor.shape)}, not {shape}")
        if not tensor.isfinite().all():
            raise InputError(f"{self.path}: '{key}' has NaN or infinite values")
        return tensor


@contextmanager
def opened(
    path: Path, read: Callable[[Path], Tensors] = from_torch, unused: tuple[str, ...] = ()
) -> Iterator[Checkpoint]:
    """By the end of the block every tensor must be taken, except those whose keys end in `unused`."""
    with reading(path, *FAILURES, problem=NOT_PLAIN):
        tensors = dict(read(path))
    yield Checkpoint(path, tensors)
    if left := [key for key in tensors if not key.endswith((*unused, "num_batches_tracked"))]:
        raise InputError(f"{path}: is not this method's checkpoint: it also has {', '.join(left[:3])}")
