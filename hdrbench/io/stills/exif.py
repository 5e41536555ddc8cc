"""What EXIF says about a picture. Cameras state their colour space here, often with no ICC profile."""

import struct
import warnings

from PIL import Image
from PIL.ExifTags import IFD, Base, Interop

from hdrbench.core.encoding import D65
from hdrbench.io.description import ADOBE_RGB, SRGB, Description, Unsupported
from hdrbench.io.icc import named_gamut
from hdrbench.io.orientation import Orientation

_BY_COLOUR_SPACE = {1: SRGB, 2: ADOBE_RGB}  # 2 is not in the standard, but some cameras write it
_BY_DCF_RULE = {"R98": SRGB, "R03": ADOBE_RGB}
_APPLE_NOTES, _APPLE_NOTES_START = b"Apple iOS\0", 14
_SIGNED_RATIONAL, _ENTRY_SIZE = 10, 12


def parse(block: bytes) -> Image.Exif:
    """Parse an EXIF block.

    Args:
        block: Its bytes, from the TIFF header on.

    Returns:
        Its tags.
    """
    exif = Image.Exif()
    exif.load(block)
    return exif


def describe(exif: Image.Exif, bits: int) -> Description:
    """Collect what EXIF states about a picture's colours and orientation.

    Args:
        exif: The tags.
        bits: The depth of the picture's samples.

    Returns:
        The orientation, and the colour space by the rules of DCF 2.0. Editors copy a camera's EXIF
        into whatever they export, so it does not settle whether more than 8 bits are SDR or HDR.
    """
    camera, interoperability = _camera_tags(exif)
    by_rule = _BY_DCF_RULE.get(interoperability.get(Interop.InteropIndex, ""), Description())
    named = _BY_COLOUR_SPACE.get(camera.get(Base.ColorSpace, 0), by_rule)
    gamma = float(camera.get(Base.Gamma, 0))
    if bits > 8 and (named.transfer or gamma > 0):
        named = Description(transfer=only_sign_of_depth("an EXIF colour space", bits))
    return Description.first_of(
        named,
        chromaticity_tags(exif),
        Description(transfer=gamma if gamma > 0 else None),
        Description(orientation=Orientation.from_exif(exif.get(Base.Orientation, 1))),
    )


def chromaticity_tags(exif: Image.Exif) -> Description:
    """Read the PrimaryChromaticities and WhitePoint tags, which EXIF shares with TIFF.

    Args:
        exif: The tags.

    Returns:
        The primaries, if they are stated.
    """
    stated = (*exif.get(Base.PrimaryChromaticities, ()), *exif.get(Base.WhitePoint, D65))
    return Description(named_gamut(tuple(map(float, stated))) if len(stated) == 8 else None)


def only_sign_of_depth(tag: str, bits: int) -> Unsupported:
    """Name a tag that is too weak to settle what a deep picture holds.

    Args:
        tag: What the file has.
        bits: The depth of its samples.

    Returns:
        A transfer that is refused unless the user states one.
    """
    return Unsupported(f"{tag} is found on PQ, HLG and SDR files alike, so reading {bits} bits by it alone")


def apple_notes(exif: Image.Exif) -> dict[int, float]:
    """Read the numbers in an iPhone's maker notes.

    Args:
        exif: The tags.

    Returns:
        The notes that are fractions, by tag. There are none for other cameras.
    """
    notes = _camera_tags(exif)[0].get(Base.MakerNote, b"")
    if not notes.startswith(_APPLE_NOTES):
        return {}
    (count,) = struct.unpack_from(">H", notes, _APPLE_NOTES_START)
    numbers = {}
    for index in range(count):
        tag, kind, _, offset = struct.unpack_from(
            ">HHII", notes, _APPLE_NOTES_START + 2 + _ENTRY_SIZE * index
        )
        if kind == _SIGNED_RATIONAL:
            numerator, denominator = struct.unpack_from(">ii", notes, offset)
            if denominator:
                numbers[tag] = numerator / denominator
    return numbers


def _camera_tags(exif: Image.Exif) -> tuple[dict, dict]:
    """The Exif directory and the Interoperability directory within it."""
    with warnings.catch_warnings(action="ignore"):  # editors often leave a maker's own tags damaged
        camera = exif.get_ifd(IFD.Exif) if IFD.Exif in exif else {}
        return camera, exif.get_ifd(IFD.Interop) if IFD.Interop in camera else {}
