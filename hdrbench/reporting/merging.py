"""Several runs as one set of results. What cannot be compared is kept apart, under another name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count

import numpy as np
import pandas as pd

from hdrbench.reporting.provenance import origins
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import DatasetRecord, JobRecord, MethodRecord, MetricRecord

# Two runs' scores for one method agree if they are this close.
RELATIVE_AGREEMENT, ABSOLUTE_AGREEMENT = 1e-4, 1e-6


def merge(runs: Sequence[Results]) -> Results:
    """Join the results of several runs.

    A dataset with other inputs, a metric of another version and a method with other scores are each
    renamed to `name [folder]`, after the folder of their run.

    Args:
        runs: At least one run. Where two have the same score, that of the first is kept, unless it failed.

    Returns:
        The results, with the first run's folder and settings.
    """
    merger = _Merger(runs[0])
    for run in runs:
        merger.add(run)
    return merger.results()


class _Merger:
    """The records and scores of the runs that have been added so far."""

    def __init__(self, first: Results) -> None:
        self.first = first
        self.datasets: dict[str, DatasetRecord] = {}
        self.metrics: dict[str, MetricRecord] = {}
        self.methods: dict[str, MethodRecord] = {}
        self.jobs: list[JobRecord] = []
        self.scores = first.scores[:0]
        self.frames: list[pd.DataFrame] = []

    def add(self, results: Results) -> None:
        """Take in one run, under the names that its parts get here."""
        hint = results.folder.resolve().name
        # Previews stay in the store of their own run.
        home = {"folder": results.folder} if results.folder != self.first.folder else {}
        names = {
            "dataset": {name: self._add_dataset(results, name, hint, home) for name in results.run.datasets},
            "metric": {name: self._add_metric(results, name, hint) for name in results.run.metrics},
        }
        scores = _renamed(results.scores, names)
        names["method"] = {
            name: self._add_method(results, name, hint, scores) for name in results.run.methods
        }
        for job in results.run.jobs:
            changes = {"dataset": names["dataset"][job.dataset], "method": names["method"][job.method]}
            failures = {names["metric"][metric]: cause for metric, cause in job.metric_failures.items()}
            self.jobs.append(job.model_copy(update=changes | home | {"metric_failures": failures}))
        scores = pd.concat([self.scores, _renamed(results.scores, names)], ignore_index=True)
        failures_last = scores.sort_values("status", key=lambda status: status == "failed", kind="stable")
        self.scores = failures_last.drop_duplicates(NAMES).sort_index().reset_index(drop=True)
        self.frames.append(_renamed(results.frames, names))

    def results(self) -> Results:
        """All that was added, as one set of results."""
        parts = {"datasets": self.datasets, "metrics": self.metrics, "methods": self.methods}
        run = self.first.run.model_copy(update=parts | {"jobs": _one_job_each(self.jobs, self.scores)})
        frames = pd.concat(self.frames, ignore_index=True)
        if len(self.frames) > 1:
            frames = frames.drop_duplicates([*NAMES, "frame"])
        return Results(self.first.folder, run, self.scores, frames)

    def _add_dataset(self, results: Results, name: str, hint: str, home: Mapping[str, object]) -> str:
        dataset, runs = results.run.datasets[name], origins(results.run, name)
        place = _place(
            name, hint, self.datasets, partial(self._same_inputs, dataset, runs[0].settings.frames)
        )
        empty = {"name": dataset.name or name, "scenes": {}, "notes": [], "runs": []}
        known = self.datasets.get(place) or dataset.model_copy(update=empty)
        scenes = {scene: facts.model_copy(update=home) for scene, facts in dataset.scenes.items()}
        self.datasets[place] = known.model_copy(
            update={
                "scenes": known.scenes | scenes,
                "notes": list(dict.fromkeys([*known.notes, *dataset.notes])),
                "runs": [*known.runs, *runs],
            }
        )
        return place

    def _add_metric(self, results: Results, name: str, hint: str) -> str:
        metric = results.run.metrics[name]
        place = _place(name, hint, self.metrics, lambda known: self.metrics[known].version == metric.version)
        self.metrics.setdefault(place, metric)
        return place

    def _add_method(self, results: Results, name: str, hint: str, scores: pd.DataFrame) -> str:
        method = results.run.methods[name]
        if method.seed is None:
            method = method.model_copy(update={"seed": results.run.settings.seed})
        place = _place(
            name, hint, self.methods, partial(self._same_method, method, scores[scores.method == name])
        )
        known = self.methods.setdefault(place, method)
        if method.from_leaderboard:
            self.methods[place] = known.model_copy(update={"from_leaderboard": True})
        return place

    def _same_inputs(self, dataset: DatasetRecord, frames: int | None, name: str) -> bool:
        known = self.datasets[name]
        common = known.scenes.keys() & dataset.scenes.keys()
        return (
            known.protocol.hash == dataset.protocol.hash
            and known.suite == dataset.suite
            and known.runs[0].settings.frames == frames
            and all(known.scenes[scene].input == dataset.scenes[scene].input for scene in common)
        )

    def _same_method(self, method: MethodRecord, rows: pd.DataFrame, name: str) -> bool:
        """By the scores that both have, or else by its code, weights, parameters and seed."""
        both = self.scores[self.scores.method == name].merge(rows, on=["dataset", "scene", "metric"])
        both = both.dropna(subset=["value_x", "value_y"])
        if len(both):
            return np.allclose(both.value_x, both.value_y, rtol=RELATIVE_AGREEMENT, atol=ABSOLUTE_AGREEMENT)
        return _identity(self.methods[name]) == _identity(method)


def _identity(method: MethodRecord) -> tuple[object, ...]:
    # The methods whose outputs are too cheap to store are also those that draw no random numbers.
    return method.fingerprint, method.parameters, method.outputs, method.seed if method.stored else None


def _place(name: str, hint: str, taken: Collection[str], holds_the_same: Callable[[str], bool]) -> str:
    """The first of a series of names that is free, or is held by the same thing."""
    numbered = (f"{name} [{hint} {number}]" for number in count(2))
    options = chain([name, f"{name} [{hint}]"], numbered)
    return next(option for option in options if option not in taken or holds_the_same(option))


def _renamed(table: pd.DataFrame, names: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    return table.assign(**{column: table[column].map(new) for column, new in names.items()})


def _one_job_each(jobs: Iterable[JobRecord], scores: pd.DataFrame) -> list[JobRecord]:
    """A success replaces a failure, and keeps the cause of each score that no run could measure."""
    attempts = defaultdict(list)
    for job in jobs:
        attempts[job.dataset, job.scene, job.method].append(job)
    failed = defaultdict(list)
    for dataset, scene, method, metric in scores[scores.status == "failed"][NAMES].itertuples(index=False):
        failed[dataset, scene, method].append(metric)
    kept = []
    for names, tried in attempts.items():
        best = min(tried, key=lambda job: bool(job.failure))
        if not best.failure:
            whole = next((job.failure for job in tried if job.failure), "")
            causes = {metric: cause for job in tried for metric, cause in job.metric_failures.items()}
            best = best.model_copy(
                update={"metric_failures": {m: causes.get(m, whole) for m in failed[names]}}
            )
        kept.append(best)
    return kept
