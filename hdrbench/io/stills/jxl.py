"""JPEG XL, which libjxl decodes."""

from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.boxes import boxes
from hdrbench.io.description import Description, Unsupported
from hdrbench.io.limits import IS_ANIMATION, check_size
from hdrbench.io.linear.floats import open_floats
from hdrbench.io.signal import as_rgb
from hdrbench.io.stills import jxl_header
from hdrbench.io.stills.picture import read_picture
from hdrbench.io.stills.stored import FAILURES, Stored, open_stored

_HIDDEN_PROFILE = Unsupported("an ICC profile within JPEG XL")  # imagecodecs does not hand it over
_PART_NUMBER_SIZE = 4  # at the start of a jxlp box


def open_jxl(path: Path, declared: Declared) -> Clip:
    """Open a JPEG XL picture, with the colours and the orientation that its codestream states.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame.
    """
    with reading(path, *FAILURES):
        codestream, kinds = _codestream(path.read_bytes())
        header = jxl_header.read_header(codestream)
    check_size(path, *header.size)
    if header.is_animation:
        raise InputError(f"{path}: {IS_ANIMATION}")
    has_map = "jhgm" in kinds
    if "jbrd" in kinds:  # a JPEG that was packed without loss, and comes back with all its metadata
        original = read_picture(path, lambda: _original_jpeg(path))
        clip, has_map = open_stored(original, declared), has_map or original.gain_map is not None
    else:
        clip = _open_codestream(path, header, declared)
    if has_map:
        return replace(clip, notes=(*clip.notes, "its gain map is left out, since none is read from JPEG XL"))
    return clip


def _open_codestream(path: Path, header: jxl_header.Header, declared: Declared) -> Clip:
    if header.colours is None and header.is_xyb:  # the decoder would give linear sRGB, cut to 8 bits
        raise InputError(f"{path}: lossy JPEG XL with an ICC profile is not supported. Save it as PNG.")
    colours = header.colours or Description(_HIDDEN_PROFILE, _HIDDEN_PROFILE)
    description, samples = replace(colours, orientation=header.orientation), partial(_samples, path)
    if header.is_float:
        return open_floats(path, header.size, description, samples, declared)
    if not 8 <= header.bits <= 16:
        raise InputError(f"{path}: holds {header.bits}-bit integers, not 8 to 16 bits or floating point")
    return open_stored(
        Stored(path, header.size, header.bits, description, samples, 2**header.bits - 1), declared
    )


def _codestream(data: bytes) -> tuple[bytes, set[str]]:
    """The codestream of a file, and the types of the boxes around it if it is in a container."""
    if data.startswith(jxl_header.SIGNATURE):
        return data, set()
    parts, kinds = [], set()
    for kind, start, end in boxes(BytesIO(data), 0, len(data)):
        kinds.add(kind)
        if kind == "jxlc":
            parts.append(data[start:end])
        elif kind == "jxlp":
            parts.append(data[start + _PART_NUMBER_SIZE : end])
    return b"".join(parts), kinds


def _original_jpeg(path: Path) -> bytes:
    with reading(path, *FAILURES):
        return bytes(imagecodecs.jpegxl_decode_jpeg(path.read_bytes(), numthreads=1))


def _samples(path: Path) -> np.ndarray:
    with reading(path, *FAILURES):
        samples = np.atleast_3d(imagecodecs.jpegxl_decode(path.read_bytes(), keeporientation=True))
        if samples.ndim > 3 or samples.shape[2] > 4:
            raise InputError(
                f"{path}: has layers, or channels beside colour and alpha, which are not supported"
            )
        return as_rgb(samples)
