"""The arguments of `hdrbench bundle`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench


def bundle(
    run: Annotated[Path, Argument(help="A run's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="The ZIP file to write.")] = Path("bundle.zip"),
) -> None:
    """Pack a run's scores, cards and code for reviewers, with no path or user name."""
    hdrbench.bundle(run, out)
