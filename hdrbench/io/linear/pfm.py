"""Portable float maps, colour or grey, in either byte order."""

import re
from pathlib import Path

import av
import numpy as np

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.description import Description
from hdrbench.io.frames import decode_image
from hdrbench.io.limits import check_size
from hdrbench.io.linear.floats import open_floats
from hdrbench.io.signal import as_rgb

_HEADER = re.compile(rb"(P[Ff])\s+(?:#.*\n\s*)*(\d{1,9})\s+(\d{1,9})\s+([-+.\deE]{1,25})\s")
_HEADER_BYTES = 1024


def open_pfm(path: Path, declared: Declared) -> Clip:
    """Open a PFM file, which states nothing about its colours and is read as linear Rec.709.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame.
    """
    with reading(path, ValueError), path.open("rb") as file:
        header = _HEADER.match(file.read(_HEADER_BYTES))
        if not header:
            raise ValueError("no PFM header")
        width, height = int(header[2]), int(header[3])
        check_size(path, height, width)
        size = height * width * (12 if header[1] == b"PF" else 4)
        # Windows may have ended the header with two bytes, where one is specified.
        start = path.stat().st_size - size
        spare_bytes = (0, 1) if header[0].endswith(b"\r") else (0,)
        if start - header.end() not in spare_bytes:
            raise ValueError(f"its size is not that of {width}×{height} pixels")
    plain_header = b"%s\n%d %d\n%s\n" % (header[1], width, height, header[4])

    def samples() -> np.ndarray:
        with reading(path, av.FFmpegError, ValueError):
            decoded = decode_image("pfm", plain_header + path.read_bytes()[start:]).to_ndarray()
        return as_rgb(np.atleast_3d(decoded))

    return open_floats(path, (height, width), Description(), samples, declared)
