"""The tables of a run and of its report: which numbers go in which cells."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from hdrbench.reporting.columns import NO_VALUE, Column, Difference
from hdrbench.reporting.stats import ALPHA, POWER
from hdrbench.reporting.summary import Mark, Summary, explain_marks
from hdrbench.reporting.table import Cell, Table

RANKS_LEGEND = f"the range of ranks that paired t-tests allow at p = {ALPHA} with Bonferroni's correction"
EMPTY = Cell(NO_VALUE)


def ranking(summary: Summary, column: Column) -> Table:
    """Lay out one metric in full: mean, ranks, difference from the baseline, and the scenes harmed.

    Args:
        summary: The dataset's summary.
        column: One of its columns that has a direction.

    Returns:
        A table with no title, with the best method in this metric first.
    """
    methods = _best_first(summary, column)
    differences = [column.difference(method) for method in methods]
    columns = {
        "method": [Cell(summary.rows[method].label) for method in methods],
        column.heading: [mean_cell(column, method) for method in methods],
    }
    legend = ["Means over scenes."]
    if column.comparison:
        columns["rank"] = [rank_cell(column, method) for method in methods]
        legend.append(f"Rank: {RANKS_LEGEND}.")
    if any(differences):
        columns[f"vs {summary.versus}"] = [difference_cell(column, d) for d in differences]
        columns["harmed"] = [Cell(f"{d.losses}/{column.count}") if d else EMPTY for d in differences]
        columns["worst scene"] = [_worst_cell(column, d) for d in differences]
        legend.append(
            f"vs {summary.versus}: the paired difference, ± its 95% interval with no correction. "
            f"Harmed: scenes that score worse than with {summary.versus}. "
            "Worst scene: the least favourable difference."
        )
    return Table("", " ".join(legend), columns)


def means(summary: Summary, columns: Sequence[Column]) -> Table:
    """Lay out several metrics side by side, as means with their ranges of ranks.

    Args:
        summary: The dataset's summary.
        columns: Those of its columns that are wanted.

    Returns:
        A table with no title, with the rows in the summary's order.
    """
    cells = {"method": [Cell(row.label) for row in summary.rows.values()]}
    for column in columns:
        cells[column.heading] = [mean_cell(column, m, _ranks_detail(column, m)) for m in summary.rows]
    tested = any(column.comparison for column in columns)
    caption = "In brackets: the range of ranks in that metric. It is wide where the tests cannot decide."
    return Table("", caption if tested else "", cells)


def by_tag(summary: Summary) -> Table | None:
    """Lay out the leading metric's differences from the baseline for each tag of the scenes.

    Args:
        summary: The dataset's summary.

    Returns:
        A table with no title. None if no tag sets some scenes apart, or there are no differences.
    """
    lead = summary.leading
    if lead is None:
        return None
    tagged = {tag: values for tag, values in summary.tagged(lead).items() if len(values) < lead.count}
    methods = [m for m in summary.rows if lead.difference(m)]
    if not (tagged and methods):
        return None
    columns = {"method": [Cell(summary.rows[method].label) for method in methods]}
    for tag, values in tagged.items():
        gains = values.mean() - values[summary.versus].mean()
        columns[f"{tag} ({len(values)})"] = [Cell(lead.number(gains[m], signed=True)) for m in methods]
    caption = (
        f"By tag: the mean difference from {summary.versus} in {lead.heading}, with the number of scenes."
    )
    return Table("", caption, columns)


def suites(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    """Find the summaries that are tracks of a suite.

    Args:
        summaries: The summaries of some results.

    Returns:
        The tracks that have a leading metric, by the title of their suite.
    """
    found: dict[str, list[Summary]] = {}
    for summary in summaries:
        if (suite := summary.dataset.suite) and summary.leading:
            subset = ", quick subset" if suite.quick else ""
            title = f"Suite {suite.name}, version {suite.version} ({suite.hash}){subset}"
            found.setdefault(title, []).append(summary)
    return found


def suite_order(tracks: Sequence[Summary]) -> list[str]:
    """Order the methods of several tracks by their mean position in those tracks' tables.

    Args:
        tracks: The tracks' summaries.

    Returns:
        Every method, the best first. One that a track does not rank counts as last there.
    """
    methods = list(dict.fromkeys(method for track in tracks for method in track.rows))
    ranked = [[name for name, row in track.rows.items() if row.ranked] for track in tracks]

    def mean_position(method: str) -> float:
        return fmean(order.index(method) if method in order else len(methods) for order in ranked)

    return sorted(methods, key=mean_position)


def overview(title: str, tracks: Sequence[Summary]) -> Table:
    """Lay out a suite: the leading metric of each track, side by side.

    Args:
        title: The suite's title.
        tracks: The summaries of its tracks, as `suites` gives them.

    Returns:
        The table. Its last rows give each track's scenes and the smallest difference that it detects.
    """
    methods, versus = suite_order(tracks), tracks[0].versus
    stored = {row.name for track in tracks for row in track.rows.values() if Mark.STORED in row.marks}
    names = [f"{method} {Mark.STORED}" if method in stored else method for method in methods]
    columns = {"method": [Cell(name) for name in [*names, "Scenes", "Smallest detectable"]]}
    metrics = {}
    for track in tracks:
        lead = track.leading
        assert lead is not None
        detectable = lead.comparison and lead.comparison.detectable
        smallest = Cell(lead.number(detectable.single)) if detectable else EMPTY
        cells = [track_cell(track, lead, method) for method in methods]
        columns[track.name] = [*cells, Cell(str(lead.count)), smallest]
        metrics[track.name] = lead.heading
    caption = (
        f"Each track's mean of {metrics_of_tracks(metrics)}, its difference from {versus}, and in "
        f"brackets {RANKS_LEGEND}. Methods are in the order of their mean position. The smallest "
        f"detectable difference is that which one paired t-test finds with {POWER:.0%} power."
    )
    return Table(title, caption, columns, explain_marks(row for t in tracks for row in t.rows.values()))


def mean_cell(column: Column, method: str, *details: str) -> Cell:
    """Make the cell of a method's mean.

    Args:
        column: The metric's column.
        method: The method's name in the results.
        *details: What follows the mean.

    Returns:
        The mean with its place, or the reason why there is none.
    """
    return Cell(column.shown(method), place=column.place(method), details=details)


def rank_cell(column: Column, method: str) -> Cell:
    """Make the cell of a method's range of ranks.

    Args:
        column: The metric's column.
        method: The method's name in the results.

    Returns:
        The range, or a dash if the method was not tested.
    """
    standing = column.standings.get(method)
    return Cell(standing.rank_range) if standing and standing.ranks else EMPTY


def difference_cell(column: Column, difference: Difference | None) -> Cell:
    """Make the cell of a difference from the baseline.

    Args:
        column: The metric's column.
        difference: The method's difference, if it has one.

    Returns:
        The signed mean, followed by its interval where there are enough scenes.
    """
    if difference is None:
        return EMPTY
    interval = "" if math.isnan(difference.interval) else f"± {column.number(difference.interval)}"
    return Cell(column.number(difference.mean, signed=True), details=(interval,))


def track_cell(track: Summary, column: Column, method: str) -> Cell:
    """Make a method's cell in the table of a suite.

    Args:
        track: The track's summary.
        column: The column of it that is shown.
        method: The method's name in the results.

    Returns:
        The mean, the marks that hold on this track, the difference from the baseline and the ranks.
    """
    if method not in column.standings:
        return Cell(column.shown(method))
    marks = "".join(mark for mark in track.rows[method].marks if mark is not Mark.STORED)
    difference = column.difference(method)
    gain = column.number(difference.mean, signed=True) if difference else ""
    return replace(mean_cell(column, method, gain, _ranks_detail(column, method)), raised=marks)


def metrics_of_tracks(metrics: Mapping[str, str]) -> str:
    """Name the metrics in the table of a suite.

    Args:
        metrics: The heading of each track's metric.

    Returns:
        The heading, if all tracks share one. Otherwise each heading with its track.
    """
    if len(headings := set(metrics.values())) == 1:
        return headings.pop()
    return ", ".join(f"{heading} for {track}" for track, heading in metrics.items())


def _ranks_detail(column: Column, method: str) -> str:
    cell = rank_cell(column, method)
    return "" if cell is EMPTY else f"({cell.text})"


def _worst_cell(column: Column, difference: Difference | None) -> Cell:
    if difference is None or difference.ties == column.count:
        return EMPTY
    return Cell(column.number(difference.worst, signed=True), details=(difference.worst_scene,))


def _best_first(summary: Summary, column: Column) -> list[str]:
    ranked = [m for m, row in summary.rows.items() if row.ranked and m in column.standings]
    ranked.sort(key=lambda method: column.sign * column.standings[method].mean, reverse=True)
    return list(dict.fromkeys([*ranked, *summary.rows]))
