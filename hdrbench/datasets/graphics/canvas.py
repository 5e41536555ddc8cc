"""A transparent sheet to draw text and shapes on."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hdrbench.core.encoding import TOP_CODE

WIDTH, HEIGHT = 384, 216  # in the units that everything is drawn in
OVERSAMPLING = 4

# Matplotlib ships these fonts, so the scenes do not depend on what a system has installed.
SANS, BOLD, SERIF, MONO = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif-Bold", "DejaVuSansMono"

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right and bottom


@cache
def _font(name: str, pixels: int) -> ImageFont.FreeTypeFont:
    path = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(path, pixels, layout_engine=ImageFont.Layout.BASIC)


class Canvas:
    """A sheet of 384 × 216 units. It is drawn large and then averaged down, which smooths the edges.

    Colours are written as in CSS, such as "white" or "#ffd400".

    Args:
        scale: Pixels of the finished picture for each unit.
    """

    def __init__(self, scale: int) -> None:
        self._scale = scale * OVERSAMPLING
        self._image = Image.new("RGBA", (WIDTH * self._scale, HEIGHT * self._scale))
        self._draw = ImageDraw.Draw(self._image)

    def _scaled(self, units: Sequence[float]) -> list[int]:
        return [round(value * self._scale) for value in units]

    def fill(self, colour: str) -> None:
        """Cover the whole sheet.

        Args:
            colour: The colour.
        """
        self.box((0, 0, WIDTH, HEIGHT), colour)

    def box(self, box: Box, colour: str, radius: float = 0) -> None:
        """Draw a filled rectangle.

        Args:
            box: Its edges.
            colour: Its colour.
            radius: The radius of its corners.
        """
        self._draw.rounded_rectangle(self._scaled(box), radius * self._scale, colour)

    def disc(self, centre: Point, radius: float, colour: str, outline: str | None = None) -> None:
        """Draw a filled circle.

        Args:
            centre: Its centre.
            radius: Its radius.
            colour: Its colour.
            outline: The colour of a line around it, if it is to have one.
        """
        self._draw.circle(self._scaled(centre), radius * self._scale, colour, outline, self._scale)

    def polygon(self, corners: Sequence[Point], colour: str) -> None:
        """Draw a filled polygon.

        Args:
            corners: Its corners, in order.
            colour: Its colour.
        """
        self._draw.polygon([value for corner in corners for value in self._scaled(corner)], colour)

    def text(
        self,
        at: Point,
        text: str,
        font: str,
        size: float,
        colour: str,
        left: bool = False,
        edge: bool = False,
    ) -> None:
        """Draw one line of text.

        Args:
            at: The middle of the line.
            text: The text.
            font: One of this module's fonts.
            size: The font's size.
            colour: The colour of the letters.
            left: Whether `at` is the line's left end, rather than its middle.
            edge: Whether the letters get a black edge, as subtitles do.
        """
        x, y = self._scaled(at)
        face = _font(font, round(size * self._scale))
        anchor = "lm" if left else "mm"
        edge_width = self._scale if edge else 0
        self._draw.text((x, y), text, colour, face, anchor, stroke_width=edge_width, stroke_fill="black")

    def finished(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the signal (height × width × RGB) and the opacity (height × width × 1), from 0 to 1."""
        pixels = np.asarray(self._image.reduce(OVERSAMPLING), np.float32) / TOP_CODE
        return pixels[..., :3], pixels[..., 3:]
