"""Whether a video file's own structure shows that it was cut off. FFmpeg just stops reading there."""

import struct
from pathlib import Path
from typing import BinaryIO

TS_SYNC_BYTE, TS_PACKET_SIZE = 0x47, 188
# The distance between sync bytes and the bytes after the last packet: plain, Blu-ray, and error-corrected.
TS_LAYOUTS = ((188, 0), (192, 0), (204, 16))
TS_PACKETS_CHECKED = 3
MP4_ESSENTIAL_BOXES = (b"mdat", b"moov", b"moof")  # phones append data that is not a box at all
UNKNOWN_RIFF_SIZES = (0, 0xFFFFFFFF)  # as written to a pipe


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
