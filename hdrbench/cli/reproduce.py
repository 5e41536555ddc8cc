"""The arguments of `hdrbench reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options


def reproduce(
    paper: Annotated[str, Argument(help="banterle2024, mohan2022 or a card.")],
    tables: Annotated[
        list[str] | None, Option("--table", metavar="N", help="A table or figure. Repeats. Default: all.")
    ] = None,
    datasets: Annotated[
        list[str] | None, Option("--dataset", metavar="[ROLE=]D", help="In place of the paper's. Repeats.")
    ] = None,
    practical: Annotated[
        bool, Option("--practical", help="Use the small recipes and the open datasets.")
    ] = False,
    plan: Annotated[bool, Option("--plan", help="Only print the plan.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/<paper>.")] = None,
    protocol: options.Protocol = None,
    frames: options.Frames = None,
    overrides: options.Overrides = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    backend: options.Backend = "joblib",
    keep_predictions: options.KeepPredictions = True,
) -> None:
    """Run a paper's tables, beside its published numbers."""
    hdrbench.reproduce(**options.given(locals()), show=print)
