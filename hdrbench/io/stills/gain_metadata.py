"""The rules by which a gain map turns SDR into HDR, and the ways in which files state them.

Malformed metadata raises `ValueError` or `struct.error`.
"""

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from hdrbench.imaging import colour

XMP_NAMESPACE = "http://ns.adobe.com/hdr-gain-map/1.0/"
APPLE_NAMESPACE = "http://ns.apple.com/HDRGainMap/1.0/"
APPLE_MAP_TYPE = b"urn:com:apple:photo:2020:aux:hdrgainmap"
DEFAULT_OFFSET = 1 / 64
MOST_STOPS = 64  # far beyond any display, and well within float32

_MULTICHANNEL, _BASE_PRIMARIES = 0x80, 0x40  # the flags of ISO 21496-1
_COMMON_DENOMINATOR = 0x08  # of a draft, which libultrahdr still writes
_DENOMINATOR = 1 << 20
_APPLE_HEADROOM_NOTE, _APPLE_GAIN_NOTE = 33, 48

Channels = tuple[float, ...]  # one value for all channels, or one each for red, green and blue


@dataclass(frozen=True)
class IsoGain:
    """The rule of ISO 21496-1 and Ultra HDR, at the full headroom.

    With the map's signal m, HDR = (SDR + `sdr_offset`) · 2^g − `hdr_offset`, where g runs from
    `lowest` to `highest` as m^(1/`gamma`) runs from 0 to 1.

    Attributes:
        lowest: The gain at a signal of 0, in stops.
        highest: The gain at a signal of 1, in stops.
        gamma: The exponent with which the map is encoded.
        sdr_offset: What is added to the SDR light, with white at 1.
        hdr_offset: What is taken from the result.
        headroom: How many stops above SDR white a display needs to show the whole gain.
        base_headroom: The same for the stored picture. It is 0 for SDR.
        in_base_primaries: Whether the rule applies in the stored picture's primaries, and not the HDR's.
    """

    lowest: Channels
    highest: Channels
    gamma: Channels = (1.0,)
    sdr_offset: Channels = (DEFAULT_OFFSET,)
    hdr_offset: Channels = (DEFAULT_OFFSET,)
    headroom: float = 1.0
    base_headroom: float = 0.0
    in_base_primaries: bool = True

    def __post_init__(self) -> None:
        every = self.lowest, self.highest, self.gamma, self.sdr_offset, self.hdr_offset
        in_range = all(abs(value) <= MOST_STOPS for values in every for value in values)
        if not in_range or any(len(values) not in (1, 3) for values in every) or min(self.gamma) <= 0:
            raise ValueError("the numbers of its gain map are missing or out of range")

    def apply(self, sdr: Tensor, signal: Tensor) -> Tensor:
        """Compute the HDR light.

        Args:
            sdr: Linear RGB on the last axis, with white at 1.
            signal: The map at the same size, from 0 to 1, with one channel or three.

        Returns:
            Linear RGB in the same units and primaries, not below 0.

        Example:
            >>> import torch
            >>> rule = IsoGain(lowest=(0,), highest=(2,), sdr_offset=(0,), hdr_offset=(0,))
            >>> rule.apply(torch.tensor([0.5, 0.25, 1.0]), torch.tensor([0.5])).tolist()
            [1.0, 0.5, 2.0]
        """
        lowest, highest, gamma = map(sdr.new_tensor, (self.lowest, self.highest, self.gamma))
        share = signal if set(self.gamma) == {1} else (signal.log2() / gamma).exp2_()
        gain = (lowest + (highest - lowest) * share).exp2_()
        hdr = (sdr + sdr.new_tensor(self.sdr_offset)) * gain - sdr.new_tensor(self.hdr_offset)
        return hdr.clamp_(min=0)

    @classmethod
    def from_binary(cls, data: bytes) -> IsoGain:
        """Parse the binary form of ISO 21496-1.

        Args:
            data: The metadata, from its version numbers on.

        Returns:
            The rule.
        """
        minimum_version, _, flags = struct.unpack_from(">HHB", data)
        if minimum_version:
            raise ValueError(f"its gain map needs version {minimum_version} of ISO 21496-1")
        count = 2 + 5 * (3 if flags & _MULTICHANNEL else 1)
        # Headrooms and gammas are unsigned, and the other numerators are signed.
        kinds = ("II" + "iiIii" * 3)[:count]
        if flags & _COMMON_DENOMINATOR:
            common, *numerators = struct.unpack_from(">I" + kinds, data, 5)
            fractions = [(numerator, common) for numerator in numerators]
        else:
            numbers = struct.unpack_from(">" + "".join(kind + "I" for kind in kinds), data, 5)
            fractions = list(zip(numbers[::2], numbers[1::2], strict=True))
        base_headroom, headroom, *rest = (top / bottom if bottom else math.nan for top, bottom in fractions)
        lowest, highest, gamma, sdr_offset, hdr_offset = (tuple(rest[start::5]) for start in range(5))
        in_base = bool(flags & _BASE_PRIMARIES)
        return cls(lowest, highest, gamma, sdr_offset, hdr_offset, headroom, base_headroom, in_base)

    @classmethod
    def from_xmp(cls, xmp: bytes) -> IsoGain:
        """Parse the XMP form of Ultra HDR and Adobe.

        Args:
            xmp: The XMP packet of the gain map's own picture.

        Returns:
            The rule, with the format's defaults for what is not stated.
        """

        def numbers(name: str, *default: float) -> Channels:
            return tuple(map(float, _xmp_values(xmp, XMP_NAMESPACE, name))) or default

        headrooms = numbers("HDRCapacityMax", 1)[0], numbers("HDRCapacityMin", 0)[0]
        if _xmp_values(xmp, XMP_NAMESPACE, "BaseRenditionIsHDR") == ["True"]:
            headrooms = headrooms[1], headrooms[0]
        return cls(
            numbers("GainMapMin", 0),
            numbers("GainMapMax"),
            numbers("Gamma", 1),
            numbers("OffsetSDR", DEFAULT_OFFSET),
            numbers("OffsetHDR", DEFAULT_OFFSET),
            *headrooms,
        )

    def to_binary(self) -> bytes:
        """The binary form of ISO 21496-1, for a rule that is the same in every channel."""
        values = (self.base_headroom, self.headroom, *self._single_values())
        fractions = (struct.pack(">iI", round(value * _DENOMINATOR), _DENOMINATOR) for value in values)
        return struct.pack(">HHB", 0, 0, _BASE_PRIMARIES) + b"".join(fractions)

    def to_xmp_attributes(self) -> str:
        """The attributes of Ultra HDR's XMP form, for a rule that is the same in every channel."""
        names = (
            "HDRCapacityMin",
            "HDRCapacityMax",
            "GainMapMin",
            "GainMapMax",
            "Gamma",
            "OffsetSDR",
            "OffsetHDR",
        )
        values = (self.base_headroom, self.headroom, *self._single_values())
        numbers = " ".join(f'hdrgm:{name}="{value:.6f}"' for name, value in zip(names, values, strict=True))
        return f'xmlns:hdrgm="{XMP_NAMESPACE}" hdrgm:Version="1.0" {numbers} hdrgm:BaseRenditionIsHDR="False"'

    def _single_values(self) -> tuple[float, ...]:
        return self.lowest[0], self.highest[0], self.gamma[0], self.sdr_offset[0], self.hdr_offset[0]


