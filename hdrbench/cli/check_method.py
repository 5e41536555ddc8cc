"""The arguments of `hdrbench check-method`."""

from typing import Annotated

import typer
from typer import Argument

import hdrbench
from hdrbench.cli import options
from hdrbench.cli.printing import print_rows


def check_method(
    method: Annotated[str, Argument(help="A name, a card or file.py:name.")],
    overrides: options.Overrides = None,
    device: options.Device = "auto",
) -> None:
    """Try and time a method. It checks size, finiteness, channels, encoding, exposure and determinism."""
    rows = hdrbench.check_method(**options.given(locals()))
    print_rows([(check, "ok" if passed else "FAILED", detail) for check, passed, detail in rows.to_numpy()])
    raise typer.Exit(0 if rows.passed.all() else 1)
