"""The one description of a picture: what its samples mean, which of them are shown, and which way up.

Most formats can state these things in several places. A reader makes a `Description` from each
place, and combines them with `Description.first_of` in the order that the format's standard sets.
`Signal.described` then applies the user's overrides and our defaults.
"""

from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

import numpy as np

from hdrbench.core.encoding import D65, Chromaticities, Gamut, Transfer
from hdrbench.io.orientation import Orientation


@dataclass(frozen=True)
class Unsupported:
    """Something that a file states and that we cannot honour. It is refused unless the user overrides it.

    Attributes:
        name: What the file states, for the message, such as "H.273 transfer 9 (logarithmic)".
    """

    name: str


# The code points of ITU-T H.273, which video, AVIF, HEIC, JPEG XL, PNG and ICC profiles all use.
UNSPECIFIED = 2
UNTAGGED = (0, UNSPECIFIED, 3)  # 0 and 3 are reserved for primaries and transfers, but encoders write them
ILLUMINANT_C = (0.310, 0.316)
H273_TRANSFERS: dict[int, Transfer | float | Unsupported] = {
    **dict.fromkeys((1, 6, 7, 11, 12, 14, 15), "bt1886"),  # cameras' curves for a BT.1886 display
    4: "gamma2.2",
    5: 2.8,
    8: "linear",
    9: Unsupported("H.273 transfer 9 (logarithmic, 100:1)"),
    10: Unsupported("H.273 transfer 10 (logarithmic, 316:1)"),
    13: "srgb",
    16: "pq",
    17: Unsupported("H.273 transfer 17 (SMPTE ST 428, digital cinema)"),
    18: "hlg",
}
H273_PRIMARIES: dict[int, Gamut | Chromaticities | Unsupported] = {
    # BT.601's primaries (5 to 7) are close to Rec.709's, and encoders often state them only for the matrix.
    **dict.fromkeys((1, 5, 6, 7), "rec709"),
    4: (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *ILLUMINANT_C),  # NTSC of 1953
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *ILLUMINANT_C),  # generic film
    9: "rec2020",
    10: Unsupported("H.273 primaries 10 (SMPTE ST 428, digital cinema's XYZ)"),
    11: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.314, 0.351),  # P3 with the cinema's white
    12: "p3",
    22: (0.630, 0.340, 0.295, 0.605, 0.155, 0.077, *D65),  # EBU Tech. 3213
}
# The codes that our own files are tagged with.
TRANSFER_CODES: dict[Transfer, int] = {"bt1886": 1, "gamma2.2": 4, "srgb": 13, "pq": 16, "hlg": 18}
PRIMARIES_CODES: dict[Gamut, int] = {"rec709": 1, "rec2020": 9}


class Siting(Enum):
    """Where a chroma sample of 4:2:0 lies: how many pixels right of and below its block's first pixel."""

    LEFT = (0.0, 0.5)
    CENTRE = (0.5, 0.5)
    TOP_LEFT = (0.0, 0.0)
    TOP = (0.5, 0.0)
    BOTTOM_LEFT = (0.0, 1.0)
    BOTTOM = (0.5, 1.0)


@dataclass(frozen=True)
class Crop:
    """How many pixels at each edge of the stored picture are not shown.

    Attributes:
        top: Rows at the top.
        bottom: Rows at the bottom.
        left: Columns at the left.
        right: Columns at the right.
    """

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


@dataclass(frozen=True)
class Description:
    """What a file, or one place in it, states about its picture. None means that it states nothing.

    Attributes:
        primaries: A gamut's name, or x and y of red, green, blue and white.
        transfer: A transfer function's name, or the exponent of a pure power curve, such as 1.8.
        matrix: The H.273 code of the matrix from R'G'B' to Y'CbCr.
        full_range: Whether the codes span their whole range, and not video's 16 to 235.
        siting: Where subsampled chroma lies.
        crop: The edges to remove, before the picture is turned.
        orientation: What makes the cropped picture upright.

    Example:
        >>> stream, container = Description.from_h273(2, 16), Description.from_h273(9, 1)
        >>> both = Description.first_of(stream, container)
        >>> both.primaries, both.transfer
        ('rec2020', 'pq')
    """

    primaries: Gamut | Chromaticities | Unsupported | None = None
    transfer: Transfer | float | Unsupported | None = None
    matrix: int | None = None
    full_range: bool | None = None
    siting: Siting | None = None
    crop: Crop | None = None
    orientation: Orientation | None = None

    @classmethod
    def from_h273(
        cls, primaries: int, transfer: int, matrix: int = UNSPECIFIED, full_range: bool | None = None
    ) -> Description:
        """Translate the code points of ITU-T H.273, in the order of a `cICP` chunk or an `nclx` box.

        Args:
            primaries: The code of the colour primaries.
            transfer: The code of the transfer characteristics.
            matrix: The code of the matrix coefficients.
            full_range: The full-range flag, if there is one.

        Returns:
            A description in which unspecified codes are None, and unknown ones `Unsupported`.
        """
        return cls(
            _translated("primaries", primaries, H273_PRIMARIES),
            _translated("transfer", transfer, H273_TRANSFERS),
            None if matrix in (UNSPECIFIED, 3) else matrix,
            full_range,
        )

    @classmethod
    def first_of(cls, *places: Description) -> Description:
        """Take each property from the first place that states it.

        Args:
            *places: What each place in a file states, the most authoritative first.

        Returns:
            The combined description.
        """
        combined = {}
        for field in fields(cls):
            stated = (getattr(place, field.name) for place in places)
            combined[field.name] = next((value for value in stated if value is not None), None)
        return cls(**combined)

    def shown_size(self, height: int, width: int) -> tuple[int, int]:
        """Work out the size of the picture once it is cropped and upright.

        Args:
            height: The stored picture's height.
            width: The stored picture's width.

        Returns:
            The height and width that `shown` gives.
        """
        crop, orientation = self.crop or Crop(), self.orientation or Orientation()
        return orientation.size(height - crop.top - crop.bottom, width - crop.left - crop.right)

    def shown(self, picture: np.ndarray) -> np.ndarray:
        """Crop a stored picture and turn it upright.

        Args:
            picture: Height × width × channels, of any type.

        Returns:
            A contiguous array, which is `picture` itself if nothing had to change.
        """
        crop, orientation = self.crop or Crop(), self.orientation or Orientation()
        height, width = picture.shape[:2]
        return orientation.upright(picture[crop.top : height - crop.bottom, crop.left : width - crop.right])


SRGB = Description("rec709", "srgb")
ADOBE_RGB = Description((0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *D65), 563 / 256)


def _translated(kind: str, code: int, table: dict[int, Any]) -> Any:
    if code in UNTAGGED:
        return None
    return table.get(code, Unsupported(f"H.273 {kind} {code}"))