@dataclass(frozen=True)
class AppleGain:
    """Apple's rule: HDR = SDR · (1 + (`headroom` − 1) · m), with the map m decoded by the sRGB curve.

    Attributes:
        headroom: The largest gain, as a ratio.
    """

    headroom: float

    def __post_init__(self) -> None:
        if not 0 < self.headroom <= 2.0**MOST_STOPS:
            raise ValueError("the headroom of its gain map is out of range")

    def apply(self, sdr: Tensor, signal: Tensor) -> Tensor:
        """Compute the HDR light.

        Args:
            sdr: Linear RGB on the last axis, with white at 1.
            signal: The map at the same size, from 0 to 1, with one channel.

        Returns:
            Linear RGB in the same units and primaries.

        Example:
            >>> import torch
            >>> AppleGain(headroom=4).apply(torch.tensor([0.5, 0.25, 1.0]), torch.ones(1)).round().tolist()
            [2.0, 1.0, 4.0]
        """
        return sdr * (1 + (self.headroom - 1) * colour.decode(signal, "srgb"))

    @classmethod
    def stated(cls, xmp: bytes, notes: Mapping[int, float]) -> AppleGain:
        """Find the headroom, which newer iPhones state and older ones imply by two maker notes.

        Args:
            xmp: The XMP packet of the gain map's own picture.
            notes: The photo's maker notes, by tag.

        Returns:
            The rule.
        """
        if headroom := _xmp_values(xmp, APPLE_NAMESPACE, "HDRGainMapHeadroom"):
            return cls(float(headroom[0]))
        if _APPLE_HEADROOM_NOTE not in notes:
            raise ValueError("neither XMP nor the maker notes state the headroom of its gain map")
        gain = notes.get(_APPLE_GAIN_NOTE, 0.0)
        # The four straight lines of Apple's "Applying Apple HDR effect to your photos".
        if notes[_APPLE_HEADROOM_NOTE] < 1:
            stops = -20 * gain + 1.8 if gain <= 0.01 else -0.101 * gain + 1.601
        else:
            stops = -70 * gain + 3 if gain <= 0.01 else -0.303 * gain + 2.303
        return cls(2 ** min(max(stops, 0), MOST_STOPS))


def _xmp_values(xmp: bytes, namespace: str, name: str) -> list[str]:
    """A property of an XMP packet, which may be an attribute, an element or a list of elements."""
    text = xmp.decode(errors="replace")
    declaration = re.search(rf"xmlns:(\w+)\s*=\s*[\"']{re.escape(namespace)}[\"']", text)
    if not declaration:
        return []
    tag = f"{declaration[1]}:{name}"
    if attribute := re.search(rf"\b{tag}\s*=\s*[\"']([^\"']*)", text):
        return [attribute[1].strip()]
    content = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
    return re.sub(r"<[^<>]*>", " ", content).split()
