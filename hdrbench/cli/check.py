"""The arguments of `hdrbench check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hdrbench


def check(
    run: Annotated[Path, Argument(help="A run's folder.")],
    baseline: Annotated[Path, Option(metavar="FILE", help="The scores that it should have.")],
    update: Annotated[bool, Option("--update", help="Write the baseline from this run.")] = False,
) -> None:
    """Compare a run with a baseline. It exits with 1 if any score has drifted."""
    verdict = hdrbench.check(run, baseline, update=update)
    print(verdict.markdown(), end="")
    raise typer.Exit(0 if verdict.passed else 1)
