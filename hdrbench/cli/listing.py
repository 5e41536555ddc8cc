"""The arguments of `hdrbench list`."""

from typing import Annotated

from typer import Argument

from hdrbench.cli.printing import print_rows
from hdrbench.core.errors import unknown


def listing(
    kind: Annotated[str | None, Argument(help="methods, datasets, metrics, protocols or ablations.")] = None,
) -> None:
    """Show what exists, and what is ready on this machine."""
    from hdrbench.commands.listing import SECTIONS

    if kind and kind not in SECTIONS:
        raise unknown("list", kind, SECTIONS)
    for name in [kind] if kind else [section for section in SECTIONS if section != "ablations"]:
        if not kind:
            print(f"{name}:")
        print_rows(SECTIONS[name](), indent="" if kind else "  ")
