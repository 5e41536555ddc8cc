"""Running a paper's tables, which share one store."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench import __version__
from hdrbench.commands.reproduce import typesetting
from hdrbench.commands.reproduce.drawing import draw
from hdrbench.commands.reproduce.paper import Paper, find_paper
from hdrbench.commands.reproduce.planning import describe, schedule
from hdrbench.commands.reproduce.sheet import Sheet
from hdrbench.commands.reproduce.verdicts import verdicts
from hdrbench.commands.run import claim
from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import JobsFailed
from hdrbench.core.progress import say
from hdrbench.core.settings import Names, listed
from hdrbench.core.store import Store
from hdrbench.engine.request import Request
from hdrbench.engine.work import Work
from hdrbench.reporting import text
from hdrbench.reporting.latex import latex_document
from hdrbench.reporting.markdown import escaped, markdown
from hdrbench.reporting.merging import merge
from hdrbench.reporting.notes import failure_lines
from hdrbench.reporting.page import write_page
from hdrbench.reporting.provenance import command_line
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.history import save_run


def reproduce(
    paper: str | PathLike[str],
    tables: int | str | Iterable[int | str] = (),
    datasets: Names = (),
    *,
    practical: bool = False,
    plan: bool = False,
    out: str | PathLike[str] | None = None,
    show: Callable[[str], None] = lambda page: None,
    **options: Any,
) -> pd.DataFrame:
    """Measure a paper's tables, and typeset them beside its published numbers.

    The folder gets `tables.md`, `tables.tex`, the figures and the files of a run. A method or dataset that
    is not on this machine leaves its cells empty, with a note.

    Args:
        paper: "banterle2024", "mohan2022" or the path of a paper's card.
        tables: The number of one table or figure, or several. The default is all.
        datasets: Datasets to use in place of the paper's. "ROLE=DATASET" fills another role than the first.
        practical: Whether to use the small recipes and the open datasets.
        plan: Whether only to make the plan. Nothing is then run or downloaded.
        out: The folder. The default is `runs/<paper>`.
        show: A function that is given the plan if `plan` is set, and otherwise the tables as Markdown.
        **options: `protocol`, `frames`, `overrides`, `seed`, `device`, `jobs`, `backend` and
            `keep_predictions`, as for `run`.

    Returns:
        The measured scores, as `run` gives them. There are none for a plan.

    Raises:
        InputError: If an option or a card is wrong.
        JobsFailed: If a job failed. The tables are written first.

    Example:
        >>> _ = reproduce("mohan2022", 2, plan=True, show=lambda plan: print(plan.splitlines()[0]))
        Plan for mohan2022: Table 2.
    """
    name, card = find_paper(fspath(paper))
    base = Request.parse({key: value for key, value in options.items() if value is not None}, "reproduce")
    numbers = list(map(str, [tables] if isinstance(tables, int | str) else tables))
    specs = listed(datasets)
    planned = schedule(card, numbers, specs, practical, base, fetch=not plan)
    folder = Path(out or Path("runs") / name).expanduser()
    for run in planned.runs:
        claim(folder, run.parts)
    store = Store.claim(folder.absolute())
    with store.held():
        works = [Work.of(run.request, run.parts, store) for run in planned.runs]
        description = describe(name, planned.sheets, works, planned.missing, store)
        if plan:
            show(description)
            return _no_scores()
        say(description)
        command = _command(fspath(paper), numbers, specs, practical, base)
        done = [_stamped(work.do(folder), command) for work in works]
        for sheet in planned.sheets:
            own = [results for run, results in zip(planned.runs, done, strict=True) if run.sheet is sheet]
            sheet.results = merge(own) if own else None
        scores = _write_run(done, folder)
        page = _write_tables(card, planned.sheets, folder, command, base)
    show(page)
    say(f"The tables are in {folder / 'tables.md'} and tables.tex.")
    if failures := {line for results in done for line in failure_lines(results)}:
        raise JobsFailed("\n".join(sorted(failures)))
    return scores


def _no_scores() -> pd.DataFrame:
    return pd.DataFrame(columns=[*NAMES, "value", "status"])


def _command(
    paper: str, numbers: Sequence[str], datasets: Sequence[str], practical: bool, request: Request
) -> str:
    """The command line that the captions give, with every option that can change a score."""
    words = ["reproduce", paper]
    if practical:
        words.append("--practical")
    options = [("table", number) for number in numbers] + [("dataset", spec) for spec in datasets]
    options += [(key, getattr(request, key)) for key in ("protocol", "frames", "seed")]
    return command_line(words, options, request.overrides)


def _stamped(results: Results, command: str) -> Results:
    return replace(results, run=results.run.model_copy(update={"command": command}))


def _write_run(runs: Sequence[Results], folder: Path) -> pd.DataFrame:
    """Save all the tables' runs as one, so that `report` and `check` can read the folder."""
    if not runs:
        return _no_scores()
    whole = merge(runs)
    save_run(whole, text.tables(whole))
    write_page(whole, folder)
    return whole.scores


def _write_tables(card: Paper, sheets: Sequence[Sheet], folder: Path, command: str, base: Request) -> str:
    """Write the figures, tables.md and tables.tex, and give the text of tables.md."""
    provenance = f"Made by hdrbench {__version__} with: {command}"
    tables = verdicts(sheets)
    sections = [f"# {escaped(card.summary)}\n\n{escaped(card.citation)}\n", *map(markdown, tables)]
    for sheet in sheets:
        own, files = typesetting.tables(sheet, provenance), draw(sheet, folder, base)
        tables += own
        sections += map(markdown, own)
        if files or not own:
            sections.append(_figure_section(sheet, files))
    page = "\n".join(sections)
    write_texts(folder, {"tables.md": page, "tables.tex": latex_document(tables)})
    return page


def _figure_section(sheet: Sheet, files: Sequence[str]) -> str:
    links = ", ".join(f"[{file}]({file})" for file in files)
    absent = "Not drawn, since its data or the methods' outputs are not here."
    return f"## {sheet.name}: {escaped(sheet.card.title)}\n\n{links or absent}\n"
