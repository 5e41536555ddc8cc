"""PNG and JPEG: 8 bits through Pillow, and 16 through FFmpeg, since Pillow drops the low byte."""

from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image, ImageOps

from hdrbench.clip import Clip
from hdrbench.encoding import DEFAULT_CURVE, Declared
from hdrbench.errors import InputError, reading
from hdrbench.io.limits import check_size
from hdrbench.io.signal import Signal, decode_image

FAILURES = (OSError, SyntaxError, ValueError, av.FFmpegError)
PNG_DEPTH_BYTE = 24
HEAD_BYTES = 1 << 16


def open_picture(path: Path, declared: Declared) -> Clip:
    with reading(path, *FAILURES), path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        try:
            image = Image.open(file, formats=["PNG", "JPEG"])
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: past the size limit ({error})") from error
        width, height = image.size
        check_size(path, height, width)
        tagged = b"cICP" in head.partition(b"IDAT")[0]
        if image.format == "PNG" and (head[PNG_DEPTH_BYTE] == 16 or tagged):
            return _open_deep(path, declared, height, width)
        # Pillow's PNG plugin would decode the pixels to look for a trailing orientation.
        if Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4:
            width, height = height, width
    if declared.transfer in ("linear", "pq", "hlg") or declared.primaries not in (None, "rec709"):
        raise InputError(f"{path}: an 8-bit picture is Rec.709 SDR, which is not what was stated for it")

    def read(_: int) -> np.ndarray:
        with reading(path, *FAILURES), Image.open(path, formats=["PNG", "JPEG"]) as image:
            codes = np.array(ImageOps.exif_transpose(image).convert("RGB"))
            if codes.shape[:2] != (height, width):
                raise ValueError("its orientation tag follows its pixels")
            return codes

    curve = declared.transfer or ("srgb" if "srgb" in image.info else DEFAULT_CURVE)
    return Clip(str(path), 1, height, width, read, curve)


def _open_deep(path: Path, declared: Declared, height: int, width: int) -> Clip:
    signal = Signal.of(decode_image("png", path.read_bytes()), declared, path)

    def read(_: int) -> np.ndarray:
        with reading(path, *FAILURES):
            return signal.pixels(decode_image("png", path.read_bytes()))

    return Clip(str(path), 1, height, width, read, signal.curve, not signal.curve, notes=signal.notes)
