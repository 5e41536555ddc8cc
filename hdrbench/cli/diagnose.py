"""The arguments of `hdrbench diagnose`."""

import math
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench


def diagnose(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    method: Annotated[str, Option(metavar="M", help="The method's name in the results.")],
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="One dataset or track. Default: each in turn.")
    ] = None,
    versus: Annotated[str, Option(metavar="M", help="The method beside it, for scale.")] = "linear",
    max_frames: Annotated[
        int, Option(metavar="N", help="Measure so many evenly spaced frames of each scene at most.")
    ] = 8,
    crops: Annotated[int, Option(metavar="N", help="How many of the worst crops to show.")] = 6,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: diagnosis/METHOD, within the run's folder.")
    ] = None,
) -> None:
    """Show where a method fails: by brightness, clipped area and colour, and in its worst crops."""
    found = hdrbench.diagnose(
        runs, method, dataset=dataset, versus=versus, max_frames=max_frames, crops=crops, out=out
    )
    print(found.text(shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf), end="")
