"""Radiance RGBE and XYZE. FFmpeg decodes the pixels and leaves the header's meaning to us."""

import math
import re
from pathlib import Path

import av
import numpy as np

from hdrbench.core.encoding import D65, Declared
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.frames import decode_image
from hdrbench.io.limits import check_size
from hdrbench.io.linear import in_rec709, require_linear
from hdrbench.io.orientation import Orientation

HEADER = re.compile(rb"#\?(.*?\n)\r?\n([-+][XY]) (\d{1,9}) ([-+][XY]) (\d{1,9})\r?\n", re.DOTALL)
HEADER_BYTES = 1 << 16
XYZ = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)


def open_radiance(path: Path, declared: Declared) -> Clip:
    require_linear(path, declared)
    with reading(path, ValueError), path.open("rb") as file:
        header = HEADER.match(file.read(HEADER_BYTES))
        if not header or header[2][1] == header[4][1]:
            raise ValueError("no Radiance header")
        exposure = math.prod(map(float, re.findall(rb"^EXPOSURE=(.*)", header[1], re.MULTILINE)))
        stated = re.findall(rb"^PRIMARIES=(.*)", header[1], re.MULTILINE)
        xy = [float(word) for word in stated[-1].split()[:6]] if stated else []
        if not 0 < exposure < math.inf or len(xy) not in (0, 6):
            raise ValueError("bad EXPOSURE or PRIMARIES line")
    rows, columns, start, axes = int(header[3]), int(header[5]), header.end(), header.group(2, 4)
    check_size(path, rows, columns)
    orientation = Orientation(axes[0].endswith(b"X"), b"+Y" in axes, b"-X" in axes)
    # Photoshop writes zeros for primaries. Radiance's own white is nominal: equal RGB is neutral.
    primaries = XYZ if b"FORMAT=32-bit_rle_xyze" in header[1] else (*xy, *D65) if any(xy) else None

    def read(_: int) -> np.ndarray:
        plain_header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (rows, columns)
        with reading(path, av.FFmpegError, ValueError):
            rgb = decode_image("hdr", plain_header + path.read_bytes()[start:]).to_ndarray()
            return orientation.upright(
                in_rec709(rgb if exposure == 1 else rgb / exposure, declared, primaries)
            )

    return Clip(str(path), 1, *orientation.size(rows, columns), read)
