"""The words of a comparison: which panels it has and their titles, the scores under them, and a caption."""

import math
from collections.abc import Mapping, Sequence

from hdrbench.commands.pictures.scene import Panel, Scene, exposure_name, how_to_get_pictures
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.reporting.columns import DEFAULT_VERSUS, Column
from hdrbench.reporting.manuscript import chosen
from hdrbench.reporting.summary import Mark
from hdrbench.reporting.table import Cell
from hdrbench.results.folder import REFERENCE

Choice = str | Sequence[str] | Mapping[str, str]
INPUT = "input"  # stands for the SDR input where a method's name is asked for
USUAL_SCORES = 2  # under each panel, unless the user chooses them


def choose_panels(scene: Scene, methods: Choice) -> list[Panel]:
    """Decide what a figure shows.

    Args:
        scene: The scene.
        methods: Names or NAME=SHOWN, in order. "input" and "reference" can be renamed, and keep their places.

    Returns:
        The input, the methods, and the reference if there is one.
    """
    known = scene.results.run.methods
    titles = chosen(methods, [*known, INPUT, REFERENCE], "method")
    names = [name for name in titles if name in known] or _default_methods(scene)
    for name in names:
        if name in scene.jobs:
            continue
        if known[name].from_leaderboard:
            raise InputError(how_to_get_pictures([name]))
        raise InputError(f"{name} was not run on {scene.name}")
    input_title = "" if INPUT in known else titles.get(INPUT)
    panels = [Panel(input_title or "Input", None), *(Panel(titles.get(name) or name, name) for name in names)]
    if scene.has_reference:
        panels.append(Panel(titles.get(REFERENCE) or "Reference", REFERENCE))
    return panels


def _default_methods(scene: Scene) -> list[str]:
    """All that have pictures. `linear` would only repeat the input."""
    stored = [name for name, about in scene.results.run.methods.items() if about.from_leaderboard]
    if stored := [name for name in stored if name not in scene.jobs]:
        say(how_to_get_pictures(stored))
    names = []
    for name, job in scene.jobs.items():
        if job.failure:
            say(f"{name} is left out, since it failed on {scene.name}: {job.failure}")
        elif job.shown:  # a method that needs the reference has no output where there is none
            names.append(name)
    return [name for name in names if name != DEFAULT_VERSUS] or names


def score_lines(scene: Scene, panels: Sequence[Panel], metrics: Choice) -> dict[str | None, list[Cell]]:
    """Write the scores that stand under the panels. They are the run's own, for the whole scene.

    Args:
        scene: The scene.
        panels: The panels.
        metrics: Names or NAME=SHOWN, in order. By default, the first two that have a direction and a value.

    Returns:
        For each method, a cell for each metric, of which the best has place 1. The metrics' headings are
        under the input, whose key is None.
    """
    methods = [panel.method for panel in panels if panel.method in scene.jobs]
    scores = scene.results.scores
    here = scores[(scores.dataset == scene.dataset) & (scores.scene == scene.name)]
    values = here.pivot(index="metric", columns="method", values="value").reindex(columns=methods)
    columns = {column.metric: column for column in scene.summary.columns}
    valued = values.dropna(how="all").index
    defaults = [name for name, column in columns.items() if column.sign and name in valued][:USUAL_SCORES]
    headings = chosen(metrics or defaults, columns, "metric")

    lines: dict[str | None, list[Cell]] = {method: [] for method in [None, *methods]}
    rivals = [name for name in methods if name and not scene.summary.rows[name].sees_reference]
    for metric, row in values.reindex(list(headings)).iterrows():
        column = columns[metric]
        lines[None].append(Cell(headings[metric] or column.title))
        best = _best(column, [row[name] for name in rivals])
        for method in methods:
            text = column.number(row[method])
            lines[method].append(Cell(text, place=1 if method in rivals and text == best else 0))
    return lines


def _best(column: Column, values: Sequence[float]) -> str | None:
    """As it is printed, so that scores that look equal are marked alike. None if nothing competes."""
    values = [value for value in values if not math.isnan(value)]
    if len(values) < 2 or not column.sign:
        return None
    return column.number(max(values, key=lambda value: column.sign * value))


def caption(scene: Scene, panels: Sequence[Panel], stops: Sequence[float]) -> str:
    """State what a figure or a video shows, and what a reader must know to judge it.

    Args:
        scene: The scene.
        panels: The panels.
        stops: The exposures.

    Returns:
        Plain sentences.
    """
    exposures, protocol = " and ".join(map(exposure_name, stops)), scene.summary.dataset.protocol.name
    sentences = [
        f"The scene {scene.name} of {scene.dataset}, under the protocol {protocol}, at {exposures} from the "
        "input's exposure. Each output has the gain with which it was scored, and nothing is tone-mapped."
    ]
    for panel in panels:
        row = scene.summary.rows.get(panel.method or "")
        if row and row.sees_reference:
            sentences.append(f"{panel.title} sees the reference.")
        if row and Mark.TRAINED in row.marks:
            sentences.append(f"{panel.title} was trained or tuned on this dataset.")
    return " ".join(sentences)
