"""Radiance RGBE. FFmpeg decodes the pixels and leaves the header's meaning to us."""

import math
import re
from pathlib import Path

import av
import numpy as np
import torch

from hdrbench.clip import Clip
from hdrbench.colour import to_rec709
from hdrbench.encoding import D65, GAMUTS, Declared
from hdrbench.errors import InputError, reading
from hdrbench.io.limits import check_size
from hdrbench.io.signal import decode_image

HEADER = re.compile(rb"#\?(.*?\n)\n([-+][XY]) (\d{1,9}) ([-+][XY]) (\d{1,9})\n", re.DOTALL)
HEADER_BYTES = 1 << 16


def open_radiance(path: Path, declared: Declared) -> Clip:
    with reading(path, ValueError), path.open("rb") as file:
        header = HEADER.match(file.read(HEADER_BYTES))
        if not header:
            raise ValueError("no Radiance header")
        exposure = math.prod(map(float, re.findall(rb"^EXPOSURE=(.*)", header[1], re.MULTILINE)))
        stated = re.findall(rb"^PRIMARIES=(.*)", header[1], re.MULTILINE)
        xy = [float(word) for word in stated[-1].split()[:6]] if stated else []
        if not 0 < exposure < math.inf or len(xy) not in (0, 6):
            raise ValueError("bad EXPOSURE or PRIMARIES line")
    if b"FORMAT=32-bit_rle_xyze" in header[1] or (header[2], header[4]) != (b"-Y", b"+X"):
        raise InputError(f"{path}: XYZE, flipped and rotated Radiance files are not supported")
    height, width, start = int(header[3]), int(header[5]), header.end()
    check_size(path, height, width)
    # Photoshop writes zeros for primaries. Radiance's own white is nominal: equal RGB is neutral.
    primaries = (*xy, *D65) if any(xy) and not declared.primaries else GAMUTS[declared.primaries or "rec709"]

    def read(_: int) -> np.ndarray:
        plain_header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (height, width)
        with reading(path, av.FFmpegError, ValueError):
            rgb = decode_image("hdr", plain_header + path.read_bytes()[start:]).to_ndarray()
            return to_rec709(torch.from_numpy(rgb) / exposure, primaries).contiguous().numpy()

    return Clip(str(path), 1, height, width, read)
