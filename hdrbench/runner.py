"""A whole run: resolve the names, do what is not yet stored, and gather the results."""

import math
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import asdict, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from hdrbench import __version__
from hdrbench.datasets import Dataset
from hdrbench.datasets.elsewhere import RELEASED, released_specs
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.encoding import Declared, Gamut, Transfer
from hdrbench.errors import InputError, JobsFailed
from hdrbench.methods.lookup import all_ready, find_methods
from hdrbench.methods.method import Method
from hdrbench.metrics import DEFAULT_METRICS, GRID_METRICS, Metric
from hdrbench.metrics.lookup import ALL, find_metrics
from hdrbench.plan import Trial, plan
from hdrbench.progress import say
from hdrbench.protocol import PARTS, Protocol, find_protocol
from hdrbench.results import NAMES, Results
from hdrbench.settings import Names, listed
from hdrbench.store import Store, read_json, read_record
from hdrbench.table import describe_failure, tables

DEFAULT_METHODS = ("boost", "oracle")
PACKAGES = ("av", "numpy", "OpenEXR", "pandas", "pillow", "scipy", "torch")


class Request(Declared):
    """What the user asked for."""

    methods: list[str]
    datasets: list[str]
    metrics: list[str]
    scenes: list[str]
    overrides: dict[str, Any]
    out: Path | None
    root: Path | None
    protocol: str | None
    frames: PositiveInt | None
    ppd: float | None
    seed: NonNegativeInt = Field(lt=2**32)
    device: str = Field(pattern=r"^(auto|cpu|cuda|mps|xpu)(:\d+)?$")
    jobs: PositiveInt | None


def run(
    methods: Names = (),
    datasets: Names = (),
    metrics: Names = (),
    *,
    out: str | PathLike[str] | None = None,
    root: str | PathLike[str] | None = None,
    protocol: str | None = None,
    frames: int | None = None,
    scenes: Names = (),
    overrides: Mapping[str, Any] | None = None,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
    view: str | None = None,
    grid: str | tuple[int, int] | None = None,
    ppd: float | None = None,
    seed: int = 0,
    device: str = "auto",
    jobs: int | None = None,
) -> pd.DataFrame:
    """Do what `hdrbench run` does, and return the rows of scores.csv.

    A failed job raises `JobsFailed` once the other results are saved, so that no mean can hide it.
    """
    lists = {"methods": methods, "datasets": datasets, "metrics": metrics, "scenes": scenes}
    values: dict[str, Any] = {key: listed(names) for key, names in lists.items()}
    values |= {
        "transfer": transfer,
        "primaries": primaries,
        "fps": fps,
        "view": view,
        "grid": grid,
        "ppd": ppd,
    }
    values |= {"out": out, "root": root, "protocol": protocol, "frames": frames, "overrides": overrides or {}}
    results = benchmark(Request.parse(values | {"seed": seed, "device": device, "jobs": jobs}, "run"))
    if results.failures:
        raise JobsFailed("\n".join(map(describe_failure, results.failures)))
    return results.scores


def benchmark(request: Request) -> Results:
    datasets, protocols, methods, metrics = _resolve(request)
    out = (request.out or Path("runs") / "+".join(dataset.name for dataset in datasets)).expanduser()
    for dataset in datasets:
        if dataset.root and out.resolve().is_relative_to(dataset.root):
            raise InputError(f"{out}: lies within the dataset {dataset.root}. Choose another --out.")
    store = Store.claim(out.absolute())

    trials = []
    for dataset, protocol in zip(datasets, protocols, strict=True):
        # Scenes of two datasets may share a name, so their outputs need a folder each.
        apart = [replace(m, outputs=m.outputs / dataset.name) if m.outputs else m for m in methods]
        trials += plan(dataset, protocol, apart if len(datasets) > 1 else methods, request.seed, store)
    lacking = [(t, [m for m in metrics if not read_json(store.score(t.score_key(m)))]) for t in trials]
    wanted = [(trial, missing) for trial, missing in lacking if missing]
    if len(wanted) < len(trials):
        say(f"Reusing the stored scores of {len(trials) - len(wanted)} of {len(trials)} jobs.")
    failures = {}
    if wanted:
        from hdrbench.execution import execute  # needs torch, which a finished run does not

        try:
            failures = execute(wanted, store, request.device, request.jobs)
        except BrokenExecutor as error:
            raise JobsFailed(
                "a worker was killed, perhaps for lack of memory. Finished jobs are stored; try fewer --jobs."
            ) from error

    record = _record(request, datasets, methods, metrics, trials, failures, store)
    results = Results(out, record, *_gather(trials, metrics, store))
    results.save(tables(results))
    return results


