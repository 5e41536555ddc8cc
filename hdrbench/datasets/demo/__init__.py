"""The demo's scenes, which are rendered rather than downloaded."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from hdrbench.core.errors import unknown
from hdrbench.datasets.demo import day, night
from hdrbench.datasets.demo.renderer import FOCAL, HEIGHT, WIDTH, World
from hdrbench.imaging.clip import Clip

FRAMES, FPS = 30, 24.0
BASELINE = 0.2  # metres between neighbouring cameras, as in the array of Mohan et al.
WORLDS: dict[str, Callable[[], World]] = {
    world.__name__: world
    for world in (day.window, day.clouds, day.sunset, night.street, night.campfire, night.stage)
}


def _world(name: str) -> World:
    if name not in WORLDS:
        raise unknown("rendered scene", name, WORLDS)
    return WORLDS[name]()


def render_clip(name: str, shift: tuple[float, float] = (0.0, 0.0)) -> Clip:
    """Open one of the demo's scenes as a video. Each frame is rendered when it is read.

    Args:
        name: The scene's name.
        shift: Metres by which to move the camera right and up.

    Returns:
        30 frames of linear light, at 320×180.
    """
    world = _world(name)

    def read(index: int) -> np.ndarray:
        return world.view(index / (FRAMES - 1), shift)[0].numpy()

    return Clip(name, FRAMES, HEIGHT, WIDTH, read, fps=FPS)


def render_grid(name: str, grid: tuple[int, int]) -> Clip:
    """Open the middle moment of a scene, as seen by an array of parallel cameras around its own.

    Args:
        name: The scene's name.
        grid: The rows and columns of the array.

    Returns:
        The views, row by row, with their true disparity.
    """
    world, (rows, columns) = _world(name), grid

    @lru_cache(maxsize=1)
    def view(index: int) -> tuple[np.ndarray, np.ndarray]:
        row, column = divmod(index, columns)
        right, up = column - (columns - 1) / 2, (rows - 1) / 2 - row
        light, depth = world.view(0.5, (BASELINE * right, BASELINE * up))
        return light.numpy(), (FOCAL * BASELINE / depth).numpy()

    return Clip(
        name, rows * columns, HEIGHT, WIDTH, lambda i: view(i)[0], grid=grid, disparity=lambda i: view(i)[1]
    )
