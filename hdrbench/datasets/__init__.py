"""Datasets: named scenes, each known by its files until a job opens it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.encoding import READERS_VERSION
from hdrbench.core.errors import InputError
from hdrbench.core.files import is_image
from hdrbench.core.settings import digest
from hdrbench.protocol.definitions import Protocol

MAX_NAMED = 9  # scenes that a message lists
# The keys of a card that change the pixels of its scenes.
READING_KEYS = {
    "layout",
    "border",
    "longest_side",
    "transfer",
    "primaries",
    "fps",
    "view",
    "grid",
    "input_transfer",
}
GRAPHICS_VERSION = 1  # raise it with any change to the pixels of the graphics scenes
RENDERERS = {"rendered": "hdrbench.datasets.demo", "graphics": "hdrbench.datasets.graphics"}


@dataclass(frozen=True)
class Scene:
    """One still, clip or grid of views.

    Attributes:
        dataset: The name of the dataset, or of the suite's track, that it is scored in.
        name: Its own name.
        card: The card that says how to read it. The scenes of a track have several.
        files: Its files, in playing order. A scene that hdrbench draws may have none.
        frames: If given, only so many of its first frames are used.
        inputs: The files of the SDR input that came with it. A gain-map photo is its own input.
    """

    dataset: str
    name: str
    card: DatasetCard
    files: tuple[Path, ...] = ()
    frames: int | None = None
    inputs: tuple[Path, ...] = ()

    @property
    def is_still(self) -> bool:
        """Whether it is a single picture, as opposed to a clip that was cut to its first frame."""
        named = len(self.files) == 1 and is_image(self.files[0]) and self.files[0].stem == self.name
        return named and self.card.layout != "pans" and not self.card.is_grid

    @property
    def has_input(self) -> bool:
        """Whether an SDR input comes with it."""
        return bool(self.inputs) or self.card.layout == "graphics"

    @property
    def is_slow_to_open(self) -> bool:
        """Whether making its frames again would cost more than storing them."""
        return self.card.layout == "rendered" or bool(self.card.longest_side)

    @property
    def renderer(self) -> str | None:
        """The package whose code draws it, if it is not simply read from its files."""
        return RENDERERS.get(self.card.layout)

    @property
    def tags(self) -> tuple[str, ...]:
        """The words that its card describes it with."""
        return self.card.tags.get(self.name, ())

    def recipe(self, protocol: Protocol) -> list[Any]:
        """List what decides its input and reference, apart from its files' content and its renderer's code.

        Args:
            protocol: The protocol that it is recorded under.

        Returns:
            JSON values to hash. They include its name only where the name changes the pixels.
        """
        name = self.name if protocol.is_wild or self.renderer else None
        return [name, self.frames, READERS_VERSION, self._reading(), protocol.recording]

    def identity(self, protocol: Protocol) -> str | None:
        """Hash what a stored score of this scene depends on, apart from the method and the metric.

        Args:
            protocol: The protocol that it is scored under.

        Returns:
            A hash of its name, its files' pinned hashes, how they are read, and the protocol. It is the
            same on every machine. None if the card does not pin the scene's content.
        """
        downloads = self.card.downloads_of(self.name)
        content: list[Any] = [download.sha256 for download in downloads]
        if not {path.name for path in self.files} <= {download.file for download in downloads}:
            return None
        if self.card.layout == "graphics":
            content.append(GRAPHICS_VERSION)
        if not content:
            return None
        return digest(self.name, content, self.frames, self._reading(), protocol.hash)

    def _reading(self) -> dict[str, Any]:
        return self.card.model_dump(include=READING_KEYS, exclude_defaults=True)


@dataclass(frozen=True)
class SuiteVersion:
    """The frozen suite that a track belongs to.

    Attributes:
        name: The suite's name.
        version: Its version.
        hash: A hash of its tracks' scenes and protocols.
        quick: Whether the track was cut to its fixed quick subset.
    """

    name: str
    version: int
    hash: str
    quick: bool = False


@dataclass(frozen=True)
class Dataset:
    """The scenes that share a table.

    Attributes:
        name: Its name in results.
        card: Its card.
        root: The folder or file that holds it. None if it has no files, or is a track of several datasets.
        scenes: The scenes that were chosen.
        notes: Sentences that say which part of the dataset this is, and what was left out.
        suite: The suite, if it is a track of one.
        parts: The datasets that such a track takes its scenes from.
        coverage: Those of the notes that say which of its scenes were taken.
    """

    name: str
    card: DatasetCard
    root: Path | None
    scenes: tuple[Scene, ...]
    notes: tuple[str, ...]
    suite: SuiteVersion | None = None
    parts: tuple[Dataset, ...] = ()
    coverage: tuple[str, ...] = ()

    @property
    def roots(self) -> list[Path]:
        """Every folder or file that its scenes are read from."""
        return [dataset.root for dataset in (self, *self.parts) if dataset.root]

    @property
    def sources(self) -> dict[str, str]:
        """The citation of each dataset that a track takes its scenes from, by name."""
        return {part.name: part.card.citation for part in self.parts}

    def under(self, protocol: Protocol) -> Dataset:
        """Prepare it for a protocol, which either needs an input for every scene or uses none of them.

        Args:
            protocol: The protocol.

        Returns:
            The dataset, without its own inputs if the protocol has a camera.
        """
        if protocol.camera is None:
            self._require_inputs(protocol)
            return self
        if any(scene.card.layout == "graphics" for scene in self.scenes):
            raise InputError(
                f"{self.name}: graphics are not filmed, so protocol {protocol.name} does not apply"
            )
        if not any(scene.has_input for scene in self.scenes):
            return self
        scenes = tuple(replace(scene, inputs=()) for scene in self.scenes)
        return replace(self, scenes=scenes, notes=(*self.notes, "The dataset's own inputs are not used."))

    def _require_inputs(self, protocol: Protocol) -> None:
        lacking = [scene.name for scene in self.scenes if not scene.has_input]
        if not lacking:
            return
        names = ", ".join(lacking[:MAX_NAMED])
        if self.card.inputs:
            problem = f"{self.card.inputs} has no input named like {len(lacking)} reference(s)"
            raise InputError(f"{self.root}: {problem}: {names}.\n{self.card.obtain}".strip())
        if len(lacking) < len(self.scenes):
            raise InputError(
                f"{self.name}: {len(lacking)} scene(s) have no gain map, which protocol {protocol.name} "
                f"needs: {names}. Move them away, or choose the others with --scene."
            )
        raise InputError(
            f"{self.name}: has no inputs of its own, which protocol {protocol.name} needs. "
            'Describe them in a card with layout = "paired", or use photos that have gain maps.'
        )