def _resolve(request: Request) -> tuple[list[Dataset], list[Protocol], list[Method], list[Metric]]:
    """What the names stand for. Each override goes to the protocol, a metric or a method."""
    asked = list(request.methods or DEFAULT_METHODS)
    left_out = []
    if ALL in asked:
        ready, note = all_ready()
        asked, left_out = [name for spec in asked for name in (ready if spec == ALL else [spec])], [note]
    ahead = [spec for spec in asked if spec.partition(":")[0] != RELEASED]
    named = {method.name for method in find_methods(ahead, {})}  # a typo shows before any download
    of_protocol = {k: v for k, v in request.overrides.items() if k.partition(".")[0] in set(PARTS) - named}
    metrics, of_methods = find_metrics(
        request.metrics, {k: v for k, v in request.overrides.items() if k not in of_protocol}
    )
    if request.ppd is not None:
        of_protocol["display.ppd"] = request.ppd
    chosen = request.protocol and find_protocol(request.protocol)
    datasets = _datasets(request)
    protocols = [(chosen or find_protocol(d.card.own_protocol)).changed(of_protocol) for d in datasets]
    datasets = [dataset.under(protocol) for dataset, protocol in zip(datasets, protocols, strict=True)]
    specs = [spec for given in asked for spec in released_specs(given, datasets)]
    methods = find_methods(["linear", *specs], of_methods)
    for method in methods:
        method.fetch()
        if shadowed := method.shadowed:
            say(f"{shadowed} is not used, since {method.name} is built in. Rename it, or give its path.")
    datasets = [replace(dataset, notes=(*dataset.notes, *left_out)) for dataset in datasets]
    usual = [*DEFAULT_METRICS, *(name for protocol in protocols for name in protocol.corrected)]
    usual += GRID_METRICS * any(dataset.card.is_grid for dataset in datasets)
    return datasets, protocols, methods, metrics or find_metrics(usual, {})[0]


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


def _gather(
    trials: Sequence[Trial], metrics: Sequence[Metric], store: Store
) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores, frames = [], []
    for trial in trials:
        for metric in metrics:
            names = trial.take.scene.dataset, trial.take.scene.name, trial.method.label, metric.name
            stored = read_json(store.score(trial.score_key(metric)))
            if stored is None:
                scores.append((*names, math.nan, "failed"))
                continue
            scores.append((*names, stored["value"], "undefined" if math.isnan(stored["value"]) else "ok"))
            frames += [
                (*names, i, value) for i, value in enumerate(stored["frames"]) if not math.isnan(value)
            ]
    return (
        pd.DataFrame(scores, columns=[*NAMES, "value", "status"]),
        pd.DataFrame(frames, columns=[*NAMES, "frame", "value"]),
    )


def _record(
    request: Request,
    datasets: Sequence[Dataset],
    methods: Sequence[Method],
    metrics: Sequence[Metric],
    trials: Sequence[Trial],
    failures: Mapping[str, str],
    store: Store,
) -> dict[str, Any]:
    """The content of run.json."""
    about: dict[str, Any] = {d.name: {"root": d.root, "notes": d.notes, "scenes": {}} for d in datasets}
    jobs = []
    for trial in trials:
        scene, protocol = trial.take.scene, trial.take.protocol
        dataset = about[scene.dataset]
        if scene.name not in dataset["scenes"]:
            dataset["protocol"] = protocol.model_dump() | {"hash": protocol.hash}
            rendered = read_record(store.input(trial.take.key)) or {}
            facts = {
                key: rendered.get("sdr", {}).get(key)
                for key in ("length", "height", "width", "fps", "curve", "grid")
            }
            facts |= {key: rendered.get(key) for key in ("clipped", "seconds")}
            dataset["scenes"][scene.name] = facts | {
                "input": trial.take.key,
                "notes": rendered.get("notes", []),
            }
        predicted = read_record(store.prediction(trial.key)) or {}
        job: dict[str, Any] = {"dataset": scene.dataset, "scene": scene.name, "method": trial.method.label}
        job |= {"prediction": trial.key if predicted and not trial.outputs else None}
        job |= {"failure": failures.get(trial.key), "notes": predicted.get("notes", [])}
        jobs.append(job | {key: predicted.get(key) for key in ("seconds", "device", "threads")})
    return {
        "settings": request.model_dump(),
        "versions": {"hdrbench": __version__, "python": platform.python_version()}
        | {package: version(package) for package in PACKAGES},
        "platform": platform.platform(),
        "methods": {method.label: _describe(method, store) for method in methods},
        "metrics": {metric.name: asdict(metric) for metric in metrics},
        "datasets": about,
        "jobs": jobs,
    }


def _describe(method: Method, store: Store) -> dict[str, Any]:
    hashes = {path.name: found for path, found in store.hashes(method.weights).items()}
    own = {"parameters": method.parameters, "outputs": method.outputs, "weights_sha256": hashes}
    return method.card.model_dump(mode="json") | own
