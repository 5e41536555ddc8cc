"""A table as text in cells, before it is written as Markdown or LaTeX."""

from dataclasses import dataclass, field
from string import ascii_letters

from hdrbench.reporting.columns import Column
from hdrbench.reporting.stats import ALPHA

LETTERS_LEGEND = (
    "Means over scenes. Methods that share a letter do not differ significantly "
    f"(paired t-tests, Bonferroni, p < {ALPHA}). Letters name groups, and are not ranks."
)


@dataclass(frozen=True)
class Cell:
    """One cell. All of its text is plain, and is escaped when it is written.

    Attributes:
        text: Its main content, such as a mean.
        raised: Letters or marks that follow the text, as a superscript where that is possible.
        place: 1 to show it as the best, 2 as the second best. Other values have no effect.
        details: What follows in smaller type, such as an interval. Each is lined up down the column.
    """

    text: str
    raised: str = ""
    place: int = 0
    details: tuple[str, ...] = ()


@dataclass
class Table:
    """A table whose first column names its rows.

    Attributes:
        title: Its heading.
        caption: What explains it.
        columns: The cells under each heading, from the top down.
        notes: What is listed beneath it.
    """

    title: str
    caption: str
    columns: dict[str, list[Cell]]
    notes: list[str] = field(default_factory=list)


def group_letters(column: Column, method: str) -> str:
    """Name the Bonferroni groups that a method is in, as papers do.

    Args:
        column: The metric's column.
        method: The method's name in the results.

    Returns:
        A letter for each of its groups, where "a" is the first group. Empty if it was not tested.
    """
    groups = column.comparison.groups if column.comparison else []
    return "".join(
        ascii_letters[index] if index < len(ascii_letters) else f"({index + 1})"
        for index, group in enumerate(groups)
        if method in group
    )


def lettered_cell(column: Column, method: str) -> Cell:
    """Make a method's cell for a reproduced paper's table, which `LETTERS_LEGEND` explains.

    Args:
        column: The metric's column.
        method: The method's name in the results.

    Returns:
        Its mean, with its place and the letters of its groups.
    """
    return Cell(column.shown(method), group_letters(column, method), column.place(method))
