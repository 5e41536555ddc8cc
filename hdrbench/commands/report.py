"""`report`: tables, statistics, figures and a page, from stored results."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.core.settings import Names, listed
from hdrbench.core.store import claim_folder
from hdrbench.reporting import figures, text
from hdrbench.reporting.merging import merge
from hdrbench.reporting.page import write_page
from hdrbench.reporting.summary import summaries
from hdrbench.results.folder import Results, as_csv

FIGURES = "ranking", "time", "histograms"
MARKER = ".hdrbench-report"


def report(runs: Names, *, out: str | PathLike[str] | None = None) -> pd.DataFrame:
    """Do what `hdrbench report` does, and return the rows of summary.csv."""
    loaded = list(map(Results.load, listed(runs)))
    if not loaded:
        raise InputError("report needs the folder of a run")
    results = merge(loaded)
    folder = Path(out or (loaded[0].folder / "report" if len(loaded) == 1 else "report")).expanduser()
    claim_folder(folder, MARKER)
    found, pages = summaries(results), []
    stems: set[str] = set()
    for old in [path for kind in FIGURES for path in folder.glob(f"figure-*-{kind}.pdf")]:
        old.unlink()
    for summary in found:
        stem = re.sub(r"[^\w-]+", "-", summary.name).strip("-")[:80]
        stem += f"-{len(stems)}" * (stem.lower() in stems)
        stems.add(stem.lower())
        figures.ranking(folder / f"figure-{stem}-ranking.pdf", summary.title, summary.columns, summary.labels)
        figures.quality_and_time(folder / f"figure-{stem}-time.pdf", summary)
        figures.histograms(folder / f"figure-{stem}-histograms.pdf", results, [summary.name], summary.labels)
        pages += [
            text.markdown(text.means(summary)),
            *(text.markdown(table, 3) for table in text.details(summary)),
        ]
    rows = text.statistics(found)
    texts = {"report.md": "\n".join(pages), "tables.tex": text.latex_document(list(map(text.means, found)))}
    texts |= {"summary.csv": as_csv(rows, ["dataset", "metric", "method"]), "pairs.csv": text.pairs(found)}
    write_texts(folder, texts)
    say(f"The report is in {folder}. Open {write_page(results, folder)}")
    return rows
