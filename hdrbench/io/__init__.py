"""Files to clips, and back. This package is the only one that decodes or encodes files.

The subpackages `video`, `stills` and `linear` hold the formats. The modules beside them hold what the
formats share, above all the `description` of a picture and the `signal` that its codes stand for.
"""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from hdrbench.core.encoding import DEFAULT_FPS, Declared, Gamut, Transfer
from hdrbench.core.errors import InputError, reading
from hdrbench.core.files import clip_files, is_video
from hdrbench.imaging.clip import Clip
from hdrbench.io.linear.exr import open_exr, view_names, write_exr
from hdrbench.io.stills.gain_map import has_gain_map, open_hdr_side
from hdrbench.io.stills.opening import open_still
from hdrbench.io.stills.png import write_png
from hdrbench.io.video.opening import open_video

__all__ = ["has_gain_map", "open_clip", "open_files", "open_views", "write_exr", "write_png"]


def open_clip(
    path: str | PathLike[str],
    *,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
    view: str | None = None,
    grid: str | tuple[int, int] | None = None,
    hdr: bool = False,
) -> Clip:
    """Open a video, a still or a folder of frames. Headers are checked now, and pixels read when asked for.

    Args:
        path: The file or folder.
        transfer: The transfer function, overriding what the files state.
        primaries: The colour primaries, overriding what the files state.
        fps: The frame rate. Default: a video's own timing, and 30 for a folder of frames.
        view: The part, view or layer of an EXR file.
        grid: The rows and columns of a camera array, such as "3x3", if the files are its views.
        hdr: Whether to open the HDR side of a photo with a gain map, in place of its SDR side.
            Other files are opened as they are.

    Returns:
        The clip: 8-bit codes for SDR, and linear Rec.709 for HDR.

    Raises:
        InputError: If a file is missing, damaged or unsupported, or the frames are not one sequence.

    Example:
        >>> write_exr(Path("grey.exr"), np.full((2, 4, 3), 0.5))
        >>> clip = open_clip("grey.exr")
        >>> clip.shape, clip[0][0, 0].tolist()
        ((1, 2, 4), [0.5, 0.5, 0.5])
    """
    declared = Declared.parse(
        {"transfer": transfer, "primaries": primaries, "fps": fps, "view": view, "grid": grid}, path
    )
    files = clip_files(Path(path).expanduser(), bool(grid))
    return replace(open_files(files, declared, hdr), name=str(path))


def open_files(files: Sequence[Path], declared: Declared, hdr: bool = False) -> Clip:
    """Open one file, or several as the frames or views of one clip. Every header is checked now.

    Args:
        files: The files, in order.
        declared: What the user states, which overrides the files.
        hdr: Whether to open the HDR side of a photo with a gain map. Other files are opened as they are.

    Returns:
        The clip.
    """
    parts = [_open_file(path, declared, hdr) for path in files]
    if declared.grid and len(files) == 1 and files[0].suffix.lower() == ".exr":
        return open_views(files[0], declared).as_grid(declared.grid)
    clip = _joined(parts, files, declared)
    return clip.as_grid(declared.grid) if declared.grid else clip


def open_views(path: Path, declared: Declared) -> Clip:
    """Open the views of a multi-view EXR file.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A grid of one row.
    """
    views = [open_exr(path, declared.model_copy(update={"view": name})) for name in view_names(path)]
    row = _joined(views, [path] * len(views), declared.model_copy(update={"grid": (1, len(views))}))
    return replace(row, name=str(path)).as_grid((1, len(views)))


def _joined(parts: Sequence[Clip], files: Sequence[Path], declared: Declared) -> Clip:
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


def _open_file(path: Path, declared: Declared, hdr: bool) -> Clip:
    with reading(path):
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
    if is_video(path):
        return open_video(path, declared)
    if hdr and has_gain_map(path):
        return open_hdr_side(path, declared)
    return open_still(path, declared)
