"""HDR10's static metadata. It is known only after the last frame, so we write it into the file ourselves."""

import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from hdrbench.core.encoding import GAMUTS
from hdrbench.io.boxes import boxes

MASTERING_PEAKS = (1000, 4000, 10000)  # cd/m²; the usual ones
MASTERING_BLACK = 0.0001  # cd/m²
CHROMATICITY_STEPS, LUMINANCE_STEPS = 50000, 10000  # in one unit, as SMPTE ST 2086 stores them
PREFIX_SEI, MASTERING_DISPLAY, CONTENT_LIGHT_LEVEL = 39, 137, 144  # HEVC's codes
ARRAY_COUNT_BYTE = 22  # in an hvcC record
# The boxes that lead to a track's sample entry, each with the bytes that precede its own boxes.
SAMPLE_ENTRY_PATH = (("moov", 0), ("trak", 0), ("mdia", 0), ("minf", 0), ("stbl", 0), ("stsd", 8))
BOX_HEADER_SIZE = 8


@dataclass
class LightLevels:
    """The light levels of CTA-861.3, of each pixel's largest Rec.2020 channel.

    Attributes:
        max_cll: The highest, in cd/m².
        max_fall: The highest mean of a frame, in cd/m².
        clipped: How many pixels were brighter than the format allows.
    """

    max_cll: float = 0.0
    max_fall: float = 0.0
    clipped: int = 0

    def include(self, other: LightLevels) -> None:
        """Take in the levels of further frames.

        Args:
            other: Their levels.
        """
        self.max_cll, self.max_fall = max(self.max_cll, other.max_cll), max(self.max_fall, other.max_fall)
        self.clipped += other.clipped

    @property
    def whole(self) -> tuple[int, int]:
        """MaxCLL and MaxFALL as they are stored: rounded up, but not for float32's last digit."""
        return math.ceil(round(self.max_cll, 2)), math.ceil(round(self.max_fall, 2))

    def metadata(self, peak: float | None) -> StaticMetadata:
        """Describe the content, and a Rec.2020 mastering display for it.

        Args:
            peak: The display's peak in cd/m². By default, the least usual one that shows everything.

        Returns:
            The metadata.
        """
        peak = peak or next(usual for usual in MASTERING_PEAKS if usual >= self.whole[0])
        xy = [round(value * CHROMATICITY_STEPS) for value in GAMUTS["rec2020"]]
        limits = round(peak * LUMINANCE_STEPS), round(MASTERING_BLACK * LUMINANCE_STEPS)
        display = struct.pack(">8H2I", *xy[2:6], *xy[:2], *xy[6:], *limits)  # green, blue, red, white
        return StaticMetadata(display, struct.pack(">2H", *self.whole))


@dataclass(frozen=True)
class StaticMetadata:
    """The two payloads, which are the same in HEVC's messages and in MP4's boxes.

    Attributes:
        display: The mastering display's colour volume.
        content: MaxCLL and MaxFALL.
    """

    display: bytes
    content: bytes

    @property
    def messages(self) -> list[bytes]:
        """Both as SEI units of HEVC."""
        return [_sei(MASTERING_DISPLAY, self.display), _sei(CONTENT_LIGHT_LEVEL, self.content)]

    def in_sample(self, sample: bytes) -> bytes:
        """Put the messages before a key frame, where televisions look.

        Args:
            sample: The key frame, as MP4 stores it.

        Returns:
            The longer sample.
        """
        return b"".join(len(message).to_bytes(4) + message for message in self.messages) + sample

    def in_header(self, hvcc: bytes) -> bytes:
        """Add the messages to a track's decoder configuration, where Apple's players look.

        Args:
            hvcc: The content of its hvcC box.

        Returns:
            The longer content.
        """
        record = bytearray(hvcc + struct.pack(">BH", PREFIX_SEI, len(self.messages)))
        record[ARRAY_COUNT_BYTE] += 1
        return bytes(record) + b"".join(len(message).to_bytes(2) + message for message in self.messages)

    def add_boxes(self, path: Path) -> None:
        """Add `mdcv` and `clli` boxes, where browsers and video sites look. PyAV can copy but not make them.

        Args:
            path: An MP4 file with one track and its header last, so that no sample moves.
        """
        added = _box(b"mdcv", self.display) + _box(b"clli", self.content)
        with path.open("r+b") as file:
            start, end, enclosing = 0, path.stat().st_size, []
            for wanted, skipped in SAMPLE_ENTRY_PATH:
                start, end = next((a, b) for kind, a, b in boxes(file, start, end) if kind == wanted)
                enclosing.append((start - BOX_HEADER_SIZE, end))
                start += skipped
            for first, last in (*enclosing, (start, end)):  # the sample entry fills the rest of its box
                file.seek(first)
                file.write((last - first + len(added)).to_bytes(4))
            file.seek(end)
            rest = file.read()
            file.seek(end)
            file.write(added + rest)


def _box(kind: bytes, payload: bytes) -> bytes:
    return (BOX_HEADER_SIZE + len(payload)).to_bytes(4) + kind + payload


def _sei(kind: int, payload: bytes) -> bytes:
    unit = bytes([PREFIX_SEI << 1, 1, kind, len(payload)]) + payload + b"\x80"
    return re.sub(rb"\x00\x00(?=[\x00-\x03])", b"\x00\x00\x03", unit)  # so that no start code appears
