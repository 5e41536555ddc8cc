"""HDR10's static metadata. It is known only after the last frame, so we write its two messages ourselves."""

import math
import re
import struct
from dataclasses import dataclass

from hdrbench.core.encoding import GAMUTS

MASTERING_PEAKS = (1000, 4000, 10000)  # cd/m²; the usual ones
MASTERING_BLACK = 0.0001
PREFIX_SEI, MASTERING_DISPLAY, CONTENT_LIGHT_LEVEL = 39, 137, 144
ARRAY_COUNT_BYTE = 22  # in an hvcC record


@dataclass
class LightLevels:
    """Of each pixel's largest Rec.2020 channel, in cd/m² (CTA-861.3)."""

    max_cll: float = 0.0  # the highest
    max_fall: float = 0.0  # the highest mean of a frame
    clipped: int = 0  # pixels that were brighter than the format or the peak allows

    def include(self, other: "LightLevels") -> None:
        self.max_cll, self.max_fall = max(self.max_cll, other.max_cll), max(self.max_fall, other.max_fall)
        self.clipped += other.clipped

    @property
    def whole(self) -> tuple[int, int]:
        """MaxCLL and MaxFALL as they are stored: rounded up, but not for float32's last digit."""
        return math.ceil(round(self.max_cll, 2)), math.ceil(round(self.max_fall, 2))

    def messages(self, peak: float | None) -> list[bytes]:
        """HEVC units for a Rec.2020 mastering display of `peak`, or of the least that shows everything."""
        peak = peak or next(usual for usual in MASTERING_PEAKS if usual >= self.whole[0])
        xy = [round(value * 50000) for value in GAMUTS["rec2020"]]
        limits = round(peak * 10000), round(MASTERING_BLACK * 10000)
        display = struct.pack(">8H2I", *xy[2:6], *xy[:2], *xy[6:], *limits)  # green, blue, red, white
        return [_sei(MASTERING_DISPLAY, display), _sei(CONTENT_LIGHT_LEVEL, struct.pack(">2H", *self.whole))]


def _sei(kind: int, payload: bytes) -> bytes:
    unit = bytes([PREFIX_SEI << 1, 1, kind, len(payload)]) + payload + b"\x80"
    return re.sub(rb"\x00\x00(?=[\x00-\x03])", b"\x00\x00\x03", unit)  # so that no start code appears


def in_sample(messages: list[bytes], sample: bytes) -> bytes:
    """Put them before a key frame, where televisions look."""
    return b"".join(len(message).to_bytes(4) + message for message in messages) + sample


def in_header(messages: list[bytes], hvcc: bytes) -> bytes:
    """Add them to the track's header, where Apple's players look."""
    record = bytearray(hvcc + struct.pack(">BH", PREFIX_SEI, len(messages)))
    record[ARRAY_COUNT_BYTE] += 1
    return bytes(record) + b"".join(len(message).to_bytes(2) + message for message in messages)
