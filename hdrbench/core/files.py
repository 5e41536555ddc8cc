"""Which files are pictures, and in what order they play. Nothing here opens one."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from hdrbench.core.errors import InputError, reading

PHOTOS = {".jpg", ".jpeg", ".heic", ".heif", ".hif", ".avif", ".png", ".webp", ".bmp"}  # never floating point
IMAGES = PHOTOS | {".exr", ".hdr", ".pic", ".pfm", ".tif", ".tiff", ".jxl"}
VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".y4m"}
LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir"}  # what file managers leave behind
MANIFEST = "hdrbench.json"
EXPOSURES = "exposures.csv"
OURS = MANIFEST, EXPOSURES  # what we write beside frames
LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def is_image(path: Path) -> bool:
    """Whether a name is that of a still picture which hdrbench reads.

    Args:
        path: The file, which need not exist.

    Returns:
        True if its suffix is in `IMAGES`, in either case.
    """
    return path.suffix.lower() in IMAGES


def is_video(path: Path) -> bool:
    """Whether a name is that of a video which hdrbench reads.

    Args:
        path: The file, which need not exist.

    Returns:
        True if its suffix is in `VIDEOS`, in either case.
    """
    return path.suffix.lower() in VIDEOS


def natural_order(path: Path) -> list[str | int]:
    """Make a sort key by which `f2` comes before `f10`.

    Args:
        path: A file or folder.

    Returns:
        Its name, split into text and numbers.
    """
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def entries(folder: Path, hidden: bool = False) -> list[Path]:
    """List a folder, without what file managers leave behind.

    Args:
        folder: The folder.
        hidden: Whether to include names that start with a dot. macOS's `._` files are never included.

    Returns:
        Its files and folders, in natural order.
    """
    with reading(folder):
        kept = [path for path in folder.iterdir() if not path.name.startswith("._" if hidden else ".")]
    return sorted((path for path in kept if path.name.lower() not in LITTER), key=natural_order)


def frame_number(path: Path) -> int:
    """Read a frame's number from its name.

    Args:
        path: The frame's file.

    Returns:
        The last number in its stem.

    Raises:
        InputError: If the name has no number.
    """
    return _split(path)[1]


def _split(path: Path) -> tuple[tuple[str, str], int]:
    """The text before and after a frame's number, which all frames of a series share, and the number."""
    match = LAST_NUMBER.fullmatch(path.stem.lower())
    if not match:
        raise InputError(f"{path}: has no frame number, but lies in a folder of frames")
    return (match[1], match[3] + path.suffix.lower()), int(match[2])


def is_one_series(files: Sequence[Path]) -> bool:
    """Whether names differ only in their last number. The numbers may have gaps.

    Args:
        files: The files.

    Returns:
        True if all are numbered and share the rest of their name.
    """
    numbered = all(LAST_NUMBER.fullmatch(path.stem) for path in files)
    return numbered and len({_split(path)[0] for path in files}) == 1


def in_sequence(frames: list[Path]) -> list[Path]:
    """Put frames in playing order.

    Args:
        frames: Their files. A single one needs no number.

    Returns:
        The files, by rising number.

    Raises:
        InputError: If they are not one series, or a number is missing or occurs twice.
    """
    if len(frames) == 1:
        return frames
    numbered = sorted((*_split(path), path) for path in frames)
    for (pattern, number, path), (next_pattern, next_number, next_path) in pairwise(numbered):
        pair = f"{path.name} and {next_path.name}"
        if pattern != next_pattern:
            raise InputError(f"{path.parent}: {pair} are not of one sequence. Give each its own folder.")
        if next_number == number:
            raise InputError(f"{path.parent}: duplicate frame number {number}: {pair}")
        if next_number > number + 1:
            raise InputError(f"{path.parent}: gap in the frames: {number + 1} is missing between {pair}")
    return [path for _, _, path in numbered]


def frame_names(files: Sequence[Path], length: int) -> list[str]:
    """Choose the stems under which a clip's frames are written.

    Args:
        files: The files that the clip was read from.
        length: Its number of frames.

    Returns:
        The stems of the files if there is one for each frame, and else numbers from 000000.
    """
    if len(files) == length and is_image(files[0]):
        return [file.stem for file in files]
    return [f"{index:06d}" for index in range(length)]


def paired_files(path: Path, like: Sequence[Path], limit: int | None, of_views: bool) -> tuple[Path, ...]:
    """Find the files of a clip that goes with a scene, such as its SDR input or a method's output.

    Args:
        path: The clip's file or folder.
        like: The scene's own files.
        limit: How many files to take from the start, or None for all.
        of_views: Whether the files are the views of a camera array, and not frames.

    Returns:
        The files, in order.

    Raises:
        InputError: If frames are numbered otherwise than the scene's, or views named otherwise.
    """
    files = clip_files(path, of_views)[:limit]
    if of_views and len(like) > 1:
        if [file.stem for file in files] != [file.stem for file in like]:
            raise InputError(f"{path}: its views must have the names of those in {like[0].parent}")
    elif len(files) > 1:
        first = frame_number(like[0]) if len(like) > 1 else 0
        held = frame_number(files[0]), frame_number(files[-1])
        if held[0] != first or len(like) not in (0, 1, len(files)):
            wanted = f"are numbered {first}–{first + len(like) - 1}" if len(like) > 1 else "start at 0"
            raise InputError(f"{files[0].parent}: has frames {held[0]}–{held[1]}, but the scene's {wanted}")
    return tuple(files)


def is_clip(path: Path, of_views: bool) -> bool:
    """Tell one clip from a dataset or a dataset's card.

    Args:
        path: A file or folder.
        of_views: Whether a folder's files would be the views of a camera array, and not frames.

    Returns:
        True for a picture, a video, or a folder of nothing but numbered frames or views.
    """
    path = path.expanduser()
    if not path.is_dir():
        return is_image(path) or is_video(path)
    inside = [entry for entry in entries(path) if is_image(entry) or is_video(entry) or entry.is_dir()]
    if of_views:
        return not any(entry.is_dir() for entry in inside)
    return len(inside) > 1 and all(map(is_image, inside)) and is_one_series(inside)


def clip_files(path: Path, of_views: bool = False) -> list[Path]:
    """Find the files of one clip.

    Args:
        path: A video, a still, or a folder of frames or views.
        of_views: Whether a folder's files are views, whose names need not be one numbered series.

    Returns:
        The files, in order.

    Raises:
        InputError: If there is none that hdrbench reads, or frames are not one unbroken sequence.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [entry for entry in entries(path) if is_image(entry)] if path.is_dir() else [path]
    if not files or not (is_image(files[0]) or is_video(files[0])):
        problem = "holds no frames" if path.is_dir() else "is not of a supported format"
        raise InputError(f"{path}: {problem}. hdrbench reads {' '.join(sorted(IMAGES) + sorted(VIDEOS))}")
    return files if of_views else in_sequence(files)
