"""The virtual camera: auto-exposure, noise, response and 8-bit codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.settings import digest
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import encode, largest_channel, luminance, quantise, sigmoid_response, to_codes
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, quantile
from hdrbench.protocol.definitions import SIGMOID, Camera, ToneFamily
from hdrbench.protocol.tones import FAMILIES, Tone, draw_tone

WELL_EXPOSED_CODES = (13, 242)  # 0.05 to 0.95 of the range
MAX_NOISY_LIGHT = 1e30  # keeps the variance of the noise finite

# The ranges that a wild camera draws from, with both ends included.
EXPOSURE_STOPS = (-0.7, 1.0)
H264_CRFS = (18, 28)
JPEG_QUALITIES = (80, 98)


@dataclass(frozen=True)
class Look:
    """What a wild camera draws for one scene, and keeps for all its frames.

    Attributes:
        family: The family of its tone curve.
        tone: The curve, from linear light to the SDR signal.
        exposure: The factor by which it exposes more than the meter asks for.
        h264_crf: x264's constant rate factor, if the scene is a video.
        jpeg_quality: The JPEG quality, if the scene is a still or a grid of views.
        noise_seed: The seed of its sensor noise.
    """

    family: ToneFamily
    tone: Tone
    exposure: float
    h264_crf: int
    jpeg_quality: int
    noise_seed: int


def draw_look(camera: Camera, random: np.random.Generator) -> Look | None:
    """Draw the exposure, tone curve and compression of a wild camera.

    Args:
        camera: The camera. Its `tone` names the family to draw from, or is "any".
        random: The source of the choices.

    Returns:
        The look, or None if the camera is not a wild one.

    Example:
        >>> draw_look(Camera(tone="filmic"), np.random.default_rng(0)).family
        'filmic'
    """
    if camera.tone is None:
        return None
    # The family is always drawn, so that fixing it changes neither the exposure nor the compression.
    any_family = FAMILIES[random.integers(len(FAMILIES))]
    family = any_family if camera.tone == "any" else camera.tone
    return Look(
        family=family,
        exposure=2 ** random.uniform(*EXPOSURE_STOPS),
        h264_crf=int(random.integers(*H264_CRFS, endpoint=True)),
        jpeg_quality=int(random.integers(*JPEG_QUALITIES, endpoint=True)),
        noise_seed=int(random.integers(2**32)),
        tone=draw_tone(family, random),
    )


def look_of_scene(camera: Camera, name: str) -> Look | None:
    """The look that a camera has for a scene, which depends only on the scene's name and `camera.seed`.

    Args:
        camera: The camera.
        name: The scene's name, without its dataset's.

    Returns:
        The look, or None if the camera is not a wild one.
    """
    return draw_look(camera, np.random.default_rng([camera.seed, int(digest(name), 16)]))


def clipped(codes: np.ndarray) -> np.ndarray:
    """Find the pixels that have any channel at the top code.

    Args:
        codes: 8-bit codes, with RGB on the last axis.

    Returns:
        A mask with one value for each pixel.
    """
    top = codes == TOP_CODE
    return top[..., 0] | top[..., 1] | top[..., 2]


def dark(codes: np.ndarray) -> np.ndarray:
    """Find the pixels that have every channel below 0.05 of the range.

    Args:
        codes: 8-bit codes, with RGB on the last axis.

    Returns:
        A mask with one value for each pixel.
    """
    low = codes < WELL_EXPOSED_CODES[0]
    return low[..., 0] & low[..., 1] & low[..., 2]


def well_exposed(codes: np.ndarray) -> np.ndarray:
    """Find the pixels that have every channel between 0.05 and 0.95 of the range.

    Args:
        codes: 8-bit codes, with RGB on the last axis.

    Returns:
        A mask with one value for each pixel.
    """
    inside = (codes >= WELL_EXPOSED_CODES[0]) & (codes <= WELL_EXPOSED_CODES[1])
    return inside[..., 0] & inside[..., 1] & inside[..., 2]


def meter(
    scene: Iterable[np.ndarray], camera: Camera, look: Look | None = None
) -> Iterator[tuple[np.ndarray, float]]:
    """Choose the exposure of each frame, as an auto-exposure that lags behind the scene would.

    A black frame says nothing about exposure, so it leaves the meter where it was. A grid is metered once,
    over all its views.

    Args:
        scene: Frames of linear light, in order.
        camera: The meter's settings.
        look: What a wild camera drew for this scene.

    Yields:
        Each frame, with the level in it that the exposure maps to 1, which is called its white.
    """
    exposure = look.exposure if look else 1.0
    if isinstance(scene, Clip) and scene.grid:
        common = _wanted_white(scene, camera)
        yield from ((view, common / exposure if common > TINY else 1.0) for view in scene)
        return
    white = None
    for frame in scene:
        wanted = _wanted_white([frame], camera)
        if wanted > TINY:
            white = wanted if white is None else white + (wanted - white) / camera.inertia
        yield frame, white / exposure if white else 1.0


def _wanted_white(frames: Iterable[np.ndarray], camera: Camera) -> float:
    def of_all_frames(measure: Callable[[Tensor], Tensor]) -> Tensor:
        first, *others = (in_strips(measure, as_tensor(frame)) for frame in frames)
        return torch.cat([first, *others]) if others else first

    if camera.clipped is not None:
        level = quantile(of_all_frames(largest_channel), 1 - camera.clipped)
        if level > TINY:  # else too little of the frame is lit for that share to clip
            return level
    luminances = of_all_frames(luminance)
    mean = float(luminances.numpy().mean(dtype=np.float64))
    return max(camera.headroom * mean, quantile(luminances, camera.quantile))


def capture(
    frame: np.ndarray, white: float, camera: Camera, index: int = 0, look: Look | None = None
) -> np.ndarray:
    """Record one frame: expose it, add sensor noise, apply the response and round. Nothing is compressed.

    Args:
        frame: Height × width × RGB of linear light.
        white: The level that the exposure maps to 1, from `meter`.
        camera: The noise and the response.
        index: The frame's number, which seeds its noise.
        look: What a wild camera drew for this scene. Its tone curve is then the response.

    Returns:
        Height × width × RGB of 8-bit codes.

    Example:
        >>> capture(np.array([[[0.0, 1.0, 8.0]]], np.float32), 4.0, Camera()).tolist()
        [[[0, 136, 255]]]
    """
    if not (look or camera.response or camera.shot_noise or camera.read_noise):
        return to_codes(frame, camera.curve, white)
    random = np.random.default_rng([look.noise_seed if look else camera.seed, index])

    def sense(strip: Tensor) -> Tensor:
        light = strip / white
        if camera.shot_noise or camera.read_noise:
            deviation = (camera.shot_noise * light.clamp_(max=MAX_NOISY_LIGHT) + camera.read_noise).sqrt_()
            light.addcmul_(deviation, torch.from_numpy(random.standard_normal(light.shape, np.float32)))
        return light

    def record(strip: Tensor) -> Tensor:
        return quantise(_respond(sense(strip).clamp_(TINY, 1), camera))

    if look:  # a local tone curve needs the whole frame
        return quantise(look.tone(in_strips(sense, as_tensor(frame)))).numpy()
    return in_strips(record, as_tensor(frame)).numpy()


def _respond(light: Tensor, camera: Camera) -> Tensor:
    response = camera.response or camera.curve
    if isinstance(response, str) and response != "sigmoid":
        return encode(light, response)
    return sigmoid_response(light, *(SIGMOID if response == "sigmoid" else response))


def exposed(scene: Clip, whites: Sequence[float]) -> Clip:
    """Make the reference: what a linear camera with the same exposure would record if it never clipped.

    Args:
        scene: The scene's linear light.
        whites: The white of each frame, from `meter`.

    Returns:
        The scene with each frame divided by its white.
    """
    return replace(scene, read=lambda index: scene.read(index) / np.float32(whites[index]), absolute=False)
