"""A whole run: resolve the names, do what is not yet stored, and gather the results."""

import errno
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench.encoding import Gamut, Transfer
from hdrbench.errors import InputError, JobsFailed
from hdrbench.gathering import gather, record
from hdrbench.metrics import Metric
from hdrbench.plan import Trial, plan
from hdrbench.progress import say
from hdrbench.reporting.page import write_page
from hdrbench.reporting.pictures import is_readable
from hdrbench.reporting.summary import describe_failure
from hdrbench.reporting.text import tables
from hdrbench.request import Parts, Request, resolve
from hdrbench.results import Results
from hdrbench.settings import Names, listed
from hdrbench.store import Store, read_checked

SMALLER = "`hdrbench store DIR --prune unused` makes room, and --no-keep-predictions needs less"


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
    backend: str = "joblib",
    keep_predictions: bool = True,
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
    values |= {"backend": backend, "keep_predictions": keep_predictions}
    results = benchmark(Request.parse(values | {"seed": seed, "device": device, "jobs": jobs}, "run"))
    if results.failures:
        raise JobsFailed("\n".join(map(describe_failure, results.failures)))
    return results.scores


def benchmark(request: Request) -> Results:
    parts = resolve(request)
    out = (request.out or Path("runs") / "+".join(dataset.name for dataset in parts.datasets)).expanduser()
    store = claim(out, parts)
    with store.held():
        results = Work.of(request, parts, store).do(out)
        results.save(tables(results))
        write_page(results, out)
    return results


def claim(out: Path, parts: Parts) -> Store:
    for dataset in parts.datasets:
        if dataset.root and out.resolve().is_relative_to(dataset.root):
            raise InputError(f"{out}: lies within the dataset {dataset.root}. Choose another --out.")
    return Store.claim(out.absolute())


@dataclass(frozen=True)
class Work:
    request: Request
    parts: Parts
    store: Store
    trials: list[Trial]

    @classmethod
    def of(cls, request: Request, parts: Parts, store: Store) -> "Work":
        return cls(
            request, parts, store, plan(parts.datasets, parts.protocols, parts.methods, request.seed, store)
        )

    def lacking(self) -> list[tuple[Trial, list[Metric]]]:
        """The trials that lack a score or a preview, with the metrics that they lack."""
        store, wanted = self.store, []
        takes = {trial.take.key: trial.take for trial in self.trials}
        shown = {key for key, take in takes.items() if is_readable(store.preview(take.preview_key))}
        shown = {key for key in shown if read_checked(store.facts(key))}
        for trial in self.trials:
            missing = [m for m in self.parts.metrics if not read_checked(store.score(trial.score_key(m)))]
            if missing or trial.take.key not in shown or not is_readable(store.preview(trial.preview_key)):
                wanted.append((trial, missing))
            shown.add(trial.take.key)  # any one trial makes its take's
        return wanted

    def do(self, out: Path) -> Results:
        wanted, failures = self.lacking(), {}
        if reused := len(self.trials) - len(wanted):
            say(f"Reusing the stored scores of {reused} of {len(self.trials)} jobs.")
        if wanted:
            failures = self._execute(wanted, out)
        about = record(self.request, self.parts, self.trials, failures, self.store) | {"reused": reused}
        return Results(out, about, *gather(self.trials, self.parts.metrics, self.store))

    def _execute(self, wanted: list[tuple[Trial, list[Metric]]], out: Path) -> dict[str, str]:
        from hdrbench.estimates import estimate  # these need torch, which a finished run does not
        from hdrbench.execution import execute, open_pool

        request, cost, free = (
            self.request,
            estimate(wanted, self.store),
            shutil.disk_usage(self.store.root).free,
        )
        if not request.keep_predictions:
            cost.predictions = 0
        say(f"{len(wanted)} jobs to do: {cost}, where {free / 1e9:.1f} GB are free.")
        if cost.needed > free:
            raise InputError(
                f"{out}: its disk cannot hold the {cost.needed / 1e9:.2f} GB of inputs. {SMALLER}."
            )
        jobs = request.jobs or (1 if cost.brief and request.backend == "joblib" else None)
        try:
            with open_pool(
                self.store, request.device, jobs, request.backend, self.parts.backend_options
            ) as pool:
                return execute(wanted, pool, request.keep_predictions)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise JobsFailed(f"{out}: the disk is full. Finished jobs are stored; {SMALLER}.") from error
