"""The arguments of `hdrbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench


def report(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Default: report, within the run's folder if there is one run."),
    ] = None,
    versus: Annotated[
        str, Option(metavar="M", help="The method that differences are taken from.")
    ] = "linear",
    rows: Annotated[
        list[str] | None,
        Option(
            "--row", metavar="M[=NAME]", help="A row of the LaTeX tables. Repeats, in order. Default: all."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option("--column", metavar="X[=NAME]", help="A metric of the LaTeX tables, likewise."),
    ] = None,
) -> None:
    """Write a run's tables, statistics, figures, references and page."""
    hdrbench.report(runs, out=out, versus=versus, rows=rows or (), columns=columns or ())
