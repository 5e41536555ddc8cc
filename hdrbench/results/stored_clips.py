"""Clips in the store. All are lossless, and none can run code when read."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hdrbench.core.errors import InputError, reading
from hdrbench.core.store import read_record
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise

DESCRIPTION = ("name", "length", "height", "width", "curve", "fps", "grid")


def describe(clip: Clip) -> dict[str, Any]:
    return {field: getattr(clip, field) for field in DESCRIPTION}


def _record(folder: Path) -> dict[str, Any]:
    record = read_record(folder)
    if record is None:
        raise InputError(f"{folder}: stored frames are missing. Repeat the run to make them again.")
    return record


def write_array(folder: Path, role: str, index: int, frame: np.ndarray) -> None:
    np.save(folder / f"{role}-{index:06d}.npy", frame)


def read_array(folder: Path, role: str, index: int) -> np.ndarray:
    path = folder / f"{role}-{index:06d}.npy"
    with reading(path, ValueError, EOFError):
        return np.load(path)


def open_arrays(folder: Path, role: str) -> Clip:
    fields = _record(folder)[role]
    grid = fields.get("grid")
    return Clip(**fields | {"grid": grid and tuple(grid)}, read=partial(read_array, folder, role))


def write_prediction(folder: Path, sdr: Clip, index: int, frame: np.ndarray) -> None:
    """Keep only the samples that differ from the linearised input: few, if a method mends highlights."""
    changed = frame != linearise(sdr[index], sdr.sdr_curve)
    np.savez(folder / f"{index:06d}.npz", changed=np.packbits(changed), values=frame[changed])


def open_prediction(folder: Path, sdr: Clip) -> Clip:
    _record(folder)

    def read(index: int) -> np.ndarray:
        frame = linearise(sdr[index], sdr.sdr_curve)
        path = folder / f"{index:06d}.npz"
        with reading(path, ValueError, BadZipFile), np.load(path) as stored:
            changed = np.unpackbits(stored["changed"], count=frame.size).view(bool)
            frame[changed.reshape(frame.shape)] = stored["values"]
        return frame

    return replace(sdr, read=read, curve=None)
