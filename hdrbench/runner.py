"""A whole run: resolve the names, do what is not yet stored, and gather the results."""

import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from hdrbench import __version__
from hdrbench.catalog import Method, find_dataset, find_methods
from hdrbench.datasets import Dataset
from hdrbench.datasets.listing import matches
from hdrbench.errors import InputError, JobsFailed
from hdrbench.metrics import Metric, find_metrics
from hdrbench.plan import Trial, plan
from hdrbench.progress import say
from hdrbench.protocol import find_protocol
from hdrbench.results import NAMES, Results
from hdrbench.settings import Settings
from hdrbench.store import Store, read_json, read_record
from hdrbench.table import describe_failure, tables

DEFAULT_METHODS = ("boost", "oracle")
PACKAGES = ("av", "numpy", "OpenEXR", "pandas", "pillow", "scipy", "torch")

Names = str | PathLike[str] | Iterable[str | PathLike[str]]


class Request(Settings):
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
    seed: int = 0,
    device: str = "auto",
    jobs: int | None = None,
) -> pd.DataFrame:
    """Do what `hdrbench run` does, and return the rows of scores.csv.

    A failed job raises `JobsFailed` once the other results are saved, so that no mean can hide it.
    """
    lists = {"methods": methods, "datasets": datasets, "metrics": metrics, "scenes": scenes}
    values: dict[str, Any] = {
        key: [fspath(name) for name in ([names] if isinstance(names, str | PathLike) else names)]
        for key, names in lists.items()
    }
    values |= {"out": out, "root": root, "protocol": protocol, "frames": frames, "overrides": overrides or {}}
    results = benchmark(Request.parse(values | {"seed": seed, "device": device, "jobs": jobs}, "run"))
    if results.failures:
        raise JobsFailed("\n".join(map(describe_failure, results.failures)))
    return results.scores


def benchmark(request: Request) -> Results:
    methods = find_methods(request.methods or DEFAULT_METHODS, request.overrides)
    metrics = find_metrics(request.metrics)
    chosen = request.protocol and find_protocol(request.protocol)
    datasets = _datasets(request)
    out = (request.out or Path("runs") / "+".join(dataset.name for dataset in datasets)).expanduser()
    for dataset in datasets:
        if dataset.root and out.resolve().is_relative_to(dataset.root):
            raise InputError(f"{out}: lies within the dataset {dataset.root}. Choose another --out.")
    store = Store.claim(out.absolute())

    trials = []
    for dataset in datasets:
        trials += plan(dataset, chosen or find_protocol(dataset.card.protocol), methods, request.seed, store)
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


def _datasets(request: Request) -> list[Dataset]:
    specs = list(dict.fromkeys(request.datasets or ["demo"]))
    if request.root and len(specs) > 1:
        raise InputError("--root names the folder of one dataset. For several, set HDRBENCH_DATA.")
    datasets = [find_dataset(spec, request.root, request.scenes, request.frames) for spec in specs]
    names = [dataset.name for dataset in datasets]
    if len(set(names)) < len(names):
        raise InputError(f"two of the datasets {', '.join(specs)} have the same name")
    found = [scene.name for dataset in datasets for scene in dataset.scenes]
    for pattern in request.scenes:
        if not any(matches(name, [pattern]) for name in found):
            raise InputError(f"--scene {pattern} matches no scene of {', '.join(names)}")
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
                key: rendered.get("sdr", {}).get(key) for key in ("length", "height", "width", "fps", "curve")
            }
            facts |= {key: rendered.get(key) for key in ("clipped", "seconds")}
            dataset["scenes"][scene.name] = facts | {
                "input": trial.take.key,
                "notes": rendered.get("notes", []),
            }
        predicted = read_record(store.prediction(trial.key)) or {}
        job: dict[str, Any] = {"dataset": scene.dataset, "scene": scene.name, "method": trial.method.label}
        job |= {"prediction": trial.key if predicted else None, "failure": failures.get(trial.key)}
        jobs.append(job | {key: predicted.get(key) for key in ("seconds", "device", "threads")})
    return {
        "settings": request.model_dump(),
        "versions": {"hdrbench": __version__, "python": platform.python_version()}
        | {package: version(package) for package in PACKAGES},
        "platform": platform.platform(),
        "methods": {m.label: m.card.model_dump() | {"parameters": m.parameters} for m in methods},
        "metrics": {metric.name: asdict(metric) for metric in metrics},
        "datasets": about,
        "jobs": jobs,
    }
