"""Files to clips. This package is the only one that imports codecs."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from hdrbench.clip import Clip
from hdrbench.encoding import DEFAULT_FPS, Declared, Gamut, Transfer
from hdrbench.errors import InputError, reading
from hdrbench.files import clip_files, is_video
from hdrbench.io.exr import open_exr, write_exr
from hdrbench.io.picture import open_picture
from hdrbench.io.radiance import open_radiance
from hdrbench.io.video import open_video

__all__ = ["open_clip", "open_files", "write_exr"]

LINEAR_FORMATS = {".exr": open_exr, ".hdr": open_radiance, ".pic": open_radiance}


def open_clip(
    path: str | PathLike[str],
    *,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
) -> Clip:
    """Open a video, a still or a folder of frames. The keywords override what the files say."""
    declared = Declared.parse({"transfer": transfer, "primaries": primaries, "fps": fps}, path)
    return replace(open_files(clip_files(Path(path)), declared), name=str(path))


def open_files(files: Sequence[Path], declared: Declared) -> Clip:
    """Open one file, or frames in the order given. Every header is checked now."""
    parts = [_open_file(path, declared) for path in files]
    first = parts[0]
    if len(parts) == 1:
        return replace(first, fps=declared.fps or first.fps)
    for part in parts:
        if part.shape != first.shape:
            sizes = f"{part.width}×{part.height}, but {files[0].name} is {first.width}×{first.height}"
            raise InputError(f"{part.name}: frames change size: it is {sizes}")
        if (part.curve, part.absolute) != (first.curve, first.absolute):
            raise InputError(f"{part.name}: its encoding differs from that of {files[0].name}")

    def read(index: int) -> np.ndarray:
        return parts[index].read(0)

    assumed = () if declared.fps else (f"frames are taken to play at {DEFAULT_FPS:g} fps",)
    return replace(
        first,
        name=str(files[0].parent),
        length=len(parts),
        read=read,
        fps=declared.fps or DEFAULT_FPS,
        notes=first.notes + assumed,
    )


def _open_file(path: Path, declared: Declared) -> Clip:
    with reading(path):
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
    if opener := LINEAR_FORMATS.get(path.suffix.lower()):
        if declared.transfer not in (None, "linear"):
            raise InputError(f"{path}: this format holds linear light, not {declared.transfer}")
        return opener(path, declared)
    return (open_video if is_video(path) else open_picture)(path, declared)
