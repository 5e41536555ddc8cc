"""Options that several commands share."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from hdrbench.core.errors import InputError

Metrics = Annotated[
    list[str] | None,
    Option(
        "--metric",
        metavar="NAME",
        help="A name, all, pyiqa:NAME, a card or file.py:name. Repeats. Default: seven quick ones.",
    ),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="For methods that train.")]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="PART.KEY=VALUE",
        help="Set a parameter of a method, a metric or the camera. Repeats.",
    ),
]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Default: one a core, up to 8, or one a GPU.")]
Backend = Annotated[str, Option(metavar="NAME", help="What runs the jobs: joblib, dask or slurm.")]
KeepPredictions = Annotated[bool, Option(help="Without them a new metric runs the methods again.")]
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
Grid = Annotated[str | None, Option(metavar="ROWSxCOLUMNS", help="A folder's pictures are views of a grid.")]
View = Annotated[str | None, Option(metavar="NAME", help="The part, view or layer of EXR files.")]

Ppd = Annotated[float | None, Option(metavar="N", help="Pixels per degree, for HDR-VDP. Default: 30.")]
Diagonal = Annotated[float | None, Option(metavar="INCHES", help="Of the display; these three give --ppd.")]
Resolution = Annotated[str | None, Option(metavar="WxH", help="Of the display, in pixels.")]
Distance = Annotated[float | None, Option(metavar="METRES", help="From the display.")]


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A command's arguments as keywords for its Python function, less those that were left out."""
    values = {key: value for key, value in arguments.items() if value is not None}
    display = [values.pop(key, None) for key in ("ppd", "diagonal", "resolution", "distance")]
    return values | _viewing(*display) | {"overrides": dict(map(_assignment, values.get("overrides", [])))}


def _assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML or else a bare word."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write METHOD.PARAMETER=VALUE, or camera.PARAMETER=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _viewing(
    ppd: float | None, diagonal: float | None, resolution: str | None, distance: float | None
) -> dict[str, float]:
    """The keyword `ppd`, if it was given either way."""
    if diagonal is resolution is distance is None:
        return {} if ppd is None else {"ppd": ppd}
    sides = re.fullmatch(r"(\d+) *[xX×] *(\d+)", resolution or "")
    if ppd is not None or diagonal is None or distance is None or not sides:
        raise InputError(
            "give either --ppd, or all of --diagonal INCHES, --resolution WxH and --distance METRES"
        )
    from hdrbench.protocol.definitions import pixels_per_degree

    return {"ppd": round(pixels_per_degree(diagonal, (int(sides[1]), int(sides[2])), distance), 2)}
