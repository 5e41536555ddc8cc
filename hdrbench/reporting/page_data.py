"""The numbers and words of the report page, as plain data for its scripts.

The scripts compute no statistics, and the tables are those of `layouts`, so the page cannot disagree with
the printed report. Users' names are never keys: lists follow the order of the methods, metrics and scenes.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from hdrbench.reporting import layouts
from hdrbench.reporting.columns import Column
from hdrbench.reporting.page_scenes import telling_first
from hdrbench.reporting.stats import ALPHA, half_interval
from hdrbench.reporting.summary import Mark, Row, Summary
from hdrbench.reporting.sweeps import Sweep, sweeps
from hdrbench.reporting.table import Table
from hdrbench.results import previews
from hdrbench.results.folder import Results
from hdrbench.results.record import RunRecord, SceneRecord

Data = dict[str, Any]
Scores = Mapping[tuple[str, str, str, str], float]  # by dataset, metric, scene and method
EXTRA_DECIMALS = 3  # beyond those that are shown, so that a difference of two scores is rounded once


def page_data(results: Results, found: Sequence[Summary], served: bool) -> Data:
    """Gather all that the page shows, apart from each scene's pictures and curves.

    Args:
        results: One run, or merged ones.
        found: The summaries of its datasets.
        served: Whether the page comes from `hdrbench view`, and so can ask for the stored frames.

    Returns:
        The data, for `as_json`.
    """
    scores = results.scores.set_index(["dataset", "metric", "scene", "method"]).value.to_dict()
    return {
        "served": served,
        "alpha": ALPHA,
        "previews": {
            "knee": previews.KNEE,
            "top": previews.TOP,
            "keyInterval": previews.KEY_INTERVAL,
            "largestError": previews.LARGEST_ERROR,
        },
        "suites": [_table(layouts.overview(*suite)) for suite in layouts.suites(found).items()],
        "sweeps": [_sweep(sweep) for sweep in sweeps(results.run, found)],
        "datasets": [_dataset(results.run, summary, scores) for summary in found],
    }


def _table(table: Table | None) -> Data | None:
    if table is None:
        return None
    rows = [
        [[cell.text, cell.raised, cell.place, " ".join(cell.details).strip()] for cell in row]
        for row in zip(*table.columns.values(), strict=True)
    ]
    return {
        "title": table.title,
        "caption": table.caption,
        "notes": table.notes,
        "headings": list(table.columns),
        "rows": rows,
    }


def _sweep(sweep: Sweep) -> Data:
    return {
        "title": sweep.title,
        "key": sweep.key,
        "ticks": sweep.ticks,
        "values": sweep.values if sweep.is_numeric else None,
        "geometric": sweep.is_geometric,
        "table": _table(sweep.table()),
        "series": list(sweep.series),
        "metrics": [
            _about(column) | {"means": [sweep.means(name, column.metric) for name in sweep.series]}
            for column in sweep.columns
        ],
    }


def _dataset(run: RunRecord, summary: Summary, scores: Scores) -> Data:
    return {
        "name": summary.name,
        "title": summary.title,
        "provenance": summary.provenance,
        "sensitivity": summary.sensitivity,
        "notes": summary.notes,
        "versus": summary.versus,
        "leading": summary.leading.metric if summary.leading else None,
        "opening": next(iter(telling_first(summary)), None),
        "methods": [_method(run, row) for row in summary.rows.values()],
        "metrics": [_metric(summary, column, scores) for column in summary.columns],
        "scenes": [_scene(name, scene) for name, scene in summary.dataset.scenes.items()],
        "means": _table(layouts.means(summary, summary.columns)),
        "tags": _table(layouts.by_tag(summary)),
    }


def _method(run: RunRecord, row: Row) -> Data:
    return {
        "name": row.name,
        "label": row.label,
        "summary": run.methods[row.name].summary,
        "number": list(run.methods).index(row.name),  # it gives a method one colour in all datasets
        "ranked": row.ranked,
        "seesReference": row.sees_reference,
        "stored": Mark.STORED in row.marks,
        "seconds": row.seconds,
    }


def _scene(name: str, scene: SceneRecord) -> Data:
    facts = scene.model_dump(include={"width", "height", "length", "fps", "grid", "tags"})
    return {"name": name, "white": scene.shown.gain if scene.shown else None, **facts}


def _about(column: Column) -> Data:
    return {
        "name": column.metric,
        "quantity": column.quantity,
        "unit": column.about.unit,
        "summary": column.about.summary,
        "sign": column.sign,
        "decimals": column.about.decimals,
    }


def _metric(summary: Summary, column: Column, scores: Scores) -> Data:
    def score(scene: str, method: str) -> float:
        value = scores.get((summary.name, column.metric, scene, method), math.nan)
        return round(value, column.about.decimals + EXTRA_DECIMALS)

    table = layouts.ranking(summary, column) if column.sign else layouts.means(summary, [column])
    return _about(column) | {
        "count": column.count,
        "anova": column.test,
        "table": _table(table),
        "standings": [_standing(column, method) for method in summary.rows],
        "pairs": _pairs(column, list(summary.rows)),
        "values": [[score(scene, method) for method in summary.rows] for scene in summary.dataset.scenes],
    }


def _standing(column: Column, method: str) -> Data | None:
    standing, difference = column.standings.get(method), column.difference(method)
    if standing is None or not math.isfinite(standing.mean):
        return None
    gain = {"mean": difference.mean, "interval": difference.interval} if difference else None
    return {"mean": standing.mean, "interval": standing.interval, "difference": gain}


def _pairs(column: Column, methods: Sequence[str]) -> list[list[Any]]:
    """For each pair: both indices, the first's mean minus the second's, its interval and the corrected p."""
    values = {method: column.values[method].to_numpy() for method in column.standings}
    usable = [index for index, m in enumerate(methods) if m in values and np.isfinite(values[m]).all()]
    tested = column.comparison.pairs if column.comparison else {}
    decimals, pairs = column.about.decimals, []
    for first, second in combinations(usable, 2):
        a, b = methods[first], methods[second]
        differences = values[a] - values[b]
        mean, interval = float(differences.mean()), half_interval(differences)
        p = tested.get((a, b), tested.get((b, a)))
        pairs.append([first, second, round(mean, decimals), round(interval, decimals), p])
    return pairs
