"""A playable HDR file: the pictures, their light levels, and all else of the video that they came from."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip, Timing
from hdrbench.io.description import Crop
from hdrbench.io.frames import container_description
from hdrbench.io.orientation import Orientation
from hdrbench.io.video import video_tags
from hdrbench.io.video.container import FAILURES, field_order, open_container
from hdrbench.io.video.hevc import VideoFormat, write_hevc
from hdrbench.io.video.light_levels import LightLevels, StaticMetadata
from hdrbench.io.video.rates import timing_of
from hdrbench.io.video.tracks import Source, Span, Tracks
from hdrbench.io.ycbcr import coded_size

OTHER_FIELD_FIRST = {2: 3, 3: 2, 4: 5, 5: 4}  # by FFmpeg's codes for the field order
LOST_SIDE_DATA = {"spherical": "360° projection", "stereo_3d": "stereo layout"}


def write_hdr_video(
    path: Path,
    kind: str,
    frames: Iterable[np.ndarray],
    like: Clip,
    video: VideoFormat,
    peak: float | None = None,
    source: Source | None = None,
) -> list[str]:
    """Write HDR10 or HLG video.

    Args:
        path: The file.
        kind: Its container, "mp4" or "mov".
        frames: Linear Rec.709 in cd/m². Each must stay unchanged after the next is taken.
        like: A clip with their size, number and timing.
        video: How they are encoded.
        peak: The mastering display's peak in cd/m². By default, the least usual one that shows everything.
        source: The video that they came from, whose sound, subtitles, chapters and tags are carried over.

    Returns:
        Notes on the file, for the user, among them all that it could not hold.
    """
    timing = timing_of(like)
    with ExitStack() as stack:
        original = _Original.open(source, like, timing, kind, stack) if source else None
        start = round(original.span.start / timing.tick) if original else timing.stamps[0]
        timing = Timing(timing.tick, [stamp - start for stamp in timing.stamps])
        aspect, interlaced = (
            (original.aspect, bool(original.field_order)) if original else (Fraction(1), False)
        )

        # The light levels go before the pictures and are known only after them, so the file is written twice.
        pictures = Path(stack.enter_context(TemporaryDirectory(".partial", ".", path.parent))) / "pictures"
        levels = write_hevc(pictures, frames, timing, like, video, aspect, interlaced)
        metadata = levels.metadata(peak) if video.transfer == "pq" else None
        if metadata:
            metadata.add_boxes(pictures)
        _join(path, kind, stack.enter_context(av.open(str(pictures.absolute()))), metadata, original)
        notes = [*original.notes, *original.lost_tags(path)] if original else []
    return [*notes, *_picture_notes(like, video, levels)]


@dataclass
class _Original:
    """What is carried over from the source."""

    container: InputContainer
    stream: av.VideoStream
    span: Span
    aspect: Fraction
    timecode: str | None
    field_order: int | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, source: Source, like: Clip, timing: Timing, kind: str, stack: ExitStack) -> _Original:
        """Also refuses tracks that cannot be carried over, before any frame is encoded."""
        container, stream = open_container(source.path)
        stack.enter_context(container)
        description = container_description(stream, source.path)
        orientation, crop = description.orientation or Orientation(), description.crop or Crop()
        aspect = Fraction(str(stream.sample_aspect_ratio or 1))
        timecode = video_tags.timecode_of(container)
        original = cls(
            container,
            stream,
            _span(container, source, timing, len(like)),
            1 / aspect if orientation.transposed else aspect,
            timecode and video_tags.advanced_timecode(timecode, source.first, like.fps),
        )
        original._keep_fields(field_order(source.path), orientation, crop)
        for key in LOST_SIDE_DATA.keys() & stream.codec_context.coded_side_data.keys():
            original.notes.append(f"the input's {LOST_SIDE_DATA[key]} is left out")
        problem = f"its audio or subtitles cannot be put into {kind}"
        with reading(source.path, *FAILURES, problem=problem), av.open(BytesIO(), "w", kind) as trial:
            original.notes += Tracks(container, stream, trial, original.span).notes
            if trial.streams:
                trial.start_encoding()
        return original

    def _keep_fields(self, order: int | None, orientation: Orientation, crop: Crop) -> None:
        if order is None:
            return
        if orientation.transposed:
            self.notes.append("its fields are columns now that it is upright, which no flag can say")
            return
        last_row = self.stream.codec_context.height - crop.bottom - 1
        new_top_row = last_row if orientation.upside_down else crop.top
        self.field_order = OTHER_FIELD_FIRST[order] if new_top_row % 2 else order
        self.notes.append(
            "it is interlaced like its input, and its container says so. Many HEVC players ignore that: "
            "deinterlace the input first for them"
        )

    def lost_tags(self, path: Path) -> list[str]:
        """A note on whatever the muxer left out of the file at `path`."""
        with av.open(str(path.absolute())) as written:
            lost = sorted(video_tags.file_tags(self.container).keys() - video_tags.file_tags(written).keys())
            if self.timecode and not video_tags.timecode_of(written):
                lost.append("timecode")
        return [f"it cannot hold these tags of the input: {', '.join(lost)}"] if lost else []


def _span(container: InputContainer, source: Source, timing: Timing, length: int) -> Span:
    """A clock can start anywhere. The output's starts with the first picture, or with earlier sound."""
    start = timing.stamps[0] * timing.tick
    if not source.first:
        for sound in container.streams.audio:  # sound before 0 only primes its decoder
            start = min(start, max(Fraction(0), (sound.start_time or 0) * cast(Fraction, sound.time_base)))
    return Span(start, timing.stamps[length] * timing.tick if source.goes_on else math.inf)


