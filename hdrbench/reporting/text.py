"""What a run prints, and the longer `report.md`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hdrbench.reporting import layouts
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.markdown import bullets, markdown, paragraph
from hdrbench.reporting.summary import Summary, summaries
from hdrbench.reporting.sweeps import sweeps
from hdrbench.reporting.table import Table
from hdrbench.results.folder import Results
from hdrbench.results.record import RunRecord

TESTS_LEGEND = (
    "Repeated-measures ANOVA, with Greenhouse–Geisser's correction, and the Bonferroni groups. "
    "No two methods within one pair of braces differ significantly."
)
# A run prints a metric's groups only if they hold no more names than this.
MOST_NAMES_IF_LEADING, MOST_NAMES_OTHERWISE = 200, 24


def tables(results: Results, width: float = math.inf, versus: str = DEFAULT_VERSUS) -> str:
    """Write what a run prints: the summary of any suite or sweep, then the tables and notes of each dataset.

    Args:
        results: One run, or merged ones.
        width: The most characters in a line. Wider tables are continued below.
        versus: The baseline, from which differences are taken.

    Returns:
        Markdown with no emphasis, and with no line break at its end.
    """
    found = summaries(results, versus)
    parts = [markdown(table, width=width, emphasis=False) for table in _overviews(results.run, found)]
    for summary in found:
        parts += [markdown(table, width=width, emphasis=False) for table in _tables_of(summary)]
        parts += _tests(summary, width, in_full=False)
        parts += ["Notes:", bullets(summary.notes, width)]
    return _joined(parts)


def full_report(run: RunRecord, found: Sequence[Summary]) -> str:
    """Write `report.md`: all that a run prints, with every group, and every metric laid out in full.

    Args:
        run: The record of one run, or of merged ones.
        found: The summaries of its datasets.

    Returns:
        The Markdown.
    """
    parts = [markdown(table) for table in _overviews(run, found)]
    for summary in found:
        parts += map(markdown, _tables_of(summary))
        parts += _tests(summary, math.inf, in_full=True)
        parts += ["Notes:", bullets(summary.notes), paragraph(summary.provenance)]
        for column in summary.columns:
            if column.sign and column is not summary.leading:
                title = f"{column.title}, n = {column.count}"
                parts.append(markdown(replace(layouts.ranking(summary, column), title=title, caption=""), 3))
    return _joined(parts) + "\n"


def _joined(parts: Sequence[str]) -> str:
    return "\n\n".join(part.rstrip("\n") for part in parts)


def _overviews(run: RunRecord, found: Sequence[Summary]) -> list[Table]:
    """The tables that span several datasets: those of suites and of sweeps."""
    of_suites = [layouts.overview(title, tracks) for title, tracks in layouts.suites(found).items()]
    return of_suites + [table for sweep in sweeps(run, found) if (table := sweep.table())]


def _tables_of(summary: Summary) -> list[Table]:
    """The leading metric in full, the other metrics, and the tags. The first table has the title."""
    lead = summary.leading
    others = [column for column in summary.columns if column is not lead]
    found = []
    if lead:
        notes = [summary.sensitivity] if summary.sensitivity else []
        found.append(replace(layouts.ranking(summary, lead), notes=notes))
    if others or not lead:
        found.append(layouts.means(summary, others))
    if tags := layouts.by_tag(summary):
        found.append(tags)
    found[0].title = summary.title
    return found


def _tests(summary: Summary, width: float, in_full: bool) -> Iterator[str]:
    lines = []
    for column in summary.columns:
        if column.comparison:
            room = MOST_NAMES_IF_LEADING if column is summary.leading else MOST_NAMES_OTHERWISE
            lines.append(f"{column.test}. {_groups(column.comparison.groups, math.inf if in_full else room)}")
    if lines:
        yield paragraph(TESTS_LEGEND, width)
        yield bullets(lines, width)


def _groups(groups: list[list[str]], most_names: float) -> str:
    if not groups:
        return "The groups are too many to list. A report's pairs.csv has each pair."
    if len(groups) == 1:
        return "No pair differs."
    if sum(map(len, groups)) > most_names:
        return f"{len(groups)} groups, which hdrbench report lists."
    return "Groups: " + " ".join("{" + ", ".join(group) + "}" for group in groups)
