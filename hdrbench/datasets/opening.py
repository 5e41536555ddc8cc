"""From a scene's files to its frames."""

from hdrbench.clip import Clip
from hdrbench.datasets import Scene
from hdrbench.datasets.demo import render_clip
from hdrbench.datasets.pans import pan
from hdrbench.framing import trim_border
from hdrbench.io import open_files


def open_scene(scene: Scene) -> Clip:
    """HDR content is the scene itself; SDR content is an input that has no reference."""
    if scene.card.layout == "rendered":
        return render_clip(scene.name).head(scene.frames)
    clip = trim_border(open_files(scene.files, scene.card), scene.card.border)
    return (pan(clip) if scene.card.layout == "pans" else clip).head(scene.frames)
