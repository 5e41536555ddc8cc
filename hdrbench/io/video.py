"""Video files, with access to any frame by its number."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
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
CURSORS = 2  # one for the frame at hand, and one for a metric that looks ahead


def _open(path: Path) -> tuple[av.container.InputContainer, av.VideoStream]:
    container = av.open(str(path.absolute()), container_options=CONTAINERS)
    stream = cast(av.VideoStream | None, container.streams.best("video"))
    if stream is None or stream.codec_context is None:
        raise InputError(f"{path}: has no video stream that can be decoded")
    check_size(path, stream.codec_context.height, stream.codec_context.width)
    stream.codec_context.thread_type = "AUTO"
    return container, stream


@dataclass(frozen=True)
class Timeline:
    stamps: list[int]
    key_stamps: list[int]
    fps: float  # the mean rate, since a variable one has no other

    @classmethod
    def of(cls, path: Path) -> "Timeline":
        container, stream = _open(path)
        stamps, key_stamps, packets, end = [], [], 0, 0.0
        with container:
            for packet in container.demux():
                if packet.pts is None or not packet.size:
                    continue
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is stream and not packet.is_corrupt:
                    packets += 1
                    key_stamps += [packet.pts] * packet.is_keyframe
                    stamps += [packet.pts] * (not packet.is_discard)
            # MP4 lists its packets; Matroska gives only a duration.
            duration = (container.duration or 0) / av.time_base
            short = packets < len(stream.index_entries) if stream.frames else end < duration - 0.1
            if short or not stamps or not key_stamps:
                raise ValueError(f"it ends early, after {len(stamps)} frames")
            if len(set(stamps)) < len(stamps):
                raise ValueError("two frames have the same timestamp")
            seconds = (max(stamps) - min(stamps)) * (stream.time_base or 0)
        return cls(
            sorted(stamps), sorted(key_stamps), float((len(stamps) - 1) / seconds) if seconds else DEFAULT_FPS
        )


class Cursor:
    """Decodes forwards, and seeks to a key frame only where that saves work."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self.container, self.stream = _open(path)
        self.timeline = timeline
        self.frames: Iterator[av.VideoFrame] = iter(())
        self.latest: av.VideoFrame | None = None
        self.index = -1

    def frame(self, index: int) -> av.VideoFrame:
        stamps, key_stamps = self.timeline.stamps, self.timeline.key_stamps
        stamp, previous = stamps[index], stamps[max(0, index - 1)]
        key = key_stamps[max(0, bisect_right(key_stamps, stamp) - 1)]
        frame, self.latest = self.latest, None
        if frame is None or not min(key, previous) <= stamps[self.index] <= stamp:
            self.container.seek(key, stream=self.stream)
            self.frames, frame = self.container.decode(self.stream), None
        while frame is None or frame.pts != stamp:
            frame = next(self.frames, None)
            if frame is None or frame.is_corrupt or cast(int, frame.pts) > stamp:
                raise ValueError(f"frame {index} cannot be decoded")
        self.latest, self.index = frame, index
        return frame


def open_video(path: Path, declared: Declared) -> Clip:
    with reading(path, *FAILURES):
        timeline = Timeline.of(path)
        cursors = [Cursor(path, timeline)]  # the most recently used is last
        first = cursors[0].frame(0)
    signal = Signal.of(first, declared, path)
    size = (first.width, first.height) if round(first.rotation / 90) % 2 else (first.height, first.width)

    def nearest(index: int) -> Cursor:
        behind = [cursor for cursor in cursors if cursor.index <= index]
        if not behind and len(cursors) < CURSORS:
            cursors.insert(0, Cursor(path, timeline))
        chosen = max(behind, key=lambda cursor: cursor.index, default=cursors[0])
        cursors.sort(key=lambda cursor: cursor is chosen)
        return chosen

    def read(index: int) -> np.ndarray:
        with reading(path, *FAILURES):
            pixels = signal.pixels(nearest(index).frame(index))
        if pixels.shape[:2] != size:
            raise InputError(f"{path}: frames change size at frame {index}")
        return pixels

    length = len(timeline.stamps)
    return Clip(str(path), length, *size, read, signal.curve, not signal.curve, timeline.fps, signal.notes)
