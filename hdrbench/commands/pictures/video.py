"""A labelled side-by-side video of a scene's panels, in SDR or in HDR10."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from hdrbench.commands.pictures.crops import Crop, reduced
from hdrbench.commands.pictures.scene import Panel, Scene, exposure_name
from hdrbench.core.progress import bar
from hdrbench.imaging.colour import SDR_WHITE, linearise
from hdrbench.io.video.hdr_video import write_hdr_video
from hdrbench.io.video.hevc import VideoFormat
from hdrbench.io.video.sdr_video import write_sdr_video

LARGEST_WIDTH, LARGEST_HEIGHT = 4096, 2304  # the most that H.264's level 5.2 and most decoders take
RATE_FACTOR = 12  # low enough that the codec does not hide what the methods did
ALWAYS_ONE_ROW = 3  # panels
TYPE_SHARE, SMALLEST_TYPE = 1 / 28, 11  # a label's size, as a share of its tile's width, and in pixels
LABEL_LINES = 1.6  # the height of a label's bar, in sizes of its type
NARROWEST_CELL = 160  # pixels; a label needs this much, however small its picture is
SEAM = 4  # pixels between tiles


@dataclass(frozen=True)
class _Layout:
    """A grid of cells, each with a label's bar and, under it, a picture reduced by `reduction`."""

    columns: int
    rows: int
    crop: Crop
    reduction: int = 1

    @property
    def cell_width(self) -> int:
        return _even(max(NARROWEST_CELL, self.crop.width // self.reduction) + SEAM)

    @property
    def type_size(self) -> int:
        return max(SMALLEST_TYPE, round(self.cell_width * TYPE_SHARE))

    @property
    def bar_height(self) -> int:
        return _even(round(self.type_size * LABEL_LINES))

    @property
    def cell_height(self) -> int:
        return self.bar_height + _even(max(1, self.crop.height // self.reduction))

    @property
    def size(self) -> tuple[int, int]:
        return self.columns * self.cell_width, self.rows * self.cell_height

    @property
    def overflow(self) -> float:
        """How many times too large it is to play. The least also fills a screen best."""
        return max(self.size[0] / LARGEST_WIDTH, self.size[1] / LARGEST_HEIGHT)

    def fitted(self) -> _Layout:
        """With the least reduction that keeps the video playable."""
        for reduction in range(1, max(self.crop.width, self.crop.height) + 1):
            layout = replace(self, reduction=reduction)
            if layout.overflow <= 1:
                break
        return layout


@dataclass(frozen=True)
class SideBySide:
    """A video with a tile for each panel and exposure.

    Attributes:
        scene: The scene.
        panels: What to show.
        stops: The exposures, each of which gets rows of its own.
        crop: The part of the frame that the tiles show.
        hdr10: Whether it has the light that the metrics saw, in HDR10. If not, it is SDR.
    """

    scene: Scene
    panels: Sequence[Panel]
    stops: Sequence[float]
    crop: Crop
    hdr10: bool

    def write(self, path: Path) -> list[str]:
        """Encode it, with one frame in memory at a time.

        Args:
            path: The MP4 file.

        Returns:
            Notes for the user.
        """
        layout, notes = self._layout, []
        like = replace(self.scene.sdr, width=layout.size[0], height=layout.size[1])
        if layout.reduction > 1:
            notes.append(
                f"the pictures are reduced {layout.reduction} times to fit; --crop keeps a part whole"
            )
        with bar("Encoding", len(like)) as advance_to:
            frames = self._frames(advance_to)
            if self.hdr10:
                return notes + write_hdr_video(path, "mp4", frames, like, VideoFormat(crf=RATE_FACTOR))
            write_sdr_video(path, frames, like, RATE_FACTOR)
        return notes

    @cached_property
    def _layout(self) -> _Layout:
        count = len(self.panels)
        layouts = [
            _Layout(columns, math.ceil(count / columns) * len(self.stops), self.crop)
            for columns in range(count if count <= ALWAYS_ONE_ROW else 2, count + 1)
        ]
        return min(layouts, key=lambda layout: layout.overflow).fitted()

    def _corner(self, exposure: int, panel: int) -> tuple[int, int]:
        """The left and the top of a cell."""
        layout = self._layout
        row, column = divmod(panel, layout.columns)
        row += exposure * layout.rows // len(self.stops)
        return column * layout.cell_width, row * layout.cell_height

    def _labels(self) -> np.ndarray:
        """A frame with only the labels in it."""
        layout, canvas = self._layout, Image.new("RGB", self._layout.size)
        pen, font = ImageDraw.Draw(canvas), ImageFont.truetype(findfont("DejaVu Sans"), layout.type_size)
        for (exposure, stops), (number, panel) in product(enumerate(self.stops), enumerate(self.panels)):
            words = " ".join(panel.title.split())
            if any(self.stops):
                words += f", {exposure_name(stops)}"
            fitting = min(1, (layout.cell_width - 2 * SEAM) / max(1, font.getlength(words)))
            left, top = self._corner(exposure, number)
            centre = left + layout.cell_width / 2, top + layout.bar_height / 2
            pen.text(centre, words, "white", font.font_variant(size=max(1, fitting * font.size)), "mm")
        codes = np.asarray(canvas)
        return linearise(codes, "srgb") * np.float32(SDR_WHITE) if self.hdr10 else codes

    def _frames(self, advance_to: Callable[[float], None]) -> Iterator[np.ndarray]:
        scene, layout, labels = self.scene, self._layout, self._labels()
        clips = [scene.scored(p.method) if self.hdr10 else scene.aligned(p.method) for p in self.panels]
        for index in range(len(scene.sdr)):
            frame = labels.copy()
            for number, clip in enumerate(clips):
                light = self.crop.of(clip[index])
                for exposure, stops in enumerate(self.stops):
                    if self.hdr10:
                        tile = reduced(light, layout.reduction) * np.float32(2.0**stops)
                    else:
                        tile = scene.exposed(light, stops, layout.reduction)
                    (left, top), (height, width) = self._corner(exposure, number), tile.shape[:2]
                    left, top = left + _even((layout.cell_width - width - 1) // 2), top + layout.bar_height
                    frame[top : top + height, left : left + width] = tile
            yield frame
            advance_to(index + 1)


def _even(number: int) -> int:
    """Rounded up, so that 4:2:0 does not mix the colours of two tiles."""
    return number + number % 2
