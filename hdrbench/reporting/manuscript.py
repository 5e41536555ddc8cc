r"""The tables for a user's own paper, to `\input`: real headings, a short caption and chosen rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import listed
from hdrbench.reporting import layouts
from hdrbench.reporting.columns import Column, Gap
from hdrbench.reporting.summary import Mark, Row, Summary, explain_marks
from hdrbench.reporting.table import Cell, Table

METHOD, RANK = "Method", "Rank"  # headings
# A paper has no room for the word that marks stored rows elsewhere.
SUPERSCRIPTS = {Mark.TRAINED: "†", Mark.SAME_CAMERA: "‡", Mark.STORED: "§"}
GAP_NOTES = {
    Gap.FAILED: "Failed: gave no score on some scene.",
    Gap.UNDEFINED: "Undefined: has no value on a scene where other methods have one.",
    Gap.PARTIAL: "Partial: was not run on every scene.",
}


@dataclass(frozen=True)
class Selection:
    """The rows and columns that the user chose, in order. An empty choice stands for all.

    Attributes:
        rows: For each method, the name to print.
        columns: For each metric, the heading to print, or "" for the metric's own.
    """

    rows: dict[str, str]
    columns: dict[str, str]

    def methods(self, present: Sequence[str]) -> dict[str, str]:
        """Pick a table's rows.

        Args:
            present: The methods that have results, in their default order.

        Returns:
            The chosen ones among them, each with the name to print.
        """
        return {
            method: self.rows.get(method) or method for method in self.rows or present if method in present
        }

    def metrics(self, summary: Summary) -> dict[str, Column]:
        """Pick a table's columns.

        Args:
            summary: The dataset's summary.

        Returns:
            The chosen columns by their headings. A heading that is taken gets its metric's name too.
        """
        present = {column.metric: column for column in summary.columns}
        chosen: dict[str, Column] = {}
        for metric in self.columns or present:
            if metric in present:
                heading = self.columns.get(metric) or present[metric].title
                is_taken = heading in chosen or heading in (METHOD, RANK)
                chosen[f"{heading} [{metric}]" if is_taken else heading] = present[metric]
        return chosen


def chosen(
    given: str | Sequence[str] | Mapping[str, str], known: Collection[str], kind: str
) -> dict[str, str]:
    """Read a choice of rows or of columns.

    Args:
        given: Items of the form NAME or NAME=SHOWN, or a mapping from each name to what is shown.
        known: The names that may be chosen. They may themselves contain "=".
        kind: What they are, for the error message.

    Returns:
        What is to be shown for each name, in the order given. It is "" where nothing was said.

    Raises:
        InputError: If a name is unknown, or is given twice.

    Example:
        >>> chosen(["lift(top=6)=Ours", "linear"], ["linear", "lift(top=6)"], "method")
        {'lift(top=6)': 'Ours', 'linear': ''}
    """
    if isinstance(given, Mapping):
        given = [f"{name}={shown}" for name, shown in given.items()]
    found = {}
    for item in listed(given):
        matches = [name for name in known if item == name or item.startswith(f"{name}=")]
        if not matches:
            raise unknown(f"{kind} in these results", item.rpartition("=")[0] or item, known)
        name = max(matches, key=len)
        if name in found:
            raise InputError(f"the {kind} '{name}' is chosen twice")
        found[name] = item.removeprefix(name).removeprefix("=")
    return found


def dataset_table(summary: Summary, selection: Selection) -> Table:
    """Lay out one dataset for a paper.

    Args:
        summary: Its summary, in which only the chosen methods compete.
        selection: The chosen rows and columns.

    Returns:
        The means. The first metric with a direction also has its ranks and differences from the baseline.
    """
    methods, metrics = selection.methods(list(summary.rows)), selection.metrics(summary)
    rows = [summary.rows[method] for method in methods]
    lead = next((column for column in metrics.values() if column.sign and column.standings), None)
    versus = selection.rows.get(summary.versus) or summary.versus
    cells = {METHOD: [Cell(methods[row.name], _superscripts(row.marks)) for row in rows]}
    notes = []
    for heading, column in metrics.items():
        cells[heading] = [layouts.mean_cell(column, method) for method in methods]
        if column is lead and column.comparison:
            cells[RANK] = [layouts.rank_cell(column, method) for method in methods]
            notes.append(f"Rank: {layouts.RANKS_LEGEND}, among these rows.")
        differences = [column.difference(method) for method in methods]
        if column is lead and any(differences):
            cells[f"Δ to {versus}"] = [layouts.difference_cell(column, d) for d in differences]
            notes.append("Δ: the paired difference, with its 95% interval.")
        if 0 < column.count < len(summary.dataset.scenes):
            notes.append(f"{column.quantity} is over {column.count} of the scenes.")
    count, protocol = len(summary.dataset.scenes), summary.dataset.protocol.name
    scenes = "the one scene" if count == 1 else f"the {count} scenes"
    subset = "the quick subset of " if summary.dataset.suite and summary.dataset.suite.quick else ""
    caption = f"Mean scores on {scenes} of {subset}{summary.name}, under the protocol {protocol}."
    return Table(summary.title, caption, cells, notes + _row_notes(rows, methods, list(metrics.values())))


def suite_table(title: str, tracks: Sequence[Summary], selection: Selection) -> Table:
    """Lay out all tracks of a suite for a paper.

    Args:
        title: The suite's title.
        tracks: The summaries of its tracks, in which only the chosen methods compete.
        selection: The chosen rows and columns.

    Returns:
        For each track, the means of its first chosen metric with a direction, with differences and ranks.
    """
    methods = selection.methods(layouts.suite_order(tracks))
    rows = [track.rows[method] for track in tracks for method in methods if method in track.rows]
    stored = {row.name for row in rows if Mark.STORED in row.marks}
    names = [Cell(shown, SUPERSCRIPTS[Mark.STORED] if m in stored else "") for m, shown in methods.items()]
    cells, leads = {METHOD: names}, {}
    for track in tracks:
        if lead := next((c for c in selection.metrics(track).values() if c.sign and c.standings), None):
            leads[track.name] = lead
            cells[f"{track.name} ({lead.count})"] = [layouts.track_cell(track, lead, m) for m in methods]
    versus = selection.rows.get(tracks[0].versus) or tracks[0].versus
    metrics = layouts.metrics_of_tracks({name: lead.title for name, lead in leads.items()})
    caption = f"{title}: mean {metrics} on each track, with its number of scenes."
    legend = f"After each mean: its difference from {versus}, and {layouts.RANKS_LEGEND}, among these rows."
    return Table(title, caption, cells, [legend, *_row_notes(rows, methods, list(leads.values()))])


def with_provenance(table: Table, summary: Summary) -> Table:
    """Give a dataset's table the full account of its numbers, for a document of its own.

    Args:
        table: What `dataset_table` gave.
        summary: The summary that it was made from.

    Returns:
        The table, with the protocol, versions and command in its caption, and with all of the run's notes.
    """
    explained = explain_marks(summary.rows.values())  # the table has its own signs for them
    notes = [*table.notes, summary.sensitivity, *(note for note in summary.notes if note not in explained)]
    return replace(
        table,
        caption=f"{summary.title}. {summary.provenance}.",
        notes=list(dict.fromkeys(filter(None, notes))),
    )


def _superscripts(marks: Sequence[Mark]) -> str:
    return "".join(SUPERSCRIPTS[mark] for mark in marks)


def _row_notes(rows: Sequence[Row], names: Mapping[str, str], columns: Sequence[Column]) -> list[str]:
    """What the marks and the words in place of means stand for."""
    marks = {mark for row in rows for mark in row.marks}
    gaps = {column.gaps.get(row.name) for row in rows for column in columns}
    notes = [f"{SUPERSCRIPTS[mark]} {mark.meaning}" for mark in Mark if mark in marks]
    notes += [note for gap, note in GAP_NOTES.items() if gap in gaps]
    for name in dict.fromkeys(names[row.name] for row in rows if row.sees_reference):
        notes.append(f"{name} sees the reference, so it is not ranked.")
    return notes
