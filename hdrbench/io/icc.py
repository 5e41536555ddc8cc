"""What a picture's ICC profile says about its codes.

A profile's name proves nothing, so LittleCMS is asked what the profile does to a set of test colours.
Most profiles turn out to be three primaries and a plain curve, and become a `Description` like any
other tag. The rest, such as a printer's tables, are applied to the pixels by LittleCMS.
"""

import itertools
import math
import re
import struct
from functools import lru_cache
from io import BytesIO

import imagecodecs
import numpy as np
import torch
from PIL import ImageCms

from hdrbench.core.encoding import GAMUTS, Chromaticities, Curve, Gamut, Transfer
from hdrbench.imaging import colour
from hdrbench.io.description import Description, Unsupported

FAILURES = (ImageCms.PyCMSError, struct.error, RuntimeError)  # imagecodecs raises the last
CONVERTED = Description(primaries="rec2020", transfer=2.2)  # what `convert` gives
CONVERTED_TOP = 65535

_SPACES = {b"RGB ": "rgb", b"GRAY": "gray", b"CMYK": "cmyk"}
_TAG_COUNT_OFFSET, _TAG_ENTRY_SIZE = 128, 12
# Older HDR profiles have no cicp tag, and hold tables that tone-map for SDR programs.
_HDR_NAME = re.compile(r"(?<![a-z])(pq|hlg)(?![a-z])|2084|2100", re.IGNORECASE)
_RAMP = np.linspace(0, 1, 52)
_MIXTURES = np.array(list(itertools.product((0.0, 0.2, 0.6, 1.0), repeat=3)))
_RELATIVE_COLORIMETRIC = 1
_MATRIX_TOLERANCE = 0.003  # profiles of one colour space differ so much between makers
_CODE_TOLERANCE = 1 / 255


@lru_cache(maxsize=16)
def describe(profile: bytes) -> Description:
    """Work out the primaries and the curve of an ICC profile.

    Args:
        profile: The profile.

    Returns:
        What its `cicp` tag states, or else what it does to test colours. The transfer is `Unsupported`
        if that is not sRGB's curve or a power, the same for each channel.

    Example:
        >>> srgb = describe(imagecodecs.cms_profile("srgb"))
        >>> srgb.primaries, srgb.transfer
        ('rec709', 'srgb')
    """
    if (tagged := _cicp(profile)).transfer:
        return tagged
    unsupported = Unsupported(f"the curve of its ICC profile, {_name(profile)},")
    space = colour_space(profile)
    if space == "cmyk" or _HDR_NAME.search(_name(profile)):
        return Description(transfer=unsupported)
    grey = _to_xyz(_RAMP[:, None].repeat(3, 1), profile)[:, 1]
    transfer = fitting_curve(_RAMP, grey)
    if space == "gray":
        return Description("rec709", transfer or unsupported)
    primaries = _to_xyz(np.eye(3), profile)
    mixed = _to_xyz(_MIXTURES, profile) @ np.linalg.pinv(primaries)
    if not np.allclose(mixed, np.interp(_MIXTURES, _RAMP, grey), atol=_MATRIX_TOLERANCE):
        transfer = None  # its channels differ, or affect each other
    corners = np.vstack([primaries, primaries.sum(0)])
    xy = corners[:, :2] / corners.sum(1, keepdims=True).clip(min=1e-9)
    return Description(named_gamut(tuple(xy.ravel().tolist())), transfer or unsupported)


def needs_conversion(profile: bytes, overridden: bool) -> bool:
    """Whether a picture's pixels must go through `convert`.

    Args:
        profile: Its ICC profile.
        overridden: Whether the user states its transfer or primaries.

    Returns:
        True for CMYK, and for an SDR profile that a `Description` cannot express and that is in force.
    """
    if colour_space(profile) == "cmyk":
        return True
    if overridden or _cicp(profile).transfer or _HDR_NAME.search(_name(profile)):
        return False
    return isinstance(describe(profile).transfer, Unsupported)


def convert(codes: np.ndarray, top: int, profile: bytes) -> np.ndarray:
    """Apply a profile with LittleCMS, by the relative colorimetric intent.

    Args:
        codes: Height × width × RGB integers, or CMYK for a CMYK profile.
        top: The largest possible code.
        profile: The picture's ICC profile.

    Returns:
        Height × width × RGB codes up to `CONVERTED_TOP`, as `CONVERTED` describes them.
    """
    if top != np.iinfo(codes.dtype).max:
        codes = (codes * np.float32(CONVERTED_TOP / top)).round().astype(np.uint16)
    return _transform(codes, profile, make_profile(GAMUTS["rec2020"], 2.2), "rgb", np.uint16)


