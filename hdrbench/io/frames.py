"""From frames as FFmpeg decodes them to cropped, upright RGB."""

import math
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import av
import numpy as np

from hdrbench.core.encoding import GAMUTS, TOP_CODE, Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging import colour
from hdrbench.io import icc, ycbcr
from hdrbench.io.description import Crop, Description, Siting, Unsupported
from hdrbench.io.orientation import Orientation
from hdrbench.io.signal import FINEST_CODE, Signal
from hdrbench.io.ycbcr import Coding, Planes

TALLEST_SD = 576
SITINGS = dict(enumerate(Siting, 1))  # by FFmpeg's codes
FULL_RANGES = {ycbcr.LIMITED_RANGE: False, ycbcr.FULL_RANGE: True}
IDENTITY, YCGCO, FROM_PRIMARIES = 0, 8, 12  # H.273 matrix codes
MATRIX_NAMES = {ycbcr.BT709: "BT.709", ycbcr.BT601: "BT.601", ycbcr.BT2020: "BT.2020"}
UNSUPPORTED_MATRICES = {
    10: "BT.2020 with constant luminance",
    11: "SMPTE ST 2085",
    13: "constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
UNSUPPORTED_LAYOUTS = ("xyz", "bayer", "f16", "f32", "32le", "32be")  # parts of FFmpeg's names
DOLBY_PROFILE_BYTE, DOLBY_IPT_PROFILE = 2, 5


def decode_image(codec: str, data: bytes) -> av.VideoFrame:
    """Decode a whole image file without a demuxer, which would cut some valid Radiance files in two.

    Args:
        codec: FFmpeg's name for the decoder.
        data: The file's bytes.

    Returns:
        Its picture.
    """
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    frames = decoder.decode(av.Packet(data)) or decoder.decode(None)
    if not frames:
        raise ValueError("no picture")
    return frames[0]


def frame_description(frame: av.VideoFrame) -> Description:
    """Read what a decoded frame's bitstream states.

    Args:
        frame: The frame.

    Returns:
        Its colour tags, range and siting. Decoders report limited range and siting on the left also
        where the bitstream states nothing.
    """
    tags = _tags(frame.color_primaries, frame.color_trc, frame.colorspace, frame.color_range)
    return replace(tags, siting=SITINGS.get(frame.chroma_location))


def container_description(stream: av.VideoStream, path: Path) -> Description:
    """Read what a container states about a stream. Call this before decoding, which overwrites it.

    Args:
        stream: The stream.
        path: Its file, for messages.

    Returns:
        Its colour tags, or else those of its ICC profile; and its range, siting, crop and orientation.
    """
    decoder = stream.codec_context
    side_data = decoder.coded_side_data
    if "dovi_conf" in side_data and side_data["dovi_conf"][DOLBY_PROFILE_BYTE] == DOLBY_IPT_PROFILE:
        raise InputError(f"{path}: Dolby Vision profile 5, which has no HDR10 or HLG layer, is not supported")
    tags = _tags(decoder.color_primaries, decoder.color_trc, decoder.colorspace, decoder.color_range)
    orientation = _orientation(side_data.get("display_matrix"), path)
    places = [replace(tags, siting=SITINGS.get(decoder.chroma_sample_location), orientation=orientation)]
    if "frame_cropping" in side_data:
        places.append(Description(crop=Crop(*struct.unpack("<4I", side_data["frame_cropping"]))))
    if "icc_profile" in side_data:
        with reading(path, *icc.FAILURES):
            places.append(icc.describe(side_data["icc_profile"]))
    return Description.first_of(*places)


def rgb_codes(frame: av.VideoFrame, description: Description, top: int, path: Path) -> np.ndarray:
    """Convert a frame of a still picture to R'G'B', without cropping or turning it.

    Args:
        frame: A planar Y'CbCr, grey or GBR frame.
        description: Its matrix, range and siting. The defaults are BT.601, limited range and left.
        top: The code for a signal of 1, up to 65535.
        path: Its file, for messages.

    Returns:
        Height × width × R'G'B', as uint8 if `top` allows it and else as uint16.
    """
    if ycbcr.is_rgb(frame):
        codes, white = _stored_rgb(frame)
        return (codes * np.float32(top / white)).round().astype(np.min_scalar_type(top))
    description = Description.first_of(description, Description(matrix=ycbcr.BT601))
    coding = _coding(description, ycbcr.depth(frame), path)
    return Planes.of(frame, description.siting or Siting.LEFT).codes(coding, top)


@dataclass(frozen=True)
class FrameReader:
    """How to convert the frames of one video, as its container and its first frame say.

    Attributes:
        description: What the file states, with defaults for the matrix and the siting.
        signal: What its R'G'B' codes stand for.
        coding: Its matrix and range, or None if its frames are R'G'B' already.
        bitstream: What the first frame alone states.
        stored_size: That frame's height and width.
        notes: What had to be assumed.
    """

    description: Description
    signal: Signal
    coding: Coding | None
    bitstream: Description
    stored_size: tuple[int, int]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, first: av.VideoFrame, container: Description, declared: Declared, path: Path) -> FrameReader:
        """Combine what the user, the bitstream and the container state, in that order.

        Args:
            first: The video's first frame.
            container: What `container_description` gave.
            declared: What the user states.
            path: The file, for messages.

        Returns:
            The reader for all of the video's frames.
        """
        if any(part in first.format.name for part in UNSUPPORTED_LAYOUTS):
            raise InputError(f"{path}: video with {first.format.name} pixels is not supported")
        bitstream, bits = frame_description(first), ycbcr.depth(first)
        turned = Description(orientation=_orientation(first.side_data.get("DISPLAYMATRIX"), path))
        description = Description.first_of(turned, _without_defaults(bitstream), container, bitstream)
        if min(description.shown_size(first.height, first.width)) < 1:
            raise ValueError("its container crops away the whole picture")
        signal = Signal.described(description, max(8, bits), declared, path)
        notes, coding = list(signal.notes), None
        if ycbcr.is_grey(first):  # FFmpeg takes grey as full range unless it is told otherwise
            coding = Coding(ycbcr.WEIGHTS[ycbcr.BT709], bits, description.full_range is not False)
        elif not ycbcr.is_rgb(first):
            matrix = description.matrix
            if matrix is None:
                matrix = _default_matrix(signal, first.height)
                notes.append(f"its matrix is not stated, so it is read as {MATRIX_NAMES[matrix]}")
            coding = _coding(replace(description, matrix=matrix, primaries=signal.primaries), bits, path)
        return cls(description, signal, coding, bitstream, (first.height, first.width), tuple(notes))

    @property
    def size(self) -> tuple[int, int]:
        """The height and width of the frames, once they are cropped and upright."""
        return self.description.shown_size(*self.stored_size)

    def change_in(self, frame: av.VideoFrame) -> str | None:
        """Compare a later frame with the first.

        Args:
            frame: The later frame.

        Returns:
            What has changed, in words, or None. A tag that a later frame leaves out has not changed.
        """
        if (frame.height, frame.width) != self.stored_size:
            return "size"
        if ycbcr.is_rgb(frame) != (self.coding is None) or max(8, ycbcr.depth(frame)) != self.signal.bits:
            return "their pixel format"
        later = _without_defaults(frame_description(frame))
        for tag in ("primaries", "transfer", "matrix", "full_range"):
            if getattr(later, tag) not in (
                None,
                getattr(self.bitstream, tag),
                getattr(self.description, tag),
            ):
                return "their colour tags"
        return None

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """Convert a frame to what a clip gives.

        Args:
            frame: A decoded frame.

        Returns:
            For SDR, uint8 Rec.709 codes. For HDR, what `light` gives.
        """
        if self.coding is None:
            return self.description.shown(self.signal.decode(*_stored_rgb(frame)))
        if self.signal.is_plain:
            return self.description.shown(self._planes(frame).codes(self.coding))
        light = self.light(frame)
        return colour.to_codes(light, self.signal.curve) if self.signal.curve else light

    def light(self, frame: av.VideoFrame) -> np.ndarray:
        """Convert a frame to light, losing neither bits nor colours.

        Args:
            frame: A decoded frame.

        Returns:
            Float32 linear Rec.709, as `Signal.light` gives it.
        """
        from hdrbench.io.kernels import ycbcr_to_light

        if self.coding is None:
            return self.description.shown(self.signal.light(*_stored_rgb(frame)))
        light = np.empty((frame.height, frame.width, 3), np.float32)
        to_rgb = self.coding.to_rgb(FINEST_CODE)
        ycbcr_to_light(self._planes(frame), to_rgb, *self.signal.tables(FINEST_CODE), light)
        return self.description.shown(light)

    def _planes(self, frame: av.VideoFrame) -> Planes:
        return Planes.of(frame, self.description.siting or Siting.LEFT)


