"""The structure of a JPEG file: its marker segments, and the further pictures that follow the first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

START = b"\xff\xd8"
APP0, APP1, APP2 = 0xE0, 0xE1, 0xE2
# What the content of a segment begins with.
XMP = b"http://ns.adobe.com/xap/1.0/\0"
ISO_GAIN = b"urn:iso:std:iso:ts:21496:-1\0"
MULTI_PICTURE = b"MPF\0"
LONGEST_CONTENT = 65533

_START_OF_SCAN, _END = 0xDA, 0xD9
# Within coded data, 0xFF is followed only by a stuffed zero or a restart marker.
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])")


@dataclass(frozen=True)
class Segment:
    """One marker segment.

    Attributes:
        marker: The byte that follows its 0xFF.
        content: What follows its length.
    """

    marker: int
    content: bytes

    def __bytes__(self) -> bytes:
        return bytes([0xFF, self.marker]) + (len(self.content) + 2).to_bytes(2) + self.content


@dataclass(frozen=True)
class Jpeg:
    """One picture of a file.

    Attributes:
        segments: The segments before its first scan, which hold its metadata and tables.
        scans: Everything from its first scan to its end marker.
    """

    segments: tuple[Segment, ...]
    scans: bytes

    def __bytes__(self) -> bytes:
        return b"".join([START, *map(bytes, self.segments), self.scans])

    def metadata(self, identifier: bytes) -> bytes:
        """Find the metadata of one kind.

        Args:
            identifier: What its segments begin with, such as `XMP`.

        Returns:
            The rest of those segments, joined. It is empty if there is none.
        """
        contents = (segment.content for segment in self.segments)
        return b"".join(content[len(identifier) :] for content in contents if content.startswith(identifier))


def pictures(data: bytes) -> Iterator[Jpeg]:
    """Split a file into its pictures.

    They are found by walking the file. Its index of pictures is not used, since editors leave that stale.

    Args:
        data: The whole file.

    Yields:
        The main picture, and then any gain map, depth map or preview that follows it.
    """
    start = 0
    while start >= 0:
        picture, end = _picture(data, start + len(START))
        yield picture
        start = data.find(START + b"\xff", end)


def _picture(data: bytes, position: int) -> tuple[Jpeg, int]:
    """The picture whose segments start at `position`, and the offset of its end."""
    segments, first_scan, end = [], None, len(data)
    while match := _MARKER.search(data, position):
        marker, after = match[1][0], match.end()
        if marker == _END:
            end = after
            break
        position = after + int.from_bytes(data[after : after + 2])
        if first_scan is None and marker == _START_OF_SCAN:
            first_scan = match.start()
        if first_scan is None:
            segments.append(Segment(marker, data[after + 2 : position]))
    return Jpeg(tuple(segments), data[first_scan or end : end]), end
