"""Video files, with access to any frame by its number."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.stream import Disposition

from hdrbench.core.encoding import DEFAULT_FPS, Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip, Timing
from hdrbench.io.frames import FrameReader
from hdrbench.io.limits import check_size

# A playlist under a video's name must not make FFmpeg open other files or addresses.
CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts,yuv4mpegpipe"}
FAILURES = (av.FFmpegError, ValueError)
CURSORS = 2  # one for the frame at hand, and one for a metric that looks ahead


def open_container(path: Path) -> tuple[av.container.InputContainer, av.VideoStream]:
    """A file and its main stream: the largest, since the others are previews, depth maps or covers."""
    container = av.open(str(path.absolute()), container_options=CONTAINERS)
    streams = [
        s
        for s in container.streams.video
        if s.codec_context and Disposition.attached_pic not in s.disposition
    ]
    if not streams:
        raise InputError(f"{path}: has no video stream that can be decoded")
    stream = max(streams, key=_prominence)
    check_size(path, stream.codec_context.height, stream.codec_context.width)
    stream.codec_context.thread_type = "AUTO"
    return container, stream


def _prominence(stream: av.VideoStream) -> tuple[bool, int, bool]:
    pixels = stream.codec_context.height * stream.codec_context.width
    return stream.frames != 1, pixels, Disposition.default in stream.disposition


@dataclass(frozen=True)
class Timeline:
    timing: Timing
    keys: list[tuple[int, int]]  # of each key frame: its stamp, and one to seek to that is not later

    @classmethod
    def of(cls, path: Path) -> "Timeline":
        container, stream = open_container(path)
        stamps, keys, packets, last, end = [], [], 0, (-math.inf, 0), 0.0
        with container:
            for packet in container.demux():
                if packet.pts is None or not packet.size:
                    continue
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is stream and not packet.is_corrupt:
                    packets += 1
                    if packet.is_keyframe:
                        keys.append(
                            (packet.pts, (packet.dts or 0) if _seeks_by_dts(container) else packet.pts)
                        )
                    if not packet.is_discard:
                        stamps.append(packet.pts)
                        last = max(last, (packet.pts, packet.duration or 0))
            # MP4 lists its packets; Matroska gives only a duration.
            duration = (container.duration or 0) / av.time_base
            short = packets < len(stream.index_entries) if stream.frames else end < duration - 0.1
            if short or not stamps or not keys:
                raise ValueError(f"it ends early, after {len(stamps)} frames")
            if len(set(stamps)) < len(stamps):
                raise ValueError("two frames have the same timestamp")
            tick = cast(Fraction, stream.time_base)
        stamps.sort()
        stamps.append(stamps[-1] + (last[1] or max(1, round(1 / DEFAULT_FPS / tick))))
        return cls(Timing(tick, stamps), sorted(keys))

    @property
    def fps(self) -> float:
        """The mean rate, since a variable one has no other."""
        starts = self.timing.stamps[:-1]
        seconds = (starts[-1] - starts[0]) * self.timing.tick
        return float((len(starts) - 1) / seconds) if seconds else DEFAULT_FPS


def _seeks_by_dts(container: av.container.InputContainer) -> bool:
    return container.format.name in ("mpegts", "avi")


class Cursor:
    """Decodes forwards, and seeks to a key frame only where that saves work."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self.container, self.stream = open_container(path)
        self.timeline = timeline
        self.frames: Iterator[av.VideoFrame] = iter(())
        self.latest: av.VideoFrame | None = None
        self.index = -1

    def frame(self, index: int) -> av.VideoFrame:
        stamps, keys = self.timeline.timing.stamps, self.timeline.keys
        stamp, previous = stamps[index], stamps[max(0, index - 1)]
        key, target = keys[max(0, bisect_right(keys, (stamp, math.inf)) - 1)]
        frame, self.latest = self.latest, None
        if frame is None or not min(key, previous) <= stamps[self.index] <= stamp:
            self.container.seek(target, stream=self.stream)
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
    reader = FrameReader.of(first, declared, path)
    size, notes = reader.orientation.size(first.height, first.width), reader.notes
    if len(cursors[0].container.streams.video) > 1:
        notes += (f"of its video streams, only number {cursors[0].stream.index} is read",)

    def nearest(index: int) -> Cursor:
        behind = [cursor for cursor in cursors if cursor.index <= index]
        if not behind and len(cursors) < CURSORS:
            cursors.insert(0, Cursor(path, timeline))
        chosen = max(behind, key=lambda cursor: cursor.index, default=cursors[0])
        cursors.sort(key=lambda cursor: cursor is chosen)
        return chosen

    def read(index: int) -> np.ndarray:
        with reading(path, *FAILURES):
            pixels = reader.pixels(nearest(index).frame(index))
        if pixels.shape[:2] != size:
            raise InputError(f"{path}: frames change size at frame {index}")
        return pixels

    signal, timing = reader.signal, timeline.timing
    length = len(timing.stamps) - 1
    return Clip(str(path), length, *size, read, signal.curve, signal.absolute, timeline.fps, notes, timing)
