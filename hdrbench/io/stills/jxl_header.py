"""The header of a JPEG XL codestream (ISO/IEC 18181-1).

imagecodecs decodes the pixels but does not say what they mean, so the header's fields are read here,
up to the colour encoding. A malformed header raises `ValueError`.
"""

from dataclasses import dataclass
from fractions import Fraction

from hdrbench.core.encoding import D65, GAMUTS, Chromaticities
from hdrbench.io.description import SRGB, Description, Unsupported
from hdrbench.io.icc import named_gamut
from hdrbench.io.orientation import Orientation

SIGNATURE = b"\xff\x0a"
LONGEST_HEADER = 1 << 14

# The standard's U32 fields: two bits choose one of four (offset, number of further bits).
_Choices = tuple[tuple[int, int], ...]
_ENUM = (0, 0), (1, 0), (2, 4), (18, 6)
_SIDE = (1, 9), (1, 13), (1, 18), (1, 30)
_PREVIEW_SIDE = (1, 6), (65, 8), (321, 10), (1345, 12)
_PREVIEW_EIGHTHS = (16, 0), (32, 0), (1, 5), (33, 9)
_INTEGER_BITS = (8, 0), (10, 0), (12, 0), (1, 6)
_FLOAT_BITS = (32, 0), (16, 0), (24, 0), (1, 6)
_EXTRA_CHANNELS = (0, 0), (1, 0), (2, 4), (1, 12)
_CHANNEL_SHIFT = (0, 0), (3, 0), (4, 0), (1, 3)
_NAME_LENGTH = (0, 0), (0, 4), (16, 5), (48, 10)
_MOSAIC_CHANNEL = (1, 0), (0, 2), (3, 4), (19, 8)
_COORDINATE = (0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)

_ASPECT_RATIOS = dict(enumerate(map(Fraction, ("1", "6/5", "4/3", "3/2", "16/9", "5/4", "2")), 1))
_ALPHA, _SPOT_COLOUR, _MOSAIC = 0, 2, 5  # kinds of extra channel
_RGB, _GREY = 0, 1
_CUSTOM = 2  # for the white and for the primaries
_WHITES: dict[int, Chromaticities] = {1: D65, 10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}
_PRIMARIES = {1: GAMUTS["rec709"][:6], 9: GAMUTS["rec2020"][:6], 11: GAMUTS["p3"][:6]}
_DCI_TRANSFER, _DCI_GAMMA = 17, 2.6


@dataclass(frozen=True)
class Header:
    """What a codestream states before its pixels.

    Attributes:
        size: The height and width as stored.
        orientation: What makes the picture upright.
        is_animation: Whether it has several frames. If so, the fields below are not read.
        bits: The depth of a sample.
        is_float: Whether samples are floating-point numbers.
        is_xyb: Whether it is coded in the lossy XYB space, and not as the original samples.
        colours: Its primaries and transfer, or None if an ICC profile states them.
    """

    size: tuple[int, int]
    orientation: Orientation
    is_animation: bool = False
    bits: int = 8
    is_float: bool = False
    is_xyb: bool = True
    colours: Description | None = SRGB


class _Bits:
    """A stream of fields, each with its lowest bit first."""

    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data, "little"), 8 * len(data)

    def take(self, count: int) -> int:
        self._left -= count
        if self._left < 0:
            raise ValueError("its header ends early")
        self._value, field = divmod(self._value, 1 << count)
        return field

    def flag(self) -> bool:
        return bool(self.take(1))

    def number(self, choices: _Choices) -> int:
        offset, count = choices[self.take(2)]
        return offset + self.take(count)


def read_header(codestream: bytes) -> Header:
    """Parse the start of a codestream.

    Args:
        codestream: At least its header, from the signature on.

    Returns:
        The header.
    """
    if not codestream.startswith(SIGNATURE):
        raise ValueError("no JPEG XL signature")
    stream = _Bits(codestream[len(SIGNATURE) : LONGEST_HEADER])
    size, orientation = _size(stream), Orientation()
    if stream.flag():  # everything else has its default
        return Header(size, orientation)
    if stream.flag():  # the rarer fields follow
        orientation = Orientation.from_exif(1 + stream.take(3))
        if stream.flag():  # a suggested size for display
            _size(stream)
        if stream.flag():
            _skip_preview(stream)
        if stream.flag():
            return Header(size, orientation, is_animation=True)
    bits, is_float = _depth(stream)
    stream.flag()  # whether 16 bits are enough for the decoder's buffers
    for _ in range(stream.number(_EXTRA_CHANNELS)):
        _skip_extra_channel(stream)
    is_xyb = stream.flag()
    return Header(size, orientation, False, bits, is_float, is_xyb, _colours(stream))


def _size(stream: _Bits) -> tuple[int, int]:
    in_eighths = stream.flag()

    def side() -> int:
        return 8 * (1 + stream.take(5)) if in_eighths else stream.number(_SIDE)

    height, ratio = side(), stream.take(3)
    return height, int(height * _ASPECT_RATIOS[ratio]) if ratio else side()


def _skip_preview(stream: _Bits) -> None:
    side = _PREVIEW_EIGHTHS if stream.flag() else _PREVIEW_SIDE
    stream.number(side)
    if not stream.take(3):  # without an aspect ratio, the width follows
        stream.number(side)


def _depth(stream: _Bits) -> tuple[int, bool]:
    if not stream.flag():
        return stream.number(_INTEGER_BITS), False
    bits = stream.number(_FLOAT_BITS)
    stream.take(4)  # how many of them are the exponent
    return bits, True


def _skip_extra_channel(stream: _Bits) -> None:
    if stream.flag():  # plain alpha
        return
    kind = stream.number(_ENUM)
    _depth(stream)
    stream.number(_CHANNEL_SHIFT)
    stream.take(8 * stream.number(_NAME_LENGTH))
    if kind == _ALPHA:
        stream.flag()  # whether it is premultiplied
    elif kind == _SPOT_COLOUR:
        stream.take(4 * 16)  # the colour, as four half floats
    elif kind == _MOSAIC:
        stream.number(_MOSAIC_CHANNEL)


def _colours(stream: _Bits) -> Description | None:
    if stream.flag():  # the default
        return SRGB
    if stream.flag():  # an ICC profile follows the header
        return None
    space = stream.number(_ENUM)
    if space not in (_RGB, _GREY):
        unsupported = Unsupported(f"JPEG XL's colour space {space}")
        return Description(unsupported, unsupported)
    white = _coordinates(stream, _WHITES, 2)
    primaries = named_gamut(_coordinates(stream, _PRIMARIES, 6) + white) if space == _RGB else "rec709"
    if stream.flag():  # a pure power, whose inverse is stored in ten-millionths
        return Description(primaries, round(1e7 / max(1, stream.take(24)), 4))
    code = stream.number(_ENUM)
    return Description(
        primaries, _DCI_GAMMA if code == _DCI_TRANSFER else Description.from_h273(1, code).transfer
    )


def _coordinates(stream: _Bits, named: dict[int, Chromaticities], count: int) -> Chromaticities:
    code = stream.number(_ENUM)
    if code in named:
        return named[code]
    if code != _CUSTOM:
        raise ValueError("its header names an unknown white or primaries")
    packed = [stream.number(_COORDINATE) for _ in range(count)]
    # Millionths, with the sign in the lowest bit.
    return tuple((-(value + 1) if value % 2 else value) / 2e6 for value in packed)
