"""The arguments of `hdrbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench


def report(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: report, within a lone run's folder.")
    ] = None,
) -> None:
    """Write a run's tables, statistics, figures and page."""
    hdrbench.report(runs, out=out)
