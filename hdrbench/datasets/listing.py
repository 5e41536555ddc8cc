"""From a card and a folder to a dataset."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from platformdirs import user_data_path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.files import clip_files, frame_number, in_sequence, paired_files
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.layouts import find_scenes, frames_in, locate, scenes_in


def default_root(name: str, card: DatasetCard) -> Path:
    data = Path(os.environ.get("HDRBENCH_DATA") or user_data_path("hdrbench"))
    return data.expanduser() / (card.shares or name)


def matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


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

    inputs = scenes_in(locate(root, card.inputs), notes)
    if unmatched := [scene for scene in inputs if scene not in found and matches(scene, patterns)]:
        notes.append(f"Left out, as inputs with no reference: {', '.join(unmatched)}.")
    scenes, limit = [], None if card.is_grid else frames
    incomplete: list[str] = []
    for scene, path in found.items():
        if matches(scene, patterns):
            files = [] if path is None else _files(scene, path, card, incomplete)[:limit]
            given = paired_files(inputs[scene], files, limit, bool(card.grid)) if scene in inputs else ()
            scenes.append(Scene(name, scene, card, tuple(files), limit, given))
    names = [scene.name for scene in scenes]
    if set(whole) - set(names) or len(names) < (card.count or 0):
        part = f"{len(names)} of its {card.count or len(whole)} scenes"
        notes.insert(0, f"Part of {name}, {part}: {', '.join(names)}.")
    elif card.count and len(names) > card.count:
        notes.insert(0, f"{len(names)} scenes are here, where {name} has {card.count}.")
    if extra := sorted(set(names) - set(whole)):
        notes.insert(0, f"Scored, though not part of {name}: {', '.join(extra)}.")
    if incomplete:
        notes.append(f"Frame numbers here differ from the dataset's: {', '.join(incomplete)}.")
    if card.assumptions:
        notes.append(" ".join(card.assumptions.split()))
    if limit:
        notes.append(f"Only the first {f'{frames} frames' if frames != 1 else 'frame'} of each clip.")
    return Dataset(name, card, None if card.layout == "rendered" else root, tuple(scenes), tuple(notes))


def _how_to_get(name: str, card: DatasetCard, root: Path, notes: list[str]) -> str:
    problem = "holds none of the scenes asked for" if root.exists() else "does not exist"
    advice = (
        f"{card.obtain.strip()}\nPut it in {root}, or name its folder with --root." if card.obtain else ""
    )
    return "\n".join(filter(None, [f"dataset {name}: {root} {problem}.", *notes, advice]))


def _files(scene: str, path: Path, card: DatasetCard, incomplete: list[str]) -> list[Path]:
    if card.layout != "sequences":
        return clip_files(path, bool(card.grid))
    files = in_sequence(frames_in(path, card))
    if scene not in card.sequences:
        return files
    held, (first, last) = (frame_number(files[0]), frame_number(files[-1])), card.sequences[scene]
    if held != (first, last):
        incomplete.append(f"{scene} ({held[0]}–{held[1]} of {first}–{last})")
    return files
