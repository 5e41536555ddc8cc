"""The structure of a JPEG file: its marker segments, and the further pictures that follow the first."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import imagecodecs
import numpy as np

START = b"\xff\xd8"
APP0, APP1, APP2 = 0xE0, 0xE1, 0xE2
# What the content of a segment begins with.
EXIF = b"Exif\0\0"
ICC = b"ICC_PROFILE\0\1\1"  # part 1 of 1
XMP = b"http://ns.adobe.com/xap/1.0/\0"
ISO_GAIN = b"urn:iso:std:iso:ts:21496:-1\0"
MULTI_PICTURE = b"MPF\0"
LONGEST_CONTENT = 65533
LONGEST_PADDING = 1024  # more bytes than this after a picture are taken to mean something

_HUFFMAN_TABLES, _END, _START_OF_SCAN, _RESTART_INTERVAL = 0xC4, 0xD9, 0xDA, 0xDD
_BASELINE, _EXTENDED, _PROGRESSIVE = 0xC0, 0xC1, 0xC2  # the frame headers of Huffman coding
_FULL_RESOLUTION = 0x11  # a channel's sampling factors
_PRIMARY_PICTURE = 0x030000  # its type in a multi-picture index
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

    @property
    def frame_header(self) -> Segment:
        """The segment with its size and channels. It is empty for the rare kinds of coding."""
        headers = (each for each in self.segments if each.marker in (_BASELINE, _EXTENDED, _PROGRESSIVE))
        return next(headers, Segment(_BASELINE, b""))

    @property
    def channels(self) -> int:
        """How many it has: 1 for grey, 3 for colour and 4 for CMYK. It is 0 for the rare kinds of coding."""
        return int.from_bytes(self.frame_header.content[5:6])

    def with_segments(self, *added: Segment) -> Jpeg:
        """Add metadata.

        Args:
            *added: The new segments.

        Returns:
            The picture with them after its own leading metadata, and before its tables.
        """
        count = len(list(takewhile(lambda segment: segment.marker >= APP0, self.segments)))
        return Jpeg((*self.segments[:count], *added, *self.segments[count:]), self.scans)

    def metadata(self, identifier: bytes) -> bytes:
        """Find the metadata of one kind.

        Args:
            identifier: What its segments begin with, such as `XMP`.

        Returns:
            The rest of those segments, joined. It is empty if there is none.
        """
        contents = (segment.content for segment in self.segments)
        return b"".join(content[len(identifier) :] for content in contents if content.startswith(identifier))


def encode(codes: np.ndarray, quality: int) -> Jpeg:
    """Encode a picture with 4:2:0 chroma and Huffman tables that are fitted to it.

    Pillow fails at fitting the tables when a picture hardly compresses, so this uses imagecodecs.

    Args:
        codes: Height × width × RGB, as uint8.
        quality: The quality on libjpeg's scale, from 1 to 100.

    Returns:
        The picture, without metadata.
    """
    data = imagecodecs.jpeg8_encode(np.ascontiguousarray(codes), quality, subsampling="420", optimize=True)
    return next(pictures(bytes(data)))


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


def with_neutral_chroma(grey: Jpeg) -> Jpeg:
    """Turn a grey picture into a Y'CbCr one that decodes to the same values, without coding it again.

    Args:
        grey: A Huffman-coded picture with one channel.

    Returns:
        The picture with one more scan, in which both chroma channels are zero in every block.
    """
    header = grey.frame_header
    height, width, luma, table = struct.unpack_from(">xHHxBxB", header.content)
    blue, red = (luma + 1) % 256, (luma + 2) % 256
    channels = b"".join(bytes([name, _FULL_RESOLUTION, table]) for name in (luma, blue, red))
    coloured = Segment(header.marker, header.content[:5] + b"\3" + channels)
    # Each table has one code, the bit 0. For DC it means no change, and for AC the end of the block.
    only_code = b"\1" + bytes(16)
    tables = Segment(_HUFFMAN_TABLES, b"\x00" + only_code + b"\x10" + only_code)
    # A progressive scan of two channels may hold only the DC coefficients.
    last_coefficient, bits_per_block = (0, 1) if header.marker == _PROGRESSIVE else (63, 2)
    scan = Segment(_START_OF_SCAN, bytes([2, blue, 0, red, 0, 0, last_coefficient, 0]))
    blocks = 2 * math.ceil(height / 8) * math.ceil(width / 8)
    no_restarts, zeros = Segment(_RESTART_INTERVAL, bytes(2)), bytes(math.ceil(blocks * bits_per_block / 8))
    end = bytes([0xFF, _END])
    scans = b"".join(
        [grey.scans.removesuffix(end), bytes(no_restarts), bytes(tables), bytes(scan), zeros, end]
    )
    return Jpeg(tuple(coloured if each is header else each for each in grey.segments), scans)


def joined(first: Jpeg, second: Jpeg) -> bytes:
    """Make one file of two pictures, with an index in the Multi-Picture Format (CIPA DC-007).

    Args:
        first: The main picture, which has no such index yet.
        second: The picture that follows it.

    Returns:
        The file's bytes.
    """
    placeholder, follower = _index(0, 0, 0), bytes(second)
    draft = bytes(first.with_segments(placeholder))
    directory_start = draft.index(placeholder.content) + len(MULTI_PICTURE)
    index = _index(len(draft), len(follower), len(draft) - directory_start)
    return bytes(first.with_segments(index)) + follower


def _index(first_length: int, second_length: int, second_offset: int) -> Segment:
    """The index of two pictures. The offset counts from the start of its TIFF directory."""
    long, undefined = 4, 7  # TIFF's types
    entry = struct.Struct(">III4x")  # a picture's type, length and offset
    directory = b"MM\0*" + struct.pack(">IH", 8, 3)  # it starts at offset 8, and has three tags
    directory += struct.pack(">HHI4s", 0xB000, undefined, 4, b"0100")  # the format's version
    directory += struct.pack(">HHII", 0xB001, long, 1, 2)  # the number of pictures
    directory += struct.pack(">HHII4x", 0xB002, undefined, 2 * entry.size, len(directory) + 16)  # their list
    entries = entry.pack(_PRIMARY_PICTURE, first_length, 0) + entry.pack(0, second_length, second_offset)
    return Segment(APP2, MULTI_PICTURE + directory + entries)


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
