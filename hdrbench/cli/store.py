"""The arguments of `hdrbench store`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli.printing import print_rows


def store(
    run: Annotated[Path, Argument(help="A run's folder.")],
    prune: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="Delete what is `unused` by the latest run and by any interrupted one, all `predictions`, "
            "or all `frames`.",
        ),
    ] = None,
) -> None:
    """Show what a run's folder stores, or make room in it. Scores always stay."""
    sizes = hdrbench.stored(run, prune=prune).to_numpy()
    rows = [(kind, f"{used / 1e6:9.1f} MB", f"{unused / 1e6:9.1f} MB") for kind, used, unused in sizes]
    print_rows([("", "in use".rjust(12), "unused".rjust(12)), *rows])
