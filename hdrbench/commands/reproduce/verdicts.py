"""Testing a paper's claims, and apart from them our own questions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hdrbench.commands.reproduce.paper import Claim, PaperTable
from hdrbench.commands.reproduce.sheet import Sheet
from hdrbench.reporting.columns import NO_VALUE, Column
from hdrbench.reporting.stats import ALPHA, MIN_SCENES, paired_p
from hdrbench.reporting.table import Cell, Table


@dataclass(frozen=True)
class Finding:
    """What one set of scenes says of a claim.

    Attributes:
        column: The scores that decide it.
        leads: By how much the favoured method is better on each scene. Empty if either was not measured.
    """

    column: Column
    leads: np.ndarray

    @classmethod
    def of(cls, column: Column, better: str, worse: str) -> Finding:
        """Compare two methods on the scenes where both have a finite score.

        Args:
            column: The scores.
            better: The label of the method that the claim favours.
            worse: The label of the other.

        Returns:
            The finding.
        """
        if better not in column.values or worse not in column.values:
            return cls(column, np.empty(0))
        leads = (column.values[better] - column.values[worse]).to_numpy(float)
        if column.about.better == "lower":
            leads = -leads
        return cls(column, leads[np.isfinite(leads)])

    @property
    def is_tested(self) -> bool:
        """Whether there are enough scenes for a test."""
        return len(self.leads) >= MIN_SCENES

    @property
    def lead(self) -> float:
        """The mean lead, or NaN if there is none."""
        return float(self.leads.mean()) if len(self.leads) else math.nan

    def corrected_p(self, tests: int) -> float:
        """Run a two-sided paired t-test, with Bonferroni's correction.

        Args:
            tests: The number of tests that are made together.

        Returns:
            The p-value times that number, and at most 1. NaN if there are too few scenes.
        """
        return min(1.0, tests * paired_p(self.leads, self.column.rounding)) if self.is_tested else math.nan

    def verdict(self, tests: int) -> str:
        """Say whether the claim holds.

        Args:
            tests: The number of tests that are made together.

        Returns:
            "holds", "reversed", "undecided", "too few scenes" or "not measured".
        """
        if not self.is_tested:
            return "too few scenes" if len(self.leads) else "not measured"
        if self.corrected_p(tests) >= ALPHA:
            return "undecided"
        return "holds" if self.lead > 0 else "reversed"


def verdicts(sheets: Sequence[Sheet]) -> list[Table]:
    """Test what the measured tables say.

    Args:
        sheets: The paper's tables, with their results.

    Returns:
        A table of the paper's claims and one of our own questions, each corrected for its own number of
        tests. One that would be empty is left out.
    """
    both = (
        _table("The paper's conclusions", "the paper's conclusion", sheets, lambda card: card.claims),
        _table("Our own questions", "our hypothesis", sheets, lambda card: card.questions),
    )
    return [table for table in both if table]


def _table(
    title: str, heading: str, sheets: Sequence[Sheet], claims_of: Callable[[PaperTable], Sequence[Claim]]
) -> Table | None:
    rows = [(sheet, *row) for sheet in sheets for row in _findings(sheet, claims_of(sheet.card))]
    if not rows:
        return None
    tests = sum(finding.is_tested for *_, finding in rows)
    columns: dict[str, list[Cell]] = {}
    for sheet, claim, part, finding in rows:
        p = finding.corrected_p(tests)
        texts = {
            heading: f"{sheet.name}: {claim.says}",
            "favoured": sheet.labels[claim.better],
            "against": sheet.labels[claim.worse],
            "training": claim.training or NO_VALUE,
            "dataset": part,
            "metric": claim.metric,
            "lead": finding.column.number(finding.lead, signed=True),
            "corrected p": NO_VALUE if math.isnan(p) else f"{p:.2g}",
            "here": finding.verdict(tests),
        }
        for name, text in texts.items():
            columns.setdefault(name, []).append(Cell(text))
    caption = (
        f"{title}. The lead is that of the favoured method. p is from a two-sided paired t-test over scenes, "
        f"multiplied by the {tests} test(s) in this table (Bonferroni). A verdict needs p < {ALPHA}, and is "
        "about the two methods named, which may stand in for the paper's."
    )
    return Table(title, caption, columns, _dataset_notes([sheet for sheet, *_ in rows]))


def _findings(sheet: Sheet, claims: Sequence[Claim]) -> Iterator[tuple[Claim, str, Finding]]:
    """Each claim whose two rows are in the table, with each measured part's name and finding."""
    labels = sheet.labels
    claims = [claim for claim in claims if claim.better in labels and claim.worse in labels]
    if not claims:
        return
    parts = {part: sheet.columns(datasets) for part, datasets in sheet.measured_parts().items()}
    for claim in claims:
        for part, columns in parts.items():
            yield claim, part, Finding.of(columns[claim.metric], labels[claim.better], labels[claim.worse])


def _dataset_notes(sheets: Sequence[Sheet]) -> list[str]:
    """A verdict is read without its table, so it must itself say that clips were cut short, for example."""
    notes: list[str] = []
    for sheet in sheets:
        if sheet.results:
            notes += sheet.data.notes
            for name, dataset in sheet.results.run.datasets.items():
                notes += [f"{name}: {note}" for note in dataset.notes]
    return list(dict.fromkeys(notes))
