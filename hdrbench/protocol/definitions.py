"""Protocols: everything between a scene and its score that is the same for all methods."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hdrbench.core.encoding import SDR_WHITE, Curve
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.job import Task
from hdrbench.core.settings import Settings, digest, optional

ToneFamily = Literal["sigmoid", "filmic", "local"]
Response = Curve | tuple[PositiveFloat, PositiveFloat] | Literal["sigmoid"]

SIGMOID = 0.9, 0.6  # exponent and shoulder: the means of HDRCNN's virtual cameras
# The noise of darktable's profile for a Canon 5D Mark III at ISO 800.
SHOT_NOISE, READ_NOISE = 1.52e-5, 1.38e-7
WILD_VERSION = 1  # raise it with any change to what a wild camera draws, or to its tone curves
DEFAULT_PPD = 30.0  # pixels per degree, as most papers on inverse tone mapping have it
METRES_PER_INCH = 0.0254
PARTS = ("camera", "display")


class Camera(Settings):
    """The virtual camera that turns an HDR scene into an SDR input.

    Attributes:
        version: Raised with any change to what the camera records.
        square: If given, the central square of the scene is averaged to this many pixels a side.
        headroom: The exposure puts white at no less than this many times the mean luminance.
        quantile: It also puts white at no less than this quantile of the luminance.
        inertia: Each frame moves the exposure 1/inertia of the way to the one that the meter asks for.
        curve: The curve that methods are told the input has.
        response: The curve that is really applied, if it is another: a name, or a sigmoid's exponent and
            shoulder.
        clipped: If given, the exposure clips this share of the pixels, whatever `headroom` and `quantile`.
        shot_noise: The variance of the noise is shot_noise × light + read_noise, with white at 1.
        read_noise: See `shot_noise`.
        seed: The seed of the noise, and of what a wild camera draws.
        h264_crf: If given, the input goes through H.264 at this constant rate factor.
        tone: If given, the camera is wild: each scene draws an exposure, a compression and a tone curve of
            this family, or of "any" family.
    """

    version: int = 1
    square: PositiveInt | None = None
    headroom: PositiveFloat = 4.0
    quantile: float = Field(default=0.9, ge=0, le=1)
    inertia: PositiveInt = 15
    curve: Curve = "gamma2.2"
    response: Response | None = optional()
    clipped: float | None = optional(ge=0, lt=1)
    shot_noise: float = optional(0.0, ge=0)
    read_noise: float = optional(0.0, ge=0)
    seed: int = optional(0, ge=0)
    h264_crf: int | None = optional(ge=0, le=51)
    tone: ToneFamily | Literal["any"] | None = optional()

    @model_validator(mode="after")
    def _one_response(self) -> Self:
        if self.tone and self.response:
            raise ValueError("`tone` draws a response for each scene, so `response` cannot be set as well")
        return self


class Display(Settings):
    """The display on which references and outputs are scored.

    Attributes:
        version: Raised with any change to alignment or display mapping.
        peak: Its highest luminance, in cd/m².
        black: Its lowest luminance, in cd/m².
        quantile: This quantile of the reference is shown at the peak.
        headroom: The peak is at least this many times the input's white.
        white: The luminance of the input's white where no reference sets it, in cd/m² (BT.2408).
        probes: The number of frames that set the alignment and the display gain.
        ppd: Pixels per degree of visual angle, for HDR-VDP.
    """

    version: int = 1
    peak: PositiveFloat = 1400.0
    black: PositiveFloat = 0.02
    quantile: float = Field(default=0.999, ge=0, le=1)
    headroom: PositiveFloat = 4.0
    white: PositiveFloat = SDR_WHITE
    probes: PositiveInt = 16
    ppd: float = optional(DEFAULT_PPD, gt=4, le=1000)


def checked_ppd(ppd: float) -> float:
    """Refuse a number of pixels per degree that no display can have.

    Args:
        ppd: Pixels per degree of visual angle.

    Returns:
        The same number.
    """
    return Display.parse({"ppd": ppd}, "the display").ppd


def pixels_per_degree(diagonal: float, resolution: tuple[int, int], distance: float) -> float:
    """Compute the angular resolution of a display, averaged over its height.

    Args:
        diagonal: Its diagonal, in inches.
        resolution: Its width and height, in pixels.
        distance: The viewer's distance, in metres.

    Returns:
        Pixels per degree of visual angle.

    Example:
        >>> round(pixels_per_degree(30, (3840, 2160), 0.75))
        77
    """
    if not min(diagonal, distance, *resolution) > 0:
        raise InputError("a display's diagonal, resolution and distance must be positive")
    height = METRES_PER_INCH * diagonal * resolution[1] / math.hypot(*resolution)
    return resolution[1] / math.degrees(2 * math.atan(height / (2 * distance)))


class Protocol(Settings):
    """A named camera and display.

    Attributes:
        name: What `--protocol` calls it.
        summary: One line, printed under tables.
        assumptions: What it assumes where its paper is silent.
        camera: The camera, or None to use the inputs that come with the dataset.
        display: The display.
        absolute: Whether references are in cd/m², so that nothing is aligned or clamped.
        corrected: The metrics that it adds to the default ones.
    """

    name: str
    summary: str
    assumptions: str = ""
    camera: Camera | None = Camera()
    display: Display = Display()
    absolute: bool = optional(False)
    corrected: tuple[str, ...] = optional(())

    @property
    def is_wild(self) -> bool:
        """Whether each scene draws its own camera."""
        return bool(self.camera and self.camera.tone)

    @property
    def recording(self) -> Any:
        """The settings that decide the inputs and their exposures, as JSON values."""
        if self.camera is None:
            return {"absolute": self.display.white} if self.absolute else "paired"
        if self.is_wild:
            return self.camera.model_dump() | {"wild": WILD_VERSION}
        return self.camera.model_dump()

    @property
    def task(self) -> Task:
        """What methods are asked for under this protocol."""
        if self.absolute:
            return "rendition"
        if self.camera and not self.is_wild and self.camera.response in (None, self.camera.curve):
            return "known-camera"
        return "unknown-camera"

    @property
    def hash(self) -> str:
        """A short hash of the camera and the display. Scores compare only where it is the same."""
        return digest(self.recording, self.display.model_dump())[:12]

    def changed(self, overrides: Mapping[str, Any]) -> Protocol:
        """Change parameters of the camera or the display.

        Args:
            overrides: New values, by keys such as "camera.clipped".

        Returns:
            A protocol whose name shows the changes, or this one if they change nothing.

        Example:
            >>> find_protocol("wild").changed({"camera.tone": "local"}).name
            'wild(camera.tone=local)'
        """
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
            camera=Camera(
                clipped=0.05, inertia=1, response="sigmoid", shot_noise=SHOT_NOISE, read_noise=READ_NOISE
            ),
            corrected=("pu21_psnr_crf", "pu21_vsi_crf", "hdrvdp3_crf"),
        ),
        Protocol(
            name="wild",
            summary="each scene draws an exposure, a tone curve and a compression that methods are not told",
            camera=Camera(tone="any", shot_noise=SHOT_NOISE, read_noise=READ_NOISE),
            corrected=("pu21_psnr_crf",),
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
            corrected=("delta_e_itp",),
        ),
    )
}


def find_protocol(name: str) -> Protocol:
    """Look up a built-in protocol.

    Args:
        name: Its name, such as "default" or "wild".

    Returns:
        The protocol.
    """
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
