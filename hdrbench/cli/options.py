"""Options that several commands share."""

import re
import tomllib
from collections.abc import Iterable, Mapping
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
Seed = Annotated[
    int, Option(metavar="N", min=0, help="The seed of methods that train or draw random numbers.")
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="PART.KEY=VALUE",
        help="Set a parameter of a method, a metric or the camera. Repeats.",
    ),
]
Jobs = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Worker processes. Default: one per core (at most 8), or one per GPU."),
]
Backend = Annotated[str, Option(metavar="NAME", help="What runs the jobs: joblib, dask or slurm.")]
KeepPredictions = Annotated[
    bool, Option(help="Keep the methods' outputs. Without them, a new metric runs the methods again.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]

Root = Annotated[
    Path | None, Option(metavar="DIR", help="Where a named dataset lies. Default: $HDRBENCH_DATA/<name>.")
]
Protocol = Annotated[
    str | None, Option(metavar="NAME", help="The camera and display. Default: the dataset's own.")
]
Frames = Annotated[int | None, Option(metavar="N", min=1, help="Only the first N frames of each clip.")]
Scenes = Annotated[
    list[str] | None, Option("--scene", metavar="GLOB", help="Only the scenes whose names match. Repeats.")
]

Transfer = Annotated[
    str | None, Option(metavar="CURVE", help="Override the files' transfer curve: pq, hlg, linear…")
]
InputTransfer = Annotated[
    str | None,
    Option(
        metavar="CURVE",
        help="The SDR input's curve: gamma2.2, bt1886 or srgb. Default: its tag, or else gamma2.2.",
    ),
]
Primaries = Annotated[
    str | None, Option(metavar="GAMUT", help="Override the files' primaries: rec709, rec2020, p3…")
]
Fps = Annotated[
    float | None, Option(metavar="RATE", help="Frames per second. Default: the video's own, or 30.")
]
Grid = Annotated[str | None, Option(metavar="ROWSxCOLUMNS", help="A folder's pictures are views of a grid.")]
View = Annotated[str | None, Option(metavar="NAME", help="The part, view or layer of EXR files.")]

Ppd = Annotated[float | None, Option(metavar="N", help="Pixels per degree, for HDR-VDP. Default: 30.")]
Diagonal = Annotated[
    float | None, Option(metavar="INCHES", help="The display's diagonal. With the next two, it sets --ppd.")
]
Resolution = Annotated[str | None, Option(metavar="WxH", help="The display's size in pixels.")]
Distance = Annotated[float | None, Option(metavar="METRES", help="The viewer's distance from the display.")]


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a command's arguments into keywords for its Python function.

    Args:
        arguments: What typer passed to the command. Options that were left out are None.

    Returns:
        The options that were given, with `--set` as a dictionary and the display's geometry as `ppd`.
    """
    values = {key: value for key, value in arguments.items() if value is not None}
    display = [values.pop(key, None) for key in ("ppd", "diagonal", "resolution", "distance")]
    values |= _viewing(*display)
    overrides = _assignments("--set", values.get("overrides", []))
    values["overrides"] = {key: _value(text) for key, text in overrides.items()}
    if "sweep" in values:
        sweep = _assignments("--sweep", values["sweep"])
        values["sweep"] = {key: _values(text) for key, text in sweep.items()}
    return values


def _assignments(option: str, texts: Iterable[str]) -> dict[str, str]:
    """Split each KEY=VALUE of a repeated option."""
    assigned: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"{option} {text}: write METHOD.PARAMETER=VALUE, or camera.PARAMETER=VALUE")
        if assigned.setdefault(key, value) != value:
            raise InputError(
                f"{option} gives {key} twice, as {assigned[key]} and as {value}. "
                f"To compare values, give `run` the option --sweep {key}={assigned[key]},{value}"
            )
    return assigned


def _value(text: str) -> Any:
    """Read a TOML value, or else a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _values(text: str) -> list[Any]:
    """Read values that are separated by commas. A TOML array or quoted string may have commas in it."""
    values = _value(f"[{text}]")
    if isinstance(values, list):
        return values
    return [_value(word.strip()) for word in text.split(",")]


def _viewing(
    ppd: float | None, diagonal: float | None, resolution: str | None, distance: float | None
) -> dict[str, float]:
    """Return the keyword `ppd`, if it was given directly or by the display's geometry."""
    if diagonal is None and resolution is None and distance is None:
        return {} if ppd is None else {"ppd": ppd}
    sides = re.fullmatch(r"(\d+) *[xX×] *(\d+)", resolution or "")
    if ppd is not None or diagonal is None or distance is None or not sides:
        raise InputError(
            "give either --ppd, or all of --diagonal INCHES, --resolution WxH and --distance METRES"
        )
    from hdrbench.protocol.definitions import pixels_per_degree

    return {"ppd": round(pixels_per_degree(diagonal, (int(sides[1]), int(sides[2])), distance), 2)}
