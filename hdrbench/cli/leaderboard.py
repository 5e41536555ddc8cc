"""The arguments of `hdrbench leaderboard`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hdrbench.cli import options
from hdrbench.core.errors import InputError


def leaderboard(
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="M", help="A built-in method. Repeats. Default: all that are ready."),
    ] = None,
    tracks: Annotated[
        list[str] | None, Option("--track", metavar="T", help="A track to run. Repeats. Default: all.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="A metric to compute. Repeats. Default: all that it stores."),
    ] = None,
    runs: Annotated[
        list[Path] | None,
        Option("--from", metavar="RUN", help="Take the scores from this finished run. Repeats."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to run and resume in. Default: runs/leaderboard.")
    ] = None,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="The leaderboard's folder. Default: the package's own.")
    ] = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Renew the stored scores of built-in methods on the suite, and keep those of the others."""
    from hdrbench.commands.leaderboard import DEFAULT_OUT, renew, store_scores
    from hdrbench.results.folder import Results
    from hdrbench.results.leaderboard import FOLDER

    folder = (to or FOLDER).expanduser()
    if not runs:
        renew(
            methods or (),
            tracks or (),
            metrics or (),
            out=out or DEFAULT_OUT,
            to=folder,
            device=device,
            jobs=jobs,
        )
        return
    if tracks or metrics or out:
        raise InputError("--from takes a run as it is, so --track, --metric and --out do not apply")
    for results in [Results.load(run) for run in runs]:
        store_scores(results, methods or (), folder)
