"""Clips in the store: writing their frames, and opening them. None can run code when it is read."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hdrbench.core.errors import InputError, reading
from hdrbench.core.store import NewFolder, read_record
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise
from hdrbench.io import packing
from hdrbench.protocol.camera import exposed

DESCRIPTION = ("name", "length", "height", "width", "curve", "fps", "grid")
MISSING = "stored frames are missing. Repeat the run with --force to make them again."


class Role(StrEnum):
    """What a frame in a scene's folder is."""

    SDR = "sdr"
    SCENE = "scene"  # the reference, before it is divided by the input's white
    DISPARITY = "disparity"


class Layout(StrEnum):
    """How a folder's frames are stored. Each value is the suffix of their files."""

    PACKED = ".safetensors"
    RAW = ".raw"  # for frames that stay only until they are scored
    NUMPY = ".npy"  # as hdrbench 0.3.0 wrote them


def describe(clip: Clip) -> dict[str, Any]:
    """Take what must be stored beside a clip's frames.

    Args:
        clip: The clip.

    Returns:
        Its name, size, curve, rate and grid, as JSON values.
    """
    return {field: getattr(clip, field) for field in DESCRIPTION}


def write_frame(folder: NewFolder, layout: Layout, role: Role, index: int, frame: np.ndarray) -> int:
    """Store a frame of a scene without loss.

    Args:
        folder: The scene's folder.
        layout: PACKED or RAW. A disparity map cannot be RAW.
        role: What the frame is.
        index: Its number.
        frame: uint8 for SDR, and otherwise float32.

    Returns:
        Its checksum.
    """
    content = np.ascontiguousarray(frame).data if layout is Layout.RAW else packing.pack_frame(frame)
    return folder.write(f"{role}-{index:06d}{layout}", content)


def write_prediction(folder: NewFolder, index: int, frame: np.ndarray, codes: np.ndarray) -> None:
    """Store a frame of a method's output, as `pack_output` describes.

    Args:
        folder: The output's folder.
        index: The frame's number.
        frame: The output.
        codes: The input that it was made from.
    """
    folder.write(f"{index:06d}{Layout.PACKED}", packing.pack_output(frame, codes))


def checksum_of_files(hashes: Iterable[str]) -> int:
    """Give an output that was made elsewhere a checksum, like that of a stored one.

    Args:
        hashes: The SHA-256 of each of its files, in order.

    Returns:
        The checksum.
    """
    return zlib.crc32("".join(hashes).encode())


@dataclass(frozen=True)
class StoredScene:
    """The folder of a scene under one protocol.

    Attributes:
        folder: The folder.
        record: What it was sealed with.
    """

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> StoredScene:
        """Read a folder's record.

        Args:
            folder: The folder. If any of its frames are missing, that raises an InputError.

        Returns:
            The scene.
        """
        return cls(folder, _record(folder))

    @property
    def sdr(self) -> Clip:
        """The input."""
        return self._clip(Role.SDR)

    def reference(self, open_source: Callable[[], Clip]) -> Clip | None:
        """Open the reference, which any number of threads may read.

        Args:
            open_source: Opens the scene's HDR frames from its own files. It is called only if need be.

        Returns:
            Linear light with the input's white at 1, or None if the scene is only an SDR input.
        """
        if self.record["whites"] is None:
            return None
        if self.record.get("source_is_stored", self._layout is Layout.NUMPY and self._has(Role.SCENE, 0)):
            disparity = partial(self._read, Role.DISPARITY) if self._has(Role.DISPARITY, 0) else None
            return exposed(replace(self._clip(Role.SCENE), disparity=disparity), self.record["whites"])
        source, decoder = open_source(), Lock()

        def read(index: int) -> np.ndarray:
            if self._has(Role.SCENE, index):
                return self._read(Role.SCENE, index)
            with decoder:
                return source.read(index)

        return exposed(replace(source, read=read), self.record["whites"])

    @property
    def _layout(self) -> Layout:
        return Layout(self.record.get("layout", Layout.NUMPY))

    def _path(self, role: Role, index: int) -> Path:
        return self.folder / f"{role}-{index:06d}{self._layout}"

    def _has(self, role: Role, index: int) -> bool:
        return self._path(role, index).exists()

    def _clip(self, role: Role) -> Clip:
        fields = self.record[role]
        grid = tuple(fields["grid"]) if fields.get("grid") else None
        return Clip(**fields | {"grid": grid}, read=partial(self._read, role))

    def _read(self, role: Role, index: int) -> np.ndarray:
        path, size = self._path(role, index), self.record[Role.SDR]
        with reading(path, EOFError, *packing.FAILURES):
            if self._layout is Layout.PACKED:
                return packing.unpack_frame(path.read_bytes())
            if self._layout is Layout.NUMPY:
                return np.load(path)
            samples = np.fromfile(path, np.uint8 if role is Role.SDR else np.float32)
            return samples.reshape(size["height"], size["width"], 3)


def open_prediction(folder: Path, sdr: Clip, checksum: int | None = None) -> Clip:
    """Open a method's stored output.

    Args:
        folder: Its folder.
        sdr: The input that it was made from.
        checksum: The checksum that the folder must have been sealed with.

    Returns:
        The output, on the method's own scale.
    """
    record = _record(folder)
    if checksum is not None and record["crc"] != checksum:
        raise InputError(f"{folder}: a later run has replaced this output. Finish that run, and load it.")
    read = _read_packed if record.get("layout") == Layout.PACKED else _read_changed_samples
    return replace(sdr, read=partial(read, folder, sdr), curve=None)


def _read_packed(folder: Path, sdr: Clip, index: int) -> np.ndarray:
    path = folder / f"{index:06d}{Layout.PACKED}"
    with reading(path, *packing.FAILURES):
        return packing.unpack_output(path.read_bytes(), sdr[index])


def _read_changed_samples(folder: Path, sdr: Clip, index: int) -> np.ndarray:
    """Version 0.3.0 stored the samples that differ from the linearised input."""
    frame, path = linearise(sdr[index], sdr.sdr_curve), folder / f"{index:06d}.npz"
    with reading(path, ValueError, BadZipFile), np.load(path) as stored:
        changed = np.unpackbits(stored["changed"], count=frame.size).view(bool)
        frame[changed.reshape(frame.shape)] = stored["values"]
    return frame


def _record(folder: Path) -> dict[str, Any]:
    record = read_record(folder)
    if record is None:
        raise InputError(f"{folder}: {MISSING}")
    return record
