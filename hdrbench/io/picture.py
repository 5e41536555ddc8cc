"""PNG, JPEG, WebP and BMP. Pillow reads every header, and all pixels but 16-bit ones, which it would cut."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from PIL import ExifTags, Image

from hdrbench.core.encoding import Curve, Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging.clip import Clip
from hdrbench.io import icc
from hdrbench.io.frames import decode_image
from hdrbench.io.limits import check_size
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import STATE_IT, TRANSFERS, UNSPECIFIED, Signal

FAILURES = (OSError, SyntaxError, ValueError, RuntimeError, av.FFmpegError, *icc.FAILURES)
FORMATS = ("PNG", "JPEG", "WEBP", "BMP")
PNG_DEPTH_BYTE = 24
CICP_CHUNK = re.compile(rb"\x00\x00\x00\x04cICP(....)", re.DOTALL)
GAMMA_TAGS = {2.2: 4, 2.4: 1, 1.961: 1}  # FFmpeg writes the last for frames of BT.709 video
# A quarter of the time of zlib's default level, for files that are a tenth larger.
PNG_OPTIONS = {"compression_level": "1", "pred": "paeth"}


@contextmanager
def opened(path: Path, formats: tuple[str, ...] = FORMATS) -> Iterator[Image.Image]:
    """The header of a picture that is within our own limit, which lies below Pillow's."""
    with reading(path, *FAILURES):
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(path, formats=formats)
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: past the size limit ({error})") from error
        with image:
            check_size(path, image.height, image.width)
            yield image


def _orientation(image: Image.Image) -> Orientation:
    # Pillow's PNG plugin would decode the pixels to look for a trailing tag.
    return Orientation.from_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def open_picture(path: Path, declared: Declared) -> Clip:
    with opened(path) as image, path.open("rb") as file:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise InputError(f"{path}: is an animation. Save it as a video, or as a folder of frames.")
        chunks = file.read(cast(Any, image).tile[0].offset) if image.format == "PNG" else b""
        bits = max(8, chunks[PNG_DEPTH_BYTE]) if chunks else 8
        orientation, size = _orientation(image), (image.height, image.width)
        if cicp := CICP_CHUNK.search(chunks):
            primaries, transfer, _, full_range = cicp[1]
            signal, profile = Signal.of(bits, transfer, primaries, declared, path), None
        elif image.info.get("icc_profile"):
            signal, profile = profiled(image.info["icc_profile"], bits, declared, path)
        else:
            signal, profile = Signal.of(bits, *_png_tags(image, declared, path), declared, path), None
    white, black = (235 << bits - 8, 16 << bits - 8) if cicp and not full_range else (2**bits - 1, 0)

    def read(_: int) -> np.ndarray:
        with opened(path) as image:
            if bits > 8:
                codes = _deep_codes(decode_image("png", path.read_bytes()))
            else:
                codes = np.array(icc.to_srgb(image, profile) if profile else _without_alpha(image))
            if _orientation(image) != orientation:
                raise ValueError("its orientation tag follows its pixels")
        return orientation.upright(signal.decode(codes, white, black))

    return still(path, orientation.size(*size), read, signal)


def still(path: Path, size: tuple[int, int], read: Any, signal: Signal) -> Clip:
    return Clip(str(path), 1, *size, read, signal.curve, signal.absolute, notes=signal.notes)


def profiled(profile: bytes, bits: int, declared: Declared, path: Path) -> tuple[Signal, bytes | None]:
    """The signal of a picture with an ICC profile, and the profile if its pixels must go through it first."""
    tags, name = icc.h273_tags(profile), icc.description(profile)
    if tags != icc.UNKNOWN_TAGS or declared.primaries or (declared.transfer and bits > 8):
        return Signal.of(bits, *tags, declared, path), None
    if bits > 8:
        raise InputError(f"{path}: its ICC profile, {name}, does not name its transfer curve. {STATE_IT}")
    signal = Signal.of(bits, *icc.SRGB_TAGS, declared, path)
    note = f"its colours are converted from {name} to sRGB, and clipped to it"
    return Signal(signal.transfer, signal.primaries, (note,)), profile


def _png_tags(image: Image.Image, declared: Declared, path: Path) -> tuple[int, int]:
    if "srgb" in image.info:
        return icc.SRGB_TAGS
    # Writers put a gAMA chunk into 16-bit files whatever they hold.
    if not image.info.get("gamma") or declared.transfer or "16" in str(cast(Any, image).tile[0].args):
        return icc.UNKNOWN_TAGS
    gamma = 1 / image.info["gamma"]
    for known, tag in GAMMA_TAGS.items():
        if math.isclose(gamma, known, rel_tol=0.01):
            return tag, UNSPECIFIED
    raise InputError(f"{path}: its gamma of {gamma:.2f} is not that of a supported curve. {STATE_IT}")


def _without_alpha(image: Image.Image) -> Image.Image:
    image.info.pop("transparency", None)
    return image if image.mode == "RGB" else image.convert("RGB")


def _deep_codes(frame: av.VideoFrame) -> np.ndarray:
    plane = frame.planes[0]
    rows = np.frombuffer(cast(bytes, plane), ">u2").reshape(frame.height, -1)
    count = len(frame.format.components)
    return as_rgb(rows[:, : count * frame.width].reshape(frame.height, frame.width, count))


def as_rgb(samples: np.ndarray) -> np.ndarray:
    """Height × width × grey or RGB, with or without alpha."""
    return samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1].repeat(3, 2)


def write_png(path: Path, codes: np.ndarray, curve: Curve) -> None:
    """Write 8-bit codes, tagged with their curve."""
    frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(codes), "rgb24")
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = frame.height, frame.width, "rgb24"
    encoder.options, encoder.thread_count = dict(PNG_OPTIONS), 1
    for tagged in (frame, encoder):
        tagged.color_trc = next(tag for tag, name in TRANSFERS.items() if name == curve)
        tagged.color_primaries = 1
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode())))


def as_jpeg(codes: np.ndarray) -> np.ndarray:
    """The bytes of a JPEG file that loses little, of grey or RGB codes."""
    stored = BytesIO()
    Image.fromarray(codes).save(stored, "JPEG", quality=95, subsampling=0)
    return np.frombuffer(stored.getvalue(), np.uint8)


def through_jpeg(codes: np.ndarray, quality: int) -> np.ndarray:
    stored = BytesIO()
    Image.fromarray(codes).save(stored, "JPEG", quality=quality)
    return np.array(Image.open(stored))
