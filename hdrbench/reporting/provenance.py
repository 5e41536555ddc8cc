"""Where a table's numbers came from: the protocol, the metrics' versions and the command."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hdrbench.protocol.definitions import DEFAULT_PPD
from hdrbench.results.record import Origin, ProtocolRecord, RunRecord

# A run's settings that repeat on the command line, with their options; then those that are given once.
REPEATED = {
    "tracks": "track",
    "methods": "method",
    "datasets": "dataset",
    "metrics": "metric",
    "scenes": "scene",
}
SINGLE = ("suite", "root", "protocol", "frames", "transfer", "primaries", "fps", "view", "ppd", "seed")


def origins(run: RunRecord, dataset: str) -> list[Origin]:
    """List the runs that scored a dataset.

    Args:
        run: The record of one run, or of merged ones.
        dataset: The dataset's name in it.

    Returns:
        The settings and versions of each run.
    """
    own = Origin(settings=run.settings, versions=run.versions, command=run.command)
    return run.datasets[dataset].runs or [own]


def pixels_per_degree(protocol: ProtocolRecord) -> str:
    """Print the angular resolution at which HDR-VDP saw the pictures.

    Args:
        protocol: The dataset's protocol.

    Returns:
        The number of pixels per degree.
    """
    return f"{protocol.display.get('ppd', DEFAULT_PPD):g}"


def conditions(run: RunRecord, dataset: str, metrics: Sequence[str]) -> str:
    """State what a table's numbers were measured under.

    Args:
        run: The record of one run, or of merged ones.
        dataset: The dataset's name in it.
        metrics: The table's metrics.

    Returns:
        Sentences on the protocol, the metrics' versions and, for HDR-VDP, the viewing distance.
    """
    protocol = run.datasets[dataset].protocol
    versions = ", ".join(f"{metric} {run.metrics[metric].version}" for metric in metrics)
    text = f"The protocol: {protocol.summary}. Metric versions: {versions}."
    if any(metric.startswith("hdrvdp") for metric in metrics):
        text += f" HDR-VDP at {pixels_per_degree(protocol)} pixels per degree."
    return text


def made_by(runs: Iterable[Origin]) -> str:
    """Say which release and command made some scores.

    Args:
        runs: The runs that the scores came from.

    Returns:
        A clause for each different run, which ends in its command line.
    """
    clauses = (f"Made by hdrbench {run.versions['hdrbench']} with: {command_of(run)}" for run in runs)
    return "; ".join(dict.fromkeys(clauses))


def command_of(run: Origin) -> str:
    """Rebuild the command line of a run.

    Args:
        run: Its settings.

    Returns:
        The command, without the options that cannot change a score, such as `--out` and `--jobs`.
    """
    if run.command:
        return run.command
    settings = run.settings.model_dump()
    options = [(option, value) for key, option in REPEATED.items() for value in settings.get(key) or ()]
    options += [(key, settings.get(key)) for key in SINGLE]
    options.append(("grid", "x".join(map(str, settings.get("grid") or ()))))
    for key, values in run.settings.sweep.items():
        options.append(("sweep", f"{key}={','.join(map(json.dumps, values))}"))
    words = ["run"]
    if run.settings.quick:
        words.append("--quick")
    if settings.get("leaderboard") is False:
        words.append("--no-leaderboard")
    return command_line(words, options, run.settings.overrides)


def command_line(
    words: Sequence[str], options: Sequence[tuple[str, Any]], overrides: Mapping[str, Any]
) -> str:
    """Write a command as it would be typed in a POSIX shell.

    Args:
        words: What follows `hdrbench`, before the options.
        options: Each option's name and value. Those with an empty or zero value are left out.
        overrides: The keys and values of `--set`.

    Returns:
        The quoted command.

    Example:
        >>> command_line(["run"], [("dataset", "my clips"), ("frames", None)], {"boost.level": 3})
        "hdrbench run --dataset 'my clips' --set boost.level=3"
    """
    typed = ["hdrbench", *words]
    for name, value in options:
        if value:
            typed += [f"--{name}", str(value)]
    for key, value in overrides.items():
        typed += ["--set", f"{key}={json.dumps(value)}"]
    return shlex.join(typed)
