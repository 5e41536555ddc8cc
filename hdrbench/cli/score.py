"""The arguments of `hdrbench score`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options
from hdrbench.cli.printing import print_rows


def _for_one_side(option: str, metavar: str, side: str) -> Any:
    return Option(metavar=metavar, help=f"{option} for {side} alone.", rich_help_panel="For one side")


def score(
    test: Annotated[Path, Argument(help="An HDR still, gain-map photo, video or folder of frames.")],
    reference: Annotated[Path | None, Argument(help="Its ground truth.")] = None,
    sdr: Annotated[
        Path | None, Option("--input", metavar="SDR", help="The input that TEST was made from.")
    ] = None,
    metrics: options.Metrics = None,
    absolute: Annotated[bool, Option("--absolute", help="Both are in cd/m²: score them as stored.")] = False,
    by_position: Annotated[
        bool, Option("--by-position", help="Pair the frames of folders in order, whatever their numbers.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one object from metric to value.")] = False,
    transfer: options.Transfer = None,
    primaries: options.Primaries = None,
    view: options.View = None,
    test_transfer: Annotated[str | None, _for_one_side("--transfer", "CURVE", "TEST")] = None,
    test_primaries: Annotated[str | None, _for_one_side("--primaries", "GAMUT", "TEST")] = None,
    test_view: Annotated[str | None, _for_one_side("--view", "NAME", "TEST")] = None,
    reference_transfer: Annotated[str | None, _for_one_side("--transfer", "CURVE", "REFERENCE")] = None,
    reference_primaries: Annotated[str | None, _for_one_side("--primaries", "GAMUT", "REFERENCE")] = None,
    reference_view: Annotated[str | None, _for_one_side("--view", "NAME", "REFERENCE")] = None,
    input_transfer: options.InputTransfer = None,
    input_primaries: Annotated[str | None, _for_one_side("--primaries", "GAMUT", "the SDR input")] = None,
    fps: options.Fps = None,
    grid: options.Grid = None,
    ppd: options.Ppd = None,
    diagonal: options.Diagonal = None,
    resolution: options.Resolution = None,
    distance: options.Distance = None,
    maps: Annotated[Path | None, Option(metavar="DIR", help="Write HDR-VDP's maps of visibility.")] = None,
    overwrite: options.Overwrite = False,
    overrides: options.Overrides = None,
    device: options.Device = "auto",
) -> None:
    """Score files that you already have."""
    given = options.given(locals())
    del given["as_json"]
    values = dict(hdrbench.score(input=given.pop("sdr", None), **given).to_numpy())
    if as_json:
        print("{" + ", ".join(f"{json.dumps(name)}: {_json_number(v)}" for name, v in values.items()) + "}")
    else:
        print_rows([(name, "undefined" if math.isnan(v) else f"{v:.4f}") for name, v in values.items()])


def _json_number(value: float) -> str:
    """JSON has no infinity, but parsers read 1e999 as one."""
    return "null" if math.isnan(value) else json.dumps(value).replace("Infinity", "1e999")
