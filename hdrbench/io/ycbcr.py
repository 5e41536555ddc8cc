"""The Y'CbCr planes of a video frame: their matrix, their range and where their chroma lies.

We convert them ourselves, in floating point, because FFmpeg's converter misses 10-bit codes, ignores
chroma siting by default, and assumes BT.601 when writing.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, cast

import av
import numpy as np

from hdrbench.core.encoding import TOP_CODE
from hdrbench.io.description import Siting

BT709, BT601, BT2020 = 1, 6, 9  # H.273 matrix codes
# The weights of red and blue in luma.
WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}
YCGCO = np.array([[0.25, 0.5, 0.25], [-0.25, 0.5, -0.25], [0.5, 0, -0.5]])
LIMITED_RANGE, FULL_RANGE = 1, 2  # FFmpeg's codes
SMALLEST_CODED_SIDE = 16


@dataclass(frozen=True)
class Coding:
    """How R'G'B' signals from 0 to 1 become Y'CbCr codes, by ITU-T H.273.

    Attributes:
        weights: The weights of red and blue in luma, or None for YCgCo.
        bits: The depth of the codes.
        full_range: Whether they span their whole range, and not 16 to 235 (240 for chroma) at 8 bits.
    """

    weights: tuple[float, float] | None
    bits: int
    full_range: bool = False

    @property
    def matrix(self) -> np.ndarray:
        """The 3×3 matrix from signals to codes, before `black` is added."""
        if self.weights is None:
            return YCGCO * (2**self.bits - 1 if self.full_range else 219 << self.bits - 8)
        red, blue = self.weights
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        spans = 2**self.bits - 1 if self.full_range else np.array([[219], [224], [224]]) << self.bits - 8
        return np.array(rows) * spans

    @property
    def black(self) -> np.ndarray:
        """The codes of black, as a column."""
        return np.array([[0 if self.full_range else 16], [128], [128]]) << self.bits - 8

    def to_rgb(self, top: int) -> np.ndarray:
        """Make the matrix that decodes.

        Args:
            top: The R'G'B' code for a signal of 1.

        Returns:
            A 3×4 matrix from Y'CbCr codes to R'G'B' codes, with the offsets last.
        """
        inverse = np.linalg.inv(self.matrix) * top
        return np.hstack([inverse, -inverse @ self.black], dtype=np.float32)


class Planes(NamedTuple):
    """A decoded frame as the kernels take it. The planes are FFmpeg's own memory, with padded rows.

    Attributes:
        luma: The Y' plane.
        blue: The Cb plane.
        red: The Cr plane.
        width: The picture's width.
        chroma_width: The same, or half of it.
        across: How many pixels right of its first column a halved chroma sample lies.
        rows: For each row of the picture, the chroma rows above and below it.
        shares: For each row of the picture, the weight of the chroma row below it.
    """

    luma: np.ndarray
    blue: np.ndarray
    red: np.ndarray
    width: int
    chroma_width: int
    across: float
    rows: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, frame: av.VideoFrame, siting: Siting) -> Planes:
        """Lay out a frame for the kernels.

        Args:
            frame: A Y'CbCr or grey frame, in any layout.
            siting: Where its chroma lies, if that is subsampled.

        Returns:
            Its planes. Grey gets neutral chroma, and rare layouts are first converted to 4:4:4.
        """
        bits, interlaced, (across, down) = depth(frame), frame.interlaced_frame, siting.value
        if is_grey(frame):
            luma = padded_planes(frame.reformat(format="gray" if bits == 8 else f"gray{bits}le"))[0]
            neutral = np.full((1, frame.width), 1 << bits - 1, luma.dtype)
            rows, shares = np.zeros((frame.height, 2), np.intp), np.zeros(frame.height, np.float32)
            return cls(luma, neutral, neutral, frame.width, frame.width, across, rows, shares)
        if len(frame.planes) < 3 or frame.format.is_big_endian or 2 * frame.planes[1].width < frame.width:
            frame = frame.reformat(format="yuv444p" if bits == 8 else f"yuv444p{bits}le")
        luma, blue, red = padded_planes(frame)
        rows, shares = _interpolation(frame.height, len(blue), down, interlaced)
        return cls(luma, blue, red, frame.width, frame.planes[1].width, across, rows, shares)

    def codes(self, coding: Coding, top: int = TOP_CODE) -> np.ndarray:
        """Convert to R'G'B'.

        Args:
            coding: The matrix and range of the planes.
            top: The code for a signal of 1, up to 65535.

        Returns:
            Height × width × R'G'B', as uint8 if `top` allows it and else as uint16.
        """
        from hdrbench.io.kernels import ycbcr_to_codes

        codes = np.empty((len(self.luma), self.width, 3), np.min_scalar_type(top))
        ycbcr_to_codes(self, coding.to_rgb(top), top, codes)
        return codes


def is_rgb(frame: av.VideoFrame) -> bool:
    """Tell whether a frame needs no matrix.

    Args:
        frame: A decoded frame.

    Returns:
        Whether it holds R'G'B', a palette, or single bits of black and white.
    """
    return frame.format.is_rgb or frame.format.has_palette or depth(frame) < 8


def is_grey(frame: av.VideoFrame) -> bool:
    """Tell whether a frame has luma alone.

    Args:
        frame: A decoded frame.

    Returns:
        Whether it is grey, with or without alpha.
    """
    return not is_rgb(frame) and len(frame.format.components) < 3


def depth(frame: av.VideoFrame) -> int:
    """Give a frame's bit depth.

    Args:
        frame: A decoded frame.

    Returns:
        The bits in each sample of its first component.
    """
    return frame.format.components[0].bits


def padded_planes(frame: av.VideoFrame) -> list[np.ndarray]:
    """View a planar frame's memory as arrays.

    Args:
        frame: A frame with little-endian planes.

    Returns:
        Up to three contiguous planes, whose rows may be longer than the picture's.
    """
    kind = "u1" if depth(frame) == 8 else "<u2"
    return [np.frombuffer(cast(bytes, plane), kind).reshape(plane.height, -1) for plane in frame.planes[:3]]


def coded_size(height: int, width: int) -> tuple[int, int]:
    """Give the size at which a picture is encoded, since 4:2:0 needs even sides and the encoders 16 pixels.

    Args:
        height: The picture's height.
        width: The picture's width.

    Returns:
        The coded height and width.
    """
    return max(SMALLEST_CODED_SIDE, height + height % 2), max(SMALLEST_CODED_SIDE, width + width % 2)


def padded(picture: np.ndarray) -> np.ndarray:
    """Bring a picture to its `coded_size` by repeating its last row and column.

    Args:
        picture: Height × width × RGB.

    Returns:
        A contiguous picture, which is `picture` itself if nothing had to change.
    """
    height, width = picture.shape[:2]
    coded_height, coded_width = coded_size(height, width)
    if (coded_height, coded_width) != (height, width):
        picture = np.pad(picture, [(0, coded_height - height), (0, coded_width - width), (0, 0)], "edge")
    return np.ascontiguousarray(picture)


def _fields(down: float, interlaced: bool) -> list[tuple[slice, float]]:
    """The rows of each field, and how far below its block's first row its chroma lies within that field.

    In interlaced 4:2:0 the chroma rows alternate between the fields, as the luma rows do.
    """
    if not interlaced:
        return [(slice(None), down)]
    return [(slice(parity, None, 2), (down + parity) / 2) for parity in (0, 1)]


@lru_cache(maxsize=8)
def _interpolation(height: int, chroma_height: int, down: float, interlaced: bool) -> tuple[np.ndarray, ...]:
    """`Planes.rows` and `Planes.shares`."""
    rows, shares = np.arange(height).repeat(2).reshape(height, 2), np.zeros(height, np.float32)
    if chroma_height == height:
        return rows, shares
    for field, offset in _fields(down, interlaced and chroma_height > 1):
        own = np.arange(chroma_height)[field]
        above, shares[field] = np.divmod((np.arange(len(rows[field])) - offset) / 2, 1)
        rows[field] = own.take(np.stack([above, above + 1], 1).astype(np.intp), mode="clip")
    return rows, shares


@lru_cache(maxsize=8)
def halving(height: int, siting: Siting, interlaced: bool) -> tuple[np.ndarray, np.ndarray]:
    """Make the triangle filter that halves the height of chroma.

    Args:
        height: The picture's height, which is even.
        siting: Where the chroma samples are to lie.
        interlaced: Whether each field is filtered on its own.

    Returns:
        For each chroma row, four rows of the picture, and their weights.
    """
    taps = np.arange(-1, 3)
    rows, weights = np.empty((height // 2, 4), np.intp), np.empty((height // 2, 4), np.float32)
    for field, offset in _fields(siting.value[1], interlaced):
        own = np.arange(height)[field]
        rows[field] = own.take(2 * np.arange(len(rows[field]))[:, None] + taps, mode="clip")
        weights[field] = (1 - abs(taps - offset) / 2) / 2
    return rows, weights
