"""A run's plan: the key under which each of its results is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hdrbench.catalog import Method, source_files
from hdrbench.datasets import Dataset, Scene
from hdrbench.errors import InputError
from hdrbench.metrics import Metric
from hdrbench.protocol import Protocol
from hdrbench.settings import digest
from hdrbench.store import Store

READING_FIELDS = {"layout", "border", "transfer", "primaries", "fps"}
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

    def __str__(self) -> str:
        return f"{self.method.label} on {self.take.scene.dataset}/{self.take.scene.name}"

    def score_key(self, metric: Metric) -> str:
        return digest(self.key, self.take.protocol.display.model_dump(), metric.name, metric.version)


def plan(
    dataset: Dataset, protocol: Protocol, methods: Sequence[Method], seed: int, store: Store
) -> list[Trial]:
    def content(files: Sequence[Path]) -> list[str]:
        return list(store.hashes(files).values())

    hashes = store.hashes(path for scene in dataset.scenes for path in scene.files)
    pinned = {download.file: download.sha256 for download in dataset.card.downloads}
    for path, found in hashes.items():
        if pinned.get(path.name, found) != found:
            raise InputError(f"{path}: its SHA-256 is not the one pinned for {dataset.name}. Fetch it again.")
    reading = dataset.card.model_dump(include=READING_FIELDS)
    renderer = content(source_files(RENDERER)) if dataset.card.layout == "rendered" else []
    recipes = [
        [
            m.card.entry.rpartition(":")[2],
            content(source_files(m.module)),
            m.parameters,
            m.card.sees_reference,
        ]
        for m in methods
    ]

    trials = []
    for scene in dataset.scenes:
        source = [hashes[path] for path in scene.files] or [*renderer, scene.name]
        take = Take(scene, protocol, digest(source, scene.frames, reading, protocol.camera.model_dump()))
        for method, recipe in zip(methods, recipes, strict=True):
            trials.append(Trial(take, method, seed, digest(take.key, recipe, seed)))
    return trials
