"""A paper's card: its tables, their published numbers, and what stands in where those cannot be run."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hdrbench.catalog.cards import Card
from hdrbench.core.errors import unknown
from hdrbench.core.settings import Settings
from hdrbench.engine.request import FLOOR


class Data(Settings):
    """The datasets that play one role in a paper, such as its test videos.

    Attributes:
        paper: The datasets that the paper used.
        unpublished: What to tell the user, if the paper used data that nobody can get.
        protocol: The protocol of the paper's datasets, and of the user's. By default, each one's own.
        practical: The open datasets that `--practical` uses, with the protocol of each.
        together: Datasets whose scenes are pooled into one table, if they ran under one protocol.
        notes: What is printed under every table that was measured on these data.
    """

    paper: tuple[str, ...] = ()
    unpublished: str = ""
    protocol: str = ""
    practical: dict[str, str]
    together: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Claim(Settings):
    """A statement that one row of a table beats another.

    Attributes:
        says: The statement in words.
        better: The row that it favours.
        worse: The other row.
        metric: The heading of the column that decides it.
        training: How long the two rows train, such as "equal cost", where that matters.
    """

    says: str
    better: str
    worse: str
    metric: str
    training: str = ""


class PaperTable(Settings):
    """One table or figure.

    Attributes:
        title: What it shows.
        data: The role of its datasets.
        kind: "means" gives a table for each dataset, and "pooled" one for all datasets of a protocol. The
            others are figures: "histograms" of luminance, "tone-mapped" outputs, and the "exposures"
            that the zero-shot network of its first row predicts.
        extra: Whether it is our own addition, and not in the paper.
        rows: Our method for each of the paper's names.
        also: Further methods for `--practical`.
        columns: Our metric for each of the paper's headings. It is empty for one that has no public model.
        overrides: Parameters of the protocol that are set for this table alone, as by `--set`.
        published: The numbers as printed, by dataset and row, separated by spaces.
        notes: What is printed under the published numbers.
        measured_notes: What is printed under the measured ones.
        claims: What the paper concludes from it.
        questions: What we ask of it, and the paper does not.
    """

    title: str
    data: str
    kind: Literal["means", "pooled", "histograms", "tone-mapped", "exposures"] = "means"
    extra: bool = False
    rows: dict[str, str] = Field(min_length=1)
    also: tuple[str, ...] = ()
    columns: dict[str, str] = Field(default_factory=dict)
    overrides: dict[str, Any] = Field(default_factory=dict)
    published: dict[str, dict[str, str]] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    measured_notes: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    questions: tuple[Claim, ...] = ()

    @property
    def is_figure(self) -> bool:
        """Whether it is only drawn, and has no table of numbers."""
        return self.kind not in ("means", "pooled")

    @model_validator(mode="after")
    def _published_rows_fit(self) -> Self:
        for rows in self.published.values():
            for row, numbers in rows.items():
                if row not in self.rows or len(numbers.split()) != len(self.columns):
                    raise ValueError(f"the published row '{row}' does not fit `rows` and `columns`")
        return self

    @model_validator(mode="after")
    def _claims_fit(self) -> Self:
        rows = {*self.rows, *self.also, FLOOR}
        for claim in (*self.claims, *self.questions):
            if not ({claim.better, claim.worse} <= rows and self.columns.get(claim.metric)):
                raise ValueError(f"the claim '{claim.says}' does not fit `rows` and `columns`")
        return self


class Paper(Card):
    """The card of a paper.

    Attributes:
        data: Its datasets, by role. The first role is the one that a plain `--dataset` fills.
        practical: For `--practical`, replacements for the beginnings of methods' names.
        tables: Its tables and figures, by what `--table` calls them.
    """

    folder = "reports/papers"

    data: dict[str, Data] = Field(min_length=1)
    practical: dict[str, str] = Field(default_factory=dict)
    tables: dict[str, PaperTable]

    @model_validator(mode="after")
    def _roles_exist(self) -> Self:
        for table in self.tables.values():
            if table.data not in self.data:
                raise ValueError(str(unknown("role", table.data, self.data)))
        return self

    def methods(self, table: PaperTable, practical: bool) -> dict[str, str]:
        """Name the method of each row of a table.

        Args:
            table: One of the paper's tables.
            practical: Whether to take the small recipes, and add the table's further methods.

        Returns:
            The methods by row. `linear` is always among them.
        """
        if not practical:
            return table.rows | {FLOOR: FLOOR}
        rows = {row: self._stand_in(method) for row, method in table.rows.items()}
        return rows | {method: method for method in (*table.also, FLOOR)}

    def _stand_in(self, method: str) -> str:
        for start, other in self.practical.items():
            if method.startswith(start):
                return other + method.removeprefix(start)
        return method


def find_paper(spec: str) -> tuple[str, Paper]:
    """Load a paper's card.

    Args:
        spec: The name of a built-in paper, or the path of a card.

    Returns:
        The paper's name and its card.
    """
    known = Paper.built_in()
    if spec not in known and not spec.endswith(".toml"):
        raise unknown("paper", spec, known)
    path = known.get(spec) or Path(spec).expanduser()
    return path.stem, Paper.load(path)
