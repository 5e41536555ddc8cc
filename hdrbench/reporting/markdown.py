"""Tables as Markdown that also reads well in a terminal. Whatever users named stays text."""

import math
import re
import textwrap
from collections.abc import Iterable
from itertools import zip_longest

from hdrbench.reporting.table import Cell, Table

EMPHASIS = {1: "**", 2: "_"}  # by place
# Markdown leaves an underscore within a word alone, so only one at a word's edge is escaped.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def escaped(words: str) -> str:
    r"""Escape what Markdown would act on.

    Args:
        words: Plain text.

    Returns:
        Markdown on one line that shows this text.

    Example:
        >>> print(escaped("pu21_psnr of <mine>"))
        pu21_psnr of \<mine\>
    """
    return SPECIAL.sub(r"\\\g<0>", " ".join(words.splitlines()))


def paragraph(words: str, width: float = math.inf, bullet: str = "") -> str:
    """Write plain text as a paragraph, or as an item of a list.

    Args:
        words: The text.
        width: The number of characters at which lines are broken.
        bullet: What starts the first line. The others are indented as far.

    Returns:
        The Markdown.
    """
    if math.isinf(width):
        return bullet + escaped(words)
    return textwrap.fill(
        escaped(words),
        int(width),
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def bullets(lines: Iterable[str], width: float = math.inf) -> str:
    """Write a list.

    Args:
        lines: The plain text of each item.
        width: The number of characters at which lines are broken.

    Returns:
        The Markdown.
    """
    return "\n".join(paragraph(line, width, "- ") for line in lines)


def markdown(table: Table, level: int = 2, width: float = math.inf, emphasis: bool = True) -> str:
    """Write a table with its title, caption and notes, leaving out those that are empty.

    Args:
        table: The table.
        level: The level of its heading.
        width: The most characters in a line. A wider table is continued below, with its first column.
        emphasis: Whether the best is bold and the second best italic. A terminal would show the signs.

    Returns:
        The Markdown, which ends in a line break.
    """
    columns = [[escaped(heading), *_texts(cells, emphasis)] for heading, cells in table.columns.items()]
    heading = f"{'#' * level} {escaped(table.title)}" if table.title else ""
    parts = [heading, *_blocks(columns, width), paragraph(table.caption, width), bullets(table.notes, width)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _texts(cells: list[Cell], emphasis: bool) -> list[str]:
    """A column's cells, each padded so that what follows their main texts lines up."""
    extras = [[escaped(extra) for extra in (cell.raised, *cell.details)] for cell in cells]
    widths = [max(map(len, extra)) for extra in zip_longest(*extras, fillvalue="")]
    texts = []
    for cell, own in zip(cells, extras, strict=True):
        sign = EMPHASIS.get(cell.place, "") if emphasis else ""
        filled = own + [""] * (len(widths) - len(own))
        padded = [extra.ljust(size) for extra, size in zip(filled, widths, strict=True) if size]
        texts.append(" ".join([f"{sign}{escaped(cell.text)}{sign}", *padded]))
    return texts


def _blocks(columns: list[list[str]], width: float) -> list[str]:
    """Headed columns of text as tables no wider than `width`, each starting with the first column."""
    names, *others = [_ruled(texts, left=index == 0) for index, texts in enumerate(columns)]
    blocks = [[names]]
    for lines in others:
        needed = 1 + sum(len(column[0]) + 1 for column in [*blocks[-1], lines])
        if needed > width and len(blocks[-1]) > 1:
            blocks.append([names])
        blocks[-1].append(lines)
    return ["\n".join(f"|{'|'.join(row)}|" for row in zip(*block, strict=True)) for block in blocks]


def _ruled(texts: list[str], left: bool) -> list[str]:
    """One column's lines, all of one width, with the rule beneath its heading."""
    size = max(map(len, texts))
    heading, *cells = (f" {text.ljust(size) if left else text.rjust(size)} " for text in texts)
    rule = "-" * (size + 1) + ("-" if left else ":")
    return [heading, rule, *cells]
