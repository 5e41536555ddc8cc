"""What the header of an EXR file says about its colours."""

from collections.abc import Mapping
from typing import Any

from hdrbench.core.encoding import Chromaticities, Gamut, Transfer
from hdrbench.io.description import ADOBE_RGB, Description, Unsupported
from hdrbench.io.linear.floats import XYZ

# The parts of the Color Interop Forum's IDs, such as lin_ap1_scene.
_CURVES: dict[str, Transfer | float] = {
    "lin": "linear",
    "srgb": "srgb",
    "srgbe": "srgb",
    "srgbx": "srgb",
    "g18": 1.8,
    "g22": 2.2,
    "g24": 2.4,
    "g26": 2.6,
    "pq": "pq",
    "hlg": "hlg",
}
_GAMUTS: dict[str, Gamut | Chromaticities | Unsupported | None] = {
    "rec709": "rec709",
    "rec2020": "rec2020",
    "p3d65": "p3",
    "ap0": "aces-ap0",
    "ap1": "aces-ap1",
    "awg3": "alexa-wide-gamut",
    "adobergb": ADOBE_RGB.primaries,
    "ciexyzd65": XYZ,
}
_NO_STATEMENT = ("", "unknown", "data")


def describe(header: Mapping[str, Any]) -> Description:
    """Combine the attributes that state an EXR file's colours.

    Args:
        header: The attributes of one part.

    Returns:
        ACES AP0 if the file is flagged as an ACES container, else what `colorInteropID` names, else
        its `chromaticities`. What an ID names and we do not know is `Unsupported`.

    Example:
        >>> describe({"colorInteropID": "lin_ap1_scene"}).primaries
        'aces-ap1'
    """
    if header.get("acesImageContainerFlag") == 1:
        return Description("aces-ap0")
    chromaticities = header.get("chromaticities")
    name = str(header.get("colorInteropID", ""))
    if name in _NO_STATEMENT:
        return Description(chromaticities)
    unsupported = Unsupported(f"its colorInteropID, {name},")
    without_namespace = name.rpartition(":")[2]
    curve, _, rest = without_namespace.partition("_")
    gamut = rest.partition("_")[0]
    return Description(_GAMUTS.get(gamut, chromaticities or unsupported), _CURVES.get(curve, unsupported))
