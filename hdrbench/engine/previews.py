"""What a report shows of a scene, gathered while it is scored. `results.previews` describes the files."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor

from hdrbench.core.atomic import replacing
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table, linearise, luminance
from hdrbench.imaging.tensors import TINY, as_tensor
from hdrbench.io.stills.picture import as_jpeg
from hdrbench.io.video.web_video import WebVideo
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.camera import clipped
from hdrbench.results.previews import BINS, KEY_INTERVAL, KNEE, STOPS, TOP

MOST_FRAMES = 300  # of a longer clip, only the start is kept
STILL_SIDE, POSTER_SIDE = 768, 192  # the most pixels along the longer side
STILL_QUALITY, POSTER_QUALITY = 92, 80
# A video's frames get smaller as it gets longer, which bounds both the time and the file.
VIDEO_PIXELS = 5e6
FEWEST_PIXELS, MOST_PIXELS = 320 * 180, 480 * 270  # of one frame
COUNTED_SIDE = 96  # about so many rows and columns of each frame go into the histogram


@dataclass
class _Preview:
    """One file's content so far."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    videos: dict[str, WebVideo] = field(default_factory=lambda: defaultdict(lambda: WebVideo(KEY_INTERVAL)))

    def count(self, kind: str, light: Tensor) -> None:
        stops = luminance(light).clamp_(min=TINY).log2_().clamp_(*STOPS)
        counts = stops.cpu().histc(BINS, *STOPS).numpy().astype(np.int64)
        self.arrays[f"{kind}-counts"] = self.arrays.get(f"{kind}-counts", 0) + counts

    def save(self, path: Path, **common: np.ndarray) -> None:
        arrays = self.arrays | common
        for kind, video in self.videos.items():
            arrays[f"{kind}-video"] = np.frombuffer(b"".join(video.packets), np.uint8)
            arrays[f"{kind}-packets"] = np.array([len(packet) for packet in video.packets])
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)


class Previews:
    """The previews of one scene and its outputs.

    Different labels may be added from different threads, but each label's frames must come in order.
    """

    def __init__(self, sdr: Clip, white: float, paths: Mapping[str | None, Path]) -> None:
        """Start with no frames.

        Args:
            sdr: The scene's input.
            white: The light of the input's white on the display, in cd/m².
            paths: The file to write for each output's label, and under None that of the scene itself.
                Other labels are ignored.
        """
        assert sdr.curve is not None
        self._sdr, self._curve, self._white, self._paths = sdr, sdr.curve, white, paths
        self._previews = {label: _Preview() for label in paths}
        self._length = min(len(sdr), MOST_FRAMES)
        self._size = _preview_size(sdr.width, sdr.height, self._length)
        self._input_codes = _log_codes(np.array(code_table(sdr.curve))[None], 1.0, (0.0, TOP))

    def add(self, index: int, label: str | None, picture: Picture | None, reference: Picture | None) -> None:
        """Take in one frame. This is the `watch` of `evaluate`.

        Args:
            index: The frame's index.
            label: The output's label, or None for the scene itself.
            picture: The output's frame. Under None it is the reference's, if the scene has one.
            reference: Not used.
        """
        if (preview := self._previews.get(label)) is None:
            return
        if picture:
            self._add_light(preview, "output" if label else "reference", index, picture)
        if label is None:
            self._add_input(preview, index)

    def save(self) -> None:
        """Write the files."""
        for label, path in self._paths.items():
            self._previews[label].save(path, frames=np.arange(self._length), size=np.array(self._size))

    def _add_light(self, preview: _Preview, kind: str, index: int, picture: Picture) -> None:
        gain = picture.gain / self._white
        preview.count(kind, picture.frame[self._counted] * gain)
        if index < self._length:
            limits = picture.limits[0] / self._white, picture.limits[1] / self._white
            codes = _log_codes(self._reduced(picture.frame.cpu().numpy()), gain, limits)
            self._keep(preview, kind, index, codes)

    def _add_input(self, preview: _Preview, index: int) -> None:
        codes = self._sdr[index]
        preview.count("input", as_tensor(linearise(codes[self._counted], self._curve)))
        if index < self._length:
            reduced = self._reduced(codes)
            self._keep(preview, "input", index, cv2.LUT(reduced, self._input_codes))
            mask = clipped(reduced).view(np.uint8) * np.uint8(255)
            self._keep(preview, "clipped", index, cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB))

    @property
    def _counted(self) -> tuple[slice, slice]:
        every = slice(None, None, max(1, min(self._sdr.height, self._sdr.width) // COUNTED_SIDE))
        return every, every

    def _reduced(self, frame: np.ndarray) -> np.ndarray:
        # To average all the pixels of every frame of a video would take longer than some metrics do.
        interpolation = cv2.INTER_AREA if self._length == 1 else cv2.INTER_LINEAR
        return cv2.resize(frame, self._size, interpolation=interpolation)

    def _keep(self, preview: _Preview, kind: str, index: int, codes: np.ndarray) -> None:
        if self._length == 1:
            preview.arrays[f"{kind}-{index}"] = as_jpeg(codes, STILL_QUALITY)
        else:
            preview.videos[kind].add(codes)
        if index == self._length // 2:
            size = _scaled(*self._size, POSTER_SIDE / max(self._size))
            poster = cv2.resize(codes, size, interpolation=cv2.INTER_AREA)
            preview.arrays[f"{kind}-poster"] = as_jpeg(poster, POSTER_QUALITY)


def _preview_size(width: int, height: int, length: int) -> tuple[int, int]:
    if length == 1:
        return _scaled(width, height, STILL_SIDE / max(width, height))
    pixels = min(max(VIDEO_PIXELS / length, FEWEST_PIXELS), MOST_PIXELS)
    return _scaled(width, height, math.sqrt(pixels / (width * height)))


def _scaled(width: int, height: int, scale: float) -> tuple[int, int]:
    """Pictures are never enlarged. A reduced one has even sides, which video takes with no padding."""
    if scale >= 1:
        return width, height
    return max(1, 2 * round(width * scale / 2)), max(1, 2 * round(height * scale / 2))


def _log_codes(frame: np.ndarray, gain: float, limits: tuple[float, float]) -> np.ndarray:
    """The codes of `frame` × `gain`, clamped to `limits`. The frame is overwritten."""
    low, high = (min(limit, TOP) / KNEE for limit in limits)
    logarithm = as_tensor(frame).mul_(gain / KNEE).clamp_(low, high).add_(1).log_()
    return cv2.convertScaleAbs(logarithm.numpy(), alpha=255 / math.log1p(TOP / KNEE))
