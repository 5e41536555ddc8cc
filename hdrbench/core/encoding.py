"""Names for what the numbers in a file mean."""

import re
from typing import Literal

from pydantic import PositiveFloat, PositiveInt, field_validator

from hdrbench.core.settings import Settings

Curve = Literal["gamma2.2", "bt1886", "srgb"]
Transfer = Curve | Literal["linear", "pq", "hlg"]
ABSOLUTE_TRANSFERS = ("pq", "hlg")  # these decode to cd/m²
Gamut = Literal["rec709", "rec2020", "p3", "alexa-wide-gamut", "aces-ap0", "aces-ap1"]

# x and y of red, green, blue and white.
Chromaticities = tuple[float, ...]
D65 = (0.3127, 0.3290)
GAMUTS: dict[Gamut, Chromaticities] = {
    "rec709": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *D65),
    "rec2020": (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *D65),
    "p3": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *D65),
    "alexa-wide-gamut": (0.6840, 0.3130, 0.2210, 0.8480, 0.0861, -0.1020, *D65),
    "aces-ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.0770, 0.32168, 0.33767),
    "aces-ap1": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767),
}

READERS_VERSION = 3  # raise it with any change to the pixels that a file gives
DEFAULT_CURVE: Curve = "gamma2.2"
DEFAULT_FPS = 30.0
SDR_WHITE = 203.0  # cd/m², by ITU-R BT.2408
TOP_CODE = 255  # of 8 bits


class Declared(Settings):
    """What a card or an option says about files. It overrides their tags.

    Attributes:
        transfer: Their transfer function.
        primaries: Their primaries.
        fps: The rate at which frames play.
        view: The part, view or layer of an EXR file.
        grid: Rows and columns, if a folder holds the views of a camera array. "2x3" is accepted too.
    """

    transfer: Transfer | None = None
    primaries: Gamut | None = None
    fps: PositiveFloat | None = None
    view: str | None = None
    grid: tuple[PositiveInt, PositiveInt] | None = None

    @field_validator("grid", mode="before")
    @classmethod
    def _rows_by_columns(cls, written: object) -> object:
        return re.split(" *[xX×] *", written) if isinstance(written, str) else written
