"""The virtual camera: auto-exposure, response and 8-bit codes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hdrbench.clip import Clip
from hdrbench.colour import encode, luminance, quantise
from hdrbench.protocol import Camera
from hdrbench.tensors import as_tensor, in_strips, quantile

BLACK = 1e-30
WELL_EXPOSED_CODES = (13, 242)  # 0.05 to 0.95 of the range


def clipped(codes: np.ndarray) -> np.ndarray:
    """The pixels with any channel at the top code."""
    top = codes == 255
    return top[..., 0] | top[..., 1] | top[..., 2]


def well_exposed(codes: np.ndarray) -> np.ndarray:
    """The pixels with every channel between 0.05 and 0.95."""
    inside = (codes >= WELL_EXPOSED_CODES[0]) & (codes <= WELL_EXPOSED_CODES[1])
    return inside[..., 0] & inside[..., 1] & inside[..., 2]


def meter(scene: Iterable[np.ndarray], camera: Camera) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame with the scene luminance that the camera maps to white.

    A black frame says nothing about exposure, so it leaves the meter where it was.
    """
    white = None
    for frame in scene:
        y = in_strips(luminance, as_tensor(frame))
        wanted = max(camera.headroom * float(y.numpy().mean(dtype=np.float64)), quantile(y, camera.quantile))
        if wanted > BLACK:
            white = wanted if white is None else white + (wanted - white) / camera.inertia
        yield frame, white or 1.0


def capture(frame: np.ndarray, white: float, camera: Camera) -> np.ndarray:
    """The 8-bit codes of a frame."""
    codes = in_strips(lambda strip: quantise(encode(strip / white, camera.curve)), as_tensor(frame))
    return codes.numpy()


def exposed(scene: Clip, whites: Sequence[float]) -> Clip:
    """The reference: what a camera with the same exposure would record if it never clipped."""
    return replace(scene, read=lambda index: scene.read(index) / np.float32(whites[index]), absolute=False)
