"""A survey as a table, as charts of its errors, and as a sheet of its worst crops."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdrbench.commands.diagnosis.errors import Breakdown
from hdrbench.commands.diagnosis.survey import Survey
from hdrbench.commands.pictures import sheet
from hdrbench.commands.pictures.scene import Panel, exposure_name
from hdrbench.commands.pictures.sheet import FULL_WIDTH, GAP, LINE, SMALL_SIZE, Sheet
from hdrbench.reporting.columns import NO_VALUE
from hdrbench.reporting.figures import styled
from hdrbench.reporting.table import Cell, Table
from hdrbench.results.folder import REFERENCE

LEGEND = (
    "Error: root mean square of R, G and B in PU21 units, on the protocol's display, with the same weight "
    "for each scene. Area: the share of all pixels. Share: that of the method's squared error. Luminance: "
    "the error of luminance alone. Colour: the error that is left when each pixel is given the reference's "
    "luminance. Bias: in stops, and negative where the output is too dark. Stops above and below white are "
    "those of the reference, from the input's white."
)
ROW_NAMES = {
    Breakdown.REGION: "{}",
    Breakdown.BELOW_WHITE: "{} stops below white",
    Breakdown.ABOVE_WHITE: "{} stops above white",
    Breakdown.AREA: "clipped areas of {} pixels",
}
CHARTS_HEIGHT = 4.6  # inches
COLOURS = (sheet.VERMILION, "0.62")  # of the method, and of the one beside it
BARS_WIDTH = 0.76  # of a group's bars together, where groups are 1 apart
CROPS_ACROSS, GUTTER, MARGIN = 6, 0.17, 0.02  # a number, and inches


def table(survey: Survey) -> Table:
    """Lay out a survey's errors.

    Args:
        survey: The survey.

    Returns:
        A row for each group of pixels. Each error is followed, in brackets, by that of the other method.
    """
    own, *others = (survey.errors[survey.errors.method == method] for method in survey.methods)

    def percentages(shares: pd.Series) -> list[Cell]:
        return [Cell(NO_VALUE if math.isnan(share) else f"{share:.2%}") for share in shares]

    def beside(column: str, form: str) -> list[Cell]:
        rows = zip(own[column], *(other[column] for other in others), strict=True)
        return [
            Cell(f"{value:{form}}", details=tuple(f"({v:{form}})" for v in rest)) for value, *rest in rows
        ]

    names = [ROW_NAMES[kind].format(group) for kind, group in zip(own.breakdown, own.group, strict=True)]
    columns = {
        "pixels": [Cell(name) for name in names],
        "area": percentages(own.pixel_share),
        "share": percentages(own.error_share),
        "error": beside("error", ".1f"),
        "luminance": beside("luminance_error", ".1f"),
        "colour": beside("colour_error", ".1f"),
        "bias": beside("bias_stops", "+z.2f"),
    }
    in_brackets = "".join(f"In brackets: {method}. " for method in survey.methods[1:])
    return Table(_title(survey), in_brackets + LEGEND, columns)


def _title(survey: Survey) -> str:
    return f"Where {survey.methods[0]} fails on {survey.dataset} ({survey.extent})"


@styled
def charts(survey: Survey) -> Figure:
    """Draw a survey's errors.

    Args:
        survey: The survey.

    Returns:
        Four charts: error and bias by brightness, error by clipped area, and luminance against colour.
    """
    figure, errors = Figure((FULL_WIDTH, CHARTS_HEIGHT)), survey.errors
    (by_level, bias), (by_area, by_kind) = figure.subplots(2, 2)
    levels = errors[errors.breakdown.isin([Breakdown.BELOW_WHITE, Breakdown.ABOVE_WHITE])]
    own = levels[levels.method == survey.methods[0]]
    ticks = [_signed_range(group, kind) for group, kind in zip(own.group, own.breakdown, strict=True)]
    for axes, column in ((by_level, "error"), (bias, "bias_stops")):
        _bars(axes, ticks, [levels[column][levels.method == method] for method in survey.methods])
        axes.axvline(
            (own.breakdown == Breakdown.BELOW_WHITE).sum() - 0.5, color="0.3", lw=0.6, ls=(0, (4, 3))
        )
        axes.set_xlabel("Reference, in stops from the input's white")
    bias.axhline(0, color="black", lw=0.6)
    _name(by_level, "(a) Error by brightness", "RMS error (PU21 units)")
    _name(bias, "(b) Too dark or too bright", "Mean bias (stops)")

    areas = errors[errors.breakdown == Breakdown.AREA]
    ticks = [group.replace(" to ", " to\n").replace(" or ", "\nor ") for group in areas.group.unique()]
    _bars(by_area, ticks, [areas.error[areas.method == method] for method in survey.methods])
    if areas.empty:
        by_area.text(0.5, 0.5, "No pixel is clipped", ha="center", transform=by_area.transAxes)
    by_area.set_xlabel("Pixels in the clipped area")
    _name(by_area, "(c) Error by size of the clipped area", "RMS error (PU21 units)")

    regions = errors[(errors.breakdown == Breakdown.REGION) & (errors.group != "all")]
    kinds = regions[["luminance_error", "colour_error"]]
    ticks = [f"{kind}\n{region}" for region in regions.group.unique() for kind in ("luminance", "colour")]
    _bars(by_kind, ticks, [kinds[regions.method == method].to_numpy().ravel() for method in survey.methods])
    by_kind.set_xlabel("Kind of error, and region of the input")
    _name(by_kind, "(d) Luminance against colour", "RMS error (PU21 units)")

    for axes in (by_level, by_kind):
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)  # or the errors in shadows could not be seen
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylim(0, max(2, 1.5 * axes.dataLim.ymax))

    # As the bars' labels, names that start with _ would be left out.
    legend = figure.legend(
        by_level.containers, survey.methods, loc="outside upper center", ncols=2, frameon=False
    )
    legend.set_title(f"{survey.dataset} ({survey.extent})")
    return figure


def _signed_range(group: str, breakdown: str) -> str:
    """A group of stops, such as "2 to 4" or "over 6", as a narrow tick on an axis through white."""
    first, *_, last = group.split()
    if breakdown == Breakdown.ABOVE_WHITE:
        return f">\n{last}" if first == "over" else f"{first}\nto\n{last}"
    return f"<\n−{last}" if first == "over" else f"−{last}\nto\n−{first}".replace("−0", "0")


def _bars(axes: Axes, ticks: Sequence[str], series: Sequence[pd.Series | np.ndarray]) -> None:
    places, width = np.arange(len(ticks)), BARS_WIDTH / len(series)
    for index, values in enumerate(series):
        axes.bar(places + (index + 0.5) * width - BARS_WIDTH / 2, values, width, color=COLOURS[index])
    axes.set_xticks(places, ticks, size=6)
    axes.tick_params(axis="y", labelsize=SMALL_SIZE)
    axes.grid(axis="y", color="0.92", lw=0.6)
    axes.set_axisbelow(True)


def _name(axes: Axes, title: str, quantity: str) -> None:
    axes.set_title(title, loc="left", size=sheet.TEXT_SIZE)
    axes.set_ylabel(quantity)


@styled
def crop_sheet(survey: Survey) -> Figure:
    """Draw a survey's worst crops.

    Args:
        survey: A survey with at least one crop.

    Returns:
        A column for each crop, with the input, the other method, the method itself and the reference.
    """
    rows = [Panel("Input, 0 stops", None), *(Panel(method, method) for method in reversed(survey.methods))]
    rows.append(Panel("Reference", REFERENCE))
    step = (FULL_WIDTH - GUTTER - MARGIN + GAP) / CROPS_ACROSS
    side, block_height = step - GAP, 3.5 * LINE + len(rows) * step
    width = GUTTER + MARGIN + step * min(CROPS_ACROSS, len(survey.crops)) - GAP
    page = Sheet(width, block_height * math.ceil(len(survey.crops) / CROPS_ACROSS))
    for index, place in enumerate(survey.crops):
        block, column = divmod(index, CROPS_ACROSS)
        left, top = GUTTER + column * step, block * block_height
        others = "".join(f", {method} {place.errors[method]:.1f}" for method in survey.methods[1:])
        lines = place.scene, exposure_name(place.stops), f"error {place.error:.1f}{others}"
        for number, line in enumerate(lines):
            page.text(line, left + side / 2, top + (number + 0.7) * LINE, side - GAP, SMALL_SIZE)
        for row, panel in enumerate(rows):
            y = top + 3.3 * LINE + row * step
            page.picture(place.pictures[panel.method], left, y, side, side)
            if column == 0:
                page.text(panel.title, GUTTER / 2, y + side / 2, side, rotation=90)
    return page.figure
