"""A run's plan: the key under which each of its results is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hdrbench.core.encoding import READERS_VERSION
from hdrbench.core.errors import InputError
from hdrbench.core.settings import digest
from hdrbench.core.sources import source_files
from hdrbench.core.store import Store
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.elsewhere import outputs_for
from hdrbench.datasets.lookup import find_dataset
from hdrbench.methods.method import Method
from hdrbench.metrics import Metric
from hdrbench.protocol.definitions import Protocol, find_protocol

READING_FIELDS = {"layout", "border", "transfer", "primaries", "fps", "view", "grid", "input_transfer"}
RUNNING_FIELDS = {"command", "scale", "anchored", "mosaic", "sees_reference"}
RENDERER = "hdrbench.datasets.demo"
PREVIEWS_VERSION = 1


@dataclass(frozen=True)
class Take:
    """A scene as one protocol's camera records it."""

    scene: Scene
    protocol: Protocol
    key: str

    @property
    def preview_key(self) -> str:
        return _preview_key(self.key, self.protocol)


@dataclass(frozen=True)
class Fit:
    """Weights that a method learns from many takes, before its trials."""

    method: Method
    takes: tuple[Take, ...]
    seed: int
    key: str


@dataclass(frozen=True)
class Trial:
    """One method on one take."""

    take: Take
    method: Method
    fingerprint: str  # the method's
    seed: int
    key: str
    outputs: tuple[Path, ...] = ()  # its files, if it was made elsewhere
    fit: Fit | None = None

    def __str__(self) -> str:
        return f"{self.method.label} on {self.take.scene.dataset}/{self.take.scene.name}"

    def score_key(self, metric: Metric) -> str:
        return digest(self.key, self.take.protocol.display.model_dump(), metric.name, metric.version)

    @property
    def preview_key(self) -> str:
        return _preview_key(self.key, self.take.protocol)


def _preview_key(key: str, protocol: Protocol) -> str:
    return digest(key, protocol.display.model_dump(), PREVIEWS_VERSION)


def _content(files: Sequence[Path], store: Store) -> list[str]:
    return list(store.hashes(files).values())


def plan_takes(dataset: Dataset, protocol: Protocol, store: Store) -> list[Take]:
    hashes = store.hashes(path for scene in dataset.scenes for path in scene.files + scene.inputs)
    pinned = {download.file: download.sha256 for download in dataset.card.downloads}
    for path, found in hashes.items():
        if pinned.get(path.name, found) != found:
            raise InputError(f"{path}: its SHA-256 is not the one pinned for {dataset.name}. Fetch it again.")
    reading = READERS_VERSION, dataset.card.model_dump(include=READING_FIELDS)
    renderer = _content(source_files(RENDERER), store) if dataset.card.layout == "rendered" else []
    takes = []
    for scene in dataset.scenes:
        source = [hashes[path] for path in scene.files + scene.inputs] or [*renderer, scene.name]
        takes.append(Take(scene, protocol, digest(source, scene.frames, reading, protocol.recording)))
    return takes


def fingerprint(method: Method, store: Store) -> str:
    """Of all that makes it the method that it is."""
    card = method.card.model_dump(mode="json", include=RUNNING_FIELDS | {"fitting"})
    return digest(method.entry.rpartition(":")[2], _content(method.files(), store), method.parameters, card)


def plan_fit(method: Method, takes: Sequence[Take], seed: int, store: Store) -> Fit:
    name, code = method.card.fitter.rpartition(":")[2], _content(method.files(), store)
    return Fit(
        method,
        tuple(takes),
        seed,
        digest(name, code, method.fitting_parameters, [t.key for t in takes], seed),
    )


def _fit(method: Method, own: Sequence[Take], seed: int, store: Store) -> Fit | None:
    if not (fitting := method.card.fitting):
        return None
    if fitting.dataset:
        dataset = find_dataset(fitting.dataset, None, [], None)
        protocol = find_protocol(dataset.card.own_protocol)
        own = plan_takes(dataset.under(protocol), protocol, store)
    return plan_fit(method, own, seed, store)


def plan(
    datasets: Sequence[Dataset],
    protocols: Sequence[Protocol],
    methods: Sequence[Method],
    seed: int,
    store: Store,
) -> list[Trial]:
    recipes = [fingerprint(method, store) for method in methods]
    takes = [plan_takes(*pair, store) for pair in zip(datasets, protocols, strict=True)]
    fits = [_fit(method, [take for some in takes for take in some], seed, store) for method in methods]
    trials = []
    for dataset, own in zip(datasets, takes, strict=True):
        # Scenes of two datasets may share a name, so their outputs need a folder each.
        within = dataset.name if len(datasets) > 1 else ""
        elsewhere = {m.name: outputs_for(dataset, m.outputs / within) for m in methods if m.outputs}
        hashes = store.hashes(
            path for scenes in elsewhere.values() for files in scenes.values() for path in files
        )
        for take in own:
            for method, recipe, fit in zip(methods, recipes, fits, strict=True):
                outputs = elsewhere[method.name][take.scene.name] if method.outputs else ()
                key = digest(take.key, recipe, seed, [hashes[path] for path in outputs], fit and fit.key)
                trials.append(Trial(take, method, recipe, seed, key, outputs, fit))
    return trials