def _join(
    path: Path,
    kind: str,
    encoded: InputContainer,
    metadata: StaticMetadata | None,
    original: _Original | None,
) -> None:
    tags = video_tags.file_tags(original.container) if original else {}
    flags = "+faststart+use_metadata_tags" if video_tags.needs_free_keys(tags) else "+faststart"
    with av.open(str(path.absolute()), "w", kind, container_options={"movflags": flags}) as output:
        output.metadata.update(tags)
        stream = output.add_stream_from_template(encoded.streams.video[0], opaque=True)
        coder = stream.codec_context
        coder.codec_tag = "hvc1"  # Apple's players refuse the other tag
        if metadata:
            coder.extradata = metadata.in_header(cast(bytes, coder.extradata))
        queues = [_pictures(encoded, stream, metadata)]
        if original:
            queues.append(_carry_over(original, output, stream))
        for packet in heapq.merge(*queues, key=lambda packet: (packet.dts or 0) * packet.time_base):
            output.mux(packet)


def _carry_over(original: _Original, output: OutputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Set up the output for all but the pictures, and give the packets of its other tracks."""
    if original.field_order:
        stream.codec_context.field_order = original.field_order
    if original.timecode:
        stream.metadata["timecode"] = original.timecode
    output.set_chapters(video_tags.chapters_within(original.container, original.span))
    return Tracks(original.container, original.stream, output, original.span).packets()


def _pictures(
    encoded: InputContainer, stream: av.VideoStream, metadata: StaticMetadata | None
) -> Iterator[av.Packet]:
    for packet in filter(lambda packet: packet.size, encoded.demux()):
        if packet.is_keyframe and metadata:
            plain, packet = packet, av.Packet(metadata.in_sample(bytes(packet)))
            for name in ("time_base", "pts", "dts", "duration", "is_keyframe"):
                setattr(packet, name, getattr(plain, name))
        packet.stream = stream
        yield packet


def _picture_notes(like: Clip, video: VideoFormat, levels: LightLevels) -> list[str]:
    notes, (height, width) = [], coded_size(like.height, like.width)
    if (height, width) != (like.height, like.width):
        sizes = f"{like.width}×{like.height} is padded to {width}×{height}"
        notes.append(f"{sizes}, as HEVC needs, by repeating the last row and column; EXR keeps any size")
    if levels.clipped:
        share = levels.clipped / (len(like) * height * width)
        notes.append(f"{100 * share:.2g}% of the pixels are clipped to a {video.ceiling:g} cd/m² display")
    return [*notes, "MaxCLL is {} cd/m², and MaxFALL {} cd/m²".format(*levels.whole)]
