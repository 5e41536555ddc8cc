"""Printing results on standard output."""

from collections.abc import Sequence


def print_rows(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    """Print rows of text with their columns lined up.

    Args:
        rows: The cells of each row. All rows have the same length.
        indent: Text to put before each row.
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
