"""Tables as Markdown, LaTeX and CSV. Whatever users named stays text."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from hdrbench.reporting.summary import FLOOR, LEGEND, Column, Summary, summaries
from hdrbench.results.folder import Results, as_csv

MARKS = "The best is bold, and the second best is underlined."
IN_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}  # which could continue the line break before them
    | {
        sign: f"${command}$"
        for sign, command in zip(
            "↑↓εσ−≥", [r"\uparrow", r"\downarrow", r"\varepsilon", r"\sigma", r"-", r"\geq"], strict=True
        )
    }
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "-": "-{}",
        "\n": " ",
    }
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\`{}",
    }
)
DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs,caption,graphicx}
\captionsetup{font=small,labelformat=empty,singlelinecheck=false}
\begin{document}
\sloppy
%s
\end{document}
"""
# The second box only shrinks a table that is wider than the text.
TABLE = r"""\begin{table}[htbp]
\centering
\caption{%s}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{l%s}
\toprule
%s \\
\midrule
%s \\
\bottomrule
\end{tabular}}
\par\smallskip\raggedright\footnotesize %s
\end{table}
"""


@dataclass(frozen=True)
class Cell:
    text: str
    letters: str = ""
    place: int = 0


@dataclass
class Table:
    title: str
    caption: str
    columns: dict[str, list[Cell]]
    notes: list[str] = field(default_factory=list)


def cell(column: Column, method: str) -> Cell:
    standing = column.standings.get(method)
    return Cell(column.number(standing.mean), standing.letters, standing.place) if standing else Cell("–")


def means(summary: Summary) -> Table:
    columns = {"method": list(map(Cell, summary.labels.values()))}
    for column in summary.columns:
        columns[column.heading] = [
            Cell("failed") if m in summary.failed else cell(column, m) for m in summary.labels
        ]
    return Table(summary.title, summary.caption, columns, summary.notes)


def statistics(summaries: Sequence[Summary]) -> pd.DataFrame:
    """A row for each dataset, metric and method."""
    rows = [
        (
            summary.name,
            column.metric,
            method,
            s.mean,
            s.mean - s.interval,
            s.mean + s.interval,
            column.count,
            s.letters,
            *(s.record or [None] * 3),
        )
        for summary in summaries
        for column in summary.columns
        for method in summary.labels
        if (s := column.standings.get(method))
    ]
    names = ["dataset", "metric", "method", "mean", "low", "high", "n", "groups", "wins", "ties", "losses"]
    return pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names[-3:], "Int64"))


def pairs(summaries: Sequence[Summary]) -> str:
    rows = [
        (summary.name, column.metric, *pair, p)
        for summary in summaries
        for column in summary.columns
        for pair, p in (column.comparison.pairs.items() if column.comparison else ())
    ]
    names = ["dataset", "metric", "better", "worse"]
    return as_csv(pd.DataFrame(rows, columns=[*names, "p_bonferroni"]), names)


def details(summary: Summary) -> Iterator[Table]:
    for column in summary.columns:
        standings = {summary.labels[m]: column.standings[m] for m in summary.labels if m in column.standings}
        columns = {
            "method": list(map(Cell, standings)),
            "mean": [cell(column, m) for m in summary.labels if m in column.standings],
            "95% interval": [Cell(f"± {column.number(s.interval)}") for s in standings.values()],
            f"wins, ties, losses against {FLOOR}": [
                Cell(", ".join(map(str, s.record or "–"))) for s in standings.values()
            ],
        }
        yield Table(f"{column.heading}, n = {column.count}", column.test, columns)


def tables(results: Results, width: float = math.inf) -> str:
    """What a run prints: one table a dataset, continued below where it is wider than `width`."""
    parts = []
    for summary in summaries(results):
        parts += [f"## {escaped(summary.title)}", *_blocks(_grid(means(summary), False), width)]
        if tests := [column.test for column in summary.columns if column.test]:
            parts += [
                f"{LEGEND}\nRepeated-measures ANOVA, with Greenhouse–Geisser's correction:",
                bullets(tests),
            ]
        parts += ["Notes:", bullets(summary.notes)]
    return "\n\n".join(parts)


def markdown(table: Table, level: int = 2) -> str:
    parts = [
        f"{'#' * level} {escaped(table.title)}",
        *_blocks(_grid(table, True), math.inf),
        escaped(table.caption),
    ]
    return "\n\n".join(filter(None, [*parts, bullets(table.notes)])) + "\n"


def _grid(table: Table, marked: bool) -> list[list[str]]:
    grid = []
    for heading, cells in table.columns.items():
        room = max(len(cell.letters) for cell in cells)
        marks = [{1: "**", 2: "_"}.get(cell.place * marked, "") for cell in cells]
        texts = [f"{mark}{escaped(cell.text)}{mark}" for cell, mark in zip(cells, marks, strict=True)]
        lettered = (f"{text} {cell.letters:<{room}}" for cell, text in zip(cells, texts, strict=True))
        grid.append([escaped(heading), *(lettered if room else texts)])
    return grid


def latex(table: Table) -> str:
    def typeset(cell: Cell, room: int) -> str:
        text = {1: r"\textbf{%s}", 2: r"\underline{%s}"}.get(cell.place, "%s") % cell.text.translate(IN_LATEX)
        return text + rf"\makebox[{0.42 * room:.2f}em][l]{{\textsuperscript{{\,{cell.letters}}}}}" * bool(
            room
        )

    columns = [
        [typeset(c, max(len(c.letters) for c in cells)) for c in cells] for cells in table.columns.values()
    ]
    header = " & ".join(heading.translate(IN_LATEX) for heading in table.columns)
    body = " \\\\\n".join(map(" & ".join, zip(*columns, strict=True)))
    caption = table.caption.replace(LEGEND, f"{LEGEND} {MARKS}")
    caption, notes = (text.translate(IN_LATEX) for text in (caption, " ".join(table.notes)))
    return TABLE % (caption, "r" * (len(columns) - 1), header, body, notes)


def latex_document(tables: Sequence[Table]) -> str:
    """Each few are put out before the next, since LaTeX holds only so many."""
    return DOCUMENT % "\n".join(latex(t) + "\\clearpage\n" * (i % 12 == 11) for i, t in enumerate(tables))


def escaped(words: str) -> str:
    """Escape what Markdown would act on. It leaves an underscore within a word alone."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.splitlines()))


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _blocks(grid: list[list[str]], width: float) -> list[str]:
    """Columns of cells as Markdown tables, each of which starts with the first column."""
    sizes = [max(map(len, column)) for column in grid]
    first, *others = (
        [f" {cell:{'>' if i else '<'}{size}} " for cell in column]
        for i, (column, size) in enumerate(zip(grid, sizes, strict=True))
    )
    first.insert(1, "-" * len(first[0]))
    blocks = [[first]]
    for column in others:
        column.insert(1, "-" * (len(column[0]) - 1) + ":")
        if len(blocks[-1]) > 1 and sum(len(c[0]) + 1 for c in [*blocks[-1], column]) >= width:
            blocks.append([first])
        blocks[-1].append(column)
    return ["\n".join(f"|{'|'.join(row)}|" for row in zip(*block, strict=True)) for block in blocks]
