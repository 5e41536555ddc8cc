"""From a scene's files to its frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.datasets import Scene
from hdrbench.datasets.demo import render_clip, render_grid
from hdrbench.datasets.graphics import draw_graphics
from hdrbench.datasets.pans import pan
from hdrbench.imaging.clip import Clip
from hdrbench.io import open_files, open_views
from hdrbench.io.signal import STATE_IT
from hdrbench.protocol.framing import reduced, trim_border


def open_scene(scene: Scene) -> Clip:
    """Open a scene as its card describes it.

    Args:
        scene: The scene.

    Returns:
        Its HDR frames. If its files hold only SDR, the clip is an input that has no reference.
    """
    card = scene.card
    if card.layout == "rendered":
        clip = render_grid(scene.name, card.grid) if card.grid else render_clip(scene.name)
    elif card.layout == "graphics":
        _, clip = _graphics(scene)
    elif card.layout == "pans":
        clip = pan(open_stored(scene))
    else:
        clip = open_stored(scene)
    return clip.head(scene.frames)


def open_stored(scene: Scene) -> Clip:
    """Open the pictures in a scene's files. For a pan, that is the whole panorama.

    Args:
        scene: A scene that has files.

    Returns:
        The pictures, trimmed and reduced as its card says. A gain-map photo gives its HDR side.
    """
    card = scene.card
    if card.layout == "views":
        clip = open_views(scene.files[0], card)
    else:
        clip = open_files(scene.files, card, hdr=True)
    return _fitted(clip, scene)


def open_input(scene: Scene) -> Clip:
    """Open the SDR input that came with a scene.

    Args:
        scene: A scene that has one.

    Returns:
        8-bit Rec.709 codes. Wider colours are left out, because predicting them is the method's task.
    """
    card = scene.card
    if card.layout == "graphics":
        sdr, _ = _graphics(scene)
        return sdr.head(scene.frames)
    declared = Declared(transfer=card.input_transfer, fps=card.fps, grid=card.grid)
    clip = replace(open_files(scene.inputs, declared).require_sdr(), exact=None)
    return _fitted(clip, scene).head(scene.frames)


def _graphics(scene: Scene) -> tuple[Clip, Clip]:
    return draw_graphics(scene.name, open_stored(scene) if scene.files else None)


def _fitted(clip: Clip, scene: Scene) -> Clip:
    clip = trim_border(clip, scene.card.border)
    return reduced(clip, scene.card.longest_side) if scene.card.longest_side else clip


def open_outputs(files: Sequence[Path], label: str, declared: Declared, frames: int | None) -> Clip:
    """Open a scene's output that was made elsewhere.

    Args:
        files: Its files, in playing order.
        label: The method's name, for messages.
        declared: What the user stated about the files.
        frames: If given, only so many of the first frames are used.

    Returns:
        The HDR frames.
    """
    try:
        return open_files(files, declared, hdr=True).require_hdr().head(frames)
    except InputError as error:
        raise InputError(str(error).replace(STATE_IT, f"State it with --set {label}.transfer=pq.")) from error
