"""What `score` is given: files, clips or arrays, opened and checked to belong together frame by frame."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import cast, get_args

import numpy as np
import torch

from hdrbench.core.encoding import Curve, Declared
from hdrbench.core.errors import InputError
from hdrbench.core.files import clip_files
from hdrbench.imaging.clip import Clip
from hdrbench.io import open_clip
from hdrbench.methods.outputs import as_array

Source = str | PathLike[str] | Clip | np.ndarray | torch.Tensor | Sequence[np.ndarray | torch.Tensor]


def open_source(source: Source, role: str, declared: Declared, hdr: bool) -> Clip:
    """Open one of the things that `score` takes.

    Args:
        source: A path, a clip, or frames in memory.
        role: What to call frames in memory, such as "the test".
        declared: What the user states about it.
        hdr: Whether it must be HDR. A photo with a gain map then gives its HDR side, and otherwise its SDR.

    Returns:
        The clip.
    """
    if isinstance(source, str | PathLike):
        clip = open_clip(source, **declared.model_dump(), hdr=hdr)
    else:
        clip = _as_declared(source if isinstance(source, Clip) else _of_frames(source, role), declared)
    return clip.require_hdr() if hdr else clip.require_sdr()


def open_pair(
    test: Source, reference: Source, of_test: Declared, of_reference: Declared, of_both: Declared
) -> tuple[Clip, Clip]:
    """Open an output and its ground truth.

    A transfer function that is stated for both passes over a side that cannot have one, such as an EXR
    file, provided that the other side takes it.

    Args:
        test: The output.
        reference: The ground truth.
        of_test: What the user states about the output alone.
        of_reference: The same of the ground truth.
        of_both: What the user states about both. A side's own statement goes before it.

    Returns:
        The two clips.
    """
    clips, passed_over = [], False
    for source, role, own in ((test, "the test", of_test), (reference, "the reference", of_reference)):
        declared = combined(of_both, own)
        try:
            clips.append(open_source(source, role, declared, hdr=True))
        except InputError as refusal:
            if not of_both.transfer or own.transfer or passed_over:
                raise
            passed_over = True
            clips.append(_open_linear(source, role, declared, refusal))
    return clips[0], clips[1]


def combined(general: Declared, own: Declared) -> Declared:
    """Put two statements about a file together.

    Args:
        general: One that is about several files.
        own: One that is about this file, and goes first.

    Returns:
        All that they state.
    """
    return general.model_copy(update=own.model_dump(exclude_none=True))


def require_same_numbers(sources: Sequence[Source | None], of_views: bool) -> None:
    """Refuse folders whose frames are numbered differently, since they are probably offset in time.

    Args:
        sources: What `score` was given. Only folders are compared.
        of_views: Whether the folders hold the views of a grid, which may be numbered by row and column.
    """
    paths = [Path(source).expanduser() for source in sources if isinstance(source, str | PathLike)]
    numbered = {path: _numbers(path, of_views) for path in paths if path.is_dir()}
    numbered = {folder: numbers for folder, numbers in numbered.items() if all(numbers)}
    if len(set(numbered.values())) < 2:
        return
    kind = "views" if of_views else "frames"
    ranges = ", and ".join(f"{folder} has {kind} {_range(numbers)}" for folder, numbers in numbered.items())
    advice = f"To pair them by number, keep only the {kind} that every folder has."
    if len({len(numbers) for numbers in numbered.values()}) == 1:
        advice += " To pair them in order, first with first, add --by-position."
    raise InputError(f"the numbers differ: {ranges}. {advice}")


def _numbers(folder: Path, of_views: bool) -> tuple[tuple[int, ...], ...]:
    """For each file, the numbers that end its name: a frame's own, or a view's row and column."""
    ending = r"(?:(\d+)[\W_]*[a-z]?)?(?<!\d)(\d+)\D*$" if of_views else r"(\d+)\D*$"
    matches = (re.search(ending, file.stem) for file in clip_files(folder, of_views))
    return tuple(tuple(int(n) for n in match.groups() if n) if match else () for match in matches)


def _range(numbers: Sequence[tuple[int, ...]]) -> str:
    first, last = (",".join(map(str, end)) for end in (numbers[0], numbers[-1]))
    return f"{first}–{last}"


def _open_linear(source: Source, role: str, declared: Declared, refusal: InputError) -> Clip:
    """The source without the stated transfer function, if it is linear light. Otherwise `refusal` stands."""
    try:
        return open_source(source, role, declared.model_copy(update={"transfer": None}), hdr=True)
    except InputError:
        raise refusal from None


def _of_frames(source: np.ndarray | torch.Tensor | Sequence[np.ndarray | torch.Tensor], role: str) -> Clip:
    if isinstance(source, Sequence):
        frames = [as_array(frame) for frame in source]
    else:
        array = as_array(source)
        frames = list(array) if array.ndim == 4 else [array]
    shapes = sorted({frame.shape for frame in frames})
    if len(shapes) != 1 or len(shapes[0]) != 3 or 3 not in (shapes[0][0], shapes[0][2]) or 0 in shapes[0]:
        found = " and ".join(map(str, shapes)) or "none"
        raise InputError(f"{role} needs frames of height × width × 3 or 3 × height × width, and has {found}")
    if shapes[0][2] != 3:
        frames = [np.moveaxis(frame, 0, -1) for frame in frames]
    if all(frame.dtype == np.uint8 for frame in frames):
        return Clip.of(frames, role).map(np.ascontiguousarray)
    if any(frame.dtype.kind != "f" for frame in frames):
        raise InputError(f"{role} holds {frames[0].dtype}, where HDR is floating-point and SDR is uint8")
    return Clip.of(frames, role).map(lambda frame: np.ascontiguousarray(frame, np.float32))


def _as_declared(clip: Clip, declared: Declared) -> Clip:
    """Frames in memory are Rec.709 already, so only an SDR curve, the rate and the grid can be stated."""
    if clip.curve and declared.transfer in get_args(Curve):
        clip = replace(clip, curve=cast(Curve, declared.transfer))
    elif declared.transfer not in (None, "linear"):
        raise InputError(f"{clip.name}: frames in memory cannot be read as {declared.transfer}")
    if declared.primaries not in (None, "rec709"):
        raise InputError(f"{clip.name}: frames in memory are Rec.709, and not {declared.primaries}")
    if declared.fps:
        clip = replace(clip, fps=declared.fps, timing=None)
    return clip.as_grid(declared.grid) if declared.grid else clip
