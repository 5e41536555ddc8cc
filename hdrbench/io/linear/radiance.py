"""Radiance RGBE and XYZE. FFmpeg decodes the pixels and leaves the header's meaning to us."""

import math
import re
from pathlib import Path

import av
import numpy as np

from hdrbench.core.encoding import D65, Chromaticities, Declared
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.description import Description
from hdrbench.io.frames import decode_image
from hdrbench.io.limits import check_size
from hdrbench.io.linear.floats import XYZ, open_floats
from hdrbench.io.orientation import Orientation

_HEADER = re.compile(rb"#\?(.*?\n)\r?\n([-+][XY]) (\d{1,9}) ([-+][XY]) (\d{1,9})\r?\n", re.DOTALL)
_HEADER_BYTES = 1 << 16


def open_radiance(path: Path, declared: Declared) -> Clip:
    """Open a Radiance picture, undoing the EXPOSURE and COLORCORR lines of its header.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one upright frame.
    """
    with reading(path, ValueError), path.open("rb") as file:
        header = _HEADER.match(file.read(_HEADER_BYTES))
        if not header or header[2][1] == header[4][1]:
            raise ValueError("no Radiance header")
        gains, primaries = _gains(header[1]), _primaries(header[1])
    rows, columns, start, axes = int(header[3]), int(header[5]), header.end(), header.group(2, 4)
    check_size(path, rows, columns)
    orientation = Orientation(axes[0].endswith(b"X"), b"+Y" in axes, b"-X" in axes)

    def samples() -> np.ndarray:
        plain_header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (rows, columns)
        with reading(path, av.FFmpegError, ValueError):
            decoded = decode_image("hdr", plain_header + path.read_bytes()[start:]).to_ndarray()
        return decoded if (gains == 1).all() else decoded / gains

    return open_floats(
        path, (rows, columns), Description(primaries, orientation=orientation), samples, declared
    )


def _numbers(lines: bytes, name: bytes) -> list[list[float]]:
    """The numbers on each header line that sets `name`."""
    values = re.findall(rb"^%s=(.*)" % name, lines, re.MULTILINE)
    return [[float(word) for word in value.split()] for value in values]


def _gains(lines: bytes) -> np.ndarray:
    """What each channel was multiplied by before it was stored. The lines are cumulative."""
    gains = np.ones(3)
    for factors in _numbers(lines, b"EXPOSURE") + _numbers(lines, b"COLORCORR"):
        if len(factors) not in (1, 3) or not all(0 < factor < math.inf for factor in factors):
            raise ValueError("bad EXPOSURE or COLORCORR line")
        gains *= factors
    return gains.astype(np.float32)


def _primaries(lines: bytes) -> Chromaticities | None:
    if b"FORMAT=32-bit_rle_xyze" in lines:
        return XYZ
    stated = _numbers(lines, b"PRIMARIES")
    if not stated or not any(stated[-1][:6]):  # Photoshop writes zeros
        return None
    if len(stated[-1]) < 6:
        raise ValueError("bad PRIMARIES line")
    return (*stated[-1][:6], *D65)  # Radiance's own white is nominal: equal RGB is neutral
