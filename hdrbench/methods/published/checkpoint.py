"""Other people's checkpoints, read strictly and without running their code."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from hdrbench.core.errors import InputError, reading
from hdrbench.methods.published.legacy_torch import read_legacy_torch

Tensors = Mapping[str, Any]
FAILURES = (
    pickle.UnpicklingError,
    BadZipFile,
    SafetensorError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
)
NOT_PLAIN = "damaged, or not a checkpoint of plain arrays"
ZIP_SIGNATURE = b"PK\x03\x04"
STATE_ENTRIES = ("state_dict", "model_state_dict", "model")  # where training scripts put the weights


def read_torch(path: Path) -> Tensors:
    """Read a file of `torch.save`.

    Args:
        path: A state dict, or a dict that has one under "state_dict", "model_state_dict" or "model".

    Returns:
        The tensors by name, without the prefix that `DataParallel` adds.
    """
    stored = _stored_state(path)
    return {key.removeprefix("module."): value for key, value in stored.items()}


def _stored_state(path: Path) -> Tensors:
    if path.suffix == ".safetensors":
        return load_file(path)
    with path.open("rb") as file:
        is_zip = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
    try:
        stored = torch.load(path, "cpu", weights_only=True) if is_zip else read_legacy_torch(path)
    except (pickle.UnpicklingError, RuntimeError, OSError) as error:
        raise ValueError(type(error).__name__) from error  # torch's own message advises an unsafe load
    for entry in STATE_ENTRIES:
        if isinstance(stored.get(entry), Mapping):
            return stored[entry]
    return stored


def load_state(network: nn.Module, path: Path) -> None:
    """Give a network the weights of a checkpoint.

    Args:
        network: The network to change.
        path: A file that `read_torch` can read, or a safetensors file.

    Raises:
        InputError: If the file is damaged, or its names or shapes are not the network's.
    """
    with reading(path, *FAILURES, problem=NOT_PLAIN):
        stored = _stored_state(path)
        tensors = stored if stored.keys() == network.state_dict().keys() else read_torch(path)
    with reading(path, RuntimeError, problem="is not a checkpoint of this network"):
        network.load_state_dict(tensors)


def read_chainer(path: Path) -> Tensors:
    """Read a model that Chainer saved.

    Args:
        path: The file, which is a NumPy archive.

    Returns:
        The arrays by name.
    """
    with np.load(path) as archive:
        return dict(archive)


def _latin1(text: str, _: str) -> bytes:
    return text.encode("latin1")


class _ArraysOnly(pickle.Unpickler):
    """Builds NumPy arrays, and refuses every other object."""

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


def read_tensorlayer(path: Path) -> Tensors:
    """Read the parameters that TensorLayer saved.

    Args:
        path: The file, which is a NumPy archive with one pickled list of arrays.

    Returns:
        The arrays. They have no names, so their keys are their places: "0", "1" and so on.
    """
    with ZipFile(path) as archive, archive.open("params.npy") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return {str(place): array for place, array in enumerate(_ArraysOnly(file, encoding="latin1").load())}


class Checkpoint:
    """Tensors that a network takes once each, by name and shape.

    `checkpoint / "layer"` is the part whose names begin with "layer.".

    Attributes:
        path: The file, for messages.
        tensors: Those that have not been taken, by their full names.
        prefix: What is put before a name that is asked for.
    """

    def __init__(self, path: Path, tensors: dict[str, Any], prefix: str = "") -> None:
        self.path, self.tensors, self.prefix = path, tensors, prefix

    def __truediv__(self, name: str | int) -> Checkpoint:
        return Checkpoint(self.path, self.tensors, f"{self.prefix}{name}.")

    def take(self, name: str, *shape: int) -> Tensor:
        """Remove a tensor from the checkpoint.

        Args:
            name: Its name, after the prefix.
            *shape: The shape that it must have.

        Returns:
            The tensor, in float32.

        Raises:
            InputError: If it is missing, has another shape or is not finite.
        """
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
    path: Path, read: Callable[[Path], Tensors] = read_torch, unused: tuple[str, ...] = ()
) -> Iterator[Checkpoint]:
    """Open a checkpoint, all of whose tensors must be taken by the end of the block.

    Args:
        path: The file.
        read: The reader of its format.
        unused: The endings of the names that may be left.

    Yields:
        The checkpoint.

    Raises:
        InputError: If the file cannot be read, or other tensors are left.
    """
    with reading(path, *FAILURES, problem=NOT_PLAIN):
        tensors = dict(read(path))
    yield Checkpoint(path, tensors)
    if left := [key for key in tensors if not key.endswith((*unused, "num_batches_tracked"))]:
        raise InputError(f"{path}: is not this method's checkpoint: it also has {', '.join(left[:3])}")