def _tags(primaries: int, transfer: int, matrix: int, colour_range: int) -> Description:
    tags = Description.from_h273(primaries, transfer, matrix, FULL_RANGES.get(colour_range))
    # Decoders give RGB frames for the identity matrix. On Y'CbCr frames, encoders mean "unknown" by it.
    return replace(tags, matrix=None) if matrix == IDENTITY else tags


def _without_defaults(bitstream: Description) -> Description:
    """Leave out what a decoder reports of a silent bitstream, so that the container gets its say."""
    if bitstream.siting is Siting.LEFT:
        bitstream = replace(bitstream, siting=None)
    # A bitstream that states its matrix also states its range.
    if bitstream.matrix is None and not bitstream.full_range:
        bitstream = replace(bitstream, full_range=None)
    return bitstream


def _default_matrix(signal: Signal, height: int) -> int:
    if signal.absolute or signal.primaries == "rec2020":
        return ycbcr.BT2020
    return ycbcr.BT709 if height > TALLEST_SD else ycbcr.BT601


def _coding(description: Description, bits: int, path: Path) -> Coding:
    matrix, primaries = description.matrix, description.primaries
    if matrix in ycbcr.WEIGHTS:
        weights = ycbcr.WEIGHTS[matrix]
    elif matrix == YCGCO:
        weights = None
    elif matrix == FROM_PRIMARIES and primaries and not isinstance(primaries, Unsupported):
        red, _, blue = colour.rgb_to_xyz(GAMUTS[primaries] if isinstance(primaries, str) else primaries)[1]
        weights = float(red), float(blue)
    else:
        name = f" ({UNSUPPORTED_MATRICES[matrix]})" if matrix in UNSUPPORTED_MATRICES else ""
        raise InputError(f"{path}: H.273 matrix {matrix}{name} is not supported")
    return Coding(weights, bits, bool(description.full_range))


def _stored_rgb(frame: av.VideoFrame) -> tuple[np.ndarray, int]:
    """The codes of a frame that needs no matrix, and the code of white."""
    bits = ycbcr.depth(frame)
    if bits <= 8:
        return frame.to_ndarray(format="rgb24"), TOP_CODE
    if not frame.format.is_planar or frame.format.is_big_endian:
        return frame.to_ndarray(format="rgb48le"), FINEST_CODE
    green, blue, red = (plane[:, : frame.width] for plane in ycbcr.padded_planes(frame))
    return np.stack([red, green, blue], -1), 2**bits - 1


def _orientation(display_matrix: Any, path: Path) -> Orientation | None:
    """By the whole display matrix, since FFmpeg's angle takes a mirror for a half turn."""
    if display_matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("5i", display_matrix)
    if (a or d) and (b or c):
        degrees = math.degrees(math.atan2(-b, a))
        raise InputError(f"{path}: its rotation of {degrees:.0f}° is not a multiple of 90°")
    return Orientation(transposed=bool(b), upside_down=b + d < 0, mirrored=a + c < 0)
