"""A report's charts, as PDF: the ranking, quality against time, sweeps, and histograms of luminance."""

import math
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdrbench.core.atomic import replacing
from hdrbench.reporting.columns import Column
from hdrbench.reporting.summary import Summary
from hdrbench.reporting.sweeps import Sweep
from hdrbench.results import previews
from hdrbench.results.folder import Results
from hdrbench.results.record import JobRecord, SceneRecord

STYLE = {
    "text.parse_math": False,  # names may have dollar signs
    "font.size": 8,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
PANELS_ACROSS = 3
MOST_GROUPS_DRAWN = 40
PANEL_WIDTH, ROW_HEIGHT, GROUP_WIDTH, CHARACTER_WIDTH = 3.6, 0.22, 0.09, 0.06  # in inches
COLOURS, MARKERS = 10, "os^Dv"  # methods take the next marker when the colours run out
HISTOGRAM_STYLES: dict[str, dict[str, Any]] = {
    "input": {"color": "C0", "fill": True, "alpha": 0.4},
    "reference": {"color": "#e0a800", "fill": True, "alpha": 0.4},
    "output": {"color": "C3"},
}
styled = rc_context(STYLE)  # type: ignore[arg-type]


@styled
def ranking(path: Path, title: str, columns: Sequence[Column], labels: Mapping[str, str]) -> None:
    """Draw each ranked metric's means with their intervals, the best on top, and the Bonferroni groups.

    Args:
        path: The file to write. It is not written if no metric ranks anything.
        title: The figure's title.
        columns: The metrics. One with no direction is left out.
        labels: How each method is named.
    """
    columns = [column for column in columns if any(s.place for s in column.standings.values())]
    if not columns:
        return
    most_groups = max(len(_drawn_groups(column)) for column in columns)
    groups_width = GROUP_WIDTH * (most_groups + 1)
    plot_width = PANEL_WIDTH * 2 / 3
    width = CHARACTER_WIDTH * max(map(len, labels.values())) + plot_width + groups_width
    figure, across, down = _figure(len(columns), width, 0.9 + ROW_HEIGHT * len(labels))
    grid = figure.add_gridspec(down, 2 * across, width_ratios=[plot_width, groups_width] * across)
    for index, column in enumerate(columns):
        ranked = [method for method, standing in column.standings.items() if standing.place]
        ranked.sort(key=lambda method: column.sign * column.standings[method].mean, reverse=True)
        axes = figure.add_subplot(grid[2 * index])
        _draw_means(axes, column, ranked, labels)
        beside = figure.add_subplot(grid[2 * index + 1], xlim=(-0.5, most_groups + 0.5), ylim=axes.get_ylim())
        _draw_groups(beside, column, ranked)
    figure.suptitle(title, wrap=True)
    legend = "Means with 95% intervals."
    if most_groups:
        legend += " Methods with a dot in one column do not differ significantly."
    figure.supxlabel(legend, fontsize="small", wrap=True)
    _save(figure, path)


@styled
def quality_and_time(path: Path, summary: Summary) -> None:
    """Draw the leading metric against each method's time, with the better scores on top.

    Args:
        path: The file to write. It is not written if no ranked method was timed.
        summary: The dataset's summary.
    """
    lead = summary.leading
    timed = [row for row in summary.rows.values() if row.ranked and row.seconds]
    if lead is None or not (timed := [row for row in timed if row.name in lead.standings]):
        return
    figure = Figure((6, max(3.4, 0.7 + 0.17 * len(timed))))
    axes = figure.add_subplot(xscale="log", xlabel="seconds a frame, with any training on the clip")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    _label_scores(axes, lead)
    for index, row in enumerate(timed):
        axes.plot(row.seconds or math.nan, lead.standings[row.name].mean, ls="", **_look(index))
    if baseline := lead.standings.get(summary.versus):
        axes.axhline(baseline.mean, color="0.5", ls="--", lw=0.8, zorder=0)
    _legend_beside(axes, [row.label for row in timed])
    figure.suptitle(summary.title, wrap=True)
    _save(figure, path)


@styled
def sweep(path: Path, swept: Sweep) -> None:
    """Draw each metric's means against the swept value, with a line for each method.

    Args:
        path: The file to write. It is not written if there are no means.
        swept: The sweep.
    """
    if not (columns := swept.columns):
        return
    figure, across, down = _figure(len(columns), PANEL_WIDTH, max(2.6, 0.17 * len(swept.series)))
    figure.set_figwidth(figure.get_figwidth() + 0.6 + CHARACTER_WIDTH * max(map(len, swept.series)))
    positions = swept.values if swept.is_numeric else range(len(swept.values))
    for index, column in enumerate(columns):
        axes = figure.add_subplot(down, across, index + 1, xlabel=swept.key)
        if swept.is_geometric:
            axes.set_xscale("log")
            axes.minorticks_off()
        is_crowded = CHARACTER_WIDTH * len("  ".join(swept.ticks)) > PANEL_WIDTH / 2
        axes.set_xticks(positions, swept.ticks, rotation=90 if is_crowded else 0)
        _label_scores(axes, column)
        for number, name in enumerate(swept.series):
            style: dict[str, Any] = _look(number)
            if name in swept.fixed:
                style |= {"marker": "", "ls": "--"}
            axes.plot(positions, swept.means(name, column.metric), lw=1, **style)
    _legend_beside(figure.axes[0], list(swept.series))
    figure.suptitle(swept.title, wrap=True)
    _save(figure, path)


@styled
def histograms(path: Path, results: Results, datasets: Sequence[str], labels: Mapping[str, str]) -> None:
    """Draw each method's histogram of luminance, over those of the input and the reference.

    Args:
        path: The file to write. It is not written if no method has stored previews.
        results: One run, or merged ones.
        datasets: The datasets whose scenes are pooled.
        labels: The methods to draw, and how each is named.
    """
    jobs = [job for job in results.run.jobs if job.dataset in datasets]
    outputs = {}
    for method in labels:
        counts = _counts(results, [job for job in jobs if job.method == method], "output")
        if counts.any():
            outputs[method] = counts
    if not outputs:
        return
    scenes = [scene for name in datasets for scene in results.run.datasets[name].scenes.values()]
    shared = {kind: _counts(results, scenes, kind) for kind in ("input", "reference")}
    figure, across, down = _figure(len(outputs), PANEL_WIDTH, 2.1)
    edges = np.linspace(*previews.STOPS, previews.BINS + 1)
    for index, (method, own) in enumerate(outputs.items()):
        axes = figure.add_subplot(down, across, index + 1, title=labels[method], yscale="log")
        for kind, counts in (shared | {"output": own}).items():
            if counts.any():
                axes.stairs(counts / counts.sum(), edges, label=kind, **HISTOGRAM_STYLES[kind])
        axes.set(xlabel="stops from the input's white", ylabel="share of pixels")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    figure.axes[0].legend(frameon=False)
    figure.suptitle(", ".join(datasets))
    _save(figure, path)


def _figure(panels: int, width: float, height: float) -> tuple[Figure, int, int]:
    """A figure with room for panels of this size in inches, and how many go across and down."""
    across, down = min(panels, PANELS_ACROSS), math.ceil(panels / PANELS_ACROSS)
    return Figure((width * across, height * down + 0.3)), across, down


def _save(figure: Figure, path: Path) -> None:
    # Matplotlib hides a failed write, as on a full disk, behind errors of its own.
    pdf = BytesIO()
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    with replacing(path) as partial:
        partial.write_bytes(pdf.getvalue())


def _look(index: int) -> dict[str, Any]:
    return {"color": f"C{index % COLOURS}", "marker": MARKERS[index // COLOURS % len(MARKERS)], "ms": 4}


def _legend_beside(axes: Axes, names: Sequence[str]) -> None:
    """Name the first lines of `axes`. As their labels, names that start with _ would be left out."""
    axes.figure.legend(axes.lines[: len(names)], names, loc="outside right center", frameon=False)


def _label_scores(axes: Axes, column: Column) -> None:
    """Name the vertical axis, and turn it so that better is up."""
    # An arrow would be turned on its side with the label, so the direction is given in words.
    direction = f", {column.about.better} is better" if column.about.better else ""
    axes.set_ylabel(column.quantity + direction)
    if column.sign < 0:
        axes.invert_yaxis()


def _draw_means(axes: Axes, column: Column, ranked: Sequence[str], labels: Mapping[str, str]) -> None:
    standings = [column.standings[method] for method in ranked]
    means, intervals = [s.mean for s in standings], [s.interval for s in standings]
    axes.errorbar(means, range(len(ranked)), xerr=intervals, fmt="o", color="0.15", ms=3.5, lw=1)
    axes.set_yticks(range(len(ranked)), [labels[method] for method in ranked])
    axes.set(ylim=(len(ranked) - 0.5, -0.5), xlabel=f"{column.title}, n = {column.count}")
    axes.grid(axis="x", color="0.9")


def _drawn_groups(column: Column) -> list[list[str]]:
    groups = column.comparison.groups if column.comparison else []
    return groups if len(groups) <= MOST_GROUPS_DRAWN else []


def _draw_groups(axes: Axes, column: Column, ranked: list[str]) -> None:
    """A column of dots for each group. Its line breaks wherever it would cross a method outside the group."""
    axes.set_axis_off()
    if column.comparison and not _drawn_groups(column):
        axes.text(0, 0, "too many groups to draw", rotation=90, va="top", fontsize="small")
    for index, group in enumerate(_drawn_groups(column)):
        rows, colour = sorted(map(ranked.index, group)), f"C{index % COLOURS}"
        axes.plot([index] * len(rows), rows, "o", color=colour, ms=3.5)
        joined = [row for row, following in pairwise(rows) if following == row + 1]
        axes.vlines([index] * len(joined), joined, [row + 1 for row in joined], color=colour, lw=1.5)


def _counts(results: Results, entries: Iterable[JobRecord | SceneRecord], kind: str) -> np.ndarray:
    """The summed histograms of one kind of picture in some stored previews."""
    total = np.zeros(previews.BINS)
    for entry in entries:
        total += previews.read(results.preview(entry)).get(f"{kind}-counts", 0)
    return total
