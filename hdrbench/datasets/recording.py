"""A scene's SDR input under a protocol. `run` stores it, and `render` hands it out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from hdrbench.datasets import Scene
from hdrbench.datasets.opening import open_input, open_scene
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import in_threads
from hdrbench.io.h264 import through_h264
from hdrbench.protocol.camera import capture, meter
from hdrbench.protocol.definitions import Protocol
from hdrbench.protocol.display import require_absolute, white_of_input
from hdrbench.protocol.framing import Mended, frame_scene

NO_REFERENCE = "an SDR input with no reference, taken as it is and shown with its white at {:g} cd/m²"

OnExposure = Callable[[int, np.ndarray, float], None]


class Recording:
    """Opening one checks every header; the pixels come from `frames`."""

    def __init__(self, scene: Scene, protocol: Protocol) -> None:
        self.protocol, self.source, self.mended = protocol, open_scene(scene), Mended()
        self.whites: list[float] = []  # the level in the scene of each input frame's white
        self.given: Clip | None = None
        self.scene: Clip | None = None
        camera = protocol.camera
        if self.source.curve and not scene.inputs:
            self.given = self.source
            return
        self.scene = frame_scene(self.source.require_hdr(), camera.square if camera else None, self.mended)
        if protocol.absolute:
            require_absolute(self.source, "Use the paired protocol.")
        if camera is None:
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
        """Complete once the frames have been read."""
        if self.scene is None:
            return [*self.source.notes, NO_REFERENCE.format(self.protocol.display.white)]
        of_input = [f"its input: {note}" for note in self.given.notes] if self.given else []
        return [*self.source.notes, *of_input, *self.mended.notes()]

    def frames(self, on_exposure: OnExposure) -> Iterator[np.ndarray]:
        """The input's codes. `on_exposure` is given each frame of the scene, with its index and white."""
        camera = self.protocol.camera
        if self.scene is None:
            return _read_ahead(self.source)
        codes = self._exposed(self.scene, on_exposure)
        if camera and camera.h264_crf is not None:
            return through_h264(codes, self.like, camera.h264_crf)
        return codes

    def _exposed(self, scene: Clip, on_exposure: OnExposure) -> Iterator[np.ndarray]:
        for index, (frame, white, codes) in enumerate(
            self._shots(scene if scene.grid else _read_ahead(scene))
        ):
            self.whites.append(white)
            on_exposure(index, frame, white)
            yield codes

    def _shots(self, frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
        if camera := self.protocol.camera:
            for index, (frame, white) in enumerate(meter(frames, camera)):
                yield frame, white, capture(frame, white, camera, index)
            return
        for frame, codes in zip(frames, self.like, strict=True):
            if self.protocol.absolute:
                yield frame, self.protocol.display.white, codes
            else:
                yield frame, white_of_input(frame, codes, self.like.sdr_curve), codes


def _read_ahead(clip: Clip) -> Iterator[np.ndarray]:
    return in_threads(clip.read, range(len(clip)), 1)
