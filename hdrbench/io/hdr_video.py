"""A playable HDR file: the pictures, their light levels, and the sound of the file that they came from."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io import light_levels
from hdrbench.io.container import open_container
from hdrbench.io.hevc import VideoFormat, write_hevc
from hdrbench.io.ycbcr import coded_size

AAC_BITS_A_CHANNEL = 128_000
AAC_RATES = (32000, 44100, 48000)
# What players accept in each container. Other sound is encoded again.
COPIED = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"),
    "mov": ("aac", "mp3", "ac3", "eac3", "alac", "pcm"),
}


def write_hdr_video(
    path: Path, kind: str, frames: Iterable[np.ndarray], like: Clip, video: VideoFormat, source: Path | None
) -> list[str]:
    """Write frames in cd/m² as `kind`: mp4 or mov. Gives what the user should know."""
    notes, aspect = [], Fraction(1)
    with ExitStack() as stack:
        pictures = Path(stack.enter_context(TemporaryDirectory(".partial", ".", path.parent))) / "pictures"
        original = None
        if source:
            original, stream = open_container(source)
            stack.enter_context(original)
            turned = (like.height, like.width) != (stream.codec_context.height, stream.codec_context.width)
            aspect = Fraction(str(stream.sample_aspect_ratio or 1)) ** (-1 if turned else 1)
            notes += _sound_notes(source, original, kind)
        levels = write_hevc(pictures, frames, like, video, aspect)
        messages = levels.messages(video.peak) if video.transfer == "pq" else []
        with av.open(str(pictures.absolute())) as encoded:
            _join(path, kind, encoded, messages, original)
    height, width = coded_size(like.height, like.width)
    if (height, width) != (like.height, like.width):
        sizes = f"{like.width}×{like.height} is padded to {width}×{height}"
        notes.append(f"{sizes}, as HEVC needs, by repeating the last row and column; EXR keeps any size")
    if levels.clipped:
        share = levels.clipped / (len(like) * height * width)
        notes.append(f"{100 * share:.2g}% of the pixels are clipped to a {video.ceiling:g} cd/m² display")
    return [*notes, "MaxCLL is {} cd/m², and MaxFALL {} cd/m²".format(*levels.whole)]


def _sound_notes(source: Path, original: InputContainer, kind: str) -> list[str]:
    """Also refuses sound that cannot be carried over, before any frame is encoded."""
    notes = []
    for track in original.streams.audio:
        if track.codec_context is None:
            notes.append(f"audio stream {track.index} has no decoder, and is left out")
        elif not _is_copied(track, kind):
            notes.append(f"{track.codec_context.name} audio is encoded as AAC, since {kind} players lack it")
    problem = f"its audio cannot be put into {kind}"
    with reading(source, av.FFmpegError, ValueError, problem=problem), av.open(BytesIO(), "w", kind) as trial:
        if _sound_tracks(original, trial, kind):
            trial.start_encoding()
    if original.streams.subtitles:
        notes.append("subtitles are left out")
    return notes


def _is_copied(track: av.AudioStream, kind: str) -> bool:
    return track.codec_context.codec.canonical_name.partition("_")[0] in COPIED[kind]


def _sound_tracks(original: InputContainer, output: OutputContainer, kind: str) -> dict[int, av.AudioStream]:
    tracks = {}
    for track in filter(lambda track: track.codec_context, original.streams.audio):
        sound = track.codec_context
        if _is_copied(track, kind):
            added = output.add_stream_from_template(track)
        else:
            rate = sound.sample_rate if sound.sample_rate in AAC_RATES else AAC_RATES[-1]
            layout, bit_rate = f"{sound.channels}c", AAC_BITS_A_CHANNEL * sound.channels
            added = output.add_stream("aac", rate, layout=layout, bit_rate=bit_rate)
        added.metadata.update({k: v for k, v in track.metadata.items() if k in ("language", "title")})
        added.disposition = track.disposition
        tracks[track.index] = added
    return tracks


def _join(
    path: Path, kind: str, encoded: InputContainer, messages: list[bytes], original: InputContainer | None
) -> None:
    options = {"movflags": "+faststart"}
    if original and original.format.name == "mpegts":  # its clock starts anywhere
        options["output_ts_offset"] = f"{-(original.start_time or 0)}us"
    with av.open(str(path.absolute()), "w", kind, container_options=options) as output:
        stream = output.add_stream_from_template(encoded.streams.video[0], opaque=True)
        coder = stream.codec_context
        coder.codec_tag = "hvc1"  # Apple's players refuse the other tag
        if messages:
            coder.extradata = light_levels.in_header(messages, cast(bytes, coder.extradata))
        queues = [_pictures(encoded, stream, messages)]
        if original and (tracks := _sound_tracks(original, output, kind)):
            queues.append(_sound(original, tracks, kind))
        for packet in heapq.merge(*queues, key=lambda packet: (packet.dts or 0) * packet.time_base):
            output.mux(packet)


def _pictures(encoded: InputContainer, stream: av.VideoStream, messages: list[bytes]) -> Iterator[av.Packet]:
    for packet in filter(lambda packet: packet.size, encoded.demux()):
        if packet.is_keyframe and messages:
            plain, packet = packet, av.Packet(light_levels.in_sample(messages, bytes(packet)))
            for field in ("time_base", "pts", "dts", "duration", "is_keyframe"):
                setattr(packet, field, getattr(plain, field))
        packet.stream = stream
        yield packet


def _sound(original: InputContainer, tracks: dict[int, av.AudioStream], kind: str) -> Iterator[av.Packet]:
    with reading(original.name, av.FFmpegError):
        for packet in original.demux([original.streams[index] for index in tracks]):
            source = cast(av.AudioStream, packet.stream)
            track = tracks[source.index]
            if not _is_copied(source, kind):
                for sound in source.decode(packet):
                    yield from track.encode(sound)
                if not packet.size:
                    yield from track.encode()
            elif packet.size:
                packet.stream = track
                yield packet
