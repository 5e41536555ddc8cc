"""Which files are pictures, and in what order they play. Nothing here opens one."""

import re
from itertools import pairwise
from pathlib import Path

from hdrbench.errors import InputError, reading

IMAGES = {".exr", ".hdr", ".pic", ".pfm", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".avif", ".webp", ".bmp"}
VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".y4m"}
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]


def entries(folder: Path) -> list[Path]:
    """A folder's content in natural order, less hidden files and what file managers leave behind."""
    with reading(folder):
        kept = [p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in LITTER]
    return sorted(kept, key=natural_order)


def frame_number(path: Path) -> int:
    return _split(path)[1]


def _split(path: Path) -> tuple[tuple[str, str], int]:
    match = LAST_NUMBER.fullmatch(path.name.lower())
    if not match:
        raise InputError(f"{path}: has no frame number, but lies in a folder of frames")
    return (match[1], match[3]), int(match[2])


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


def clip_files(path: Path) -> list[Path]:
    """The files of one clip: a video, a still, or the frames in a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [p for p in entries(path) if is_image(p)] if path.is_dir() else [path]
    if not files or not (is_image(files[0]) or is_video(files[0])):
        problem = "holds no frames" if path.is_dir() else "is not of a supported format"
        raise InputError(f"{path}: {problem}. hdrbench reads {' '.join(sorted(IMAGES) + sorted(VIDEOS))}")
    return in_sequence(files)
