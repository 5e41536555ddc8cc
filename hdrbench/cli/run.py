"""The arguments of `hdrbench run`."""

import math
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import hdrbench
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
    suite: Annotated[
        str | None,
        Option(metavar="NAME", help="Run a suite, such as open, and rank against its leaderboard."),
    ] = None,
    tracks: Annotated[
        list[str] | None, Option("--track", metavar="NAME", help="Only this track of the suite. Repeats.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Only the suite's small, fixed subset.")] = False,
    leaderboard: Annotated[bool, Option(help="Add the stored scores of the built-in methods.")] = True,
    versus: Annotated[str, Option(metavar="M", help="The method to compare the others with.")] = "linear",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. Default: runs/<dataset>.")
    ] = None,
    root: options.Root = None,
    protocol: options.Protocol = None,
    frames: options.Frames = None,
    scenes: options.Scenes = None,
    overrides: options.Overrides = None,
    sweep: Annotated[
        list[str] | None,
        Option(
            metavar="PART.KEY=A,B,C", help="Run each value of a camera's or a method's parameter. Repeats."
        ),
    ] = None,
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
    force: Annotated[bool, Option("--force", help="Compute everything again, even what is stored.")] = False,
) -> None:
    """Render SDR inputs, run methods, and score them."""
    given = options.given(locals())

    def show(results: hdrbench.Results) -> None:
        from hdrbench.reporting.text import tables

        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
        print(tables(results, width, versus), flush=True)
        print(f"\nResults are in {results.folder}. Open {results.folder / 'report.html'}", file=sys.stderr)

    hdrbench.run(**given, show=show)
