"""From what the user names to datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.download import fetch
from hdrbench.core import plugins
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError, unknown
from hdrbench.datasets import Dataset
from hdrbench.datasets.listing import default_root, list_dataset, matches, stated_scenes


def find_dataset(
    spec: str,
    root: Path | None,
    patterns: Sequence[str],
    frames: int | None,
    declared: Declared | None = None,
) -> Dataset:
    """Find the dataset that the user names, and download those of its pinned files that are missing.

    Args:
        spec: A dataset's name, the path of a card, or the path of a folder or file of scenes.
        root: The folder of a named dataset, if it is not the default one.
        patterns: Names or shell patterns of the scenes to take. An empty list takes all.
        frames: If given, only so many of each clip's first frames are used.
        declared: What the user states about its files, which overrides the card.

    Returns:
        The dataset.

    Example:
        >>> [scene.name for scene in find_dataset("demo", None, ["s*"], None).scenes]
        ['street', 'sunset', 'stage']
    """
    name, card, home = _card_of(spec, root)
    stated = declared.model_dump(exclude_none=True) if declared else {}
    if card.layout == "rendered" and (root or stated.keys() - {"grid"}):
        raise InputError(f"{name} is rendered, so --{'root' if root else min(stated)} does not apply to it")
    card = card.model_copy(update=stated)
    home = (root or home).expanduser().resolve()
    if root and home.is_dir() and any(home.iterdir()):
        # A folder that the user points at is taken as it is, even if it holds only part of the dataset.
        dataset = list_dataset(name, card, home, patterns, frames)
    else:
        dataset = load_dataset(name, card, home, patterns, frames)
    options = [f"Read with --{key} {value}." for key, value in stated.items()]
    return replace(dataset, notes=(*dataset.notes, *options))


def _card_of(spec: str, root: Path | None) -> tuple[str, DatasetCard, Path]:
    """The dataset's name, its card and its default folder."""
    known = DatasetCard.built_in()
    path = known.get(spec) or Path(spec).expanduser()
    if path.suffix == ".toml":
        card = DatasetCard.load(path)
        home = plugins.path_from(path.parent, card.root) if card.root else default_root(path.stem, card)
        return path.stem, card, home
    if root:
        raise InputError(f"--root goes with a dataset's name or card, and '{spec}' is neither")
    card = DatasetCard()
    if path.exists() or len(path.parts) > 1:
        home = path.resolve()
        return home.stem if home.is_file() else home.name, card, home
    if default_root(spec, card).is_dir():
        return spec, card, default_root(spec, card)
    raise InputError(f"{unknown('dataset', spec, known)} No file or folder has that name either.")


def load_dataset(
    name: str, card: DatasetCard, root: Path, patterns: Sequence[str], frames: int | None
) -> Dataset:
    """Download the missing files of the chosen scenes, and list the dataset.

    Args:
        name: The dataset's name.
        card: Its card.
        root: Its folder.
        patterns: Names or shell patterns of the scenes to take. An empty list takes all.
        frames: If given, only so many of each clip's first frames are used.

    Returns:
        The dataset.
    """
    chosen = [scene for scene in stated_scenes(card) if matches(scene, patterns)]
    needed = {download for scene in chosen for download in card.downloads_of(scene)}
    root = root.resolve()
    fetch([d for d in card.downloads if d in needed or matches(Path(d.file).stem, patterns)], root)
    return list_dataset(name, card, root, patterns, frames)


def require_scenes(datasets: Sequence[Dataset], patterns: Sequence[str]) -> None:
    """Refuse a `--scene` that chose nothing, which is most likely a typing error.

    Args:
        datasets: The datasets of a run.
        patterns: The names or shell patterns that the user gave.
    """
    for pattern in patterns:
        if not any(matches(scene.name, [pattern]) for dataset in datasets for scene in dataset.scenes):
            raise InputError(f"--scene {pattern} matches no scene of {', '.join(d.name for d in datasets)}")
