"""What the user asked a run for, and what its names stand for."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.datasets import Dataset
from hdrbench.datasets.elsewhere import RELEASED, released_specs
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.datasets.suites import find_suite
from hdrbench.engine import backends
from hdrbench.engine.sweeps import Variant, swept_datasets, swept_methods
from hdrbench.methods.lookup import all_ready, find_methods
from hdrbench.methods.method import Method
from hdrbench.metrics import DEFAULT_METRICS, GRID_METRICS, Metric
from hdrbench.metrics.lookup import ALL, find_metrics
from hdrbench.protocol.definitions import PARTS, Protocol, find_protocol

DEFAULT_METHODS = ("boost", "oracle")
DEFAULT_DATASET = "demo"
FLOOR = "linear"  # which is in every run
FIXED_BY_A_SUITE = ("root", "protocol", *Declared.model_fields)

LiveObject = Callable[..., Any]  # a function, a network or a metric in the caller's memory


class Request(Declared):
    """The options of a run, with their defaults and limits. `hdrbench.run` explains each."""

    methods: list[str | LiveObject | tuple[str, LiveObject]] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)
    metrics: list[str | LiveObject] = Field(default_factory=list)
    suite: str | None = None
    tracks: list[str] = Field(default_factory=list)
    quick: bool = False
    leaderboard: bool = True
    versus: str = FLOOR
    scenes: list[str] = Field(default_factory=list)
    overrides: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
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

    @field_validator("methods", "datasets", "metrics", "tracks", "scenes", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> list[Any]:
        if isinstance(given, Mapping):
            return [_named(name, method) for name, method in given.items()]
        # A network such as nn.Sequential is iterable too, but it is one method.
        is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
        return [fspath(one) if isinstance(one, PathLike) else one for one in ([given] if is_one else given)]

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if not self.suite and (self.tracks or self.quick):
            raise ValueError("--track and --quick choose a part of a suite, so give --suite open too")
        fixed = [option for option in FIXED_BY_A_SUITE if getattr(self, option) is not None]
        if self.suite and fixed:
            raise ValueError(
                f"--{fixed[0]} cannot be used with --suite, whose scenes and protocols are fixed"
            )
        for key, values in self.sweep.items():
            if key in self.overrides:
                raise ValueError(f"{key} is given to both --set and --sweep")
            if any(values.count(value) > 1 for value in values):
                raise ValueError(f"--sweep gives {key} the same value twice")
        return self


def _named(name: str, method: Any) -> str | tuple[str, LiveObject]:
    return (name, method) if callable(method) else f"{name}={fspath(method)}"


@dataclass(frozen=True)
class Parts:
    """Everything that a request names, found and checked.

    Attributes:
        datasets: The datasets. A suite's tracks are datasets too.
        protocols: The protocol of each dataset.
        methods: The methods, with `linear` first.
        metrics: The metrics.
        backend_options: The overrides that are for the backend.
        dataset_variants: What a sweep made of each dataset, by the name that it has in the results.
        method_variants: The same for the methods.
    """

    datasets: list[Dataset]
    protocols: list[Protocol]
    methods: list[Method]
    metrics: list[Metric]
    backend_options: dict[str, Any]
    dataset_variants: dict[str, Variant] = field(default_factory=dict)
    method_variants: dict[str, Variant] = field(default_factory=dict)


def resolve(request: Request) -> Parts:
    """Find what a request names, and download any datasets and weights that are missing.

    Args:
        request: The run's options.

    Returns:
        The parts, each with the overrides that are meant for it.
    """
    specs, notes = _method_specs(request)
    # Every name that can be checked without the datasets is checked before they are downloaded.
    names = {method.name for method in find_methods([s for s in specs if not _is_released(s)], {})}
    of_protocol, rest = _split(request.overrides, set(PARTS) - names)
    of_backend, rest = _split(rest, backends.EXTRAS.keys() - names)
    backends.check(request.backend, of_backend)
    metrics, of_methods = find_metrics(request.metrics, rest)
    if request.ppd is not None:
        of_protocol["display.ppd"] = request.ppd
    protocol_sweep, method_sweep = _split(request.sweep, set(PARTS) - names)
    chosen = find_protocol(request.protocol) if request.protocol else None

    datasets, protocols, dataset_variants = [], [], {}
    for found in _datasets(request):
        own = (chosen or find_protocol(found.card.own_protocol)).changed(of_protocol)
        for dataset, protocol, variant in swept_datasets(found, own, protocol_sweep):
            datasets.append(replace(dataset, notes=(*dataset.notes, *notes)).under(protocol))
            protocols.append(protocol)
            dataset_variants[dataset.name] = variant

    methods, method_variants = [], {}
    for method, variant in swept_methods(_methods(specs, datasets, of_methods), method_sweep):
        method.fetch()
        methods.append(method)
        method_variants[method.label] = variant

    metrics = metrics or _default_metrics(request, datasets, protocols)
    return Parts(datasets, protocols, methods, metrics, of_backend, dataset_variants, method_variants)


def _split(values: Mapping[str, Any], owners: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate the OWNER.PARAMETER keys of these owners from the other keys."""
    theirs = {key: value for key, value in values.items() if key.partition(".")[0] in owners}
    return theirs, {key: value for key, value in values.items() if key not in theirs}


def _is_released(spec: object) -> bool:
    return isinstance(spec, str) and spec.partition(":")[0] == RELEASED


def _method_specs(request: Request) -> tuple[list[Any], list[str]]:
    """Return the methods asked for, with `all` spelled out, and a note on what `all` leaves out."""
    asked = request.methods or (() if request.suite else DEFAULT_METHODS)
    specs: list[Any] = []
    notes = []
    for spec in asked:
        if spec == ALL:
            ready, note = all_ready()
            specs += ready
            notes = [note]
        else:
            specs.append(spec)
    return specs, notes


def _methods(specs: list[Any], datasets: list[Dataset], overrides: Mapping[str, Any]) -> list[Method]:
    spelled_out = [FLOOR]
    for spec in specs:
        spelled_out += released_specs(spec, datasets) if _is_released(spec) else [spec]
    methods = find_methods(spelled_out, overrides)
    for method in methods:
        if shadowed := method.shadowed:
            say(f"{shadowed} is not used, since {method.name} is built in. Rename it, or give its path.")
    return methods


def _datasets(request: Request) -> list[Dataset]:
    specs = list(dict.fromkeys(request.datasets or (() if request.suite else [DEFAULT_DATASET])))
    if request.root and len(specs) > 1:
        raise InputError("--root names the folder of one dataset. For several, set HDRBENCH_DATA.")
    declared = Declared(**request.model_dump(include=set(Declared.model_fields)))
    datasets = [find_dataset(spec, request.root, request.scenes, request.frames, declared) for spec in specs]
    if request.suite:
        suite = find_suite(request.suite)
        datasets = [*suite.datasets(request.tracks, request.quick, request.scenes, request.frames), *datasets]
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two of the datasets have the same name, '{name}'. Rename one.")
    require_scenes(datasets, request.scenes)
    return datasets


def _default_metrics(request: Request, datasets: list[Dataset], protocols: list[Protocol]) -> list[Metric]:
    if request.suite:
        return find_metrics(find_suite(request.suite).metrics, {})[0]
    names = list(DEFAULT_METRICS)
    for protocol in protocols:
        names += protocol.corrected
    if any(dataset.card.is_grid for dataset in datasets):
        names += GRID_METRICS
    return find_metrics(names, {})[0]
