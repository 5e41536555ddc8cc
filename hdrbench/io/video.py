"""Video files, with access to any frame by its number."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np

from hdrbench.clip import Clip
from hdrbench.encoding import DEFAULT_FPS, Declared
from hdrbench.errors import InputError, reading
from hdrbench.io.limits import check_size
from hdrbench.io.signal import Signal

# A playlist under a video's name must not make FFmpeg open other files or addresses.
CONTAINERS = {"format_whitelist": "mov,matroska"}
FAILURES = (av.FFmpegError, ValueError)


class Decoder:
    """Decodes forwards, and seeks to a key frame only where that saves work."""

    def __init__(self, path: Path) -> None:
        self.container = av.open(str(path.absolute()), container_options=CONTAINERS)
        if not self.container.streams.video:
            raise InputError(f"{path}: has no video stream")
        self.stream = cast(av.VideoStream, self.container.streams.best("video"))
        check_size(path, self.stream.height, self.stream.width)
        self.stream.thread_type = "AUTO"
        self.stamps, self.key_stamps = self._index()
        self.frames: Iterator[av.VideoFrame] = iter(())
        self.latest: av.VideoFrame | None = None

    def _index(self) -> tuple[list[int], list[int]]:
        stamps, key_stamps, packets, end = [], [], 0, 0.0
        for packet in self.container.demux():
            if packet.pts is None or not packet.size:
                continue
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is self.stream and not packet.is_corrupt:
                packets += 1
                if packet.is_keyframe:
                    key_stamps.append(packet.pts)
                if not packet.is_discard:
                    stamps.append(packet.pts)
        promised = (self.container.duration or 0) / av.time_base
        # MP4 lists its packets; Matroska gives only a duration.
        listed = len(self.stream.index_entries) if self.stream.frames else 0
        if not stamps or not key_stamps or packets < listed or (not listed and end < promised - 0.1):
            raise ValueError(f"it ends early, after {len(stamps)} frames")
        if len(set(stamps)) < len(stamps):
            raise ValueError("two frames have the same timestamp")
        return sorted(stamps), sorted(key_stamps)

    @property
    def fps(self) -> float:
        """The mean rate, since a variable one has no other."""
        seconds = (self.stamps[-1] - self.stamps[0]) * (self.stream.time_base or 0)
        return float((len(self.stamps) - 1) / seconds) if seconds else DEFAULT_FPS

    def frame(self, index: int) -> av.VideoFrame:
        stamp = self.stamps[index]
        key = self.key_stamps[max(0, bisect_right(self.key_stamps, stamp) - 1)]
        previous = self.stamps[max(0, index - 1)]
        if self.latest is None or not min(key, previous) <= cast(int, self.latest.pts) <= stamp:
            self.container.seek(key, stream=self.stream)
            self.frames, self.latest = self.container.decode(self.stream), None
        while self.latest is None or self.latest.pts != stamp:
            self.latest = next(self.frames, None)
            if self.latest is None or self.latest.is_corrupt or cast(int, self.latest.pts) > stamp:
                self.latest = None
                raise ValueError(f"frame {index} cannot be decoded")
        return self.latest


def open_video(path: Path, declared: Declared) -> Clip:
    with reading(path, *FAILURES):
        decoder = Decoder(path)
        first = decoder.frame(0)
    signal = Signal.of(first, declared, path)
    size = (first.width, first.height) if round(first.rotation / 90) % 2 else (first.height, first.width)

    def read(index: int) -> np.ndarray:
        with reading(path, *FAILURES):
            pixels = signal.pixels(decoder.frame(index))
        if pixels.shape[:2] != size:
            raise InputError(f"{path}: frames change size at frame {index}")
        return pixels

    length = len(decoder.stamps)
    return Clip(str(path), length, *size, read, signal.curve, not signal.curve, decoder.fps, signal.notes)
