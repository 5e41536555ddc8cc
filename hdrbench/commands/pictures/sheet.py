"""A figure that is laid out in inches, and how it is saved with its pixels unchanged."""

import textwrap
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hdrbench.reporting.figures import CHARACTER_WIDTH, STYLE

FULL_WIDTH = 7.0  # inches; about the text width of a paper with two columns
GAP, LINE = 0.025, 0.13  # inches between pictures, and from one line of text to the next
TEXT_SIZE, SMALL_SIZE = 8.0, 7.0  # points
POINTS_PER_INCH = 72
# Okabe and Ito's palette, whose colours differ for colour-blind readers too.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
# Without a date, the same figure is the same file.
METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
SAVING_STYLE = STYLE | {
    "figure.constrained_layout.use": False,  # saving would give a sheet this layout
    "savefig.bbox": "standard",  # notebooks ask for a tight one, which changes the width
    "svg.hashsalt": "hdrbench",
}


class Sheet:
    """A figure on which places are given in inches from the top left corner.

    Args:
        width: Its width.
        height: Its height.

    Attributes:
        figure: The matplotlib figure.
    """

    def __init__(self, width: float, height: float) -> None:
        self.figure, self._width, self._height = Figure((width, height)), width, height
        self.figure.set_layout_engine("none")

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add a chart.

        Args:
            left: The left edge of its plotting area.
            top: The top edge.
            width: The area's width.
            height: The area's height.

        Returns:
            Its axes.
        """
        bottom = 1 - (top + height) / self._height
        return self.figure.add_axes((left / self._width, bottom, width / self._width, height / self._height))

    def picture(self, codes: np.ndarray, left: float, top: float, width: float, height: float) -> Axes:
        """Add a picture.

        Args:
            codes: Its 8-bit RGB.
            left: Its left edge.
            top: Its top edge.
            width: Its width.
            height: Its height.

        Returns:
            Its axes, which run from 0 to 1 rightwards and downwards.
        """
        axes = self.axes(left, top, width, height)
        # Matplotlib stores the bottom row first. This way, a picture that is taken out of the PDF is upright.
        axes.imshow(codes[::-1], origin="lower", extent=(0, 1, 1, 0), aspect="auto")
        axes.set_axis_off()
        axes.set_autoscale_on(False)
        return axes

    def text(
        self, words: str, x: float, y: float, room: float, size: float = TEXT_SIZE, **style: Any
    ) -> None:
        """Add a line of plain text.

        Args:
            words: The text.
            x: Its centre, from the left.
            y: Its centre, from the top.
            room: The most length that it may take. Longer text is set in smaller type.
            size: The type's size in points.
            **style: Other properties of matplotlib's text, such as `weight` or `rotation`.
        """
        font = FontProperties(size=size, weight=style.get("weight"))
        length = text_to_path.get_text_width_height_descent(words, font, ismath=False)[0] / POINTS_PER_INCH
        if length > room:
            size *= room / length
        place = x / self._width, 1 - y / self._height
        self.figure.text(
            *place, words, size=size, ha="center", va="center_baseline", rotation_mode="anchor", **style
        )


def wrapped(words: str, room: float) -> list[str]:
    """Break a title into lines.

    Args:
        words: The title.
        room: The width of its column, in inches.

    Returns:
        At least one line.
    """
    return textwrap.wrap(words, max(1, round(room / CHARACTER_WIDTH))) or [""]


def rendered(figure: Figure, kind: str, dpi: float) -> bytes:
    """Make a figure's file.

    Args:
        figure: The figure.
        kind: "pdf" or "svg", which hold each picture's own pixels with lossless compression, or "png".
        dpi: The resolution of a PNG file.

    Returns:
        The file's content.
    """
    for axes in figure.axes:
        for image in axes.images:
            image.set_interpolation("antialiased" if kind == "png" else "none")
    content = BytesIO()
    with rc_context(SAVING_STYLE):  # type: ignore[arg-type]
        figure.savefig(content, format=kind, dpi=dpi, metadata=METADATA[kind])
    return content.getvalue()
