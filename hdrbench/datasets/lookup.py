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
from hdrbench.datasets.listing import default_root, list_dataset, matches


def find_dataset(
    spec: str,
    root: Path | None,
    patterns: Sequence[str],
    frames: int | None,
    declared: Declared | None = None,
) -> Dataset:
    """By name, by the path of a card, or by the path of its files. Fetches what is pinned and missing."""
    known = DatasetCard.built_in()
    path = known.get(spec) or Path(spec).expanduser()
    if path.suffix == ".toml":
        name, card = path.stem, DatasetCard.load(path)
        home = plugins.path_from(path.parent, card.root) if card.root else default_root(name, card)
    elif root:
        raise InputError(f"--root goes with a dataset's name or card, and '{spec}' is neither")
    elif path.exists() or len(path.parts) > 1:
        home, card = path.resolve(), DatasetCard()
        name = home.stem if home.is_file() else home.name
    elif default_root(spec, DatasetCard()).is_dir():
        name, card, home = spec, DatasetCard(), default_root(spec, DatasetCard())
    else:
        raise InputError(f"{unknown('dataset', spec, known)} No file or folder has that name either.")
    stated = declared.model_dump(exclude_none=True) if declared else {}
    if (root or stated.keys() - {"grid"}) and card.layout == "rendered":
        raise InputError(f"{name} is rendered, so --{'root' if root else min(stated)} does not apply to it")
    card = card.model_copy(update=stated)
    home = (root or home).expanduser().resolve()
    # A folder that the user points at is taken as it is, even if it holds only part of the dataset.
    if not (root and home.is_dir() and any(home.iterdir())):
        fetch([d for d in card.downloads if matches(Path(d.file).stem, patterns)], home)
    dataset = list_dataset(name, card, home, patterns, frames)
    return replace(dataset, notes=(*dataset.notes, *(f"Read with --{k} {v}." for k, v in stated.items())))


def require_scenes(datasets: Sequence[Dataset], patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if not any(matches(scene.name, [pattern]) for dataset in datasets for scene in dataset.scenes):
            raise InputError(f"--scene {pattern} matches no scene of {', '.join(d.name for d in datasets)}")
