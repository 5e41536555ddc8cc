"""Which files are pictures, and in what order they play. Nothing here opens one."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from hdrbench.core.errors import InputError, reading

PHOTOS = {".jpg", ".jpeg", ".heic", ".heif", ".hif", ".avif", ".png", ".webp", ".bmp"}
IMAGES = PHOTOS | {".exr", ".hdr", ".pic", ".pfm", ".tif", ".tiff"}
VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".y4m"}
LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "@eadir"}
MANIFEST, EXPOSURES = OURS = "hdrbench.json", "exposures.csv"  # what we write beside frames
LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]


def entries(folder: Path, hidden: bool = False) -> list[Path]:
    """A folder's content in natural order, less what file managers leave behind, and less hidden files."""
    with reading(folder):
        kept = [p for p in folder.iterdir() if not p.name.startswith("._" if hidden else ".")]
    return sorted((p for p in kept if p.name.lower() not in LITTER), key=natural_order)


def frame_number(path: Path) -> int:
    return _split(path)[1]


def _split(path: Path) -> tuple[tuple[str, str], int]:
    match = LAST_NUMBER.fullmatch(path.stem.lower())
    if not match:
        raise InputError(f"{path}: has no frame number, but lies in a folder of frames")
    return (match[1], match[3] + path.suffix.lower()), int(match[2])


def in_sequence(frames: list[Path]) -> list[Path]:
    """Frames in playing order. They must be one sequence, with no gap and no number twice."""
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
    """What frames are called when they are written out: as their own files are, or else by number."""
    return (
        [file.stem for file in files]
        if len(files) == length and is_image(files[0])
        else [f"{i:06d}" for i in range(length)]
    )


def paired_files(path: Path, like: Sequence[Path], limit: int | None, of_views: bool) -> tuple[Path, ...]:
    """The first `limit` files of a clip, which must be numbered as those of the scene `like` are."""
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
    """A picture, a video, or a folder of nothing but numbered frames; unlike a dataset or its card."""
    path = path.expanduser()
    if not path.is_dir():
        return is_image(path) or is_video(path)
    inside = [p for p in entries(path) if is_image(p) or is_video(p) or p.is_dir()]
    if of_views:
        return not any(p.is_dir() for p in inside)
    numbered = all(is_image(p) and LAST_NUMBER.fullmatch(p.stem) for p in inside)
    return numbered and len(inside) > 1 and len({_split(p)[0] for p in inside}) == 1


def clip_files(path: Path, of_views: bool = False) -> list[Path]:
    """The files of one clip: a video, a still, or the frames or views in a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [p for p in entries(path) if is_image(p)] if path.is_dir() else [path]
    if not files or not (is_image(files[0]) or is_video(files[0])):
        problem = "holds no frames" if path.is_dir() else "is not of a supported format"
        raise InputError(f"{path}: {problem}. hdrbench reads {' '.join(sorted(IMAGES) + sorted(VIDEOS))}")
    return files if of_views else in_sequence(files)  # views may be named by row and column
