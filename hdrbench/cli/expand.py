"""The arguments of `hdrbench expand`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options
from hdrbench.methods import DEFAULT_METHOD

Task = Annotated[
    str,
    Option(
        "--task",
        metavar="TASK",
        help="rendition is the same picture for an HDR display. unknown-camera asks for the scene's light, "
        "and known-camera also takes the input's curve as the camera's response.",
    ),
]
Strength = Annotated[
    float, Option(metavar="X", help="Scale the method's effect in stops: 0 is none, and 2 is double.")
]
White = Annotated[float, Option(metavar="NITS", help="Where the input's white is shown.")]
Peak = Annotated[
    float | None, Option(metavar="NITS", help="Roll highlights off towards this level. HLG's default: 1000.")
]
Start = Annotated[
    str | None,
    Option(metavar="FRAME|TIME", help="The first frame: its number from 0, or a time such as 12.5s or 1:30."),
]
Frames = Annotated[int | None, Option(metavar="N", min=1, help="Expand only this many frames.")]
Format = Annotated[
    str | None,
    Option(metavar="jpg|avif|png|exr", help="Take a folder's pictures as separate photos, and write these."),
]
Transfer = Annotated[str | None, Option(metavar="pq|hlg", help="The video's transfer. Default: pq (HDR10).")]
Crf = Annotated[
    float | None, Option(metavar="N", help="x265's constant rate factor; 0 is lossless. Default: 18.")
]
Preset = Annotated[str | None, Option(metavar="NAME", help="x265's preset. Default: medium.")]


def expand(
    sdr: Annotated[Path, Argument(help="An SDR video, a still, or a folder of frames or photos.")],
    out: Annotated[Path, Argument(help="A .mp4, .mov, .jpg, .avif, .png or .exr file, or a folder.")],
    method: Annotated[str, Option(metavar="M", help="A name, a card or file.py:name.")] = DEFAULT_METHOD,
    task: Task = "rendition",
    strength: Strength = 1,
    white: White = 203,
    peak: Peak = None,
    start: Start = None,
    frames: Frames = None,
    format: Format = None,
    transfer: Transfer = None,
    crf: Crf = None,
    preset: Preset = None,
    input_transfer: options.InputTransfer = None,
    primaries: options.Primaries = None,
    fps: options.Fps = None,
    grid: options.Grid = None,
    overrides: options.Overrides = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Turn SDR video or photos into HDR with any method."""
    hdrbench.expand(**options.given(locals()))
