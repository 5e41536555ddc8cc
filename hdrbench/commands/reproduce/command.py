"""Running a paper's tables, which share one store."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench import __version__
from hdrbench.commands.reproduce import typesetting
from hdrbench.commands.reproduce.paper import Paper, find_paper
from hdrbench.commands.reproduce.planning import describe, schedule
from hdrbench.commands.reproduce.typesetting import Sheet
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
    """Do what `hdrbench reproduce` does, and return the measured scores. `show` is given what it prints.

    `options` are `run`'s protocol, frames, overrides, seed, device, jobs, backend and keep_predictions.
    """
    name, card = find_paper(fspath(paper))
    base = Request.parse({key: value for key, value in options.items() if value is not None}, "reproduce")
    numbers = list(map(str, [tables] if isinstance(tables, int | str) else tables))
    made = schedule(card, numbers, listed(datasets), practical, base, fetch=not plan)
    folder, sheets = Path(out or Path("runs") / name).expanduser(), made.sheets
    for _, _, parts in made.runs:
        claim(folder, parts)
    store = Store.claim(folder.absolute())
    with store.held():
        works = [(sheet, Work.of(request, parts, store)) for sheet, request, parts in made.runs]
        (show if plan else say)(describe(name, sheets, [work for _, work in works], made.missing, store))
        if plan:
            return pd.DataFrame(columns=[*NAMES, "value", "status"])
        command = _command(fspath(paper), numbers, listed(datasets), practical, base)
        done = [(sheet, _stamped(work.do(folder), command)) for sheet, work in works]
        for sheet in sheets:
            own_runs = [results for other, results in done if other is sheet]
            sheet.results = merge(own_runs) if own_runs else None
        page, scores = _write(card, sheets, [results for _, results in done], folder, command)
    show(page)
    say(f"The tables are in {folder / 'tables.md'} and tables.tex.")
    if failures := {line for _, results in done for line in failure_lines(results)}:
        raise JobsFailed("\n".join(sorted(failures)))
    return scores


def _command(
    paper: str, numbers: Sequence[str], datasets: Sequence[str], practical: bool, request: Request
) -> str:
    options = [("table", n) for n in numbers] + [("dataset", spec) for spec in datasets]
    options += [(key, getattr(request, key)) for key in ("protocol", "frames", "seed")]
    return command_line(["reproduce", paper, *["--practical"] * practical], options, request.overrides)


def _stamped(results: Results, command: str) -> Results:
    return replace(results, run=results.run.model_copy(update={"command": command}))


def _write(
    card: Paper, sheets: Sequence[Sheet], runs: Sequence[Results], folder: Path, command: str
) -> tuple[str, pd.DataFrame]:
    provenance = f"Made by hdrbench {__version__} with: {command}"
    tables = list(typesetting.conclusions(sheets))
    pages = [
        f"# {escaped(card.summary)}\n\n{escaped(card.citation)}\n",
        *map(markdown, tables),
    ]
    for sheet in sheets:
        own, files = list(typesetting.tables(sheet, provenance)), typesetting.draw(sheet, folder)
        tables += own
        pages += map(markdown, own)
        if files or not own:
            links = (
                ", ".join(f"[{file}]({file})" for file in files)
                or "Not drawn, since none of its data are here."
            )
            pages.append(f"## {sheet.name}: {escaped(sheet.card.title)}\n\n{links}\n")
    page, scores = "\n".join(pages), pd.DataFrame(columns=[*NAMES, "value", "status"])
    write_texts(folder, {"tables.md": page, "tables.tex": latex_document(tables)})
    if runs:
        whole = merge(runs)
        save_run(whole, text.tables(whole))
        write_page(whole, folder)
        scores = whole.scores
    return page, scores
