"""The arguments of `hdrbench render`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options


def render(
    hdr: Annotated[str, Argument(help="An HDR clip, or a dataset's name, card or folder.")],
    out: Annotated[Path, Argument(help="A folder for the PNG files and exposures.csv.")],
    references: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the exposed references, as EXR.")
    ] = None,
    as_dataset: Annotated[
        bool, Option("--as-dataset", help="Take a folder's numbered pictures as separate stills.")
    ] = False,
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
    overwrite: options.Overwrite = False,
) -> None:
    """Write the exact SDR inputs of a clip or dataset."""
    hdrbench.render(**options.given(locals()))
