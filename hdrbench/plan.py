"""A run's plan: the key under which each of its results is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.elsewhere import outputs_for
from hdrbench.encoding import READERS_VERSION
from hdrbench.errors import InputError
from hdrbench.methods.method import Method
from hdrbench.metrics import Metric
from hdrbench.protocol import Protocol
from hdrbench.settings import digest
from hdrbench.sources import source_files
from hdrbench.store import Store

READING_FIELDS = {"layout", "border", "transfer", "primaries", "fps", "view", "grid", "input_transfer"}
RUNNING_FIELDS = {"command", "scale", "anchored", "mosaic", "sees_reference"}
RENDERER = "hdrbench.datasets.demo"


@dataclass(frozen=True)
class Take:
    """A scene as one protocol's camera records it."""

    scene: Scene
    protocol: Protocol
    key: str


@dataclass(frozen=True)
class Trial:
    """One method on one take."""

    take: Take
    method: Method
    seed: int
    key: str
    outputs: tuple[Path, ...] = ()  # its files, if it was made elsewhere

    def __str__(self) -> str:
        return f"{self.method.label} on {self.take.scene.dataset}/{self.take.scene.name}"

    def score_key(self, metric: Metric) -> str:
        return digest(self.key, self.take.protocol.display.model_dump(), metric.name, metric.version)


def plan(
    dataset: Dataset, protocol: Protocol, methods: Sequence[Method], seed: int, store: Store
) -> list[Trial]:
    def content(files: Sequence[Path]) -> list[str]:
        return list(store.hashes(files).values())

    hashes = store.hashes(path for scene in dataset.scenes for path in scene.files + scene.inputs)
    pinned = {download.file: download.sha256 for download in dataset.card.downloads}
    for path, found in hashes.items():
        if pinned.get(path.name, found) != found:
            raise InputError(f"{path}: its SHA-256 is not the one pinned for {dataset.name}. Fetch it again.")
    reading = READERS_VERSION, dataset.card.model_dump(include=READING_FIELDS)
    renderer = content(source_files(RENDERER)) if dataset.card.layout == "rendered" else []
    recipes = [
        [
            m.entry.rpartition(":")[2],
            content(m.files()),
            m.parameters,
            m.card.model_dump(include=RUNNING_FIELDS),
        ]
        for m in methods
    ]
    elsewhere = {m.name: outputs_for(dataset, m.outputs) for m in methods if m.outputs}
    hashes |= store.hashes(
        path for scenes in elsewhere.values() for files in scenes.values() for path in files
    )

    trials = []
    for scene in dataset.scenes:
        source = [hashes[path] for path in scene.files + scene.inputs] or [*renderer, scene.name]
        take = Take(scene, protocol, digest(source, scene.frames, reading, protocol.recording))
        for method, recipe in zip(methods, recipes, strict=True):
            outputs = elsewhere[method.name][scene.name] if method.outputs else ()
            key = digest(take.key, recipe, seed, [hashes[path] for path in outputs])
            trials.append(Trial(take, method, seed, key, outputs))
    return trials
