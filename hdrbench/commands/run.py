"""A whole run: resolve the names, do what is not yet stored, and gather the results."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench.core.encoding import Gamut, Transfer
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.settings import Names, listed
from hdrbench.core.store import Store
from hdrbench.engine.request import Parts, Request, resolve
from hdrbench.engine.work import Work
from hdrbench.reporting.page import write_page
from hdrbench.reporting.summary import describe_failure
from hdrbench.reporting.text import tables
from hdrbench.results.folder import Results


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
