"""Several runs as one set of results. What cannot be compared is kept apart, under another name."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import RunRecord

AGREEMENT = 1e-4  # relative, between two runs' scores for one method


def merge(runs: Sequence[Results]) -> Results:
    record: dict[str, Any] = {"datasets": {}, "methods": {}, "metrics": {}, "jobs": []}
    merged = Results(runs[0].folder, RunRecord.model_validate(record), runs[0].scores[:0], runs[0].frames[:0])
    for run in runs:
        merged = _with(merged, run)
    return merged


def _place(name: str, hint: str, taken: dict[str, Any], fits: Callable[[str], bool]) -> str:
    """The first of a series of names that is free, or is held by the same thing."""

    def names() -> Iterator[str]:
        yield from (name, f"{name} [{hint}]")
        yield from (f"{name} [{hint} {number}]" for number in count(2))

    return next(option for option in names() if option not in taken or fits(option))


def _with(merged: Results, run: Results) -> Results:
    record, own, hint = merged.record, run.record, run.folder.resolve().name
    origin = {key: own[key] for key in ("settings", "versions", "command") if key in own}
    home = {"folder": run.folder} if run.folder != merged.folder else {}
    names: dict[str, dict[str, str]] = {"dataset": {}, "metric": {}, "method": {}}

    for name, dataset in own["datasets"].items():
        place = _place(
            name, hint, record["datasets"], partial(_same_inputs, record["datasets"], dataset, own)
        )
        empty = {"name": name, "scenes": {}, "notes": [], "runs": []}
        into = record["datasets"].setdefault(place, dataset | empty)
        into["scenes"] |= {scene: facts | home for scene, facts in dataset["scenes"].items()}
        into["notes"] = list(dict.fromkeys([*into["notes"], *dataset["notes"]]))
        into["runs"].append(origin)
        names["dataset"][name] = place
    for name, metric in own["metrics"].items():
        place = _place(name, hint, record["metrics"], partial(_same_metric, record["metrics"], metric))
        record["metrics"].setdefault(place, metric)
        names["metric"][name] = place

    scores, frames = (_renamed(table, names, "dataset", "metric") for table in (run.scores, run.frames))
    for label, stated in own["methods"].items():
        card, rows = {"seed": own["settings"]["seed"]} | stated, scores[scores.method == label]
        place = _place(label, hint, record["methods"], partial(_same_method, merged, card, rows))
        record["methods"].setdefault(place, card)
        names["method"][label] = place

    jobs = [job | {key: names[key][job[key]] for key in ("dataset", "method")} | home for job in own["jobs"]]
    # A success replaces a failure.
    ordered = sorted([*record["jobs"], *jobs], key=lambda job: not job["failure"])
    record["jobs"] = list({(job["dataset"], job["scene"], job["method"]): job for job in ordered}.values())
    scores = pd.concat([merged.scores, _renamed(scores, names, "method")], ignore_index=True)
    kept = scores.sort_values("status", key=lambda status: status == "failed", kind="stable").drop_duplicates(
        NAMES
    )
    frames = pd.concat([merged.frames, _renamed(frames, names, "method")], ignore_index=True)
    frames = frames.drop_duplicates([*NAMES, "frame"]) if len(merged.frames) else frames
    return Results(
        merged.folder, RunRecord.model_validate(record), kept.sort_index().reset_index(drop=True), frames
    )


def _renamed(table: pd.DataFrame, names: dict[str, dict[str, str]], *columns: str) -> pd.DataFrame:
    return table.assign(**{column: table[column].map(names[column]) for column in columns})


def _same_metric(metrics: dict[str, Any], metric: dict[str, Any], name: str) -> bool:
    return metrics[name]["version"] == metric["version"]


def _same_inputs(datasets: dict[str, Any], dataset: dict[str, Any], run: dict[str, Any], name: str) -> bool:
    known = datasets[name]
    common = known["scenes"].keys() & dataset["scenes"].keys()
    return (
        known["protocol"]["hash"] == dataset["protocol"]["hash"]
        and known["runs"][0]["settings"]["frames"] == run["settings"]["frames"]
        and all(known["scenes"][scene]["input"] == dataset["scenes"][scene]["input"] for scene in common)
    )


def _same_method(merged: Results, card: dict[str, Any], rows: pd.DataFrame, label: str) -> bool:
    """By the scores that both have, or else by its code, weights, parameters and seed."""
    known = merged.record["methods"][label]
    both = merged.scores[merged.scores.method == label].merge(rows, on=["dataset", "scene", "metric"])
    if len(both := both.dropna(subset=["value_x", "value_y"])):
        return bool(np.allclose(both.value_x, both.value_y, rtol=AGREEMENT, atol=1e-6))
    keys = ("fingerprint", "parameters", "outputs", *["seed"] * card["stored"])
    return all(known.get(key) == card.get(key) for key in keys)
