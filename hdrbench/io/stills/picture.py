"""JPEG, PNG, WebP and BMP, which Pillow decodes."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.errors import InputError, reading
from hdrbench.io import icc
from hdrbench.io.description import Description
from hdrbench.io.limits import IS_ANIMATION, check_size
from hdrbench.io.stills import exif, jpeg, png
from hdrbench.io.stills.gain_metadata import (
    APPLE_MAP_TYPE,
    APPLE_NAMESPACE,
    XMP_NAMESPACE,
    AppleGain,
    IsoGain,
)
from hdrbench.io.stills.stored import FAILURES, GainMap, Stored

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP")
_JPEG_FORMATS = ("JPEG", "MPO")  # Pillow calls a JPEG that holds several pictures MPO
_MAP_SIGNS = (XMP_NAMESPACE.encode(), APPLE_NAMESPACE.encode(), APPLE_MAP_TYPE)


def read_picture(path: Path, content: Callable[[], bytes] | None = None) -> Stored:
    """Read the header of a JPEG, PNG, WebP or BMP picture.

    Its colours are those of PNG's own chunks, else of its ICC profile, else of its EXIF.

    Args:
        path: The file.
        content: Gives the picture's bytes, if they are not the file's own.

    Returns:
        The picture.
    """
    with _opened(path, content) as image:
        if image.format not in _JPEG_FORMATS and getattr(image, "is_animated", False):
            raise InputError(f"{path}: {IS_ANIMATION}")
        colours, profile, bits = _own_colours(path, image)
        is_cmyk = profile is not None and icc.colour_space(profile) == "cmyk"
        if is_cmyk and image.mode != "CMYK":
            raise InputError(f"{path}: has an ICC profile for CMYK, but its pixels are {image.mode}")
        tags = Image.Image.getexif(image)  # the PNG plugin's own method would decode the pixels
        description = Description.first_of(colours, exif.describe(tags, bits))

        def samples() -> np.ndarray:
            with _opened(path, content) as image:
                if bits > 8:
                    return png.deep_samples(path)
                image.info.pop("transparency", None)
                return np.array(image if is_cmyk or image.mode == "RGB" else image.convert("RGB"))

        stored = Stored(
            path, (image.height, image.width), bits, description, samples, 2**bits - 1, profile, tags
        )
        header = b"".join(segment for _, segment in getattr(image, "applist", []))  # only a JPEG has one
        return _with_gain_map(stored, header, content or path.read_bytes, tags)


def as_jpeg(codes: np.ndarray, quality: int) -> np.ndarray:
    """Encode a picture as a JPEG with chroma at full resolution.

    Args:
        codes: Grey or RGB, as uint8.
        quality: The quality on libjpeg's scale, from 1 to 100.

    Returns:
        The bytes of the file, as an array.
    """
    return np.frombuffer(_jpeg_bytes(codes, quality=quality, subsampling=0), np.uint8)


def through_jpeg(codes: np.ndarray, quality: int) -> np.ndarray:
    """Give a picture the artefacts of JPEG, with 4:2:0 chroma.

    Args:
        codes: Height × width × RGB, as uint8.
        quality: The quality on libjpeg's scale, from 1 to 100.

    Returns:
        The codes after encoding and decoding.
    """
    return np.array(Image.open(BytesIO(_jpeg_bytes(codes, quality=quality))))


def _jpeg_bytes(codes: np.ndarray, **options: Any) -> bytes:
    stored = BytesIO()
    Image.fromarray(codes).save(stored, "JPEG", **options)
    return stored.getvalue()


@contextmanager
def _opened(path: Path, content: Callable[[], bytes] | None) -> Iterator[Image.Image]:
    """The header of a picture that is within our own size limit, which lies below Pillow's."""
    with reading(path, *FAILURES):
        try:
            with warnings.catch_warnings(action="ignore"):  # of a large picture, or a stale index of pictures
                image = Image.open(BytesIO(content()) if content else path, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: past the size limit ({error})") from error
        with image:
            check_size(path, image.height, image.width)
            yield image


def _own_colours(path: Path, image: Image.Image) -> tuple[Description, bytes | None, int]:
    """What a picture states apart from EXIF, its ICC profile if that is in force, and its depth."""
    profile = image.info.get("icc_profile") or None
    if image.format != "PNG":
        return icc.describe(profile) if profile else Description(), profile, 8
    chunks = png.read_chunks(path)
    if b"eXIf" in chunks:  # Pillow has not seen one that follows the pixels
        image.info["exif"] = chunks[b"eXIf"]
    return png.describe(chunks, profile), None if b"cICP" in chunks else profile, png.depth(chunks)


def _map_picture(data: bytes) -> jpeg.Jpeg | None:
    _, *others = jpeg.pictures(data)
    for picture in others:
        if picture.metadata(jpeg.ISO_GAIN) or any(sign in picture.metadata(jpeg.XMP) for sign in _MAP_SIGNS):
            return picture
    return None


def _rule(picture: jpeg.Jpeg, tags: Image.Exif) -> IsoGain | AppleGain:
    """ISO 21496-1 takes precedence over the older forms, which files often carry as well."""
    if binary := picture.metadata(jpeg.ISO_GAIN):
        return IsoGain.from_binary(binary)
    xmp = picture.metadata(jpeg.XMP)
    if XMP_NAMESPACE.encode() in xmp:
        return IsoGain.from_xmp(xmp)
    return AppleGain.stated(xmp, exif.apple_notes(tags))


def _with_gain_map(stored: Stored, header: bytes, content: Callable[[], bytes], tags: Image.Exif) -> Stored:
    """Add what decodes a JPEG's gain map, if it has one. The file's bytes are not kept until then."""
    path, is_announced = stored.path, XMP_NAMESPACE.encode() in header or jpeg.ISO_GAIN in header
    if not is_announced and jpeg.MULTI_PICTURE not in header:  # the rest of the file need not be read
        return stored
    if not _map_picture(content()):
        if is_announced:
            return replace(stored, notes=("its header announces a gain map, but the file holds none",))
        return stored

    def decode() -> GainMap:
        with reading(path, *FAILURES):
            picture = _map_picture(content())
            if not picture:
                raise ValueError("its gain map is gone")
            rule = _rule(picture, tags)
        with _opened(path, picture.__bytes__) as image:
            codes, profile = np.atleast_3d(np.array(image)), image.info.get("icc_profile")
            has_own_primaries = profile and isinstance(rule, IsoGain) and not rule.in_base_primaries
            primaries = icc.describe(profile).primaries if has_own_primaries else None
        return GainMap(stored.description.shown(codes[..., :3]) / np.float32(TOP_CODE), rule, primaries)

    return replace(stored, gain_map=decode)
