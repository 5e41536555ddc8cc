"""Portable float maps, colour or grey, in either byte order."""

import re
from pathlib import Path

import av
import numpy as np

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.frames import decode_image
from hdrbench.io.limits import check_size
from hdrbench.io.linear import in_rec709, require_linear
from hdrbench.io.picture import as_rgb

HEADER = re.compile(rb"(P[Ff])\s+(?:#.*\n\s*)*(\d{1,9})\s+(\d{1,9})\s+([-+.\deE]{1,25})\s")
HEADER_BYTES = 1024


def open_pfm(path: Path, declared: Declared) -> Clip:
    require_linear(path, declared)
    with reading(path, ValueError), path.open("rb") as file:
        header = HEADER.match(file.read(HEADER_BYTES))
        if not header:
            raise ValueError("no PFM header")
        width, height = int(header[2]), int(header[3])
        check_size(path, height, width)
        size = height * width * (12 if header[1] == b"PF" else 4)
        # Windows may have ended the header with two bytes, where one is specified.
        start = path.stat().st_size - size
        if start - header.end() not in (0, int(header[0].endswith(b"\r"))):
            raise ValueError(f"its size is not that of {width}×{height} pixels")
    plain_header = b"%s\n%d %d\n%s\n" % (header[1], width, height, header[4])

    def read(_: int) -> np.ndarray:
        with reading(path, av.FFmpegError, ValueError):
            samples = decode_image("pfm", plain_header + path.read_bytes()[start:]).to_ndarray()
        return in_rec709(as_rgb(np.atleast_3d(samples)), declared)

    return Clip(str(path), 1, height, width, read)
