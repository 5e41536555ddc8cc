"""Which frames a video has, in what order, when each is shown, and from where it can be decoded.

A frame is identified by the number of its packet, since timestamps can be missing, repeated or in
decoding order. Usually the packets alone give the order. Where they cannot, the video is decoded once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple, cast

import av
from av.container import InputContainer

from hdrbench.core.encoding import DEFAULT_FPS
from hdrbench.imaging.clip import Timing
from hdrbench.io.video.container import (
    INTERLACED_FIELD_ORDERS,
    is_damaged,
    numbered_frames,
    open_container,
    packet_stamp,
    video_packets,
)
from hdrbench.io.video.truncation import ends_within_a_picture, is_cut_off

CODECS_WITH_HIDDEN_FRAMES = ("mpeg4", "vp8")  # some of their packets give no picture
DURATION_SLACK = 0.1  # seconds


class _Packet(NamedTuple):
    stamp: int | None
    decoding_stamp: int | None
    duration: int
    is_key: bool
    is_trimmed: bool  # needed for decoding, but outside the container's edit list
    is_corrupt: bool


class KeyFrame(NamedTuple):
    """A place at which decoding can start.

    Attributes:
        frame: The index of the first frame that is reached from it.
        number: The number of its packet.
        stamp: Its `packet_stamp`, by which it is recognised after a seek.
        seek_to: A time to seek to that is not later, or None if the file must be read from its start.
    """

    frame: int
    number: int
    stamp: int | None
    seek_to: int | None


@dataclass(frozen=True)
class Timeline:
    """The frames of a video's main stream.

    Attributes:
        timing: When each frame is shown.
        indices: The index of the frame that each packet gives, by the packet's number.
        keys: The key frames, in order.
        notes: What was left out or repaired.
    """

    timing: Timing
    indices: dict[int, int]
    keys: list[KeyFrame]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, path: Path) -> Timeline:
        """Read all of a file's packets.

        Args:
            path: The video.

        Returns:
            Its timeline.

        Raises:
            ValueError: If the file is cut off or damaged.
        """
        container, stream = open_container(path)
        with container:
            packets = _scan(path, container, stream)
            tick, format_name = cast(Fraction, stream.time_base), container.format.name
            needs_decoding = _needs_decoding(packets, stream)
        key_numbers = [number for number, packet in enumerate(packets) if packet.is_key]
        if not key_numbers:
            raise ValueError("it has no key frame")
        if needs_decoding:
            order = list(_decoded_order(path, key_numbers[0], any(packet.is_corrupt for packet in packets)))
        else:
            order = _stamped_order(path, packets, key_numbers[0])
        if not order:
            raise ValueError("none of its frames can be decoded")
        if format_name == "mpegts":
            # A last picture that is shown before the last key frame depends on the key frame before.
            last_stamp, key_stamp = packets[-1].stamp or 0, packets[key_numbers[-1]].stamp or 0
            key = key_numbers[-2:][0] if last_stamp < key_stamp else key_numbers[-1]
            if ends_within_a_picture(path, key):
                raise ValueError("it is cut off within its last frame")

        stamps, repaired = _stamps(packets, order, max(1, round(1 / DEFAULT_FPS / tick)))
        notes = []
        if undecodable := _undecodable(packets, order):
            notes.append(
                f"it was cut between key frames, so its first {undecodable} frame(s) cannot be decoded"
            )
        if repaired:
            notes.append(f"{repaired} of its timestamps are missing or do not advance, and are replaced")
        indices = {number: index for index, number in enumerate(order)}
        return cls(Timing(tick, stamps), indices, _keys(packets, indices, format_name), tuple(notes))

    @property
    def fps(self) -> float:
        """The mean frame rate, since a variable one has no other."""
        starts = self.timing.stamps[:-1]
        seconds = (starts[-1] - starts[0]) * self.timing.tick
        return float((len(starts) - 1) / seconds) if seconds else DEFAULT_FPS


def _scan(path: Path, container: InputContainer, stream: av.VideoStream) -> list[_Packet]:
    """The main stream's packets, once it is clear that the file is whole."""
    packets, end_offset, end_time, ends_corrupt = [], 0, 0.0, {}
    for packet in container.demux():
        if not packet.size:
            continue
        ends_corrupt[packet.stream_index] = packet.is_corrupt
        end_time = max(end_time, float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            flags = packet.is_keyframe, packet.is_discard, packet.is_corrupt
            packets.append(_Packet(packet_stamp(packet, container), packet.dts, packet.duration or 0, *flags))
            end_offset = (packet.pos or 0) + packet.size
    if stream.frames:  # MP4 and AVI list their packets
        too_few = len(packets) < len(stream.index_entries)
    else:
        last_duration = float(
            max((p.duration for p in packets), default=0) * cast(Fraction, stream.time_base)
        )
        too_few = end_time + last_duration + DURATION_SLACK < (container.duration or 0) / av.time_base
        too_few &= container.duration_estimation_method == "stream"
    if (
        too_few
        or not packets
        or any(ends_corrupt.values())
        or is_cut_off(path, container.format.name, end_offset)
    ):
        raise ValueError(f"it is cut off, after {len(packets)} frames")
    return packets


def _rises(stamps: Sequence[int | None]) -> bool:
    return None not in stamps and all(a < b for a, b in pairwise(cast(Sequence[int], stamps)))


def _needs_decoding(packets: list[_Packet], stream: av.VideoStream) -> bool:
    """Whether sorting the packets by their stamps might not give the frames."""
    decoder = stream.codec_context
    stamps = [packet.stamp for packet in packets if not packet.is_trimmed]
    return (
        None in stamps
        or len(set(stamps)) < len(stamps)
        or _clock_restarts(packets)
        or any(packet.is_corrupt for packet in packets)
        or (decoder.has_b_frames and _rises(stamps))  # the stamps are in decoding order
        or decoder.name in CODECS_WITH_HIDDEN_FRAMES
        or (decoder.name == "h264" and decoder.field_order in INTERLACED_FIELD_ORDERS)  # a packet per field
    )


def _clock_restarts(packets: list[_Packet]) -> bool:
    """As where transport streams were joined."""
    stamps = [packet.decoding_stamp for packet in packets if packet.is_key and not packet.is_trimmed]
    return not _rises([stamp for stamp in stamps if stamp is not None])


def _decoded_order(path: Path, first_key: int, suspect: bool = False) -> Iterator[int]:
    """The numbers of the packets that give frames, in display order, from one key frame on."""
    container, stream = open_container(path)
    # HEVC's decoder flags no damaged frame. It can fail instead, but then does so at harmless faults too.
    if suspect and stream.codec_context.name == "hevc":
        stream.codec_context.options = {"err_detect": "explode"}
    with container:
        packets = islice(video_packets(container, stream), first_key, None)
        before_key = True
        for number, frame in numbered_frames(stream, packets, first_key):
            before_key = before_key and number != first_key
            if not is_damaged(frame):
                before_key = False
                yield number
            elif not before_key:  # frames shown before the key frame may depend on earlier ones
                raise ValueError(f"packet {number} cannot be decoded")


def _stamped_order(path: Path, packets: list[_Packet], first_key: int) -> list[int]:
    """The same from the stamps, less the frames before the first one that the decoder gives."""
    shown = [number for number in range(first_key, len(packets)) if not packets[number].is_trimmed]
    shown.sort(key=lambda number: cast(int, packets[number].stamp))
    if shown[:1] == [0]:  # it starts with a key frame, as nearly every file does
        return shown
    first = next(_decoded_order(path, first_key), None)
    return shown[shown.index(first) :] if first in shown else []


def _undecodable(packets: list[_Packet], order: list[int]) -> int:
    """How many frames come before the first one that can be decoded."""
    first, shown = order[0], set(order)
    next_key = next((n for n in range(first + 1, len(packets)) if packets[n].is_key), len(packets))
    first_stamp = packets[first].stamp or 0
    return sum(
        number < first or (packet.stamp is not None and packet.stamp < first_stamp)
        for number, packet in enumerate(packets[:next_key])
        if number not in shown and not packet.is_trimmed
    )


def _stamps(packets: list[_Packet], order: list[int], default_step: int) -> tuple[list[int], int]:
    """Each frame's start and the end of the last, and how many of them had to be made up."""
    in_decoding_order = [packets[number].stamp for number in sorted(order)]
    stated = in_decoding_order if _rises(in_decoding_order) else [packets[number].stamp for number in order]
    steps = [
        None if before is None or after is None else after - before for before, after in pairwise(stated)
    ]
    good = [step for step in steps if step and step > 0]
    usual = median_low(good) if good else default_step
    stamps = [stated[0] or 0]
    for step in steps:
        stamps.append(stamps[-1] + (step if step and step > 0 else usual))
    stamps.append(stamps[-1] + (packets[order[-1]].duration or usual))
    return stamps, len(steps) - len(good)


def _keys(packets: list[_Packet], indices: dict[int, int], format_name: str) -> list[KeyFrame]:
    stamps = [packet.stamp for packet in packets]
    can_seek = None not in stamps and len(set(stamps)) == len(stamps) and not _clock_restarts(packets)
    keys, earliest_later = [], len(indices)
    for number, packet in reversed(list(enumerate(packets))):
        earliest_later = min(earliest_later, indices.get(number, earliest_later))
        if packet.is_key:
            seek_to = packet.decoding_stamp if format_name == "mpegts" else packet.stamp
            frame = indices.get(number, earliest_later)
            keys.append(KeyFrame(frame, number, packet.stamp, seek_to if can_seek else None))
    return sorted(keys, key=lambda key: (key.frame, key.number))
