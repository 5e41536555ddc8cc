"""From results to a paper's tables. A published number and a measured one never share a column."""

from collections.abc import Mapping, Sequence

from hdrbench.commands.reproduce.sheet import JOINER, Sheet
from hdrbench.reporting.columns import ARROWS, NO_VALUE
from hdrbench.reporting.provenance import conditions
from hdrbench.reporting.table import LETTERS_LEGEND, Cell, Table, lettered_cell
from hdrbench.results.record import RunRecord


def tables(sheet: Sheet, provenance: str) -> list[Table]:
    """Typeset one of a paper's tables.

    Args:
        sheet: The table and its results.
        provenance: The release and the command, for the captions.

    Returns:
        A table for each dataset, or pool of datasets, that is published or was asked for. A figure has none.
    """
    if sheet.card.is_figure:
        return []
    return [_Setter(sheet, part, datasets).table(provenance) for part, datasets in sheet.parts().items()]


class _Setter:
    """Sets the table of one dataset, or of one pool of datasets."""

    def __init__(self, sheet: Sheet, part: str, datasets: Sequence[str]) -> None:
        self.sheet, self.part, self.datasets = sheet, part, datasets
        self.run = sheet.results.run if sheet.results and datasets else None
        self.published = sheet.card.published.get(part, {})
        self.measured = sheet.columns(datasets)
        self.asked = [name for name in sheet.datasets if name == part or name in part.split(JOINER)]
        self.shows_measured = bool(datasets or self.asked)
        self.labels: Mapping[str, str] = sheet.labels
        if not self.shows_measured:
            self.labels = {row: self.labels[row] for row in self.published}
        self.footnotes: dict[str, int] = {}  # the number of each reason for an empty cell

    def table(self, provenance: str) -> Table:
        title = f"{self.sheet.name}, {self.part}: {self.sheet.card.title}"
        caption, columns = f"{title}.", self._columns()
        notes = [f"({number}) Not measured: {why.rstrip('.')}." for why, number in self.footnotes.items()]
        if any(map(self._has_seen_the_data, self.labels.values())):
            notes.append("† Trained or tuned on these data.")
        if self.published:
            caption += " Published numbers are the paper's, under its own conditions."
            notes += self.sheet.card.notes
        if self.run:
            caption += f" {self._conditions(self.run)} {provenance}"
            notes += self._measured_notes(self.run)
        return Table(title, caption, columns, notes)

    def _columns(self) -> dict[str, list[Cell]]:
        labels = self.labels.values()
        columns = {"method": [Cell(row) for row in self.labels]}
        if self.shows_measured:
            columns["ours"] = [
                Cell(f"{label} †" if self._has_seen_the_data(label) else label) for label in labels
            ]
        for place, heading in enumerate(self.sheet.card.columns):
            if self.published:
                columns[f"{heading}, published"] = [self._published_cell(row, place) for row in self.labels]
            if self.shows_measured:
                arrow = ARROWS[self.measured[heading].about.better] if heading in self.measured else ""
                columns[f"{heading}{arrow}, measured"] = [
                    self._measured_cell(heading, label) for label in labels
                ]
        return columns

    def _has_seen_the_data(self, label: str) -> bool:
        method = self.run.methods.get(label) if self.run else None
        return method is not None and not set(self.datasets).isdisjoint(method.trained_on)

    def _published_cell(self, row: str, place: int) -> Cell:
        return Cell(self.published[row].split()[place] if row in self.published else NO_VALUE)

    def _measured_cell(self, heading: str, label: str) -> Cell:
        if heading in self.measured and label in self.measured[heading].standings:
            return lettered_cell(self.measured[heading], label)
        why = self._why_not_measured(label, self.sheet.card.columns[heading])
        return Cell(f"n/a ({self.footnotes.setdefault(why, len(self.footnotes) + 1)})")

    def _why_not_measured(self, label: str, metric: str) -> str:
        missing = self.sheet.missing
        if not metric:
            return "this metric has no public model"
        if not self.run:
            reasons = (missing[name] for name in self.asked if name in missing)
            return next(reasons, "these data were not among those run")
        for job in self.run.jobs:
            cause = job.failure or job.metric_failures.get(metric)
            if cause and job.method == label and job.dataset in self.datasets:
                return f"{label} failed on {job.scene}: {cause}"
        return missing.get(label, f"{metric} is undefined for these data")

    def _conditions(self, run: RunRecord) -> str:
        protocol = run.datasets[self.datasets[0]].protocol
        scenes = sum(len(run.datasets[name].scenes) for name in self.datasets)
        metrics = [found.metric for found in self.measured.values()]
        return (
            f"Measured on {scenes} scene(s), protocol {protocol.name} ({protocol.hash}). "
            f"{LETTERS_LEGEND} {conditions(run, self.datasets[0], metrics)}"
        )

    def _measured_notes(self, run: RunRecord) -> list[str]:
        card = self.sheet.card
        notes = [*card.measured_notes, *self.sheet.data.notes]
        for name in self.datasets:
            notes += [run.datasets[name].protocol.assumptions, *run.datasets[name].notes]
        for found in self.measured.values():
            notes += found.notes
            if found.test and card.kind == "pooled":
                notes.append(f"{found.test}.")
        return [note for note in dict.fromkeys(notes) if note]
