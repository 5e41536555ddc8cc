"""Random framings of HDR scenes, made quickly enough to train on."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from hdrbench.datasets import Scene
from hdrbench.datasets.opening import open_input, open_scene, open_stored
from hdrbench.imaging.clip import Clip
from hdrbench.protocol.definitions import Display
from hdrbench.protocol.framing import Mended, frame_scene

PIXELS_A_PICTURE = 1 << 20  # a larger picture is reduced to this when it is read
PIXELS_IN_ALL = 1 << 28  # about 4 GB, which the scenes share equally
FRAMES_A_CLIP = 6
SMALLEST_LEVEL = 64  # pixels a side, below which a picture is not halved again
WIDEST_VIEW = math.radians(110)  # into a panorama
MEAN_TILT, TILT_SPREAD = math.radians(8), math.radians(14)  # upwards
ROLL_SPREAD, STRETCH_SPREAD = 0.08, 0.08  # in radians, and as a share

Shape = tuple[int, int]  # height and width
Span = tuple[float, float]


def open_pictures(scene: Scene) -> Clip:
    """Open a scene for training, where a whole panorama has more to teach than a pan over it.

    Args:
        scene: A scene of an HDR dataset.

    Returns:
        Its frames as finite, non-negative linear light.
    """
    clip = open_stored(scene) if _is_panorama(scene) else open_scene(scene)
    return frame_scene(clip.require_hdr(), None, Mended())


class Crops:
    """Draws views of scenes at random places and scales, mirrored at random and a little tilted.

    A panorama is seen through a pinhole camera, as in the benchmark's pans. Each scene is read when it is
    first drawn and then stays in memory: up to six evenly spaced frames of it, at up to one megapixel each.
    With more than 256 scenes the pictures are smaller, so that all fit in about 4 GB.

    Attributes:
        scenes: The scenes to draw from.
    """

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = tuple(scenes)
        self._pyramids: dict[int, list[list[np.ndarray]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pyramids": {}}  # another process reads the files for itself

    @property
    def paired(self) -> list[int]:
        """The indices of the scenes that came with an SDR picture of their own."""
        return [index for index, scene in enumerate(self.scenes) if scene.inputs]

    def read_all(self) -> None:
        """Read every scene now, so that no later draw has to wait for its files."""
        for index in range(len(self.scenes)):
            self._frames(index)

    def draw(self, index: int, shape: Shape, span: Span, random: Generator) -> np.ndarray:
        """Draw one view of a scene.

        Args:
            index: Which of the `scenes`.
            shape: The view's height and width, in pixels.
            span: The range of its extent, as a share of the widest view: 110° of a panorama, or the largest
                rectangle that fits into any other picture.
            random: The source of all choices.

        Returns:
            Height × width × RGB of linear light, in the scene's own units.
        """
        return np.ascontiguousarray(self._view(index, shape, span, random)[..., :3])

    def draw_paired(
        self, index: int, shape: Shape, span: Span, random: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the same view of a scene's own SDR picture and of its HDR picture.

        Args:
            index: One of `paired`.
            shape: The view's height and width, in pixels.
            span: As for `draw`.
            random: The source of all choices.

        Returns:
            The SDR and the HDR view in linear light. SDR white is 1 in the first, and so is 203 cd/m² in
            the second.
        """
        both = self._view(index, shape, span, random)
        return np.ascontiguousarray(both[..., 3:]), both[..., :3] / np.float32(Display().white)

    def _frames(self, index: int) -> list[list[np.ndarray]]:
        if index not in self._pyramids:
            self._pyramids[index] = _read(self.scenes[index], PIXELS_IN_ALL // len(self.scenes))
        return self._pyramids[index]

    def _view(self, index: int, shape: Shape, span: Span, random: Generator) -> np.ndarray:
        frames = self._frames(index)
        levels = frames[random.integers(len(frames))]
        extent = math.exp(random.uniform(*np.log(span)))
        project = _through_pinhole if _is_panorama(self.scenes[index]) else _within_picture
        return project(levels, _turned_grid(shape, random), extent, random)


def _is_panorama(scene: Scene) -> bool:
    return scene.card.layout == "pans"


def _read(scene: Scene, pixels: int) -> list[list[np.ndarray]]:
    """A pyramid for each kept frame. The scene's own SDR picture, if it has one, is channels 3 to 5."""
    clips = [open_pictures(scene)]
    if scene.inputs:
        clips.append(open_input(scene).require_shape_of(clips[0]).linearised())
    count = min(len(clips[0]), FRAMES_A_CLIP, max(1, pixels // PIXELS_A_PICTURE))
    indices = [int((place + 0.5) * len(clips[0]) / count) for place in range(count)]
    return [_pyramid(np.dstack([clip[i] for clip in clips]), min(pixels, PIXELS_A_PICTURE)) for i in indices]


def _pyramid(picture: np.ndarray, pixels: int) -> list[np.ndarray]:
    def scaled(source: np.ndarray, scale: float) -> np.ndarray:
        size = [max(1, round(side * scale)) for side in source.shape[1::-1]]
        triples = np.split(source, source.shape[2] // 3, 2)  # OpenCV averages at most four channels
        return np.dstack([cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in triples])

    levels = [scaled(picture, min(1, math.sqrt(pixels / picture[..., 0].size)))]
    while min(levels[-1].shape[:2]) >= 2 * SMALLEST_LEVEL:
        levels.append(scaled(levels[-1], 0.5))
    return levels


def _turned_grid(shape: Shape, random: Generator) -> np.ndarray:
    """The x and y of each pixel, as 2 × height × width, with the longer side from about −1 to 1."""
    down, across = ((np.arange(side, dtype=np.float32) * 2 + 1 - side) / max(shape) for side in shape)
    roll, stretch = random.normal(0, [ROLL_SPREAD, STRETCH_SPREAD]).tolist()
    across = across * float(random.choice([-1, 1]) * math.exp(stretch))
    cos, sin = math.cos(roll), math.sin(roll)
    return np.stack([cos * across - sin * down[:, None], sin * across + cos * down[:, None]])


def _level_for(levels: list[np.ndarray], step: float) -> np.ndarray:
    """The smallest level that is at least as fine as samples `step` pixels of the first level apart."""
    return levels[min(int(math.log2(max(step, 1))), len(levels) - 1)]


def _through_pinhole(
    levels: list[np.ndarray], grid: np.ndarray, extent: float, random: Generator
) -> np.ndarray:
    view_angle = extent * WIDEST_VIEW
    right, down = grid * math.tan(view_angle / 2)
    tilt = random.normal(MEAN_TILT, TILT_SPREAD)
    up, forward = math.sin(tilt) - down * math.cos(tilt), math.cos(tilt) + down * math.sin(tilt)
    longitude = np.arctan2(right, forward) + random.uniform(0, math.tau)
    latitude = np.arctan2(up, np.sqrt(right * right + forward * forward))
    picture = _level_for(levels, view_angle / math.tau * levels[0].shape[1] / max(grid.shape[1:]))
    height, width = picture.shape[:2]
    rows = ((0.5 - latitude / math.pi) * height - 0.5).clip(0, height - 1)
    columns = longitude * (width / math.tau)
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _within_picture(
    levels: list[np.ndarray], grid: np.ndarray, extent: float, random: Generator
) -> np.ndarray:
    reach = abs(grid).max((1, 2)) + 1 / max(grid.shape[1:])

    def half_side(picture: np.ndarray) -> float:
        return extent * float(min(np.array(picture.shape[1::-1]) / (2 * reach)))

    picture = _level_for(levels, 2 * half_side(levels[0]) / max(grid.shape[1:]))
    size, scale = np.array(picture.shape[1::-1]), half_side(picture)
    centre = (size - 1) / 2 + random.uniform(-1, 1, 2) * (size / 2 - scale * reach)
    columns, rows = grid * scale + centre.astype(np.float32)[:, None, None]
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def mixed(first: np.ndarray, second: np.ndarray, random: Generator) -> np.ndarray:
    """Overlay or splice two views, since a network soon learns a few dozen pictures by heart.

    Args:
        first: Height × width × RGB of linear light.
        second: Another view of the same size.
        random: The source of their relative exposure and of the seam.

    Returns:
        A view of that size, with a mean near 1.
    """
    first, second = (view / np.float32(view.mean() + 1e-30) for view in (first, second))
    second *= np.float32(2 ** random.normal(-0.5, 1))
    if random.random() < 0.35:
        return first + second
    field = cv2.resize(
        random.standard_normal((3, 3), np.float32), first.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    share = 0.5 + 0.5 * np.tanh(field * np.float32(2 ** random.uniform(0, 6)))
    return first + (second - first) * cv2.cvtColor(share, cv2.COLOR_GRAY2RGB)
