"""Drawing a comparison for a paper: a column for each panel, a row for each exposure, and a scan line."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFTBASE, CARETRIGHTBASE
from matplotlib.patches import Rectangle

from hdrbench.commands.pictures import sheet
from hdrbench.commands.pictures.comparison import Comparison, Pictures
from hdrbench.commands.pictures.scene import exposure_name
from hdrbench.commands.pictures.sheet import GAP, LINE, SMALL_SIZE, Sheet, wrapped
from hdrbench.metrics.encoding import DARKEST
from hdrbench.reporting.figures import CHARACTER_WIDTH, styled
from hdrbench.reporting.table import Cell
from hdrbench.results.folder import REFERENCE

# Lengths are in inches.
GUTTER, MARGIN, ROW_GAP = 0.17, 0.02, 0.06
NARROWEST_PANEL, TALLEST_PANEL = 0.95, 2.2
SCAN_HEIGHT, SCAN_LEFT, SCAN_BOTTOM, SCAN_RIGHT = 1.15, 0.55, 0.36, 0.6
LEGEND_HANDLE = 0.5  # the room for a legend's line, beside its name
CROP_COLOURS = (sheet.VERMILION, sheet.SKY, sheet.GREEN, sheet.PINK, sheet.ORANGE, sheet.BLUE)
METHOD_COLOURS = (sheet.BLUE, sheet.VERMILION, sheet.GREEN, sheet.ORANGE, sheet.PINK, sheet.SKY)
METHOD_DASHES = ("-", "--", ":", "-.")  # methods take the next when the colours run out

Scores = Mapping[str | None, Sequence[Cell]]


@dataclass(frozen=True)
class Grid:
    """Where the panels go. Those that do not fit side by side continue in another block below.

    Attributes:
        page_width: The figure's width, in inches.
        columns: The number of panels in a block.
        width: The width of a whole frame, in inches.
        height: Its height.
    """

    page_width: float
    columns: int
    width: float
    height: float

    @classmethod
    def fit(cls, panels: int, aspect: float, page_width: float) -> Grid:
        """Share a page's width between some panels.

        Args:
            panels: Their number.
            aspect: The frame's width over its height.
            page_width: The figure's width, in inches.

        Returns:
            The grid with the fewest blocks in which a panel is wide enough to read.
        """
        room = page_width - GUTTER - MARGIN + GAP
        blocks = math.ceil(panels / int(room / NARROWEST_PANEL))
        columns = math.ceil(panels / blocks)
        width = min(room / columns - GAP, TALLEST_PANEL * aspect)
        return cls(page_width, columns, width, width / aspect)

    def left(self, column: int) -> float:
        """Find a column's left edge.

        Args:
            column: Its number, from 0.

        Returns:
            Inches from the figure's left edge. The columns are centred.
        """
        spare = self.page_width - GUTTER - MARGIN + GAP - self.columns * (self.width + GAP)
        return GUTTER + spare / 2 + column * (self.width + GAP)


@styled
def draw(comparison: Comparison, grid: Grid, scores: Scores, scan_line: bool) -> Figure:
    """Draw a comparison.

    Args:
        comparison: The pixels.
        grid: Where the panels go.
        scores: The lines of text under each panel, by its method.
        scan_line: Whether to mark the scan line and plot it.

    Returns:
        The figure.
    """
    return _Page(comparison, grid, scores, scan_line).draw()


class _Page:
    def __init__(self, comparison: Comparison, grid: Grid, scores: Scores, scan_line: bool) -> None:
        self.comparison, self.grid, self.scores, self.scan_line = comparison, grid, scores, scan_line
        pictures, crops = comparison.pictures, comparison.crops
        self.title_lines = max(len(wrapped(one.panel.title, grid.width)) for one in pictures)
        self.row_height = grid.height
        if crops:
            filling = (grid.width - GAP * (len(crops) - 1)) / sum(crop.width / crop.height for crop in crops)
            self.inset_height = min(filling, max(grid.height, grid.width / 2))
            self.row_height += GAP + self.inset_height
        lines = self.title_lines + max(map(len, scores.values()), default=0)
        self.block_height = lines * LINE + len(comparison.stops) * (self.row_height + ROW_GAP) + ROW_GAP
        self.panels_height = MARGIN + math.ceil(len(pictures) / grid.columns) * self.block_height

        longest = max(len(line) for one in pictures for line in wrapped(one.panel.title, grid.page_width / 2))
        across = int((grid.page_width - SCAN_LEFT - SCAN_RIGHT) / (longest * CHARACTER_WIDTH + LEGEND_HANDLE))
        legend_rows = math.ceil(len(pictures) / max(1, across))
        self.legend_columns = math.ceil(len(pictures) / legend_rows)
        self.legend_height = legend_rows * LINE + ROW_GAP
        scan_height = self.legend_height + SCAN_HEIGHT + SCAN_BOTTOM if scan_line else 0
        self.sheet = Sheet(grid.page_width, self.panels_height + scan_height)

    def draw(self) -> Figure:
        for index, pictures in enumerate(self.comparison.pictures):
            block, column = divmod(index, self.grid.columns)
            self._column(pictures, column, MARGIN + block * self.block_height)
        if self.scan_line:
            top, width = (
                self.panels_height + self.legend_height,
                self.grid.page_width - SCAN_LEFT - SCAN_RIGHT,
            )
            self._scan(self.sheet.axes(SCAN_LEFT, top, width, SCAN_HEIGHT))
        return self.sheet.figure

    def _column(self, pictures: Pictures, column: int, top: float) -> None:
        left, width = self.grid.left(column), self.grid.width
        centre, room = left + width / 2, width - GAP
        top += self.title_lines * LINE
        for number, line in enumerate(reversed(wrapped(pictures.panel.title, width))):
            self.sheet.text(line, centre, top - (number + 0.6) * LINE, room)
        for stops, frame, insets in zip(self.comparison.stops, pictures.frames, pictures.insets, strict=True):
            if column == 0:
                place = left - GUTTER / 2, top + self.row_height / 2
                self.sheet.text(exposure_name(stops), *place, self.row_height, SMALL_SIZE, rotation=90)
            self._mark(self.sheet.picture(frame, left, top, width, self.grid.height))
            self._insets(insets, centre, top + self.grid.height + GAP)
            top += self.row_height + ROW_GAP
        for number, cell in enumerate(self.scores.get(pictures.panel.method, ())):
            y, weight = top + (number + 0.2) * LINE, "bold" if cell.place == 1 else "normal"
            self.sheet.text(cell.text, centre, y, room, SMALL_SIZE, weight=weight)

    def _mark(self, axes: Axes) -> None:
        sdr = self.comparison.scene.sdr
        for crop, colour in zip(self.comparison.crops, cycle(CROP_COLOURS)):
            corner = crop.x / sdr.width, crop.y / sdr.height
            size = crop.width / sdr.width, crop.height / sdr.height
            axes.add_patch(
                Rectangle(corner, *size, fill=False, color=colour, lw=0.7, clip_on=False, zorder=3)
            )
        if self.scan_line:
            # Marks at its ends only, since a whole line would hide the pixels that it stands for.
            line = self.comparison.line
            for x, marker in ((line.x, CARETRIGHTBASE), (line.x + line.width, CARETLEFTBASE)):
                axes.plot(
                    x / sdr.width, (line.y + 0.5) / sdr.height, marker=marker, ms=4, color=sheet.ORANGE, mew=0
                )

    def _insets(self, insets: Sequence[np.ndarray], centre: float, top: float) -> None:
        widths = [self.inset_height * inset.shape[1] / inset.shape[0] for inset in insets]
        left = centre - (sum(widths) + GAP * (len(widths) - 1)) / 2
        for inset, width, colour in zip(insets, widths, cycle(CROP_COLOURS)):
            axes = self.sheet.picture(inset, left, top, width, self.inset_height)
            axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, color=colour, lw=1.6))  # half of it is clipped
            left += width + GAP

    def _scan(self, axes: Axes) -> None:
        comparison, display = self.comparison, self.comparison.scene.display
        floor = display.limits[0] if display.limits else DARKEST
        line = comparison.line
        columns = range(line.x, line.x + line.width)
        looks = cycle(product(METHOD_DASHES, METHOD_COLOURS))
        for pictures in comparison.pictures:
            scan = np.maximum(pictures.scan, floor)
            if pictures.panel.method is None:
                axes.plot(columns, scan, color="0.7", lw=1.6)
            elif pictures.panel.method == REFERENCE:
                axes.plot(columns, scan, color="black", lw=0.7, zorder=1.5)
            else:
                dashes, colour = next(looks)
                axes.plot(columns, scan, color=colour, ls=dashes, lw=0.7)
        titles = [pictures.panel.title for pictures in comparison.pictures]
        axes.legend(
            list(axes.lines),
            titles,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=self.legend_columns,
            frameon=False,
            fontsize=SMALL_SIZE,
            borderaxespad=0,
            labelspacing=0.2,
        )
        for crop, colour in zip(comparison.crops, cycle(CROP_COLOURS)):
            if crop.y <= line.y < crop.y + crop.height:
                axes.axvspan(crop.x - 0.5, crop.x + crop.width - 0.5, color=colour, alpha=0.1, lw=0)
        axes.set(yscale="log", xlim=(columns.start - 0.5, columns.stop - 0.5))
        levels = {"input white": display.gain}
        if display.limits and display.limits[1] < axes.get_ylim()[1]:
            levels["display peak"] = display.limits[1]
        for name, level in levels.items():
            axes.axhline(level, color="0.45", lw=0.5, ls=(0, (4, 3)), zorder=1)
            axes.annotate(name, (1.005, level), xycoords=axes.get_yaxis_transform(), size=6, va="center")
        axes.set_xlabel(f"Column, along row {line.y}", size=SMALL_SIZE, labelpad=2)
        axes.set_ylabel("Luminance (cd/m²)", size=SMALL_SIZE, labelpad=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.tick_params(labelsize=SMALL_SIZE, pad=2)
