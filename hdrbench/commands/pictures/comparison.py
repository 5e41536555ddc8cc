"""The content of a comparison: one frame of each panel at each exposure, its insets and its scan line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdrbench.commands.pictures.crops import Crop, telling_crops
from hdrbench.commands.pictures.scene import Panel, Scene
from hdrbench.imaging.colour import luminance_map
from hdrbench.imaging.tensors import as_tensor

LONGEST_SCAN = 512  # pixels; the plot of a longer line is a blur of texture


@dataclass(frozen=True)
class Pictures:
    """All that is drawn of one panel.

    Attributes:
        panel: The panel.
        frames: The whole frame's 8-bit codes at each exposure. It may have been reduced.
        insets: For each exposure, the codes of each crop, which are never reduced.
        scan: The luminance along the scan line, in cd/m².
    """

    panel: Panel
    frames: list[np.ndarray]
    insets: list[list[np.ndarray]]
    scan: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """One frame of a scene, in several panels and at several exposures.

    Attributes:
        scene: The scene.
        stops: The exposures.
        crops: The insets' places.
        line: The scan line, which is one row high.
        pictures: The pixels of each panel.
    """

    scene: Scene
    stops: Sequence[float]
    crops: Sequence[Crop]
    line: Crop
    pictures: list[Pictures]

    @classmethod
    def gather(
        cls,
        scene: Scene,
        panels: Sequence[Panel],
        frame: int,
        stops: Sequence[float],
        crops: Sequence[Crop] | int,
        row: int | None,
        reduction: int,
    ) -> Comparison:
        """Read the pixels. Each frame is read twice, so that only one is in memory as floats at a time.

        Args:
            scene: The scene.
            panels: What to show. The last one guides the scan line.
            frame: The frame's index.
            stops: The exposures.
            crops: The insets' places, or how many to pick.
            row: The scan line's row. By default it is the brightest in the first inset, or in the frame.
            reduction: The factor by which whole frames are reduced, in linear light.

        Returns:
            The comparison.
        """
        clips, width, height = [scene.aligned(p.method) for p in panels], scene.sdr.width, scene.sdr.height
        frames = []
        for clip in clips:
            light = clip[frame]
            frames.append([scene.exposed(light, exposure, reduction) for exposure in stops])
        if isinstance(crops, int):
            crops = telling_crops(list(zip(*frames, strict=True)), width, height, crops)
        if row is None:
            row = _brightest_row(light, crops[0] if crops else Crop(0, 0, width, height))
        line = _scan_line(row, width, crops)

        pictures = []
        for panel, clip, whole in zip(panels, clips, frames, strict=True):
            light = clip[frame]
            insets = [[scene.exposed(crop.of(light), exposure) for crop in crops] for exposure in stops]
            scan = luminance_map(as_tensor(line.of(light)))[0].numpy() * scene.display.gain
            pictures.append(Pictures(panel, whole, insets, scan))
        return cls(scene, stops, crops, line, pictures)


def _scan_line(row: int, width: int, crops: Sequence[Crop]) -> Crop:
    """The whole row. Of a long one, the part around the first inset that it crosses."""
    for crop in crops:
        if crop.y <= row < crop.y + crop.height:
            length = min(width, max(LONGEST_SCAN, crop.width))
            centred = crop.x + (crop.width - length) // 2
            return Crop(min(max(0, centred), width - length), row, length, 1)
    return Crop(0, row, width, 1)


def _brightest_row(light: np.ndarray, crop: Crop) -> int:
    """By the mean of log luminance above white, so that one hot pixel does not decide."""
    return crop.y + int(luminance_map(as_tensor(crop.of(light))).log1p().mean(1).argmax())
