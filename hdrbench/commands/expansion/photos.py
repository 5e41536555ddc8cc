"""The part of `expand` that is about photos: one HDR still, or a folder of them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from hdrbench import __version__
from hdrbench.core.atomic import read_json, replacing, write_json
from hdrbench.core.errors import InputError, JobsFailed, unknown
from hdrbench.core.files import MANIFEST, entries, in_sequence, is_image, is_one_series, is_video
from hdrbench.core.folders import claim_folder
from hdrbench.core.progress import bar, say
from hdrbench.imaging.clip import Clip
from hdrbench.io.stills.hdr_photo import gain_map_jpeg, pq_avif, pq_png

PhotoFormat = Literal["jpg", "avif", "png", "exr"]
PHOTO_SUFFIXES: tuple[str, ...] = (".jpg", ".jpeg", ".avif", ".png")  # what `write_photo` writes

_CAMERA_SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".hif"}
# The names of DCF, such as IMG_4100, DSCF0012 and _DSC0012, and those of phones, which hold the date.
_CAMERA_NAME = re.compile(r"[A-Z_][A-Z0-9_]{3}\d{4}|(?:[A-Z]+[_-])?20\d{6}[_-]\w+")
_FORMAT_CHOICE = f"--format {'|'.join(get_args(PhotoFormat))}"
_NAMES_SHOWN = 5


def write_photo(source: Path | None, sdr: Clip, hdr: np.ndarray, out: Path) -> list[str]:
    """Write one HDR still, which appears only once it is complete.

    Args:
        source: The file that `sdr` was read from, if any. Its metadata is kept where the format allows.
        sdr: The SDR picture, as a clip of one frame.
        hdr: Height × width × linear Rec.709 in cd/m², as float32. It may be overwritten.
        out: The file to write. Its suffix, one of `PHOTO_SUFFIXES`, chooses the format.

    Returns:
        Notes on the file, for the user.
    """
    match out.suffix.lower():
        case ".avif":
            data, notes = pq_avif(hdr, source)
        case ".png":
            data, notes = pq_png(hdr, source)
        case _:
            data, notes = gain_map_jpeg(hdr, sdr, source)
    with replacing(out) as partial:
        partial.write_bytes(data)
    return notes


def assumed_format(folder: Path, to_folder: bool) -> PhotoFormat | None:
    """Decide whether a folder holds separate photos or the frames of a clip, and tell the user.

    It is for when none of --format, --fps and --grid settles the matter. JPEG and HEIC files are
    taken for photos if a camera named them, or if their names are not one numbered series.

    Args:
        folder: The input folder.
        to_folder: Whether the output is a folder. A single file can only be made from a clip.

    Returns:
        `exr` for photos, since that is what an output folder holds by default, and None for frames.

    Raises:
        InputError: If the files are taken for frames and are not one unbroken sequence.
    """
    pictures = [path for path in entries(folder) if is_image(path)]
    if len(pictures) < 2:
        return None
    from_camera = any(path.suffix.lower() in _CAMERA_SUFFIXES for path in pictures)
    named_by_camera = all(_CAMERA_NAME.fullmatch(path.stem) for path in pictures)
    if to_folder and from_camera and (named_by_camera or not is_one_series(pictures)):
        say(
            f"{folder}: its {len(pictures)} pictures are taken for separate photos, and written as EXR. "
            f"Give {_FORMAT_CHOICE} to choose their format, or --fps if they are the frames of a video."
        )
        return "exr"
    as_photos = f"If they are separate photos, give {_FORMAT_CHOICE} and a folder to write."
    try:
        in_sequence(pictures)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. {as_photos}") from error
    say(f"{folder}: its {len(pictures)} pictures are taken for the frames of a video. {as_photos}")
    return None


def expand_photos(
    folder: Path, out: Path, format: str, convert: Callable[[Path, Path], object], overwrite: bool
) -> list[Path]:
    """Convert each picture in a folder on its own, keeping its name, and go on past those that fail.

    Args:
        folder: The folder of SDR photos.
        out: The folder to write. It must be new, empty or written by an earlier such call.
        format: One of `PhotoFormat`.
        convert: Expands one photo into one file, given both paths.
        overwrite: Whether to convert photos again whose output exists. Without it, only the others are
            converted, so that an interrupted command can be repeated.

    Returns:
        The output file of each photo.

    Raises:
        JobsFailed: After all the others are written, if some photos could not be converted.
    """
    suffix = format.lower().removeprefix(".").replace("jpeg", "jpg")
    if suffix not in get_args(PhotoFormat):
        raise unknown("format", format, get_args(PhotoFormat))
    out = out.expanduser()
    targets = _targets(_photos(folder), out, suffix)
    _claim(out, folder, list(targets.values()))
    waiting = [photo for photo, target in targets.items() if overwrite or not target.exists()]
    if not waiting:
        raise InputError(
            f"{out}: exists already, with all of these photos. Give --overwrite to replace them."
        )
    if len(waiting) < len(targets):
        say(f"{out}: {len(targets) - len(waiting)} photo(s) are there already, and stay without --overwrite.")

    failed = []
    with bar("Expanding photos", len(waiting)) as advance_to:
        for done, photo in enumerate(waiting, 1):
            say(f"[{done}/{len(waiting)}] {photo.name}")
            try:
                convert(photo, targets[photo])
            except (InputError, JobsFailed) as error:
                say(f"Not converted: {error}")
                failed.append(photo)
            advance_to(done)
    if failed:
        raise JobsFailed(f"{len(failed)} of {len(waiting)} photo(s) were not converted: {_listed(failed)}")
    return list(targets.values())


def _photos(folder: Path) -> list[Path]:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "no such folder"
        raise InputError(
            f"{folder}: {problem}. --format is for a folder of photos; a file goes by its suffix."
        )
    inside = [path for path in entries(folder) if path.name != MANIFEST]
    photos = [path for path in inside if is_image(path) and not path.is_dir()]
    if not photos:
        raise InputError(f"{folder}: holds no photos")
    if others := sorted(set(inside) - set(photos)):
        say(f"{folder}: {len(others)} other file(s) or folder(s) are left out: {_listed(others)}.")
    return photos


def _targets(photos: Sequence[Path], out: Path, suffix: str) -> dict[Path, Path]:
    """Each photo's output. Photos that share a stem, such as a.heic and a.jpg, keep their whole names."""
    stems = Counter(photo.stem.casefold() for photo in photos)  # some file systems ignore case
    targets = {}
    for photo in photos:
        name = photo.stem if stems[photo.stem.casefold()] == 1 else photo.name
        targets[photo] = out / f"{name}.{suffix}"
    for target, count in Counter(targets.values()).items():
        if count > 1:
            raise InputError(f"{photos[0].parent}: two photos would be written to {target}. Rename one.")
    return targets


def _claim(out: Path, folder: Path, targets: Sequence[Path]) -> None:
    """Make sure that `out` is ours and that no target is a file of the user's, and record the targets."""
    if is_image(out) or is_video(out):
        raise InputError(f"{out}: --format writes a folder of photos. Name a folder.")
    record = read_json(out / MANIFEST) if out.is_dir() else None
    earlier = record.get("photos") if isinstance(record, dict) else None
    claim_folder(out, lambda _: isinstance(earlier, list), [folder])
    names = set(map(str, earlier)) if isinstance(earlier, list) else set()
    for target in targets:
        if target.exists() and target.name not in names:
            raise InputError(
                f"{out}: holds {target.name}, which hdrbench did not write. Choose another folder."
            )
    names.update(target.name for target in targets)
    write_json(out / MANIFEST, {"hdrbench": __version__, "photos": sorted(names)})


def _listed(paths: Sequence[Path]) -> str:
    names = ", ".join(path.name for path in paths[:_NAMES_SHOWN])
    return f"{names} and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else names
