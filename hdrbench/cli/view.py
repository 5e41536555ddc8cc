"""The arguments of `hdrbench view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench


def view(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    port: Annotated[int, Option(metavar="N", help="The port on 127.0.0.1. 0 takes any free one.")] = 0,
    versus: Annotated[
        str, Option(metavar="M", help="The method that differences are taken from.")
    ] = "linear",
    browser: Annotated[bool, Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Show a run's page in a browser, with every frame at full size and without loss."""
    hdrbench.view(runs, port=port, versus=versus, browser=browser)
