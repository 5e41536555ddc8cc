"""The arguments of `hdrbench run`."""

import math
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hdrbench.cli import options


def run(
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="M",
            help="A name, all, a card, file.py:name or LABEL=FOLDER. Repeats. Default: the controls.",
        ),
    ] = None,
    datasets: Annotated[
        list[str] | None,
        Option("--dataset", metavar="D", help="A name, a card or a path. Repeats. Default: demo."),
    ] = None,
    metrics: options.Metrics = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. Default: runs/<dataset>.")
    ] = None,
    root: options.Root = None,
    protocol: options.Protocol = None,
    frames: options.Frames = None,
    scenes: options.Scenes = None,
    overrides: options.Overrides = None,
    transfer: options.Transfer = None,
    primaries: options.Primaries = None,
    fps: options.Fps = None,
    grid: options.Grid = None,
    view: options.View = None,
    ppd: options.Ppd = None,
    diagonal: options.Diagonal = None,
    resolution: options.Resolution = None,
    distance: options.Distance = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    backend: options.Backend = "joblib",
    keep_predictions: options.KeepPredictions = True,
) -> None:
    """Render SDR inputs, run methods, and score them."""
    values = options.given(locals())
    from hdrbench.commands.run import benchmark
    from hdrbench.engine.request import Request
    from hdrbench.reporting.text import tables

    results = benchmark(Request.parse(values, "run"))
    print(
        tables(results, shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf), flush=True
    )
    print(f"\nResults are in {results.folder}. Open {results.folder / 'report.html'}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)
