"""Figures for a paper, as PDF."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdrbench.core.atomic import replacing
from hdrbench.reporting.summary import Column, Summary
from hdrbench.results import previews
from hdrbench.results.folder import Results

STYLE = {
    "text.parse_math": False,
    "font.size": 8,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
ACROSS = 3
styled = rc_context(STYLE)  # type: ignore[arg-type]


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    across, down = min(count, ACROSS), math.ceil(count / ACROSS)
    figure = Figure((3.6 * across, height * down))
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format="pdf", metadata={"CreationDate": None})


@styled
def ranking(path: Path, title: str, columns: Sequence[Column], labels: Mapping[str, str]) -> None:
    """Means with their intervals. Beside them, a coloured line joins the methods of each group."""
    columns = [column for column in columns if any(s.place for s in column.standings.values())]
    if not columns:
        return
    figure, panels = _panels(len(columns), 0.9 + 0.22 * len(labels))
    for column, axes in zip(columns, panels, strict=True):
        ranked = {method: s for method, s in column.standings.items() if s.place}
        order = sorted(ranked, key=lambda m: ranked[m].mean, reverse=column.better == "higher")
        means, intervals = np.array([(ranked[m].mean, ranked[m].interval) for m in order]).T
        axes.errorbar(means, range(len(order)), xerr=intervals, fmt="o", color="0.15", ms=3.5, lw=1)
        axes.set_yticks(range(len(order)), [labels[method] for method in order])
        axes.set(ylim=(len(order) - 0.5, -0.5), xlabel=f"{column.heading}, n = {column.count}")
        axes.grid(axis="x", color="0.9")
        for index, group in enumerate(column.comparison.groups if column.comparison else ()):
            rows = [order.index(method) for method in group]
            style: dict[str, Any] = {"color": f"C{index}", "ms": 3.5, "lw": 2, "clip_on": False}
            axes.plot(
                [1.04 + 0.04 * index] * len(rows), rows, "o-", transform=axes.get_yaxis_transform(), **style
            )
    figure.suptitle(title)
    _save(figure, path)


@styled
def quality_and_time(path: Path, summary: Summary) -> None:
    column = next((column for column in summary.columns if column.better), None)
    timed = [m for m in summary.ranked if column and m in summary.seconds and m in column.standings]
    if not (column and timed):
        return
    figure = Figure((4.8, 3.4))
    axes = figure.add_subplot(xscale="log", xlabel="seconds a frame, with any training on the clip")
    axes.set(ylabel=column.heading, xmargin=0.25)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    for method in timed:
        point = summary.seconds[method], column.standings[method].mean
        axes.plot(*point, "o", color="C0", ms=4)
        axes.annotate(summary.labels[method], point, (4, 3), textcoords="offset points")
    if floor := column.standings.get("linear"):
        axes.axhline(floor.mean, color="0.5", ls="--", lw=0.8, label="linear")
        axes.legend(frameon=False)
    figure.suptitle(summary.title)
    _save(figure, path)


@styled
def histograms(path: Path, results: Results, datasets: Sequence[str], labels: Mapping[str, str]) -> bool:
    """Of luminance: each method's beside the input's and the reference's. False if none is stored."""

    def counts(entries: Sequence[dict[str, Any]], kind: str) -> np.ndarray:
        found = (previews.read(results.preview(entry)).get(f"{kind}-counts", 0) for entry in entries)
        return reduce(np.add, found, np.zeros(previews.BINS))

    jobs = [job for job in results.record["jobs"] if job["dataset"] in datasets]
    outputs = {m: counts([job for job in jobs if job["method"] == m], "output") for m in labels}
    if not (outputs := {method: found for method, found in outputs.items() if found.any()}):
        return False
    scenes = [scene for name in datasets for scene in results.record["datasets"][name]["scenes"].values()]
    shared = [
        (kind, counts(scenes, kind), colour) for kind, colour in (("input", "C0"), ("reference", "#e0a800"))
    ]
    figure, panels = _panels(len(outputs), 2.1)
    edges = np.linspace(*previews.STOPS, previews.BINS + 1)
    for (method, own), axes in zip(outputs.items(), panels, strict=True):
        for name, found, colour in [*shared, ("output", own, "C3")]:
            if found.any():
                shares = found / found.sum()
                axes.stairs(
                    shares,
                    edges,
                    color=colour,
                    label=name,
                    fill=name != "output",
                    alpha=0.4 if name != "output" else 1,
                )
        axes.set(
            title=labels[method],
            yscale="log",
            xlabel="stops from the input's white",
            ylabel="share of pixels",
        )
        axes.yaxis.set_major_formatter("{x:g}")
    panels[0].legend(frameon=False)
    figure.suptitle(", ".join(datasets))
    _save(figure, path)
    return True
