"""Finding a dataset's scenes on disk."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from platformdirs import user_data_path

from hdrbench.cards import DatasetCard
from hdrbench.datasets import Dataset, Scene
from hdrbench.errors import InputError, unknown
from hdrbench.files import clip_files, entries, frame_number, in_sequence, is_image, is_video

SEARCH_DEPTH = 4  # folders from the root down to a sequence's frames


def default_root(name: str) -> Path:
    return Path(os.environ.get("HDRBENCH_DATA") or user_data_path("hdrbench")).expanduser() / name


def matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def find_scenes(card: DatasetCard, root: Path, notes: list[str]) -> Mapping[str, Path | None]:
    """Where each scene lies. What is left out is added to `notes`."""
    if card.layout == "rendered":
        return dict.fromkeys(card.scenes)
    if not root.exists():
        return {}
    return _sequences(root, card, notes) if card.layout == "sequences" else _folder(root, notes)


def list_dataset(
    name: str, card: DatasetCard, root: Path, patterns: Sequence[str], frames: int | None
) -> Dataset:
    """The scenes under `root` that match `patterns`. Only those are looked into."""
    notes: list[str] = []
    found = find_scenes(card, root, notes)
    whole = list(card.sequences or card.scenes or [Path(d.file).stem for d in card.downloads] or found)
    if whole and not any(matches(scene, patterns) for scene in [*whole, *found]):
        raise InputError(f"{name}: {unknown('scene', patterns[0], whole)}")
    if not any(matches(scene, patterns) for scene in found):
        raise InputError(_how_to_get(name, card, root, notes))

    scenes = []
    incomplete: list[str] = []
    for scene, path in found.items():
        if matches(scene, patterns):
            files = [] if path is None else _files(scene, path, card, incomplete)
            scenes.append(Scene(name, scene, card, tuple(files[:frames]), frames))
    names = [scene.name for scene in scenes]
    if set(whole) - set(names):
        notes.insert(0, f"Part of {name}, {len(names)} of its {len(whole)} scenes: {', '.join(names)}.")
    if extra := sorted(set(names) - set(whole)):
        notes.insert(0, f"Scored, though not part of {name}: {', '.join(extra)}.")
    if incomplete:
        notes.append(f"Frame numbers here differ from the dataset's: {', '.join(incomplete)}.")
    if frames:
        notes.append(f"Only the first {frames} frames of each clip.")
    return Dataset(name, card, None if card.layout == "rendered" else root, tuple(scenes), tuple(notes))


def _how_to_get(name: str, card: DatasetCard, root: Path, notes: list[str]) -> str:
    problem = "holds none of the scenes asked for" if root.exists() else "does not exist"
    advice = (
        f"{card.obtain.strip()}\nPut it in {root}, or name its folder with --root." if card.obtain else ""
    )
    return "\n".join(filter(None, [f"dataset {name}: {root} {problem}.", *notes, advice]))


def _folder(root: Path, notes: list[str]) -> dict[str, Path]:
    """Each subfolder of frames is a scene, and so is each video or image."""
    found: dict[str, Path] = {}
    others = []
    for path in entries(root) if root.is_dir() else [root]:
        inside = entries(path) if path.is_dir() else [path]
        if any(map(is_image, inside)) or (is_video(path) and not path.is_dir()):
            name = path.name if path.is_dir() else path.stem
            if name in found:
                raise InputError(f"{path} and {found[name].name} would both be the scene '{name}'")
            found[name] = path
            others += [f"{name}/{p.name}" for p in inside if p != path and (p.is_dir() or is_video(p))]
        else:
            others.append(path.name)
    if others:
        notes.append(f"Left out, as neither a picture, a video nor a folder of frames: {', '.join(others)}.")
    return found


def _exr_folders(folder: Path, depth: int) -> Iterator[Path]:
    inside = entries(folder) if folder.is_dir() else []
    if any(path.suffix.lower() == ".exr" for path in inside):
        yield folder
    elif depth:
        for path in inside:
            yield from _exr_folders(path, depth - 1)


def _sequences(root: Path, card: DatasetCard, notes: list[str]) -> dict[str, Path]:
    """The card's sequences, wherever below `root` a copy of the dataset has put them."""
    folders = list(_exr_folders(root, SEARCH_DEPTH))
    counts = Counter(folder.name for folder in folders)
    for name in card.sequences:
        if counts[name] > 1:
            copies = " and ".join(str(folder) for folder in folders if folder.name == name)
            raise InputError(f"{name} is there twice: {copies}. Point --root at one copy.")
    if repeats := [name for name in counts if name in card.duplicates]:
        notes.append(f"Left out, as repeats of other sequences: {', '.join(repeats)}.")
    if strangers := [name for name in counts if name not in card.sequences and name not in card.duplicates]:
        notes.append(f"Left out, as not among the dataset's sequences: {', '.join(strangers)}.")
    by_name = {folder.name: folder for folder in folders}
    return {name: by_name[name] for name in card.sequences if name in by_name}


def _files(scene: str, path: Path, card: DatasetCard, incomplete: list[str]) -> list[Path]:
    if card.layout != "sequences":
        return clip_files(path)
    files = in_sequence([file for file in entries(path) if file.suffix.lower() == ".exr"])
    held, (first, last) = (frame_number(files[0]), frame_number(files[-1])), card.sequences[scene]
    if held != (first, last):
        incomplete.append(f"{scene} ({held[0]}–{held[1]} of {first}–{last})")
    return files
