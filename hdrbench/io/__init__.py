"""Files to clips. This package is the only one that imports codecs."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from hdrbench.core.encoding import DEFAULT_FPS, Declared, Gamut, Transfer
from hdrbench.core.errors import InputError, reading
from hdrbench.core.files import VIDEOS, clip_files
from hdrbench.imaging.clip import Clip
from hdrbench.io.avif import open_avif
from hdrbench.io.exr import open_exr, view_names, write_exr
from hdrbench.io.pfm import open_pfm
from hdrbench.io.picture import open_picture, write_png
from hdrbench.io.radiance import open_radiance
from hdrbench.io.tiff import open_tiff
from hdrbench.io.video import open_video

__all__ = ["open_clip", "open_files", "open_views", "write_exr", "write_png"]

OPENERS = {
    ".exr": open_exr,
    ".hdr": open_radiance,
    ".pic": open_radiance,
    ".pfm": open_pfm,
    ".tif": open_tiff,
    ".tiff": open_tiff,
    ".avif": open_avif,
    **dict.fromkeys(VIDEOS, open_video),
}


def open_clip(
    path: str | PathLike[str],
    *,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
    view: str | None = None,
    grid: str | tuple[int, int] | None = None,
) -> Clip:
    """Open a video, a still or a folder of frames. The keywords override what the files say."""
    declared = Declared.parse(
        {"transfer": transfer, "primaries": primaries, "fps": fps, "view": view, "grid": grid}, path
    )
    return replace(open_files(clip_files(Path(path), bool(grid)), declared), name=str(path))


def open_files(files: Sequence[Path], declared: Declared) -> Clip:
    """Open one file, or frames in the order given. Every header is checked now."""
    parts = [_open_file(path, declared) for path in files]
    if declared.grid and len(files) == 1 and files[0].suffix.lower() == ".exr":
        return open_views(files[0], declared).as_grid(declared.grid)
    clip = _in_turn(parts, files, declared)
    return clip.as_grid(declared.grid) if declared.grid else clip


def open_views(path: Path, declared: Declared) -> Clip:
    """The views of an EXR file, as a grid of one row."""
    views = [open_exr(path, declared.model_copy(update={"view": name})) for name in view_names(path)]
    row = _in_turn(views, [path] * len(views), declared.model_copy(update={"grid": (1, len(views))}))
    return replace(row, name=str(path)).as_grid((1, len(views)))


def _in_turn(parts: Sequence[Clip], files: Sequence[Path], declared: Declared) -> Clip:
    first = parts[0]
    if len(parts) == 1:
        return replace(first, fps=declared.fps, timing=None) if declared.fps else first
    for part in parts:
        if part.shape != first.shape:
            sizes = f"{part.width}×{part.height}, but {files[0].name} is {first.width}×{first.height}"
            raise InputError(f"{part.name}: frames change size: it is {sizes}")
        if (part.curve, part.absolute) != (first.curve, first.absolute):
            raise InputError(f"{part.name}: its encoding differs from that of {files[0].name}")

    def read(index: int) -> np.ndarray:
        return parts[index].read(0)

    def exact(index: int) -> np.ndarray:
        return parts[index].light(0)

    assumed = () if declared.fps or declared.grid else (f"frames are taken to play at {DEFAULT_FPS:g} fps",)
    return replace(
        first,
        name=str(files[0].parent),
        length=len(parts),
        read=read,
        exact=exact if any(part.exact for part in parts) else None,
        fps=declared.fps or DEFAULT_FPS,
        notes=(*dict.fromkeys(note for part in parts for note in part.notes), *assumed),
    )


def _open_file(path: Path, declared: Declared) -> Clip:
    with reading(path):
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
    return OPENERS.get(path.suffix.lower(), open_picture)(path, declared)
