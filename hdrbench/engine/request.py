"""What the user asked a run for, and what its names stand for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.datasets import Dataset
from hdrbench.datasets.elsewhere import RELEASED, released_specs
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.engine import backends
from hdrbench.methods.lookup import all_ready, find_methods
from hdrbench.methods.method import Method
from hdrbench.metrics import DEFAULT_METRICS, GRID_METRICS, Metric
from hdrbench.metrics.lookup import ALL, find_metrics
from hdrbench.protocol.definitions import PARTS, Protocol, find_protocol

DEFAULT_METHODS = ("boost", "oracle")


class Request(Declared):
    methods: list[str] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)
    metrics: list[str] = Field(default_factory=list)
    scenes: list[str] = Field(default_factory=list)
    overrides: dict[str, Any] = Field(default_factory=dict)
    out: Path | None = None
    root: Path | None = None
    protocol: str | None = None
    frames: PositiveInt | None = None
    ppd: float | None = None
    seed: NonNegativeInt = Field(default=0, lt=2**32)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda|mps|xpu)(:\d+)?$")
    jobs: PositiveInt | None = None
    backend: str = "joblib"
    keep_predictions: bool = True
    force: bool = False


@dataclass(frozen=True)
class Parts:
    datasets: list[Dataset]
    protocols: list[Protocol]  # of each dataset
    methods: list[Method]
    metrics: list[Metric]
    backend_options: dict[str, Any]


def resolve(request: Request) -> Parts:
    """Each override goes to the protocol, the backend, a metric or a method."""
    asked, left_out = list(request.methods or DEFAULT_METHODS), []
    if ALL in asked:
        ready, note = all_ready()
        asked, left_out = [name for spec in asked for name in (ready if spec == ALL else [spec])], [note]
    ahead = [spec for spec in asked if spec.partition(":")[0] != RELEASED]
    named = {method.name for method in find_methods(ahead, {})}  # a typo shows before any download
    overrides = dict(request.overrides)
    of_protocol, of_backend = (
        {key: overrides.pop(key) for key in request.overrides if key.partition(".")[0] in set(owners) - named}
        for owners in (PARTS, backends.EXTRAS)
    )
    backends.check(request.backend, of_backend)
    metrics, of_methods = find_metrics(request.metrics, overrides)
    if request.ppd is not None:
        of_protocol["display.ppd"] = request.ppd
    chosen = request.protocol and find_protocol(request.protocol)
    datasets = [replace(dataset, notes=(*dataset.notes, *left_out)) for dataset in _datasets(request)]
    protocols = [(chosen or find_protocol(d.card.own_protocol)).changed(of_protocol) for d in datasets]
    datasets = [dataset.under(protocol) for dataset, protocol in zip(datasets, protocols, strict=True)]
    methods = find_methods(
        ["linear", *(s for given in asked for s in released_specs(given, datasets))], of_methods
    )
    for method in methods:
        method.fetch()
        if shadowed := method.shadowed:
            say(f"{shadowed} is not used, since {method.name} is built in. Rename it, or give its path.")
    usual = [*DEFAULT_METRICS, *(name for protocol in protocols for name in protocol.corrected)]
    usual += GRID_METRICS * any(dataset.card.is_grid for dataset in datasets)
    return Parts(datasets, protocols, methods, metrics or find_metrics(usual, {})[0], of_backend)


def _datasets(request: Request) -> list[Dataset]:
    specs = list(dict.fromkeys(request.datasets or ["demo"]))
    if request.root and len(specs) > 1:
        raise InputError("--root names the folder of one dataset. For several, set HDRBENCH_DATA.")
    declared = Declared(**request.model_dump(include=set(Declared.model_fields)))
    datasets = [find_dataset(spec, request.root, request.scenes, request.frames, declared) for spec in specs]
    names = [dataset.name for dataset in datasets]
    if len(set(names)) < len(names):
        raise InputError(f"two of the datasets {', '.join(specs)} have the same name")
    require_scenes(datasets, request.scenes)
    return datasets
