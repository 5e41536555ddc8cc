"""Outputs that were made elsewhere, paired with a dataset's scenes by name."""

from collections.abc import Sequence
from pathlib import Path

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.files import paired_files
from hdrbench.datasets import MAX_NAMED, Dataset
from hdrbench.datasets.layouts import locate_all, scenes_in

RELEASED = "released"


def outputs_for(dataset: Dataset, folder: Path) -> dict[str, tuple[Path, ...]]:
    """Find the output for each of a dataset's scenes.

    Args:
        dataset: The dataset.
        folder: A folder with a file or subfolder named after each scene.

    Returns:
        The files of each scene's output, by the scene's name.
    """
    if not folder.exists():
        raise InputError(f"{folder}: no such file or folder")
    found = scenes_in(folder, [])
    if dataset.root and dataset.root.is_file():  # a lone clip's output needs no folder around it
        found.setdefault(dataset.scenes[0].name, folder)
    if missing := [scene.name for scene in dataset.scenes if scene.name not in found]:
        raise InputError(
            f"{folder}: has no output for {len(missing)} scene(s): {', '.join(missing[:MAX_NAMED])}. "
            "Name each file or folder after its scene, or choose scenes with --scene."
        )
    return {
        scene.name: paired_files(found[scene.name], scene.files, scene.frames, dataset.card.is_grid)
        for scene in dataset.scenes
    }


def released_specs(spec: str, datasets: Sequence[Dataset]) -> list[str]:
    """Expand `released` or `released:NAME`, which stand for the outputs that come with a dataset.

    Args:
        spec: What the user gave as a method.
        datasets: The run's datasets.

    Returns:
        LABEL=FOLDER for each of those methods. Any other `spec` is returned as it is, in a list.
    """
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
    method_part = parts.index("*") - len(parts)  # counted from the end, since the start is not fixed
    folders = {path.parts[method_part]: path for path in locate_all(dataset.root, pattern)}
    if not folders:
        raise InputError(f"{dataset.root}: has no {pattern}.\n{dataset.card.obtain}".strip())
    if name and name not in folders:
        raise unknown("released output", name, folders)
    return [f"{method}-{RELEASED}={folder}" for method, folder in folders.items() if name in ("", method)]
