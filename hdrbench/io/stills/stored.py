"""A still picture as its file stores it: each format's reader fills `Stored`, and `open_stored` reads it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np
from PIL import Image

from hdrbench.core.encoding import TOP_CODE, Chromaticities, Declared, Gamut
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io import icc
from hdrbench.io.description import Description, Unsupported
from hdrbench.io.signal import Signal
from hdrbench.io.stills.gain_metadata import AppleGain, IsoGain

# What the codec libraries, and our own parsers, raise for a damaged file.
FAILURES = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    av.FFmpegError,
    *icc.FAILURES,
)
VIDEO_BLACK, VIDEO_WHITE = 16, 235  # the 8-bit codes of a narrow-range signal


@dataclass(frozen=True)
class GainMap:
    """The decoded gain map of a photo.

    Attributes:
        signal: Height × width × 1 or 3 channels of float32 from 0 to 1. It covers the cropped and
            upright picture, often at a lower resolution.
        rule: How the signal turns SDR light into HDR light.
        primaries: The primaries in which the rule applies, if they are not the picture's own.
    """

    signal: np.ndarray
    rule: IsoGain | AppleGain
    primaries: Gamut | Chromaticities | Unsupported | None = None


@dataclass(frozen=True)
class Stored:
    """A still picture with integer samples, whose header has been read.

    Attributes:
        path: Its file.
        size: Its height and width as stored, before it is cropped and turned.
        bits: The depth of its samples.
        description: What the file states, combined by the precedence of its format.
        samples: Decodes it to height × width × R'G'B' as stored, or to CMYK under a CMYK profile.
        top: The largest code that `samples` can give.
        profile: Its ICC profile, unless something else in the file takes precedence.
        exif: Its EXIF block.
        gain_map: Decodes its gain map, if it has one.
        notes: What the reader had to assume or leave out.
    """

    path: Path
    size: tuple[int, int]
    bits: int
    description: Description
    samples: Callable[[], np.ndarray]
    top: int = TOP_CODE
    profile: bytes | None = None
    exif: Image.Exif | None = None
    gain_map: Callable[[], GainMap] | None = None
    notes: tuple[str, ...] = ()

    @property
    def shown_size(self) -> tuple[int, int]:
        """Its height and width once it is cropped and upright."""
        return self.description.shown_size(*self.size)

    @property
    def white_and_black(self) -> tuple[int, int]:
        """The codes for a signal of 1 and of 0."""
        if self.description.full_range is False:
            return VIDEO_WHITE << self.bits - 8, VIDEO_BLACK << self.bits - 8
        return self.top, 0

    def shown(self) -> np.ndarray:
        """Decode it to cropped and upright codes."""
        return self.description.shown(self.samples())


def resolved(stored: Stored, declared: Declared) -> tuple[Stored, Signal]:
    """Decide how a picture's codes are read.

    Args:
        stored: The picture.
        declared: What the user states, which overrides the file.

    Returns:
        The picture and the meaning of its codes. If only LittleCMS can apply its profile, the picture
        is one whose samples have been through that profile.
    """
    overridden = declared.transfer or declared.primaries
    if stored.profile and icc.needs_conversion(stored.profile, bool(overridden)):
        stored = _converted(stored, stored.profile)
    if stored.gain_map and stored.description.transfer is None:  # as the gain-map formats specify
        stored = replace(stored, description=replace(stored.description, transfer="srgb"))
    if stored.bits > 8 and stored.description.transfer == 1.0:  # 8 linear bits are too few to be HDR
        stored = replace(stored, description=replace(stored.description, transfer="linear"))
    return stored, Signal.described(stored.description, stored.bits, declared, stored.path)


def open_stored(stored: Stored, declared: Declared) -> Clip:
    """Make the clip of a still picture. For a photo with a gain map, that is its SDR side.

    Args:
        stored: The picture.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame, which is decoded when it is read.
    """
    stored, signal = resolved(stored, declared)
    clip = signal.still(stored.path, stored.shown_size, stored.shown, *stored.white_and_black)
    return replace(clip, notes=(*clip.notes, *stored.notes))


def _converted(stored: Stored, profile: bytes) -> Stored:
    def samples() -> np.ndarray:
        with reading(stored.path, *FAILURES):
            return icc.convert(stored.samples(), stored.top, profile)

    description = Description.first_of(icc.CONVERTED, stored.description)
    return replace(stored, description=description, samples=samples, top=icc.CONVERTED_TOP, profile=None)
