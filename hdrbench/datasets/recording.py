"""A scene's SDR input under a protocol. `run` stores it, and `render` hands it out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from hdrbench.core.encoding import TOP_CODE
from hdrbench.datasets import Scene
from hdrbench.datasets.opening import open_input, open_scene
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import in_threads
from hdrbench.io.stills.picture import through_jpeg
from hdrbench.io.video.h264 import through_h264
from hdrbench.protocol.camera import capture, look_of_scene, meter
from hdrbench.protocol.definitions import Protocol
from hdrbench.protocol.display import require_absolute, white_of_input
from hdrbench.protocol.framing import Mended, frame_scene

NO_REFERENCE = "an SDR input with no reference, taken as it is and shown with its white at {:g} cd/m²"
NOTHING_CLIPS = "nothing clips in its input, so its scores show only whether a method does harm"
TOO_DIM = "its reference peaks at only {:.3g} cd/m², so it may be relative light, which needs protocol paired"
DIMMEST_PEAK = 20.0  # cd/m²: a tenth of SDR's white, which even a night scene exceeds somewhere

OnExposure = Callable[[int, np.ndarray, float], None]


def open_reference(scene: Scene, protocol: Protocol) -> Clip:
    """Open the frames that a scene's reference is made from, before they are divided by their whites.

    Args:
        scene: A scene that holds HDR.
        protocol: The protocol, which may crop it and decides whether colours outside Rec.709 are kept.

    Returns:
        The same frames as `Recording.scene`.
    """
    return _framed(open_scene(scene), protocol, Mended())


def _framed(source: Clip, protocol: Protocol, mended: Mended) -> Clip:
    square = protocol.camera.square if protocol.camera else None
    return frame_scene(source.require_hdr(), square, mended, keep_negative=protocol.absolute)


class Recording:
    """A scene in front of a protocol's camera. Making one checks the headers, and `frames` reads the pixels.

    Args:
        scene: The scene.
        protocol: The protocol.

    Attributes:
        source: The scene as it was opened.
        scene: Its HDR frames as the camera sees them, or None if it is only an SDR input.
        given: The SDR input that came with it, if that is used.
        look: What a wild camera drew for it.
        whites: The level in `scene` of each input frame's white, filled as the frames are read.
    """

    def __init__(self, scene: Scene, protocol: Protocol) -> None:
        self.protocol = protocol
        self.source = open_scene(scene)
        self.scene: Clip | None = None
        self.given: Clip | None = None
        self.look = look_of_scene(protocol.camera, scene.name) if protocol.camera else None
        self.whites: list[float] = []
        self._mended = Mended()
        self._peak = 0.0
        self._clips = False
        # A clip that --frames cuts to one frame is still compressed as video.
        self._is_video = not self.source.grid and not scene.is_still
        if self.source.curve and not scene.inputs:
            self.given = self.source
            return
        self.scene = _framed(self.source, protocol, self._mended)
        if protocol.absolute:
            require_absolute(self.source, "Use the paired protocol.")
        if protocol.camera is None:
            self.given = open_input(scene).require_shape_of(self.scene)

    @property
    def like(self) -> Clip:
        """A clip with the size, rate and curve of the input. Its frames are not to be read."""
        if self.scene and self.protocol.camera:
            return replace(self.scene, curve=self.protocol.camera.curve)
        assert self.given
        return self.given

    @property
    def notes(self) -> list[str]:
        """What the user should know about the scene. It is complete once the frames have been read."""
        notes = list(self.source.notes)
        if self.scene is None:
            return [*notes, NO_REFERENCE.format(self.protocol.display.white)]
        if self.given:
            notes += [f"its input: {note}" for note in self.given.notes]
        notes += self._mended.notes()
        # Under the other tasks there is a tone curve to undo, even where nothing clips.
        if self.whites and not self._clips and self.protocol.task == "known-camera":
            notes.append(NOTHING_CLIPS)
        if self.whites and self.protocol.absolute and self._peak < DIMMEST_PEAK:
            notes.append(TOO_DIM.format(self._peak))
        return notes

    def frames(self, on_exposure: OnExposure) -> Iterator[np.ndarray]:
        """Record the input.

        Args:
            on_exposure: Is called with the index, the HDR frame and the white of each frame of the scene.

        Returns:
            The input's frames, as 8-bit codes.
        """
        if self.scene is None:
            return _read_ahead(self.source)
        return self._compressed(self._exposed(self.scene, on_exposure))

    def _compressed(self, frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        camera, look = self.protocol.camera, self.look
        if camera and camera.h264_crf is not None:
            return through_h264(frames, self.like, camera.h264_crf)
        if look is None:
            return frames
        if self._is_video:
            return through_h264(frames, self.like, look.h264_crf)
        return (through_jpeg(codes, look.jpeg_quality) for codes in frames)

    def _exposed(self, scene: Clip, on_exposure: OnExposure) -> Iterator[np.ndarray]:
        shots = self._shots(scene if scene.grid else _read_ahead(scene))
        for index, (frame, white, codes) in enumerate(shots):
            self.whites.append(white)
            self._clips = self._clips or int(codes.max()) == TOP_CODE
            if self._peak < DIMMEST_PEAK and self.protocol.absolute:
                self._peak = max(self._peak, float(frame.max()))
            on_exposure(index, frame, white)
            yield codes

    def _shots(self, frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
        """Each HDR frame with its white and its input's codes."""
        if camera := self.protocol.camera:
            for index, (frame, white) in enumerate(meter(frames, camera, self.look)):
                yield frame, white, capture(frame, white, camera, index, self.look)
            return
        for frame, codes in zip(frames, self.like, strict=True):
            if self.protocol.absolute:
                yield frame, self.protocol.display.white, codes
            else:
                yield frame, white_of_input(frame, codes, self.like.sdr_curve), codes


def _read_ahead(clip: Clip) -> Iterator[np.ndarray]:
    return in_threads(clip.read, range(len(clip)), 1)