def make_profile(chromaticities: Chromaticities, curve: Curve | float) -> bytes:
    """Make the ICC profile of an RGB space.

    Args:
        chromaticities: The x and y of red, green, blue and white.
        curve: The name of its curve, or the exponent of a pure power.

    Returns:
        The profile.
    """
    red, green, blue, white = ([x, y, 1.0] for x, y in np.reshape(chromaticities, (4, 2)).tolist())
    if isinstance(curve, str):
        table = colour.code_table(curve)
        return imagecodecs.cms_profile(
            "rgb", whitepoint=white, primaries=red + green + blue, transferfunction=table
        )
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=red + green + blue, gamma=curve)


def colour_space(profile: bytes) -> str:
    """The kind of samples that a profile is for.

    Args:
        profile: The profile.

    Returns:
        `rgb`, `gray` or `cmyk`.
    """
    if profile[16:20] not in _SPACES:
        raise ValueError("its ICC profile is not one for RGB, grey or CMYK")
    return _SPACES[profile[16:20]]


def named_gamut(chromaticities: Chromaticities) -> Gamut | Chromaticities | Unsupported:
    """Recognise a display's gamut in chromaticities that a file has rounded, or adapted to another white.

    Args:
        chromaticities: The x and y of red, green, blue and white.

    Returns:
        The gamut's name, or else the chromaticities, or `Unsupported` if they span no colour space.

    Example:
        >>> named_gamut((0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.31271, 0.32902))
        'p3'
    """
    corners = np.reshape(chromaticities, (4, 2))
    if not (corners[3, 1] > 0 and abs(np.linalg.det(corners[:2] - corners[2])) > 1e-6):
        return Unsupported(f"the set of chromaticities {np.round(chromaticities, 4).tolist()}")
    displays: tuple[Gamut, ...] = ("rec709", "p3", "rec2020")
    for name in displays:
        if np.allclose(colour.conversion(chromaticities, GAMUTS[name]), np.eye(3), atol=_MATRIX_TOLERANCE):
            return name
    return chromaticities


def fitting_curve(signal: np.ndarray, light: np.ndarray) -> Transfer | float | None:
    """Recognise a tabulated curve.

    Args:
        signal: Rising values from 0 to 1.
        light: The linear value of each, from 0 to 1.

    Returns:
        `srgb` or the exponent of a power, if it gives the table within one 8-bit code, and else None.
    """
    if _looks_alike(light, colour.decode(torch.from_numpy(signal), "srgb").numpy()):
        return "srgb"
    middle = len(signal) // 2
    if not 0 < light[middle] < 1:
        return None
    gamma = round(math.log(light[middle]) / math.log(signal[middle]), 3)
    return gamma if _looks_alike(light, signal**gamma) else None


def _looks_alike(light: np.ndarray, other: np.ndarray) -> bool:
    first, second = (colour.encode(torch.from_numpy(each.clip(0)), "srgb") for each in (light, other))
    return torch.allclose(first, second, atol=_CODE_TOLERANCE)


def _name(profile: bytes) -> str:
    return ImageCms.getProfileDescription(BytesIO(profile)).strip()


def _cicp(profile: bytes) -> Description:
    """What the `cicp` tag of ICC.1:2022 states. Its matrix and range are for video, and are left out."""
    (count,) = struct.unpack_from(">I", profile, _TAG_COUNT_OFFSET)
    for index in range(count):
        name, offset = struct.unpack_from(">4sI", profile, _TAG_COUNT_OFFSET + 4 + _TAG_ENTRY_SIZE * index)
        if name == b"cicp":
            return Description.from_h273(*struct.unpack_from("8xBB", profile, offset))
    return Description()


def _to_xyz(signal: np.ndarray, profile: bytes) -> np.ndarray:
    """Colours × RGB to colours × XYZ, with the profile's white at D50."""
    picture = signal[None].astype(np.float32)
    return _transform(picture, profile, imagecodecs.cms_profile("xyz"), "xyz", np.float32)[0].astype(float)


def _transform(picture: np.ndarray, source: bytes, target: bytes, space: str, dtype: type) -> np.ndarray:
    source_space = colour_space(source)
    return imagecodecs.cms_transform(
        np.ascontiguousarray(picture[..., 0] if source_space == "gray" else picture),
        source,
        target,
        colorspace=source_space,
        outcolorspace=space,
        outdtype=dtype,
        intent=_RELATIVE_COLORIMETRIC,
    )
