"""TIFF: floating-point samples are linear light, and integers are codes."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tifffile import PHOTOMETRIC, TiffFile

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip
from hdrbench.io import icc
from hdrbench.io.limits import check_size
from hdrbench.io.linear import in_rec709, require_linear
from hdrbench.io.orientation import Orientation
from hdrbench.io.picture import as_rgb, profiled, still
from hdrbench.io.signal import Signal

FAILURES = (
    OSError,
    ValueError,
    RuntimeError,
    LookupError,
    ArithmeticError,
    TypeError,
    struct.error,
    *icc.FAILURES,
)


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


def open_tiff(path: Path, declared: Declared) -> Clip:
    with _only_page(path) as page:
        check_size(path, page.imagelength, page.imagewidth)
        bits, kind, profile = page.bitspersample, np.dtype(page.dtype).kind, page.iccprofile
        plain = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK) and page.samplesperpixel <= 4
        if not plain or not (kind == "f" or (kind == "u" and 8 <= bits <= 16)):
            held = f"{bits}-bit {PHOTOMETRIC(page.photometric).name} ({page.dtype})"
            raise InputError(f"{path}: holds {held}, not grey or RGB of 8 to 16 bits or floating point")
        orientation = Orientation.from_exif(page.tags.valueof("Orientation", 1))
        size = orientation.size(page.imagelength, page.imagewidth)
        if kind == "f":
            require_linear(path, declared)
            unused = profile and not declared.primaries and "srgb" not in icc.description(profile).lower()
            if unused:
                name = icc.description(profile)
                raise InputError(f"{path}: its ICC profile is {name}. State its primaries with --primaries.")
            return Clip(str(path), 1, *size, lambda _: in_rec709(_samples(path, orientation), declared))
        if profile:
            signal, profile = profiled(profile, bits, declared, path)
        else:
            signal = Signal.of(bits, *icc.UNKNOWN_TAGS, declared, path)

    def read(_: int) -> np.ndarray:
        codes = _samples(path, orientation)
        if profile:
            with reading(path, *FAILURES):
                codes = np.array(icc.to_srgb(Image.fromarray(codes), profile))
        return signal.decode(codes, 2**bits - 1)

    return still(path, size, read, signal)


def _samples(path: Path, orientation: Orientation) -> np.ndarray:
    with _only_page(path) as page:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes × height × width × interleaved
    return orientation.upright(as_rgb(planes.transpose(1, 2, 0, 3).reshape(*planes.shape[1:3], -1)))
