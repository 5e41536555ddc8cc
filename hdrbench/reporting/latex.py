"""Tables as LaTeX that needs only booktabs and graphicx. Whatever users named stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from hdrbench.reporting.table import Cell, Table

EMPHASIS_LEGEND = "The best is bold, and the second best is underlined."
EMPHASIS = {1: r"\textbf", 2: r"\underline"}  # by place
HEADING_WIDTH = 12  # characters, beyond which a heading takes another line
WIDE = 7  # a table with more columns of numbers and names spans both columns of a page
FLOATS_AT_ONCE = 12  # LaTeX stops with an error if many more are waiting for a page

SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # which could continue the line break before them
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX would count \{ as a brace
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "\N{NO-BREAK SPACE}": "~",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{LEFT SINGLE QUOTATION MARK}": "`",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "“": "``",
    "”": "''",
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "−": "$-$", "±": r"$\pm$"},
    **{"×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "²": "$^2$", "₂": "$_2$", "°": r"$^\circ$"},
    **{"†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}", "µ": r"$\mu$", "ε": r"$\varepsilon$"},
    **{"α": r"$\alpha$", "β": r"$\beta$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$", "Δ": r"$\Delta$"},
    **{"λ": r"$\lambda$", "μ": r"$\mu$", "σ": r"$\sigma$"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
}
ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs,caption,graphicx}
\captionsetup{font=small,labelformat=empty,singlelinecheck=false}
\begin{document}
\sloppy
%s
\end{document}
"""
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def escaped(words: str) -> str:
    r"""Escape what LaTeX would act on.

    Args:
        words: Plain text.

    Returns:
        ASCII that every LaTeX engine typesets. A character that the standard fonts lack becomes its
        code point, such as U+4E2D.

    Example:
        >>> print(escaped("50% of Akyüz_2"))
        50\% of Aky{\"{u}}z\_2
    """
    apart = re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", words.replace("\0", " ")))
    # Hyphens in a row would join into a dash.
    return "{}".join("".join(map(_character, part)) for part in apart.split("\0"))


def latex(table: Table, label: str = "") -> str:
    r"""Write a table as a float, which shrinks if it is wider than the text.

    Args:
        table: The table. Its title is not shown, so its caption must stand alone.
        label: The name for `\ref`, in characters that LaTeX allows there. Empty for none.

    Returns:
        The LaTeX, which ends in a line break.
    """
    names, *others = table.columns.values()
    groups = [[[_main_text(cell) + _raised(cell) for cell in names]], *map(_subcolumns, others)]
    # What follows a cell's text has columns of its own, so that the digits above one another line up.
    layout = "".join(
        ("r" if index else "l") + "@{}l" * (len(group) - 1) for index, group in enumerate(groups)
    )
    headings = [_heading(heading, len(group)) for heading, group in zip(table.columns, groups, strict=True)]
    rows = zip(*(subcolumn for group in groups for subcolumn in group), strict=True)
    emphasised = any(cell.place in EMPHASIS for cells in table.columns.values() for cell in cells)
    caption = f"{table.caption} {EMPHASIS_LEGEND}" if emphasised else table.caption
    environment = "table*" if sum(map(len, groups)) > WIDE else "table"
    lines = [rf"\begin{{{environment}}}[htbp]", r"\centering", rf"\caption{{{escaped(caption)}}}"]
    if label:
        lines.append(rf"\label{{{label}}}")
    lines += [r"\smallskip", SHRINK_TO_FIT, rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    lines += [" & ".join(headings) + r" \\", r"\midrule", *(" & ".join(row) + r" \\" for row in rows)]
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.notes:
        lines.append(rf"\par\smallskip\raggedright\footnotesize {escaped(' '.join(table.notes))}")
    return "\n".join([*lines, rf"\end{{{environment}}}"]) + "\n"


def latex_document(tables: Sequence[Table]) -> str:
    """Write tables as a document that compiles on its own.

    Args:
        tables: The tables.

    Returns:
        The LaTeX.
    """
    parts = []
    for number, table in enumerate(tables, start=1):
        parts.append(latex(table))
        if number % FLOATS_AT_ONCE == 0:
            parts.append("\\clearpage\n")
    return DOCUMENT % "\n".join(parts)


def _character(character: str) -> str:
    if character in SIGNS:
        return SIGNS[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and accent in ACCENTS:
        return rf"{{\{ACCENTS[accent]}{{{letter}}}}}"
    return f"U+{ord(character):04X}"


def _heading(heading: str, span: int) -> str:
    # An arrow stays with the word before it, and a unit in brackets stays whole.
    unbroken = re.sub(r" (?=[↑↓]|[^()]*\))", "\N{NO-BREAK SPACE}", heading)
    lines = textwrap.wrap(unbroken, HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
    text = r"\\".join(map(escaped, lines))
    if len(lines) > 1:
        text = rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{text}\end{{tabular}}"
    return rf"\multicolumn{{{span}}}{{c}}{{{text}}}" if span > 1 else text


def _subcolumns(cells: list[Cell]) -> list[list[str]]:
    """A column's main texts, then its superscripts and each of its details, where any cell has them."""
    found = [[_main_text(cell) for cell in cells]]
    if any(cell.raised for cell in cells):
        found.append([_raised(cell) for cell in cells])
    for details in zip_longest(*(cell.details for cell in cells), fillvalue=""):
        if any(details):
            found.append([_styled("", detail, r"\footnotesize\enspace ") for detail in details])
    return found


def _raised(cell: Cell) -> str:
    return _styled(r"\textsuperscript", cell.raised, r"\,")


def _main_text(cell: Cell) -> str:
    return _styled(EMPHASIS[cell.place], cell.text) if cell.place in EMPHASIS else _typeset(cell.text)


def _styled(command: str, text: str, before: str = "") -> str:
    return f"{command}{{{before}{_typeset(text)}}}" if text else ""


def _typeset(text: str) -> str:
    """A cell's text, with a true minus sign if it is a negative number."""
    return escaped(re.sub(r"^-(?=[\d.]+$)", "−", text))
