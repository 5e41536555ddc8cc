"""The figures of a paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hdrbench.commands.reproduce.sheet import FIGURE_PREFIX, Sheet
from hdrbench.engine.request import Request
from hdrbench.reporting import figures
from hdrbench.results.folder import Results


def draw(sheet: Sheet, folder: Path, request: Request) -> list[str]:
    """Draw a sheet's figure for each pool of datasets that was measured.

    Args:
        sheet: A figure, or a table. Of the tables, only a pooled one has a figure: its ranking.
        folder: Where the files go.
        request: The options that the runs shared.

    Returns:
        The names of the files.
    """
    if sheet.card.kind == "means" or not sheet.results:
        return []
    number = sheet.number.removeprefix(FIGURE_PREFIX)
    stem = f"figure-{number}" if sheet.card.is_figure else f"figure-table-{number}"
    suffix = ".pdf" if sheet.card.kind in ("pooled", "histograms") else ".png"
    names = []
    for place, (part, datasets) in enumerate(sheet.measured_parts().items(), 1):
        path = folder / f"{stem}-{place}{suffix}"
        path.unlink(missing_ok=True)
        _draw_part(path, sheet, sheet.results, part, datasets, request)
        if path.exists():
            names.append(path.name)
    return names


def _draw_part(
    path: Path, sheet: Sheet, results: Results, part: str, datasets: Sequence[str], request: Request
) -> None:
    captions = {label: row if row == label else f"{row} ({label})" for row, label in sheet.labels.items()}
    if sheet.card.kind == "pooled":
        columns = [replace(found, metric=heading) for heading, found in sheet.columns(datasets).items()]
        figures.ranking(path, f"{sheet.name}, {part}: measured", columns, captions)
    elif sheet.card.kind == "histograms":
        figures.histograms(path, results, datasets, captions)
    else:
        from hdrbench.commands.reproduce import pictures  # it imports torch, which the others do not need

        if sheet.card.kind == "exposures":
            pictures.exposures(path, results, datasets, next(iter(sheet.methods.values())), request)
        elif request.keep_predictions:
            pictures.tone_mapped(path, results, datasets, captions)
