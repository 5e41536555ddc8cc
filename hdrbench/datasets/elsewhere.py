"""Outputs that were made elsewhere, paired with a dataset's scenes by name."""

from collections.abc import Sequence
from pathlib import Path

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.files import paired_files
from hdrbench.datasets import Dataset
from hdrbench.datasets.layouts import locate_all, scenes_in

RELEASED = "released"


def outputs_for(dataset: Dataset, folder: Path) -> dict[str, tuple[Path, ...]]:
    """The files of each scene's output."""
    if not folder.exists():
        raise InputError(f"{folder}: no such file or folder")
    found = scenes_in(folder, [])
    if dataset.root and dataset.root.is_file():  # a lone clip's output needs no folder around it
        found.setdefault(dataset.scenes[0].name, folder)
    if missing := [scene.name for scene in dataset.scenes if scene.name not in found]:
        raise InputError(
            f"{folder}: has no output for {len(missing)} scene(s): {', '.join(missing[:9])}. "
            "Name each file or folder after its scene, or choose scenes with --scene."
        )
    return {
        scene.name: paired_files(found[scene.name], scene.files, scene.frames, dataset.card.is_grid)
        for scene in dataset.scenes
    }


def released_specs(spec: str, datasets: Sequence[Dataset]) -> list[str]:
    """`released` or `released:NAME` as LABEL=FOLDER, for the outputs that come with a dataset."""
    word, _, name = spec.partition(":")
    if word != RELEASED:
        return [spec]
    dataset, pattern = datasets[0], datasets[0].card.released
    if len(datasets) > 1 or not pattern or not dataset.root:
        raise InputError(f"--method {spec} goes with one dataset that comes with outputs, such as sihdr")
    if not dataset.scenes[0].inputs:
        raise InputError(
            f"--method {spec}: those outputs are for {dataset.name}'s own inputs, not a camera's"
        )
    parts = Path(pattern).parts
    folders = {path.parts[parts.index("*") - len(parts)]: path for path in locate_all(dataset.root, pattern)}
    if not folders:
        raise InputError(f"{dataset.root}: has no {pattern}.\n{dataset.card.obtain}".strip())
    if name and name not in folders:
        raise unknown("released output", name, folders)
    return [f"{method}-{RELEASED}={folder}" for method, folder in folders.items() if name in ("", method)]
