"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Metrics = Annotated[
    list[str] | None, Option("--metric", metavar="NAME", help="Repeats. Default: all that apply.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="For methods that train.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="PART.KEY=VALUE", help="Set a parameter of a method or of the camera. Repeats."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]

Root = Annotated[
    Path | None, Option(metavar="DIR", help="Where a named dataset lies. Default: $HDRBENCH_DATA/<name>.")
]
Protocol = Annotated[str | None, Option(metavar="NAME", help="Default: the dataset's own.")]
Frames = Annotated[int | None, Option(metavar="N", min=1, help="Only the first N of each clip.")]
Scenes = Annotated[list[str] | None, Option("--scene", metavar="GLOB", help="Only these. Repeats.")]

Transfer = Annotated[
    str | None, Option(metavar="CURVE", help="Of the files, over their tags: pq, hlg, linear…")
]
InputTransfer = Annotated[
    str | None,
    Option(metavar="CURVE", help="Of the SDR: gamma2.2, bt1886 or srgb. Default: its tag, or else gamma2.2."),
]
Primaries = Annotated[
    str | None, Option(metavar="GAMUT", help="Of the files, over their tags: rec709, rec2020, p3…")
]
Fps = Annotated[float | None, Option(metavar="RATE", help="Default: the video's, or 30.")]
View = Annotated[str | None, Option(metavar="NAME", help="The part, view or layer of EXR files.")]
