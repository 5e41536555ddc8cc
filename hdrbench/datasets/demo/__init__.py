"""The demo's scenes, which are rendered rather than downloaded."""

from collections.abc import Callable

import numpy as np

from hdrbench.clip import Clip
from hdrbench.datasets.demo import day, night
from hdrbench.datasets.demo.renderer import HEIGHT, WIDTH, World
from hdrbench.errors import unknown

FRAMES, FPS = 30, 24.0
WORLDS: dict[str, Callable[[], World]] = {
    world.__name__: world
    for world in (day.window, day.clouds, day.sunset, night.street, night.campfire, night.stage)
}


def render_clip(name: str, shift: tuple[float, float] = (0.0, 0.0)) -> Clip:
    """A scene from a camera that is `shift` metres right of and above its own: one view of a grid."""
    if name not in WORLDS:
        raise unknown("rendered scene", name, WORLDS)
    world = WORLDS[name]()

    def read(index: int) -> np.ndarray:
        return world.view(index / (FRAMES - 1), shift)[0].numpy()

    return Clip(name, FRAMES, HEIGHT, WIDTH, read, fps=FPS)
