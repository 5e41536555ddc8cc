"""Datasets: named scenes, each known by its files until a job opens it."""

from dataclasses import dataclass
from pathlib import Path

from hdrbench.cards import DatasetCard


@dataclass(frozen=True)
class Scene:
    dataset: str
    name: str
    card: DatasetCard
    files: tuple[Path, ...] = ()
    frames: int | None = None  # only the first so many


@dataclass(frozen=True)
class Dataset:
    name: str
    card: DatasetCard
    root: Path | None
    scenes: tuple[Scene, ...]
    notes: tuple[str, ...]  # which part of it this is, and what was left out
