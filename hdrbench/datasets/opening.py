"""From a scene's files to its frames."""

from collections.abc import Sequence
from pathlib import Path

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.datasets import Scene
from hdrbench.datasets.demo import render_clip, render_grid
from hdrbench.datasets.pans import pan
from hdrbench.imaging.clip import Clip
from hdrbench.io import open_files, open_views
from hdrbench.io.signal import STATE_IT
from hdrbench.protocol.framing import trim_border


def open_scene(scene: Scene) -> Clip:
    """HDR content is the scene itself; SDR content is an input that has no reference."""
    if scene.card.layout == "rendered":
        return (
            render_grid(scene.name, scene.card.grid) if scene.card.grid else render_clip(scene.name)
        ).head(scene.frames)
    clip = open_stored(scene)
    return (pan(clip) if scene.card.layout == "pans" else clip).head(scene.frames)


def open_stored(scene: Scene) -> Clip:
    card = scene.card
    clip = open_views(scene.files[0], card) if card.layout == "views" else open_files(scene.files, card)
    return trim_border(clip, card.border)


def open_input(scene: Scene) -> Clip:
    """The input that came with a scene."""
    clip = open_files(
        scene.inputs, Declared(transfer=scene.card.input_transfer, fps=scene.card.fps, grid=scene.card.grid)
    )
    return trim_border(clip.require_sdr(), scene.card.border).head(scene.frames)


def open_outputs(files: Sequence[Path], label: str, declared: Declared, frames: int | None) -> Clip:
    """A scene's output that was made elsewhere."""
    try:
        return open_files(files, declared).require_hdr().head(frames)
    except InputError as error:
        raise InputError(str(error).replace(STATE_IT, f"State it with --set {label}.transfer=pq.")) from error
