"""The arguments of `hdrbench expand`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options
from hdrbench.methods import DEFAULT_METHOD


def expand(
    sdr: Annotated[Path, Argument(help="An SDR video, folder of frames or still.")],
    out: Annotated[Path, Argument(help="A .mp4, .mov or .exr file, or a folder for EXR frames.")],
    method: Annotated[str, Option(metavar="M", help="A name, a card or file.py:name.")] = DEFAULT_METHOD,
    transfer: Annotated[
        str | None, Option(metavar="pq|hlg", help="Of the video. Default: pq, as HDR10.")
    ] = None,
    white: Annotated[float, Option(metavar="NITS", help="Where the input's white is shown.")] = 203,
    peak: Annotated[
        float | None, Option(metavar="NITS", help="Clip the video here. Default: its format's limit.")
    ] = None,
    crf: Annotated[
        float | None, Option(metavar="N", help="x265's quality; 0 is lossless. Default: 18.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="x265's effort. Default: medium.")] = None,
    input_transfer: options.InputTransfer = None,
    primaries: options.Primaries = None,
    fps: options.Fps = None,
    grid: options.Grid = None,
    overrides: options.Overrides = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Turn SDR into HDR10, HLG or EXR with any method."""
    hdrbench.expand(**options.given(locals()))
