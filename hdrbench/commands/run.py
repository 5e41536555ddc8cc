"""`run`: resolve the names, do what is not yet stored, and save the results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench.core.errors import JobsFailed
from hdrbench.core.progress import say
from hdrbench.core.store import Store
from hdrbench.engine.request import Parts, Request, resolve
from hdrbench.engine.sweeps import with_swept_values
from hdrbench.engine.work import Work
from hdrbench.reporting.notes import failure_lines
from hdrbench.reporting.page import write_page
from hdrbench.reporting.summary import require_method
from hdrbench.reporting.text import tables
from hdrbench.results.folder import Results
from hdrbench.results.history import save_run
from hdrbench.results.leaderboard import HEADLINE_DATASET, load_leaderboard, with_leaderboard


def run(
    methods: Any = (),
    datasets: Any = (),
    metrics: Any = (),
    *,
    show: Callable[[Results], None] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Render SDR inputs, run methods on them, and score the outputs.

    The run's folder gets the scores, a table and `report.html`. Work that an earlier run left there is
    reused if nothing that it depends on has changed.

    Args:
        methods: One method or several. Each is what `--method` takes, a function or a `torch.nn.Module`.
            A dictionary gives each a name of your choice. `linear` is always added.
        datasets: One dataset or several, each a name, a card or a path. The default is the demo.
        metrics: One metric or several. Each is what `--metric` takes, a function or a metric object.
        show: A function that is given the saved `Results`, even if some jobs failed.
        **options: Any of the keywords below.

    Keyword Args:
        suite (str): The name of a suite to run, such as "open".
        tracks (str | list[str]): Only these tracks of the suite.
        quick (bool): Only the suite's small, fixed subset.
        leaderboard (bool): Whether to add the stored scores of the built-in methods. The default is True.
        versus (str): The method that the tables compare the others with. The default is "linear".
        out (str | Path): The run's folder. The default is `runs/<dataset>`, or `runs/<suite>`.
        root (str | Path): The folder of a named dataset. The default is `$HDRBENCH_DATA/<name>`.
        protocol (str): The protocol's name. The default is the dataset's own.
        frames (int): Only so many of each clip's first frames.
        scenes (str | list[str]): Only the scenes whose names match these shell patterns.
        overrides (dict): Parameters to set, such as `{"boost.level": 3, "camera.clipped": 0.05}`.
        sweep (dict): Parameters to vary, such as `{"camera.clipped": [0.01, 0.03, 0.1]}`.
        transfer (str): The transfer curve of the dataset's files, in place of their tags.
        primaries (str): Their primaries, in place of their tags.
        fps (float): Their frames per second.
        view (str): The part, view or layer to read of EXR files.
        grid (str | tuple[int, int]): The rows and columns, if each folder holds the views of a grid.
        ppd (float): Pixels per degree, for HDR-VDP. The default is 30.
        seed (int): The seed of methods that train or draw random numbers. The default is 0.
        device (str): "auto" for a GPU where there is one, or a torch device such as "cpu".
        jobs (int): The number of worker processes. The default is one per core, or one per GPU.
        backend (str): What runs the jobs: "joblib", "dask" or "slurm".
        keep_predictions (bool): Whether to keep the methods' outputs. The default is True.
        force (bool): Whether to compute everything again, even what could be reused.

    Returns:
        The rows of scores.csv: one for each dataset, scene, method and metric, with its value and status.

    Raises:
        InputError: If an option or a file is wrong. Earlier results are left as they were.
        JobsFailed: If a job failed. The other results are saved first.

    Example:
        >>> scores = run("boost", "demo", "pu21_psnr", scenes="street", frames=1)
        >>> list(scores.method)
        ['linear', 'boost']
    """
    given = {"methods": methods, "datasets": datasets, "metrics": metrics, **options}
    results = benchmark(Request.parse({k: v for k, v in given.items() if v is not None}, "run"))
    if show:
        show(results)
    if results.failures:
        raise JobsFailed("\n".join(failure_lines(results)))
    return results.scores


def benchmark(request: Request) -> Results:
    """Carry out a request, and write its folder.

    Args:
        request: The run's options.

    Returns:
        The saved results, which record any jobs that failed.
    """
    parts = resolve(request)
    labels = [method.label for method in parts.methods]
    if request.leaderboard and request.versus not in labels and _may_have_leaderboard(parts):
        labels += load_leaderboard()
    require_method(request.versus, labels)
    out = (request.out or _default_folder(request, parts)).expanduser()
    store = claim(out, parts)
    with store.held():
        results = Work.of(request, parts, store).do(out)
        results = with_swept_values(results, parts.dataset_variants, parts.method_variants)
        if request.leaderboard:
            results = with_leaderboard(results)
        _save(results, request.versus)
    return results


def claim(out: Path, parts: Parts) -> Store:
    """Make sure that a folder can take a run.

    Args:
        out: The folder. It must be new, empty or that of an earlier run, and lie outside the datasets.
        parts: What the run uses.

    Returns:
        The folder's store.
    """
    return Store.claim(out.absolute(), [root for dataset in parts.datasets for root in dataset.roots])


def _may_have_leaderboard(parts: Parts) -> bool:
    return any(dataset.suite or dataset.name == HEADLINE_DATASET for dataset in parts.datasets)


def _default_folder(request: Request, parts: Parts) -> Path:
    names = dict.fromkeys(variant.name for variant in parts.dataset_variants.values())
    return Path("runs") / (request.suite or "+".join(names))


def _save(results: Results, versus: str) -> None:
    """Write the run's files, and say so if that leaves the files of `hdrbench report` out of date."""
    scores, report = results.folder / "scores.csv", results.folder / "report"
    before = scores.read_bytes() if scores.exists() else None
    save_run(results, tables(results, versus=versus))
    write_page(results, results.folder, versus)
    if report.is_dir() and scores.read_bytes() != before:
        say(
            f"{report} shows the scores from before this run. Renew it with: hdrbench report {results.folder}"
        )
