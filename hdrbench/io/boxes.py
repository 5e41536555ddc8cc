"""The boxes of the ISO base media file format, of which MP4, HEIF and JPEG XL files are made."""

from collections.abc import Iterator
from typing import BinaryIO

_LARGE_SIZE, _TO_THE_END = 1, 0  # special values of a box's size


def boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    """Walk over the boxes of the ISO base media file format that lie side by side in a part of a file.

    Args:
        file: The open file.
        start: The offset of the first box.
        end: The offset at which the last one ends.

    Yields:
        Each box's type, and the offsets at which its content starts and ends.
    """
    while start + 8 <= end:
        file.seek(start)
        size, kind = read_number(file, 4), file.read(4).decode("latin-1")
        if size == _LARGE_SIZE:
            size = read_number(file, 8)
        elif size == _TO_THE_END:
            size = end - start
        content = file.tell()
        if not content <= start + size <= end:
            return  # phones append data of their own; a missing box or item is noticed by whoever needs it
        yield kind, content, start + size
        start += size


def read_number(stream: BinaryIO, size: int) -> int:
    """Read an unsigned big-endian number from a box.

    Args:
        stream: A file or a box's content, at the number's start.
        size: The number's length in bytes.

    Returns:
        The number.

    Raises:
        ValueError: If the stream ends first.
    """
    data = stream.read(size)
    if len(data) < size:
        raise ValueError("one of its boxes ends early")
    return int.from_bytes(data)
