"""Titles, subtitles, logos, slides and cartoons, drawn by seeded code.

Graphics were never brighter than white, so their reference is the input itself, with white at 203 cd/m²
(BT.2408). Only their own pixels are scored. With any change to these pixels, raise `GRAPHICS_VERSION`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import digest
from hdrbench.datasets.graphics.canvas import HEIGHT, WIDTH, Canvas
from hdrbench.datasets.graphics.designs import DESIGNS, Design, Shot
from hdrbench.datasets.pans import pan
from hdrbench.imaging.clip import Clip
from hdrbench.io.video.h264 import through_h264
from hdrbench.protocol.camera import capture, meter
from hdrbench.protocol.definitions import Camera, Display

FRAMES, FPS = 12, 24.0
STILL_SCALE = 3  # a still has this many times the width and height of a clip
H264_CRF = 18  # real graphics have been compressed, so that they are not perfectly flat
OPAQUE = 0.9  # a pixel that the graphics cover by at least this share is one of their own
FADE_TIMES = (0.1, 0.85)  # when a fade starts and ends, as shares of the clip
BACKDROP_CAMERA = Camera(response="sigmoid")


def draw_graphics(name: str, panorama: Clip | None) -> tuple[Clip, Clip]:
    """Make a scene's input and reference. Nothing is drawn until a frame is read.

    Args:
        name: The scene's name, which also seeds its texts and shapes.
        panorama: The panorama to film behind the graphics, for the scenes that need one.

    Returns:
        The SDR input, and the reference in cd/m², whose `region` marks the graphics' own pixels.

    Example:
        >>> sdr, reference = draw_graphics("slide", None)
        >>> sdr[0][0, 0].tolist(), reference[0][0, 0].tolist()
        ([255, 255, 255], [203.0, 203.0, 203.0])
    """
    if name not in DESIGNS:
        raise unknown("graphics scene", name, DESIGNS)
    design = DESIGNS[name]
    if design.shots and panorama is None:
        raise InputError(
            f"the graphics scene {name} needs a panorama: name one under [backdrops] in the card"
        )
    length, scale = (1, STILL_SCALE) if design.still else (FRAMES, 1)

    @cache
    def drawn() -> tuple[list[np.ndarray], list[np.ndarray]]:
        black = np.zeros((length, 1, 1, 3), np.float32)
        backdrops = _backdrops(panorama, design.shots) if panorama and design.shots else iter(black)
        layers = [
            _composed(name, design, index / (FRAMES - 1), scale, backdrop)
            for index, backdrop in enumerate(backdrops)
        ]
        frames = [codes for codes, _ in layers]
        if not design.still:
            frames = list(through_h264(frames, sdr, H264_CRF))
        return frames, [region for _, region in layers]

    size = length, HEIGHT * scale, WIDTH * scale
    sdr = Clip(name, *size, lambda index: drawn()[0][index], curve=BACKDROP_CAMERA.curve, fps=FPS)
    reference = sdr.linearised().map(lambda light: light * np.float32(Display().white))
    return sdr, replace(reference, absolute=True, region=lambda index: drawn()[1][index])


def _backdrops(panorama: Clip, shots: tuple[Shot, ...]) -> Iterator[np.ndarray]:
    """The SDR signal behind each frame, from 0 to 1."""
    view = pan(panorama, HEIGHT, WIDTH)
    for shot in shots:
        frames = (view[shot.start + index] for index in range(FRAMES // len(shots)))
        for frame, white in meter(frames, BACKDROP_CAMERA):
            yield capture(frame, white / shot.exposure, BACKDROP_CAMERA) / np.float32(TOP_CODE)


def _composed(
    name: str, design: Design, time: float, scale: int, backdrop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One frame's codes and the mask of its graphics. Layers are mixed as signals, as video editors do."""
    canvas = Canvas(scale)
    design.draw(canvas, time, np.random.default_rng(int(digest(name), 16)))
    graphics, opacity = canvas.finished()
    signal = backdrop + (graphics - backdrop) * opacity
    if design.fade_to is not None:
        signal += (design.fade_to - signal) * float(np.interp(time, FADE_TIMES, (0, 1)))
    return np.rint(signal * TOP_CODE).astype(np.uint8), opacity[..., 0] >= OPAQUE
