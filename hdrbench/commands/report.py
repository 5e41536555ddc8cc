"""`report`: tables, statistics, figures and a page, from stored results."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError
from hdrbench.core.folders import claim_folder
from hdrbench.core.progress import say
from hdrbench.core.settings import Names, listed
from hdrbench.reporting import figures, layouts, manuscript, spreadsheets
from hdrbench.reporting.bibliography import bibliography
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.latex import latex, latex_document
from hdrbench.reporting.manuscript import Selection
from hdrbench.reporting.merging import merge
from hdrbench.reporting.page import write_page
from hdrbench.reporting.summary import Summary, summaries
from hdrbench.reporting.sweeps import sweeps
from hdrbench.reporting.text import full_report
from hdrbench.results.folder import Results
from hdrbench.results.history import everything_scored

MARKER = ".hdrbench-report"
# The files that are named after a dataset, so that a new report does not replace them all.
NAMED_AFTER_DATASETS = (
    "table-*.tex",
    *(f"figure-*-{kind}.pdf" for kind in ("ranking", "time", "histograms", "sweep")),
)
LONGEST_STEM = 80


def report(
    runs: Names,
    *,
    out: str | PathLike[str] | None = None,
    versus: str = DEFAULT_VERSUS,
    rows: str | Sequence[str] | Mapping[str, str] = (),
    columns: str | Sequence[str] | Mapping[str, str] = (),
) -> pd.DataFrame:
    """Write the tables, statistics, figures, references and page of all that some run folders have scored.

    Args:
        runs: The folder of one run, or of several.
        out: The report's folder. By default `report`, within the run's folder if there is only one.
        versus: The method from which differences are taken.
        rows: The methods in the LaTeX tables, in order. Each is a name or `NAME=SHOWN`; a mapping from
            names to what is shown does the same. By default all of them, the best first.
        columns: The metrics in the LaTeX tables, given likewise.

    Returns:
        The rows of `summary.csv`: one for each dataset, metric and method.

    Raises:
        InputError: If a folder is not a run's, a name is unknown, or the report cannot be written.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", scenes="window", frames=1, out="mine", jobs=1)
        >>> sorted(hdrbench.report("mine", rows={"linear": "Input", "boost": "Ours"}).method)
        ['boost', 'linear']
    """
    folders = [Path(run).expanduser() for run in listed(runs)]
    if not folders:
        raise InputError("report needs the folder of a run")
    results = merge([run for folder in folders for run in everything_scored(folder)])
    found = summaries(results, versus)
    selection = Selection(
        manuscript.chosen(rows, results.run.methods, "method"),
        manuscript.chosen(columns, results.run.metrics, "metric"),
    )
    for_paper = summaries(results, versus, among=selection.rows) if selection.rows else found
    texts = {"report.md": full_report(results.run, found), **spreadsheets.csv_files(found)}
    texts |= {"references.bib": bibliography(results.run), **_latex_files(for_paper, selection)}

    folder = Path(out or (folders[0] / "report" if len(folders) == 1 else "report")).expanduser()
    claim_folder(folder, is_ours=lambda path: (path / MARKER).exists())
    try:
        page = _write(folder, texts, results, found)
    except OSError as error:
        raise InputError(f"{folder}: the report cannot be written ({error.strerror or error})") from error
    say(f"The report is in {folder}. Open {page}")
    return spreadsheets.statistics(found)


def _write(folder: Path, texts: Mapping[str, str], results: Results, found: Sequence[Summary]) -> Path:
    """Write every file, and give the page's path."""
    (folder / MARKER).touch()
    write_texts(folder, texts)
    for pattern in NAMED_AFTER_DATASETS:
        for old in folder.glob(pattern):
            if old.name not in texts:
                old.unlink()
    for stem, summary in zip(file_stems([summary.name for summary in found]), found, strict=True):
        figures.ranking(folder / f"figure-{stem}-ranking.pdf", summary.title, summary.columns, summary.labels)
        figures.quality_and_time(folder / f"figure-{stem}-time.pdf", summary)
        figures.histograms(folder / f"figure-{stem}-histograms.pdf", results, [summary.name], summary.labels)
    swept = sweeps(results.run, found)
    for stem, sweep in zip(
        file_stems([f"{sweep.dataset} {sweep.key}" for sweep in swept]), swept, strict=True
    ):
        figures.sweep(folder / f"figure-{stem}-sweep.pdf", sweep)
    return write_page(results, folder, found[0].versus)


def _latex_files(found: Sequence[Summary], selection: Selection) -> dict[str, str]:
    """A file to input for each suite and dataset, and `tables.tex`, which has them all as a document."""
    found = [summary for summary in found if selection.methods(list(summary.rows))]
    of_suites = [manuscript.suite_table(*suite, selection) for suite in layouts.suites(found).items()]
    of_datasets = [manuscript.dataset_table(summary, selection) for summary in found]
    stems = file_stems([*(summary.name for summary in found), *("suite" for _ in of_suites)])
    files = {
        f"table-{stem}.tex": latex(table, label=f"tab:{stem}")
        for stem, table in zip(stems, [*of_datasets, *of_suites], strict=True)
    }
    in_full = map(manuscript.with_provenance, of_datasets, found, strict=True)
    return files | {"tables.tex": latex_document([*of_suites, *in_full])}


def file_stems(names: Sequence[str]) -> list[str]:
    """Turn names into parts of file names.

    Args:
        names: Any text, such as the names of datasets.

    Returns:
        For each, a stem that LaTeX accepts, and that no other has in any case.
    """
    stems: dict[str, str] = {}
    for name in names:
        stem = base = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:LONGEST_STEM] or "dataset"
        number = 1
        while stem.lower() in stems:
            number += 1
            stem = f"{base}-{number}"
        stems[stem.lower()] = stem
    return list(stems.values())
