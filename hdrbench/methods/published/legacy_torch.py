"""Files that `torch.save` wrote before version 1.6, read without running their code.

Several authors publish their weights in this format, which torch itself opens only with an unrestricted
unpickler. A file is five pickles and then the storages. The pickles are a magic number, a version, facts
about the machine, the saved object and the storages' keys. Each storage is its length and its raw values.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
LENGTH_BYTES = 8
DTYPES = {
    "BFloat16Storage": torch.bfloat16,
    "BoolStorage": torch.bool,
    "ByteStorage": torch.uint8,
    "CharStorage": torch.int8,
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "IntStorage": torch.int32,
    "LongStorage": torch.int64,
    "ShortStorage": torch.int16,
}


def read_legacy_torch(path: Path) -> Any:
    """Read a checkpoint that is in the format from before torch 1.6.

    Args:
        path: The file.

    Returns:
        The saved object, which holds only tensors on the CPU, containers, numbers and text.

    Raises:
        pickle.UnpicklingError: If the file is of another kind, is cut short, or holds any other object.
    """
    storages: dict[str, Tensor] = {}
    with path.open("rb") as file:

        def next_pickle() -> Any:
            return _TensorsOnly(file, storages, path.stat().st_size).load()

        if next_pickle() != MAGIC_NUMBER:
            raise pickle.UnpicklingError("it does not begin as torch's files do")
        _version, _machine, saved, keys = (next_pickle() for _ in range(4))
        if sorted(keys) != sorted(storages):
            raise pickle.UnpicklingError("it lacks the values of some tensors")
        for key in keys:
            _fill(storages[key], file)
    return saved


def _fill(storage: Tensor, file: BinaryIO) -> None:
    length = int.from_bytes(file.read(LENGTH_BYTES), "little")
    values = file.read(storage.nbytes)
    if length != len(storage) or len(values) != storage.nbytes:
        raise pickle.UnpicklingError("it is cut short")
    if values:
        storage.copy_(torch.frombuffer(bytearray(values), dtype=storage.dtype))


class _TensorsOnly(pickle.Unpickler):
    """Builds tensors as views of storages that are yet to be filled, and refuses every other object."""

    def __init__(self, file: BinaryIO, storages: dict[str, Tensor], file_size: int) -> None:
        super().__init__(file, encoding="utf-8")
        self._storages, self._bytes_left = storages, file_size

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, *_: storage.as_strided(shape, strides, offset)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in DTYPES:
                return DTYPES[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")

    def persistent_load(self, identity: Any) -> Tensor:
        _kind, dtype, key, _device, length, part = identity
        if key not in self._storages:
            self._bytes_left -= length * dtype.itemsize
            if length < 0 or self._bytes_left < 0:
                raise pickle.UnpicklingError("it is cut short")
            self._storages[key] = torch.empty(length, dtype=dtype)
        if part is not None:
            raise pickle.UnpicklingError("it has a view of a storage, as only torch 0.3 and earlier wrote")
        return self._storages[key]
