"""Carrying a video's sound and subtitles over into a new MP4 or MOV file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Stream
from av.subtitles.stream import SubtitleStream

from hdrbench.core.errors import reading

AAC_BITS_A_CHANNEL = 128_000
AAC_RATES = (32000, 44100, 48000)
# What players accept in each container. Other sound is encoded again.
COPIED = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"),
    "mov": ("aac", "mp3", "ac3", "eac3", "alac", "pcm"),
}
PRE_ROLL = Fraction(1, 10)  # seconds of sound before the start, which decoders need and players do not play
SUBTITLE_TICK = Fraction(1, 1000)


@dataclass(frozen=True)
class Source:
    """The video file that a clip's frames come from.

    Attributes:
        path: The file.
        first: The index in it of the clip's first frame.
        goes_on: Whether it has frames after the clip's last.
    """

    path: Path
    first: int = 0
    goes_on: bool = False


@dataclass(frozen=True)
class Span:
    """The part of a source that is kept, in seconds on its own clock.

    Attributes:
        start: The time that becomes 0.
        end: The time at which the kept part ends, which may be infinite.
    """

    start: Fraction
    end: Fraction | float = math.inf


class Tracks:
    """The output's tracks for a source's sound and subtitles. They are added when this is made.

    Args:
        original: The source, not yet read.
        pictures: Its main video stream.
        output: The new file, whose header is not yet written.
        span: The part to keep.

    Attributes:
        notes: What had to be converted or left out.
    """

    def __init__(
        self, original: InputContainer, pictures: Stream, output: OutputContainer, span: Span
    ) -> None:
        self.notes: list[str] = []
        self._original = original
        self._tracks: dict[int, _Sound | _Subtitles] = {}
        for stream in original.streams:
            if stream.type == "audio" and stream.codec_context:
                self._add(stream, _Sound(cast(av.AudioStream, stream), output, span))
            elif stream.type == "subtitle" and stream.codec_context and stream.codec_context.codec.text_sub:
                self._add(stream, _Subtitles(cast(SubtitleStream, stream), output, span))
            elif stream is not pictures and not _is_kept_as_a_tag(stream):
                name = stream.name or stream.metadata.get("handler_name") or "of an unknown codec"
                what = f"{stream.type} stream {stream.index} ({name})"
                self.notes.append(f"the input's {what} cannot be carried over, and is left out")

    def _add(self, stream: Stream, track: _Sound | _Subtitles) -> None:
        track.added.metadata.update({k: v for k, v in stream.metadata.items() if k in ("language", "title")})
        track.added.disposition = stream.disposition
        self._tracks[stream.index] = track
        if track.note:
            self.notes.append(track.note)

    def packets(self) -> Iterator[av.Packet]:
        """Read the source, and yield the packets of the new tracks."""
        if not self._tracks:
            return
        with reading(self._original.name, av.FFmpegError):
            for packet in self._original.demux([self._original.streams[index] for index in self._tracks]):
                yield from self._tracks[cast(Stream, packet.stream).index].convert(packet)


def _is_kept_as_a_tag(stream: Stream) -> bool:
    """MP4 stores timecode and chapters as tracks. FFmpeg marks those of chapters as discarded."""
    return stream.type == "data" and ("timecode" in stream.metadata or stream.discard == Discard.all)


class _Sound:
    def __init__(self, source: av.AudioStream, output: OutputContainer, span: Span) -> None:
        sound, kind = source.codec_context, output.format.name
        self.source, self.tick, self.span, self.note = source, cast(Fraction, source.time_base), span, ""
        self.shift, self.latest, self.next = -round(span.start / self.tick), -math.inf, 0
        self.is_copied = sound.codec.canonical_name.partition("_")[0] in COPIED[kind]
        if self.is_copied:
            self.added = output.add_stream_from_template(source)
        else:
            rate = sound.sample_rate if sound.sample_rate in AAC_RATES else AAC_RATES[-1]
            layout, bit_rate = f"{sound.channels}c", AAC_BITS_A_CHANNEL * sound.channels
            self.added = output.add_stream("aac", rate, layout=layout, bit_rate=bit_rate)
            self.note = f"{sound.name} audio is encoded as AAC, since {kind} players lack it"

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        is_last = not packet.size
        if not is_last and not self._retime(packet):
            return
        if not self.is_copied:
            for sound in self.source.decode(packet):
                yield from self.added.encode(sound)
            if is_last:
                yield from self.added.encode()
        elif not is_last:
            packet.stream = self.added
            yield packet

    def _retime(self, packet: av.Packet) -> bool:
        """Put a packet on the output's clock, and tell whether it is kept."""
        stamp = self.next if packet.pts is None else packet.pts + self.shift
        if stamp <= self.latest:  # the clock starts again where transport streams were joined
            if (self.latest - stamp) * self.tick > PRE_ROLL:
                self.shift += self.next - stamp
            stamp = self.next
        packet.pts = packet.dts = self.latest = stamp
        self.next = stamp + (packet.duration or 1)
        return self.next * self.tick > -PRE_ROLL and stamp * self.tick < self.span.end - self.span.start


class _Subtitles:
    def __init__(self, source: SubtitleStream, output: OutputContainer, span: Span) -> None:
        self.decoder, self.span, self.latest, self.note = source.codec_context, span, -1, ""
        self.is_copied = self.decoder.name == "mov_text"
        if self.is_copied:
            self.added = output.add_stream_from_template(source)
        else:
            self.decoder.open(strict=False)
            self.added = output.add_stream("mov_text", time_base=SUBTITLE_TICK)
            self.added.codec_context.subtitle_header = self.decoder.subtitle_header
            self.note = (
                f"{self.decoder.name} subtitles become MP4's timed text, which keeps only simple styles"
            )

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        if not packet.size or packet.pts is None:
            return
        tick, span = cast(Fraction, packet.time_base), self.span
        start = max(packet.pts * tick, span.start) - span.start
        end = min((packet.pts + (packet.duration or 0)) * tick, span.end) - span.start
        if end <= start:
            return
        if not self.is_copied:
            if (text := self.decoder.decode2(packet)) is None:
                return
            packet = self.added.codec_context.encode_subtitle(text)
        self.latest = max(round(start / SUBTITLE_TICK), self.latest + 1)  # no two may start together
        packet.stream, packet.time_base = self.added, SUBTITLE_TICK
        packet.pts = packet.dts = self.latest
        packet.duration = max(1, round(end / SUBTITLE_TICK) - self.latest)
        yield packet
