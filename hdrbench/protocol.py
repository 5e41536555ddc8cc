"""Protocols: everything between a scene and its score that is the same for all methods."""

from pydantic import PositiveFloat, PositiveInt

from hdrbench.encoding import Curve
from hdrbench.errors import unknown
from hdrbench.settings import Settings, digest


class Camera(Settings):
    version: int = 1  # raise it with any change to what the camera records
    square: PositiveInt | None = None  # area-average the central square to this side
    headroom: PositiveFloat = 4.0  # white is at least this many times the mean luminance
    quantile: float = 0.9  # and at least this quantile of it
    inertia: PositiveInt = 15  # each frame moves the exposure 1/inertia of the way
    curve: Curve = "gamma2.2"


class Display(Settings):
    version: int = 1  # raise it with any change to alignment or display mapping
    peak: PositiveFloat = 1400.0  # cd/m²
    black: PositiveFloat = 0.02
    quantile: float = 0.999  # of the reference, shown at the peak
    headroom: PositiveFloat = 4.0  # the peak is at least this many times the input's white
    white: PositiveFloat = 203.0  # cd/m², where there is no reference (BT.2408)
    probes: PositiveInt = 16  # frames that set the alignment and the display gain


class Protocol(Settings):
    name: str
    summary: str
    assumptions: str = ""
    camera: Camera = Camera()
    display: Display = Display()

    @property
    def hash(self) -> str:
        return digest(self.camera.model_dump(), self.display.model_dump())[:12]


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            name="default",
            summary="native size, filtered auto-exposure, gamma 2.2, one gain a clip, 0.02 to 1400 cd/m²",
        ),
        Protocol(
            name="banterle2024",
            summary="as default, on the central square averaged to 512×512",
            assumptions="The crop, the alignment and the display gain are our assumptions, not the paper's.",
            camera=Camera(square=512),
        ),
    )
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
