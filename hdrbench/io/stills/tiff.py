"""TIFF, whose samples may be integer codes, floating-point numbers or LogLuv."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip
from hdrbench.io import icc
from hdrbench.io.description import Description, Unsupported
from hdrbench.io.limits import check_size
from hdrbench.io.linear.floats import XYZ, open_floats
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import as_rgb
from hdrbench.io.stills import exif
from hdrbench.io.stills.stored import FAILURES, Stored, open_stored

_LOGARITHMIC = (PHOTOMETRIC.LOGL, PHOTOMETRIC.LOGLUV)
_CURVE_TOP = 65535  # of the TransferFunction tag


def open_tiff(path: Path, declared: Declared) -> Clip:
    """Open a TIFF file of one picture.

    Its colours are those of its ICC profile, else of TIFF's own colorimetry tags, else of its EXIF.
    Floating-point samples are linear unless a profile gives them a curve.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame.
    """
    with _only_page(path) as page:
        size, profile = (page.imagelength, page.imagewidth), page.iccprofile
        check_size(path, *size)
        turned = Description(orientation=Orientation.from_exif(page.tags.valueof("Orientation", 1)))
        if page.photometric in _LOGARITHMIC:
            coded = replace(turned, primaries=XYZ if page.photometric == PHOTOMETRIC.LOGLUV else None)
            return open_floats(path, size, coded, lambda: _log_luv_samples(path), declared)
        _check_layout(path, page)
        tags = _tags(page)
        profiled = icc.describe(profile) if profile else Description()
        description = Description.first_of(turned, profiled, exif.chromaticity_tags(tags))
        if np.dtype(page.dtype).kind == "f":
            return open_floats(path, size, description, lambda: _samples(path), declared)
        bits = page.bitspersample
        description = Description.first_of(description, _transfer_function(page), exif.describe(tags, bits))
        stored = Stored(path, size, bits, description, lambda: _samples(path), 2**bits - 1, profile)
        return open_stored(stored, declared)


@contextmanager
def _only_page(path: Path) -> Iterator[Any]:
    with reading(path, *FAILURES), TiffFile(path) as file:
        pages: list[Any] = [page for page in file.pages if not getattr(page, "subfiletype", 0)]
        if len(pages) > 1:
            raise InputError(f"{path}: holds {len(pages)} pictures. Save them as a folder of frames.")
        page = file.pages.first
        if not len(page.dataoffsets) == np.count_nonzero(page.databytecounts) == math.prod(page.chunked):
            raise ValueError("some of its strips or tiles are missing")  # the library would leave them black
        if max(np.add(page.dataoffsets, page.databytecounts)) > file.filehandle.size:
            raise ValueError("its pixels run past its end")
        yield page


def _check_layout(path: Path, page: Any) -> None:
    bits, kind = page.bitspersample, np.dtype(page.dtype).kind
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    grey_or_rgb = decoded_to_rgb or page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK)
    known_type = kind == "f" or (kind == "u" and 8 <= bits <= 16)
    if not (grey_or_rgb and known_type and page.samplesperpixel <= 4):
        held = f"{bits}-bit {PHOTOMETRIC(page.photometric).name} ({page.dtype})"
        raise InputError(f"{path}: holds {held}, not grey or RGB of 8 to 16 bits or floating point")


def _tags(page: Any) -> Image.Exif:
    """The page's tags in the form that EXIF has elsewhere, since EXIF is a TIFF directory."""
    tags = Image.Exif()
    tags.endian, tags.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
    tags.load_from_fp(page.parent.filehandle, page.offset)
    return tags


def _transfer_function(page: Any) -> Description:
    table = page.tags.valueof("TransferFunction")
    if table is None:
        return Description()
    light = np.reshape(table, (-1, 2**page.bitspersample))[0] / _CURVE_TOP
    curve = icc.fitting_curve(np.linspace(0, 1, len(light)), light)
    return Description(transfer=curve or Unsupported("the curve of its TransferFunction tag"))


def _samples(path: Path) -> np.ndarray:
    with _only_page(path) as page:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes × height × width × interleaved
    return as_rgb(planes.transpose(1, 2, 0, 3).reshape(*planes.shape[1:3], -1))


def _log_luv_samples(path: Path) -> np.ndarray:
    """XYZ from LogLuv, or Y from LogL. Only libtiff decodes these."""
    with reading(path, *FAILURES):
        return as_rgb(np.atleast_3d(imagecodecs.tiff_decode(path.read_bytes())))
