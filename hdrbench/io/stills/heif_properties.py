"""What the property boxes of a HEIF item say about its picture."""

import itertools
import math
import struct
from fractions import Fraction

import numpy as np

from hdrbench.io.description import Crop, Description
from hdrbench.io.orientation import Orientation
from hdrbench.io.stills.heif_items import Item

# A picture of 3 × 3 labels. Turning it shows where each edge of the stored picture ends up.
_LABELS = np.arange(9, dtype=np.uint8).reshape(3, 3, 1)
_EDGES = ((0, 1), (2, 1), (1, 0), (1, 2))  # top, bottom, left and right, as in `Crop`
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20  # in the third byte of av1C
_LUMA_DEPTH_BYTE = 17  # of hvcC
_FULL_RANGE = 0x80


def stored_size(item: Item) -> tuple[int, int]:
    """Read a picture's size.

    Args:
        item: The picture.

    Returns:
        Its height and width, before it is cropped and turned.
    """
    width, height = struct.unpack_from(">4xII", item.boxes("ispe")[0])
    return height, width


def bit_depth(item: Item) -> int:
    """Read a picture's depth from the configuration of its decoder.

    Args:
        item: A picture or tile that is coded as HEVC or AV1.

    Returns:
        The number of bits in a sample.
    """
    if item.kind == "hvc1":
        return 8 + item.boxes("hvcC")[0][_LUMA_DEPTH_BYTE] % 8
    flags = item.boxes("av1C")[0][2]
    if flags & _HIGH_DEPTH:
        return 12 if flags & _TWELVE_BITS else 10
    return 8


def auxiliary_type(item: Item) -> bytes:
    """Read what an auxiliary picture is, such as alpha, depth or a gain map.

    Args:
        item: The picture.

    Returns:
        The URN of its type. It is empty for any other item.
    """
    return b"".join(item.boxes("auxC"))[4:].partition(b"\0")[0]


def profile_of(item: Item) -> bytes | None:
    """Find a picture's ICC profile.

    Args:
        item: The picture.

    Returns:
        The profile, or None.
    """
    return next((box[4:] for box in item.boxes("colr") if box[:4] in (b"prof", b"rICC")), None)


def colours(item: Item) -> Description:
    """Read a picture's `nclx` colour box.

    Args:
        item: The picture.

    Returns:
        The primaries, transfer, matrix and range that it states.
    """
    for box in item.boxes("colr"):
        if box.startswith(b"nclx"):
            primaries, transfer, matrix, flags = struct.unpack_from(">4x3HB", box)
            return Description.from_h273(primaries, transfer, matrix, bool(flags & _FULL_RANGE))
    return Description()


def geometry(item: Item) -> Description:
    """Combine a picture's `clap`, `irot` and `imir` boxes, in whatever order it lists them.

    Args:
        item: The picture.

    Returns:
        The one crop and the one orientation that have the same effect. Each is None without its boxes.
    """
    labels, (height, width) = _LABELS, stored_size(item)
    margins: dict[int, int] = {}  # by the label of the stored edge
    for kind, box in item.properties:
        if kind == "irot":
            labels = np.rot90(labels, box[0] % 4)  # anticlockwise
            if box[0] % 2:
                height, width = width, height
        elif kind == "imir":
            labels = np.flip(labels, box[0] % 2)
        elif kind == "clap":
            top, bottom, left, right = cut = _clean_aperture(box, height, width)
            height, width = height - top - bottom, width - left - right
            for edge, margin in zip(_EDGES, cut, strict=True):
                margins[labels[edge].item()] = margins.get(labels[edge].item(), 0) + margin
    crop = Crop(*(margins[_LABELS[edge].item()] for edge in _EDGES)) if margins else None
    if labels is _LABELS:
        return Description(crop=crop)
    orientations = itertools.starmap(Orientation, itertools.product((False, True), repeat=3))
    orientation = next(each for each in orientations if np.array_equal(each.upright(_LABELS), labels))
    return Description(crop=crop, orientation=orientation)


def _clean_aperture(box: bytes, height: int, width: int) -> tuple[int, int, int, int]:
    """The margins at the top, bottom, left and right. The box has a size, and an offset from the centre."""
    numbers = struct.unpack_from(">4IiIiI", box)
    kept_width, kept_height, across, down = map(Fraction, numbers[::2], numbers[1::2], strict=True)
    top = math.floor((height - kept_height) / 2 + down)
    left = math.floor((width - kept_width) / 2 + across)
    margins = top, height - top - round(kept_height), left, width - left - round(kept_width)
    if min(margins) < 0 or min(kept_width, kept_height) < 1:
        raise ValueError("its crop lies outside its picture")
    return margins
