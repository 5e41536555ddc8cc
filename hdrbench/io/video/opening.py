"""Video files, with access to any frame by its number."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType

from hdrbench.core.cores import thread_limit
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.frames import FrameReader, container_description
from hdrbench.io.video.container import (
    FAILURES,
    INTERLACED_FIELD_ORDERS,
    is_damaged,
    numbered_frames,
    open_container,
    packet_stamp,
    video_packets,
)
from hdrbench.io.video.timeline import KeyFrame, Timeline

CURSORS = 2  # one for the frame at hand, and one for a method or a metric that looks ahead
MAX_DECODING_THREADS = 8  # each holds a frame


def open_video(path: Path, declared: Declared) -> Clip:
    """Open a video file. All of its packets are checked now, and its frames are decoded when they are read.

    Args:
        path: The file.
        declared: What the user states, which overrides the file's tags.

    Returns:
        The main stream as a clip, cropped and upright.
    """
    with reading(path, *FAILURES):
        timeline = Timeline.of(path)
        cursor = _Cursor(path, timeline, threads=1)
        with cursor.container:
            stated, notes = container_description(cursor.stream, path), _stream_notes(cursor.stream)
            is_flagged = cursor.stream.codec_context.field_order in INTERLACED_FIELD_ORDERS
            first = cursor.frame(0)
        if is_flagged or first.interlaced_frame:
            notes.append("it is interlaced, and each frame holds both fields")
        reader = FrameReader.of(first, stated, declared, path)
    frames, signal = _Frames(path.absolute(), timeline), reader.signal

    def converted(index: int, convert: Callable[[av.VideoFrame], np.ndarray]) -> np.ndarray:
        with reading(path, *FAILURES):
            frame = frames.get(index)
            if change := reader.change_in(frame):
                raise InputError(f"{path}: frames change {change} at frame {index}")
            return convert(frame)

    clip = Clip(
        str(path),
        len(timeline.indices),
        *reader.size,
        read=lambda index: converted(index, reader.pixels),
        curve=signal.curve,
        absolute=signal.absolute,
        fps=timeline.fps,
        notes=(*reader.notes, *timeline.notes, *notes),
        timing=timeline.timing,
    )
    if signal.exceeds_codes:
        return replace(clip, exact=lambda index: converted(index, reader.light))
    return clip


def _stream_notes(stream: av.VideoStream) -> list[str]:
    notes = []
    if stream.sample_aspect_ratio and stream.sample_aspect_ratio != 1:
        notes.append(
            f"its pixels have an aspect ratio of {stream.sample_aspect_ratio}, and are not resampled"
        )
    if len(stream.container.streams.video) > 1:
        notes.append(f"of its video streams, only number {stream.index} is read")
    return notes


class _Cursor:
    """One decoder. It goes forwards, and starts again at a key frame only where that saves work."""

    def __init__(self, path: Path, timeline: Timeline, threads: int) -> None:
        self.path, self.timeline, self.threads = path, timeline, threads
        self.container, self.stream = open_container(path, threads)
        self.is_unread = True
        self.frames: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self.latest: av.VideoFrame | None = None
        self.index = -1

    def frame(self, index: int) -> av.VideoFrame:
        if self.latest is not None and index == self.index:
            return self.latest
        keys = self.timeline.keys
        nearest = max(0, bisect_right(keys, index, key=lambda key: key.frame) - 1)
        is_on_the_way = self.latest is not None and min(keys[nearest].frame, index - 1) <= self.index < index
        self.latest = None  # so that the next read starts afresh if this one fails
        if not is_on_the_way:
            self._start_at(keys[nearest])
            while nearest and self._starts_predicted():
                nearest -= 1
                self._start_at(keys[nearest])
        frame = self._advance_to(index)
        if frame is None:
            raise ValueError(f"frame {index} cannot be decoded")
        self.latest, self.index = frame, index
        return frame

    def _start_at(self, key: KeyFrame) -> None:
        if key.frame and key.seek_to is not None:
            self.container.seek(key.seek_to, stream=self.stream)
            packets: Iterator[av.Packet] = dropwhile(
                lambda packet: packet_stamp(packet, self.container) != key.stamp,
                video_packets(self.container, self.stream),
            )
        else:
            if not self.is_unread:
                self.container, self.stream = open_container(self.path, self.threads)
            packets = islice(video_packets(self.container, self.stream), key.number, None)
        self.frames, self.is_unread = numbered_frames(self.stream, packets, key.number), False

    def _starts_predicted(self) -> bool:
        """With intra refresh, a frame that is flagged as a key frame still depends on earlier ones."""
        first = list(islice(self.frames, 1))
        self.frames = chain(first, self.frames)
        return not first or first[0][1].pict_type == PictureType.P

    def _advance_to(self, index: int) -> av.VideoFrame | None:
        for number, frame in self.frames:
            reached = self.timeline.indices.get(number, -1)
            if reached >= index:
                return frame if reached == index and not is_damaged(frame) else None
        return None


class _Frames:
    """The decoded frames of a file, for any thread or process. Decoders are opened when they are needed."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self.path, self.timeline, self.lock = path, timeline, threading.Lock()
        self.threads = min(thread_limit(), MAX_DECODING_THREADS)
        # By process, since a fork has none of a decoder's threads.
        self.cursors: dict[int, list[_Cursor]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frames, (self.path, self.timeline)

    def get(self, index: int) -> av.VideoFrame:
        with self.lock:
            cursors = self.cursors.setdefault(os.getpid(), [])  # the most recently used is last
            behind = [cursor for cursor in cursors if cursor.index <= index]
            if not behind and len(cursors) < CURSORS:
                cursors.insert(0, _Cursor(self.path, self.timeline, self.threads))
            chosen = max(behind, key=lambda cursor: cursor.index, default=cursors[0])
            cursors.sort(key=lambda cursor: cursor is chosen)
            return chosen.frame(index)
