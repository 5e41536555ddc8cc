"""Whether a video file shows that it was cut off. FFmpeg just stops reading there."""

import struct
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av

from hdrbench.io.video.container import is_damaged, numbered_frames, open_container, video_packets

TS_SYNC_BYTE, TS_PACKET_SIZE = 0x47, 188
# The distance between sync bytes and the bytes after the last packet: plain, Blu-ray, and error-corrected.
TS_LAYOUTS = ((188, 0), (192, 0), (204, 16))
TS_PACKETS_CHECKED = 3
MP4_ESSENTIAL_BOXES = (b"mdat", b"moov", b"moof")  # phones append data that is not a box at all
UNKNOWN_RIFF_SIZES = (0, 0xFFFFFFFF)  # as written to a pipe
JUNK = b"\xa5" * 64


def is_cut_off(path: Path, format_name: str, last_packet_end: int) -> bool:
    """Compare a file's length with what its container says.

    Args:
        path: The file.
        format_name: FFmpeg's name for its demuxer.
        last_packet_end: The offset just past the last whole video packet.

    Returns:
        True if the file ends within a part that should be longer.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        match format_name.partition(",")[0]:
            case "mov":
                return _box_overruns(file, size)
            case "matroska":
                return _segment_overruns(file, size)
            case "avi":
                return _riff_overruns(file, size)
            case "mpegts":
                return not _ends_with_whole_packets(file, size)
            case _:  # Y4M holds nothing but frames
                return last_packet_end < size


def ends_within_a_picture(path: Path, key: int) -> bool:
    """Decode the end of a transport stream, which has no structure that shows a cut between its packets.

    Args:
        path: The file.
        key: The number of a key frame's packet, from which the last packet can be decoded.

    Returns:
        Whether the last picture is incomplete.
    """
    try:
        codec, picture = _last_picture(path, key, b"")
        # HEVC's decoder reads on past the end without a word. Junk there cannot change a whole picture.
        return codec == "hevc" and (not picture or _last_picture(path, key, JUNK)[1] != picture)
    except av.FFmpegError, ValueError:
        return True


def _last_picture(path: Path, key: int, appended: bytes) -> tuple[str, bytes]:
    """The codec's name, and the pixels that the last packet gives once `appended` is added to it."""
    container, stream = open_container(path)
    with container:
        *packets, last = islice(video_packets(container, stream), key, None)
        picture = b""
        for number, frame in numbered_frames(stream, [*packets, av.Packet(bytes(last) + appended)], 0):
            if number == len(packets):
                if is_damaged(frame):
                    raise ValueError("its last picture is damaged")
                picture = frame.to_ndarray(format="gray16le").tobytes()
        return stream.codec_context.name, picture


def _box_overruns(file: BinaryIO, size: int) -> bool:
    start = 0
    while start + 16 <= size:
        file.seek(start)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        if length == 1:
            length = long_length
        if length < 8:  # 0 means "to the end of the file"
            return False
        start += length
        if start > size:
            return kind in MP4_ESSENTIAL_BOXES
    return False


def _segment_overruns(file: BinaryIO, size: int) -> bool:
    for _ in ("EBML header", "Segment"):
        file.read(4)  # the element's ID
        length = _ebml_length(file)
        if length is None:
            return False
        file.seek(min(file.tell() + length, size + 1))
    return file.tell() > size


def _ebml_length(file: BinaryIO) -> int | None:
    """A length whose leading zeros count its further bytes. None is "unknown", as live recorders write."""
    first = file.read(1)
    count = 9 - int.from_bytes(first).bit_length()
    all_ones = (1 << 7 * count) - 1
    length = int.from_bytes(first + file.read(count - 1)) & all_ones
    return None if length == all_ones else length


def _riff_overruns(file: BinaryIO, size: int) -> bool:
    start = 0
    while start + 8 <= size:  # files of over a gigabyte have several chunks
        file.seek(start)
        kind, length = struct.unpack("<4sI", file.read(8))
        if kind != b"RIFF" or length in UNKNOWN_RIFF_SIZES:
            return False
        start += 8 + length
    return start > size


def _ends_with_whole_packets(file: BinaryIO, size: int) -> bool:
    """The end is examined, not the length, since a recording may also begin within a packet."""
    file.seek(max(0, size - TS_PACKETS_CHECKED * max(TS_LAYOUTS)[0]))
    tail = file.read()
    for distance, trailer in TS_LAYOUTS:
        sync_bytes = tail[-TS_PACKET_SIZE - trailer :: -distance]
        if set(sync_bytes) == {TS_SYNC_BYTE}:
            return True
    return False
