"""The virtual camera: auto-exposure, noise, response and 8-bit codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import encode, largest_channel, luminance, quantise, sigmoid_response
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, quantile
from hdrbench.protocol.definitions import SIGMOID, Camera

WELL_EXPOSED_CODES = (13, 242)  # 0.05 to 0.95 of the range


def clipped(codes: np.ndarray) -> np.ndarray:
    """The pixels with any channel at the top code."""
    top = codes == 255
    return top[..., 0] | top[..., 1] | top[..., 2]


def dark(codes: np.ndarray) -> np.ndarray:
    """The pixels with every channel below 0.05."""
    low = codes < WELL_EXPOSED_CODES[0]
    return low[..., 0] & low[..., 1] & low[..., 2]


def well_exposed(codes: np.ndarray) -> np.ndarray:
    """The pixels with every channel between 0.05 and 0.95."""
    inside = (codes >= WELL_EXPOSED_CODES[0]) & (codes <= WELL_EXPOSED_CODES[1])
    return inside[..., 0] & inside[..., 1] & inside[..., 2]


def meter(scene: Iterable[np.ndarray], camera: Camera) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame with the scene luminance that the camera maps to white.

    A black frame says nothing about exposure, so it leaves the meter where it was. A grid is metered once,
    over all its views.
    """
    if isinstance(scene, Clip) and scene.grid:
        common = _wanted_white(scene, camera)
        yield from ((view, common if common > TINY else 1.0) for view in scene)
        return
    white = None
    for frame in scene:
        wanted = _wanted_white([frame], camera)
        if wanted > TINY:
            white = wanted if white is None else white + (wanted - white) / camera.inertia
        yield frame, white or 1.0


def _wanted_white(frames: Iterable[np.ndarray], camera: Camera) -> float:
    def of_all(measure: Callable[[Tensor], Tensor]) -> Tensor:
        first, *others = (in_strips(measure, as_tensor(frame)) for frame in frames)
        return torch.cat([first, *others]) if others else first

    if camera.clipped is not None:
        level = quantile(of_all(largest_channel), 1 - camera.clipped)
        if level > TINY:  # else too little of the frame is lit for that share to clip
            return level
    y = of_all(luminance)
    return max(camera.headroom * float(y.numpy().mean(dtype=np.float64)), quantile(y, camera.quantile))


def capture(frame: np.ndarray, white: float, camera: Camera, index: int = 0) -> np.ndarray:
    """The 8-bit codes of a frame. Its `index` seeds the noise."""
    random = np.random.default_rng([camera.seed, index])

    def record(strip: Tensor) -> Tensor:
        light = strip / white
        if camera.shot_noise or camera.read_noise:
            deviation = (camera.shot_noise * light.clamp_(max=1e30) + camera.read_noise).sqrt_()
            light.addcmul_(deviation, torch.from_numpy(random.standard_normal(light.shape, np.float32)))
        return quantise(_respond(light.clamp_(TINY, 1), camera))

    return in_strips(record, as_tensor(frame)).numpy()


def _respond(light: Tensor, camera: Camera) -> Tensor:
    response = camera.response or camera.curve
    if isinstance(response, str) and response != "sigmoid":
        return encode(light, response)
    return sigmoid_response(light, *(SIGMOID if response == "sigmoid" else response))


def exposed(scene: Clip, whites: Sequence[float]) -> Clip:
    """The reference: what a camera with the same exposure would record if it never clipped."""
    return replace(scene, read=lambda index: scene.read(index) / np.float32(whites[index]), absolute=False)
