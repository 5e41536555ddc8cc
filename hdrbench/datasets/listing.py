"""From a card and a folder to a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from platformdirs import user_data_path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.files import clip_files, frame_number, in_sequence, paired_files
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.layouts import find_scenes, frames_in, locate, scenes_in

GAIN_MAP_SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".hif", ".avif"}  # these can hold one


def default_root(name: str, card: DatasetCard) -> Path:
    """Find the folder in which a dataset lies unless the user names another.

    Args:
        name: The dataset's name.
        card: Its card.

    Returns:
        A folder in $HDRBENCH_DATA, or else in the user's data folder. It need not exist.
    """
    data = Path(os.environ.get("HDRBENCH_DATA") or user_data_path("hdrbench"))
    return data.expanduser() / (card.shares or name)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Test whether the user's choice of scenes includes one.

    Args:
        name: The scene's name.
        patterns: Names or shell patterns. An empty list chooses every scene.

    Returns:
        Whether the scene is chosen.
    """
    return not patterns or any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def stated_scenes(card: DatasetCard) -> list[str]:
    """List the scenes that a card names.

    Args:
        card: The card.

    Returns:
        Their names, or nothing if the dataset is whatever its folder holds.
    """
    return list(card.sequences or card.scenes or [Path(download.file).stem for download in card.downloads])


def list_dataset(
    name: str, card: DatasetCard, root: Path, patterns: Sequence[str], frames: int | None
) -> Dataset:
    """Find the files of a dataset's scenes. Only the chosen scenes are looked into.

    Args:
        name: The dataset's name.
        card: Its card.
        root: Its folder, or its one file.
        patterns: Names or shell patterns of the scenes to take. An empty list takes all.
        frames: If given, only so many of each clip's first frames are used.

    Returns:
        The dataset, with notes on what was left out.
    """
    notes: list[str] = []
    found = find_scenes(card, root, notes)
    whole = stated_scenes(card) or list(found)
    if whole and not any(matches(scene, patterns) for scene in [*whole, *found]):
        raise InputError(f"{name}: {unknown('scene', patterns[0], whole)}")
    chosen = {scene: path for scene, path in found.items() if matches(scene, patterns)}
    if not chosen:
        raise InputError(_how_to_get(name, card, root, notes))

    inputs = scenes_in(locate(root, card.inputs), notes)
    if unmatched := [scene for scene in inputs if scene not in found and matches(scene, patterns)]:
        notes.append(f"Left out, as inputs with no reference: {', '.join(unmatched)}.")
    limit = None if card.is_grid else frames
    scenes = []
    incomplete: list[str] = []
    for scene, path in chosen.items():
        files = [] if path is None else _files(scene, path, card, incomplete)[:limit]
        given = paired_files(inputs[scene], files, limit, bool(card.grid)) if scene in inputs else ()
        scenes.append(_with_own_input(Scene(name, scene, card, tuple(files), limit, given)))
    if incomplete:
        notes.append(f"Frame numbers here differ from the dataset's: {', '.join(incomplete)}.")
    if card.layout == "folder" and all(scene.inputs for scene in scenes):
        card = card.model_copy(update={"layout": "photos"})
    coverage = tuple(_coverage_notes(name, card, list(chosen), whole))
    all_notes = (*coverage, *notes, *_reading_notes(card, limit))
    folder = None if card.layout == "rendered" else root
    return Dataset(name, card, folder, tuple(scenes), all_notes, coverage=coverage)


def _with_own_input(scene: Scene) -> Scene:
    """A photo with a gain map holds both its reference and its input."""
    if scene.card.layout == "photos":
        return replace(scene, inputs=scene.files)
    if (
        scene.card.layout == "folder"
        and scene.is_still
        and scene.files[0].suffix.lower() in GAIN_MAP_SUFFIXES
    ):
        from hdrbench.io import has_gain_map  # imports torch, which other datasets can do without

        if has_gain_map(scene.files[0]):
            return replace(scene, inputs=scene.files)
    return scene


def _coverage_notes(name: str, card: DatasetCard, chosen: list[str], whole: list[str]) -> list[str]:
    notes = []
    if extra := sorted(set(chosen) - set(whole)):
        notes.append(f"Scored, though not part of {name}: {', '.join(extra)}.")
    if set(whole) - set(chosen) or len(chosen) < (card.count or 0):
        part = f"{len(chosen)} of its {card.count or len(whole)} scenes"
        notes.append(f"Part of {name}, {part}: {', '.join(chosen)}.")
    elif card.count and len(chosen) > card.count:
        notes.append(f"{len(chosen)} scenes are here, where {name} has {card.count}.")
    return notes


def _reading_notes(card: DatasetCard, frames: int | None) -> list[str]:
    notes = []
    if card.assumptions:
        notes.append(" ".join(card.assumptions.split()))
    if card.longest_side:
        notes.append(f"Frames are reduced by a whole factor, to at most {card.longest_side} pixels a side.")
    if frames:
        first = "frame" if frames == 1 else f"{frames} frames"
        notes.append(f"Only the first {first} of each clip.")
    return notes


def _how_to_get(name: str, card: DatasetCard, root: Path, notes: list[str]) -> str:
    problem = "holds none of the scenes asked for" if root.exists() else "does not exist"
    lines = [f"dataset {name}: {root} {problem}.", *notes]
    if card.obtain:
        lines += [card.obtain.strip(), f"Put it in {root}, or name its folder with --root."]
    return "\n".join(lines)


def _files(scene: str, path: Path, card: DatasetCard, incomplete: list[str]) -> list[Path]:
    """A scene's files in order. If its frame numbers are not the card's, that is added to `incomplete`."""
    if card.layout != "sequences":
        return clip_files(path, bool(card.grid))
    files = in_sequence(frames_in(path, card))
    if scene not in card.sequences:
        return files
    held = frame_number(files[0]), frame_number(files[-1])
    first, last = card.sequences[scene]
    if held != (first, last):
        incomplete.append(f"{scene} ({held[0]}–{held[1]} of {first}–{last})")
    return files
