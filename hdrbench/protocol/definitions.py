"""Protocols: everything between a scene and its score that is the same for all methods."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from hdrbench.core.encoding import Curve
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.job import Task
from hdrbench.core.settings import Settings, digest, optional

SIGMOID = 0.9, 0.6  # exponent and shoulder: the means of HDRCNN's virtual cameras
DEFAULT_PPD = 30.0  # pixels per degree, as most papers on inverse tone mapping have it
PARTS = ("camera", "display")


class Camera(Settings):
    version: int = 1  # raise it with any change to what the camera records
    square: PositiveInt | None = None  # area-average the central square to this side
    headroom: PositiveFloat = 4.0  # white is at least this many times the mean luminance
    quantile: float = Field(default=0.9, ge=0, le=1)  # and at least this quantile of it
    inertia: PositiveInt = 15  # each frame moves the exposure 1/inertia of the way
    curve: Curve = "gamma2.2"  # what methods are told
    response: Curve | tuple[PositiveFloat, PositiveFloat] | Literal["sigmoid"] | None = (
        optional()
    )  # if another
    clipped: float | None = optional(ge=0, lt=1)  # expose to clip this share of the pixels instead
    shot_noise: float = optional(
        0.0, ge=0
    )  # the variance is shot_noise · light + read_noise, with white at 1
    read_noise: float = optional(0.0, ge=0)
    seed: int = optional(0, ge=0)  # of the noise
    h264_crf: int | None = optional(ge=0, le=51)


class Display(Settings):
    version: int = 1  # raise it with any change to alignment or display mapping
    peak: PositiveFloat = 1400.0  # cd/m²
    black: PositiveFloat = 0.02
    quantile: float = Field(default=0.999, ge=0, le=1)  # of the reference, shown at the peak
    headroom: PositiveFloat = 4.0  # the peak is at least this many times the input's white
    white: PositiveFloat = 203.0  # cd/m², where there is no reference (BT.2408)
    probes: PositiveInt = 16  # frames that set the alignment and the display gain
    ppd: float = optional(DEFAULT_PPD, gt=4, le=1000)  # for HDR-VDP


def checked_ppd(ppd: float) -> float:
    return Display.parse({"ppd": ppd}, "the display").ppd


def pixels_per_degree(diagonal: float, resolution: tuple[int, int], distance: float) -> float:
    """Of a display of `diagonal` inches and width × height pixels, seen from `distance` metres."""
    if not min(diagonal, distance, *resolution) > 0:
        raise InputError("a display's diagonal, resolution and distance must be positive")
    height = 0.0254 * diagonal * resolution[1] / math.hypot(*resolution)
    return resolution[1] / math.degrees(2 * math.atan(height / (2 * distance)))


class Protocol(Settings):
    name: str
    summary: str
    assumptions: str = ""
    camera: Camera | None = Camera()  # None: the dataset's own inputs are used
    display: Display = Display()
    absolute: bool = optional(False)  # references are in cd/m², and nothing is aligned or clamped
    corrected: tuple[str, ...] = optional(())  # metrics that it adds to the default ones

    @property
    def recording(self) -> Any:
        """All that decides the inputs and their exposures."""
        if self.camera:
            return self.camera.model_dump()
        return {"absolute": self.display.white} if self.absolute else "paired"

    @property
    def task(self) -> Task:
        """What methods are asked for under this protocol."""
        if self.absolute:
            return "rendition"
        if self.camera and self.camera.response in (None, self.camera.curve):
            return "known-camera"
        return "unknown-camera"

    @property
    def hash(self) -> str:
        return digest(self.recording, self.display.model_dump())[:12]

    def changed(self, overrides: Mapping[str, Any]) -> "Protocol":
        """With parameters set by keys such as camera.clipped. Its name then shows them."""
        parts: dict[str, Settings] = {}
        for key, value in overrides.items():
            name, _, parameter = key.partition(".")
            part = parts.get(name, getattr(self, name)) if name in PARTS else None
            if part is None or parameter == "version":
                raise InputError(f"cannot set '{key}': protocol {self.name} has no such parameter")
            parts[name] = part.parse(part.model_dump() | {parameter: value}, f"the protocol's {name}")
        changed = self.model_copy(update=parts)
        if changed.display.black >= changed.display.peak:
            raise InputError("display.black must lie below display.peak")
        if changed.hash == self.hash:
            return self
        listed = ", ".join(f"{key}={value}" for key, value in sorted(overrides.items()))
        return changed.model_copy(
            update={"name": f"{self.name}({listed})", "summary": f"{self.summary}; but with {listed}"}
        )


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
        Protocol(
            name="hanji2022",
            summary="each frame 5% clipped, with noise and a sigmoid response that methods are not told",
            assumptions="The noise, the response and the display are our assumptions, not the paper's.",
            # The noise is that of darktable's profile for a Canon 5D Mark III at ISO 800.
            camera=Camera(
                clipped=0.05, inertia=1, response="sigmoid", shot_noise=1.52e-5, read_noise=1.38e-7
            ),
            corrected=("pu21_psnr_crf", "pu21_vsi_crf", "hdrvdp3_crf"),
        ),
        Protocol(
            name="paired",
            summary="the dataset's own inputs, each reference frame scaled to its input, then as default",
            camera=None,
        ),
        Protocol(
            name="absolute",
            summary="the dataset's own inputs, scored in cd/m² with no alignment and no display",
            assumptions="A method whose output has the input's scale is shown with white at 203 cd/m².",
            camera=None,
            absolute=True,
        ),
    )
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
