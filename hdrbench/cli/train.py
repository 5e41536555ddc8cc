"""The arguments of `hdrbench train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli import options


def train(
    method: Annotated[str, Argument(help="fusion, multiview, a zero-shot method or a card.")],
    dataset: Annotated[
        list[str], Option(metavar="D", help="A name, a card or a folder of HDR pictures. Repeats.")
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: trained/<method>.")] = None,
    root: options.Root = None,
    scenes: options.Scenes = None,
    overrides: options.Overrides = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Train a method's weights. The same command resumes."""
    print(hdrbench.train(**options.given(locals())))
