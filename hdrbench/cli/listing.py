"""The arguments of `hdrbench list`."""

from typing import Annotated

from typer import Argument

from hdrbench.cli.printing import print_rows

USUAL_KINDS = ("methods", "datasets", "metrics", "protocols", "suites")


def listing(
    kind: Annotated[
        str | None, Argument(help="methods, datasets, metrics, protocols, suites or ablations.")
    ] = None,
) -> None:
    """Show what exists, and what is ready on this machine."""
    from hdrbench.commands.listing import section

    if kind:
        print_rows(section(kind))
        return
    for usual in USUAL_KINDS:
        print(f"{usual}:")
        print_rows(section(usual), indent="  ")
