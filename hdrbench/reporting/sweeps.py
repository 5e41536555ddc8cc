"""The results of `--sweep`, as series of means over the swept values.

A camera's parameter makes a dataset of each value, and a method's parameter makes a method of each.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hdrbench.reporting.columns import NO_VALUE, Column
from hdrbench.reporting.summary import Summary
from hdrbench.reporting.table import Cell, Table
from hdrbench.results.record import RunRecord

GEOMETRIC_RANGE = 8  # positive values whose largest is this many times their least go on a logarithmic axis


@dataclass(frozen=True)
class Point:
    """Where the results for one value of one series are.

    Attributes:
        value: The swept parameter's value.
        summary: The dataset's summary.
        method: The method's name in it.
    """

    value: Any
    summary: Summary
    method: str


@dataclass
class Sweep:
    """One swept parameter on one dataset.

    Attributes:
        dataset: The dataset's name, with the values of any other swept parameters.
        key: The parameter, such as "camera.clipped".
        series: The points of each method that the parameter affects, and of each one in `fixed`.
        fixed: The methods that it does not affect, whose single point holds for all values.
    """

    dataset: str
    key: str
    series: dict[str, list[Point]] = field(default_factory=dict)
    fixed: set[str] = field(default_factory=set)

    @property
    def title(self) -> str:
        """The heading of its table and its figure."""
        return f"{self.dataset}: scores against {self.key}"

    @property
    def values(self) -> list[Any]:
        """The parameter's values: numbers in rising order, and others in the order given."""
        found: list[Any] = []
        for name, points in self.series.items():
            if name not in self.fixed:
                found += [point.value for point in points if point.value not in found]
        return sorted(found) if all(map(_is_number, found)) else found

    @property
    def ticks(self) -> list[str]:
        """The values as text."""
        return [str(value) for value in self.values]

    @property
    def is_numeric(self) -> bool:
        """Whether all values are numbers."""
        return all(map(_is_number, self.values))

    @property
    def is_geometric(self) -> bool:
        """Whether the values are better seen on a logarithmic axis."""
        return self.is_numeric and 0 < GEOMETRIC_RANGE * self.values[0] <= self.values[-1]

    @property
    def columns(self) -> list[Column]:
        """One column for each metric that has a mean, to name and format it by."""
        points = [point for points in self.series.values() for point in points]
        return list({c.metric: c for point in points for c in point.summary.columns if c.standings}.values())

    def means(self, name: str, metric: str) -> list[float]:
        """Follow one series over the values.

        Args:
            name: The series.
            metric: The metric.

        Returns:
            Its mean at each of `values`, or NaN where it has none.
        """
        means = []
        for value in self.values:
            found = self._at(name, metric, value)
            standing = found and found[0].standings.get(found[1])
            means.append(standing.mean if standing else math.nan)
        return means

    def table(self) -> Table | None:
        """Lay out the first metric with a direction, with a column for each value. None if there is none."""
        lead = next((column for column in self.columns if column.sign), None)
        if lead is None:
            return None
        columns = {"method": [Cell(name) for name in self.series]}
        for value, tick in zip(self.values, self.ticks, strict=True):
            places = [self._at(name, lead.metric, value) for name in self.series]
            columns[tick] = [Cell(found[0].shown(found[1]) if found else NO_VALUE) for found in places]
        return Table(self.title, f"The mean of {lead.heading} at each value of {self.key}.", columns)

    def _at(self, name: str, metric: str, value: Any) -> tuple[Column, str] | None:
        """The column, and the method in it, that hold one point's result."""
        for point in self.series[name]:
            for column in point.summary.columns:
                if column.metric == metric and (name in self.fixed or point.value == value):
                    return column, point.method
        return None


def sweeps(run: RunRecord, summaries: Sequence[Summary]) -> list[Sweep]:
    """Find the sweeps in some results.

    Args:
        run: The record of one run, or of merged ones.
        summaries: The summaries of its datasets.

    Returns:
        A sweep for each swept parameter and dataset. Empty if nothing was swept.
    """
    of_cameras: dict[tuple[str, str], Sweep] = {}
    for summary in summaries:
        for key, value in summary.dataset.swept.items():
            dataset = _with_others(summary.dataset.name or summary.name, summary.dataset.swept, key)
            sweep = of_cameras.setdefault((dataset, key), Sweep(dataset, key))
            for row in summary.rows.values():
                sweep.series.setdefault(row.label, []).append(Point(value, summary, row.name))
    return [*of_cameras.values(), *(sweep for summary in summaries for sweep in _of_methods(run, summary))]


def _of_methods(run: RunRecord, summary: Summary) -> Iterator[Sweep]:
    cards = {name: card for name, card in run.methods.items() if name in summary.rows}
    for key in dict.fromkeys(key for card in cards.values() for key in card.swept):
        sweep = Sweep(summary.name, key)
        for method, card in cards.items():
            marks = summary.rows[method].marks
            if key in card.swept:
                name = " ".join([_with_others(card.name or method, card.swept, key), *marks])
                sweep.series.setdefault(name, []).append(Point(card.swept[key], summary, method))
            elif not card.swept and not card.sees_reference and not card.from_leaderboard:
                sweep.series[summary.rows[method].label] = [Point(None, summary, method)]
                sweep.fixed.add(summary.rows[method].label)
        yield sweep


def _with_others(name: str, swept: Mapping[str, Any], key: str) -> str:
    """A name, followed by the values of the swept parameters other than `key`."""
    others = [f"{other}={value}" for other, value in swept.items() if other != key]
    return f"{name} ({', '.join(others)})" if others else name


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
