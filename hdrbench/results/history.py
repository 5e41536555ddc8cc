"""Everything that a folder has scored. A run writes only its own rows, and those of earlier runs are kept."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.core.store import Store
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import RunRecord

NAMED_METHODS = 6  # in a message

Setting = tuple[str, str, int | None]  # a dataset's name, its protocol's hash, and the limit on frames
Row = tuple[Setting, str, str, str]  # with the scene, the method and the metric


def everything_scored(folder: str | PathLike[str]) -> list[Results]:
    """Read all the scores in a run's folder that still hold.

    Args:
        folder: The run's folder.

    Returns:
        The latest run, and then each earlier one with only the rows that no later run has replaced.
    """
    runs = [Results.load(folder)]
    for place in _earlier_places(runs[0].folder):
        with suppress(InputError):  # a kill may have left it half written, and then the run was not replaced
            earlier = _still_standing(replace(Results.load(place), folder=runs[0].folder), runs)
            if len(earlier.scores):
                runs.append(earlier)
    return runs


def save_run(results: Results, table: str) -> None:
    """Write a run's results into its folder, and keep the rows of earlier runs that these do not replace.

    Args:
        results: The run's results.
        table: The text of `table.md`.
    """
    store, places = Store(results.folder / "store"), _earlier_places(results.folder)
    before: list[Results] = []
    with suppress(InputError):  # there is no earlier run, or it is damaged
        before = everything_scored(results.folder)
    kept: list[Results] = []
    for run in before:
        if len((standing := _still_standing(run, [results, *kept])).scores):
            kept.append(standing)
    first = int(places[0].name) + 1 if places else 0
    for number, run in enumerate(reversed(kept), first):
        replace(run, folder=store.earlier_runs / str(number)).save("")
    results.save(table)
    for place in places:
        shutil.rmtree(place)
    store.set_unfinished(store.unfinished() - store_keys(results.run))
    outdated = {row for run in before for row in _measured_rows(run)}
    if outdated := outdated.difference(*map(_rows, [results, *kept])):
        say(f"{len(outdated)} earlier score(s) are dropped, since their scene, method or metric has changed.")
    if kept:
        say(_describe_left_out(kept, results.folder))


def store_keys(run: RunRecord) -> set[str]:
    """List what a run refers to in its store.

    Args:
        run: The run's record.

    Returns:
        The keys of its inputs, fitted weights, outputs and previews.
    """
    inputs = {scene.input for dataset in run.datasets.values() for scene in dataset.scenes.values()}
    of_jobs = {key for job in run.jobs for key in (job.key, job.fit, job.prediction) if key}
    return inputs | of_jobs | preview_keys(run)


def preview_keys(run: RunRecord) -> set[str]:
    """List the previews that a run refers to in its store.

    Args:
        run: The run's record.

    Returns:
        Their keys.
    """
    of_scenes = [scene.preview for dataset in run.datasets.values() for scene in dataset.scenes.values()]
    return set(filter(None, [*of_scenes, *(job.preview for job in run.jobs)]))


def _earlier_places(folder: Path) -> list[Path]:
    """The latest first."""
    places = Store(folder / "store").earlier_runs.glob("*")
    return sorted((place for place in places if place.name.isdecimal()), key=lambda place: -int(place.name))


def _describe_left_out(kept: Sequence[Results], folder: Path) -> str:
    methods = list(dict.fromkeys(method for run in kept for method in run.run.methods))
    names = ", ".join(methods[:NAMED_METHODS]) + (" and others" if len(methods) > NAMED_METHODS else "")
    count = sum(len(run.scores) for run in kept)
    return (
        f"{count} earlier score(s) in this folder, of {names}, are not in this run's tables. "
        f"`hdrbench report {folder}` shows everything."
    )


def _settings(run: RunRecord) -> dict[str, Setting]:
    return {
        name: (name, dataset.protocol.hash, run.settings.frames) for name, dataset in run.datasets.items()
    }


def _rows(results: Results) -> list[Row]:
    settings = _settings(results.run)
    names = (results.scores[name].tolist() for name in NAMES)
    return [
        (settings[dataset], scene, method, metric)
        for dataset, scene, method, metric in zip(*names, strict=True)
    ]


def _measured_rows(results: Results) -> set[Row]:
    """Less the failures, and the rows that came from the leaderboard."""
    methods, rows = (
        results.run.methods,
        zip(_rows(results), results.scores.method, results.scores.status, strict=True),
    )
    return {
        row for row, method, status in rows if status != "failed" and not methods[method].from_leaderboard
    }


def _identities(run: RunRecord) -> dict[tuple[object, ...], object]:
    """What each of its scenes, outputs, methods and metrics was. Two releases may hash one differently."""
    release, settings = run.versions.get("hdrbench"), _settings(run)
    found: dict[tuple[object, ...], object] = {}
    for name, dataset in run.datasets.items():
        found |= {
            ("scene", release, settings[name], key): scene.input for key, scene in dataset.scenes.items()
        }
    for job in run.jobs:
        if job.checksum is not None:
            found["output", release, settings[job.dataset], job.scene, job.method] = job.checksum
    found |= {("method", release, name): method.fingerprint for name, method in run.methods.items()}
    found |= {("metric", release, name): metric.version for name, metric in run.metrics.items()}
    return found


def _still_standing(earlier: Results, later: Sequence[Results]) -> Results:
    """Less its failures, the rows that were scored again, and those whose scene, method or metric changed."""
    unreplaced = _measured_rows(earlier).difference(*map(_rows, later))
    own, release = _identities(earlier.run), earlier.run.versions.get("hdrbench")
    changed = {
        key for results in later for key, now in _identities(results.run).items() if own.get(key, now) != now
    }

    def stands(row: Row) -> bool:
        setting, scene, method, metric = row
        parts: set[tuple[object, ...]] = {
            ("scene", release, setting, scene),
            ("output", release, setting, scene, method),
            ("method", release, method),
            ("metric", release, metric),
        }
        return row in unreplaced and not parts & changed

    standing = pd.Series(map(stands, _rows(earlier)), earlier.scores.index, dtype=bool)
    scores = earlier.scores[standing].reset_index(drop=True)
    frames = earlier.frames.merge(scores[NAMES], on=NAMES) if len(scores) else earlier.frames[:0]
    return Results(earlier.folder, _narrowed(earlier.run, scores), scores, frames)


def _narrowed(run: RunRecord, scores: pd.DataFrame) -> RunRecord:
    """The record of only the jobs that have some of these scores."""
    jobs = set(zip(scores.dataset, scores.scene, scores.method, strict=True))
    scenes = {(dataset, scene) for dataset, scene, _ in jobs}
    datasets = {}
    for name, dataset in run.datasets.items():
        if own := {key: scene for key, scene in dataset.scenes.items() if (name, key) in scenes}:
            datasets[name] = dataset.model_copy(update={"scenes": own})
    kept = {
        "datasets": datasets,
        "methods": {name: run.methods[name] for name in scores.method.unique()},
        "metrics": {name: run.metrics[name] for name in scores.metric.unique()},
        "jobs": [
            job.model_copy(update={"metric_failures": {}})
            for job in run.jobs
            if (job.dataset, job.scene, job.method) in jobs
        ],
    }
    return run.model_copy(update=kept)
