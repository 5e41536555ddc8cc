"""Datasets: named scenes, each known by its files until a job opens it."""

from dataclasses import dataclass, replace
from pathlib import Path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.errors import InputError
from hdrbench.core.files import is_image
from hdrbench.protocol.definitions import Protocol


@dataclass(frozen=True)
class Scene:
    dataset: str
    name: str
    card: DatasetCard
    files: tuple[Path, ...] = ()
    frames: int | None = None  # only the first so many
    inputs: tuple[Path, ...] = ()  # the SDR input that came with it

    @property
    def is_still(self) -> bool:
        """A picture of its own name, unlike a clip that is cut to its first frame."""
        named = len(self.files) == 1 and is_image(self.files[0]) and self.files[0].stem == self.name
        return named and self.card.layout != "pans" and not self.card.is_grid


@dataclass(frozen=True)
class Dataset:
    name: str
    card: DatasetCard
    root: Path | None
    scenes: tuple[Scene, ...]
    notes: tuple[str, ...]  # which part of it this is, and what was left out

    def under(self, protocol: Protocol) -> "Dataset":
        """With its own inputs only if the protocol uses them, and then with all of them."""
        if protocol.camera:
            unused = ["The dataset's own inputs are not used."] * any(scene.inputs for scene in self.scenes)
            scenes = tuple(replace(scene, inputs=()) for scene in self.scenes)
            return replace(self, scenes=scenes, notes=(*self.notes, *unused))
        if not self.card.inputs:
            raise InputError(
                f"{self.name}: has no inputs of its own, which protocol {protocol.name} needs. "
                'Describe them in a card with layout = "paired".'
            )
        if lacking := [scene.name for scene in self.scenes if not scene.inputs]:
            problem = f"{self.card.inputs} has no input named like {len(lacking)} reference(s)"
            raise InputError(f"{self.root}: {problem}: {', '.join(lacking[:9])}.\n{self.card.obtain}".strip())
        return self
