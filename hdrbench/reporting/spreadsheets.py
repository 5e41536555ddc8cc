"""A report's statistics as data frames and CSV, at full precision."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from hdrbench.reporting.columns import Column
from hdrbench.reporting.summary import Mark, Summary
from hdrbench.reporting.table import group_letters
from hdrbench.results.folder import as_csv

STATISTICS = [
    *("dataset", "metric", "method", "mean", "low", "high", "n", "groups", "wins", "ties", "losses"),
    *("best_rank", "worst_rank", "versus", "difference", "difference_low", "difference_high"),
    *("worst_scene", "worst_difference", "detectable", "detectable_corrected", "stored", "status"),
]
COUNTS = ["wins", "ties", "losses", "best_rank", "worst_rank"]
USERS_TEXT = ["dataset", "metric", "method", "versus", "worst_scene", "better", "worse", "tag"]


def statistics(summaries: Sequence[Summary]) -> pd.DataFrame:
    """Make the rows of `summary.csv`.

    Args:
        summaries: The summary of each dataset.

    Returns:
        A row for each dataset, metric and method. One with no mean has the reason as its status.
    """
    rows = [row for summary in summaries for column in summary.columns for row in _rows(summary, column)]
    return pd.DataFrame(rows, columns=STATISTICS).astype(dict.fromkeys(COUNTS, "Int64"))


def csv_files(summaries: Sequence[Summary]) -> dict[str, str]:
    """Write a report's CSV files, in which no name can be taken for a formula.

    Args:
        summaries: The summary of each dataset.

    Returns:
        The text of `summary.csv`, `pairs.csv` and `tags.csv`, by name.
    """
    frames = {
        "summary.csv": statistics(summaries),
        "pairs.csv": _pairs(summaries),
        "tags.csv": _tags(summaries),
    }
    return {
        name: as_csv(frame, [key for key in USERS_TEXT if key in frame]) for name, frame in frames.items()
    }


def _rows(summary: Summary, column: Column) -> Iterator[dict[str, Any]]:
    shared: dict[str, Any] = {"dataset": summary.name, "metric": column.metric, "n": column.count}
    shared |= {"versus": summary.versus, "worst_scene": ""}
    if column.comparison and (detectable := column.comparison.detectable):
        shared |= {"detectable": detectable.single, "detectable_corrected": detectable.corrected}
    for method, about in summary.rows.items():
        row = shared | {"method": method, "stored": Mark.STORED in about.marks}
        row["groups"] = group_letters(column, method)
        if method in column.gaps:
            yield row | {"status": column.gaps[method].value}
        elif method in column.standings:
            yield row | _numbers(column, method) | {"status": "ok"}


def _numbers(column: Column, method: str) -> dict[str, Any]:
    standing = column.standings[method]
    mean, interval = standing.mean, standing.interval
    numbers: dict[str, Any] = {"mean": mean, "low": mean - interval, "high": mean + interval}
    if standing.ranks:
        numbers["best_rank"], numbers["worst_rank"] = standing.ranks
    if difference := standing.difference:
        numbers |= {
            "wins": difference.wins,
            "ties": difference.ties,
            "losses": difference.losses,
            "difference": difference.mean,
            "difference_low": difference.mean - difference.interval,
            "difference_high": difference.mean + difference.interval,
            "worst_scene": difference.worst_scene,
            "worst_difference": difference.worst,
        }
    return numbers


def _pairs(summaries: Sequence[Summary]) -> pd.DataFrame:
    rows = []
    for summary in summaries:
        for column in summary.columns:
            pairs = column.comparison.pairs if column.comparison else {}
            for (better, worse), p in pairs.items():
                difference = column.standings[better].mean - column.standings[worse].mean
                rows.append((summary.name, column.metric, better, worse, p, difference))
    return pd.DataFrame(rows, columns=["dataset", "metric", "better", "worse", "p_bonferroni", "difference"])


def _tags(summaries: Sequence[Summary]) -> pd.DataFrame:
    rows = []
    for summary in summaries:
        for column in summary.columns:
            for tag, values in summary.tagged(column).items():
                for method, mean in values.mean().items():
                    rows.append((summary.name, column.metric, tag, method, len(values), mean))
    return pd.DataFrame(rows, columns=["dataset", "metric", "tag", "method", "n", "mean"])
