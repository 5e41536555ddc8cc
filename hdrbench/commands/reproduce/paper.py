"""A paper's card: its tables, their published numbers, and what stands in where those cannot be run."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from hdrbench.catalog.cards import Card
from hdrbench.core.errors import unknown
from hdrbench.core.settings import Settings


class Data(Settings):
    """The datasets that play one role."""

    paper: tuple[str, ...] = ()
    unpublished: str = ""  # or else what the paper used, which nobody can get
    protocol: str = ""  # by default, each dataset's own
    practical: dict[str, str]  # open datasets, and the protocol of each


class Claim(Settings):
    says: str
    better: str  # two rows, and a column
    worse: str
    metric: str


class PaperTable(Settings):
    title: str
    data: str
    kind: Literal["means", "pooled", "histograms"] = "means"
    rows: dict[str, str]  # the paper's names, and our methods
    also: tuple[str, ...] = ()  # further methods for the practical version
    columns: dict[str, str] = Field(default_factory=dict)  # likewise metrics; empty for one that we lack
    published: dict[str, dict[str, str]] = Field(
        default_factory=dict
    )  # by dataset and row: numbers as printed
    notes: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for row, numbers in (pair for rows in self.published.values() for pair in rows.items()):
            if row not in self.rows or len(numbers.split()) != len(self.columns):
                raise ValueError(f"the published row '{row}' does not fit `rows` and `columns`")
        for claim in self.claims:
            if {claim.better, claim.worse} - {
                *self.rows,
                *self.also,
                "linear",
            } or claim.metric not in self.columns:
                raise ValueError(f"the claim '{claim.says}' does not fit `rows` and `columns`")
        return self


class Paper(Card):
    folder = "reports/papers"

    data: dict[str, Data] = Field(min_length=1)  # by role; the first is the main one
    practical: dict[str, str] = Field(default_factory=dict)  # replacements for the starts of methods' names
    tables: dict[str, PaperTable]

    @model_validator(mode="after")
    def _roles_exist(self) -> Self:
        for table in self.tables.values():
            if table.data not in self.data:
                raise ValueError(str(unknown("role", table.data, self.data)))
        return self

    def methods(self, table: PaperTable, practical: bool) -> dict[str, str]:
        """By row, with the floor among them."""
        rows = dict(table.rows)
        for start, other in self.practical.items() if practical else ():
            rows = {
                row: other + m.removeprefix(start) if m.startswith(start) else m for row, m in rows.items()
            }
        return rows | {method: method for method in (*table.also * practical, "linear")}


def find_paper(spec: str) -> tuple[str, Paper]:
    known = Paper.built_in()
    if spec not in known and not spec.endswith(".toml"):
        raise unknown("paper", spec, known)
    path = known.get(spec) or Path(spec).expanduser()
    return path.stem, Paper.load(path)
