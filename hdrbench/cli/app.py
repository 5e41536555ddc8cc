"""The command line. Each command imports what it needs, so that --help and list answer at once."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

import hdrbench
from hdrbench.cli import (
    bundle,
    check,
    check_method,
    diagnose,
    expand,
    figure,
    leaderboard,
    listing,
    render,
    report,
    reproduce,
    run,
    score,
    store,
    train,
    view,
)
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.stopping import collect_rarely, stop_promptly

app = typer.Typer(
    help="Benchmark inverse tone mapping: from 8-bit video and stills to HDR.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "score": score.score,
    "expand": expand.expand,
    "render": render.render,
    "train": train.train,
    "report": report.report,
    "figure": figure.figure,
    "diagnose": diagnose.diagnose,
    "view": view.view,
    "bundle": bundle.bundle,
    "reproduce": reproduce.reproduce,
    "check": check.check,
    "leaderboard": leaderboard.leaderboard,
    "store": store.store,
    "check-method": check_method.check_method,
    "list": listing.listing,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hdrbench {hdrbench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run as the program `hdrbench`, which owns its process and its signals."""
    stop_promptly()
    collect_rarely()
    dispatch()


def dispatch() -> None:
    """Run the command in `sys.argv`, and exit with its status. Expected errors get no traceback."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="hdrbench")
    except (InputError, JobsFailed, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
