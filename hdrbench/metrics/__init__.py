"""The metrics, as data. Each is also a function of arrays or tensors in cd/m²."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from hdrbench.core.encoding import DEFAULT_FPS
from hdrbench.core.errors import InputError
from hdrbench.protocol.definitions import DEFAULT_PPD

if TYPE_CHECKING:
    from hdrbench.metrics.meter import Footage, Meter

CRF = "_crf"
Range = tuple[float | None, float | None]  # None: unbounded
ANY, POSITIVE, SIMILARITY = (None, None), (0, None), (-1, 1)


@dataclass(frozen=True)
class Metric:
    name: str
    summary: str
    better: Literal["higher", "lower", None]  # None: reported, never ranked
    entry: str  # makes a Meter from the Footage and the parameters
    citation: str
    decimals: int = 2
    needs_reference: bool = True
    min_frames: int = 1
    version: int | str = 1  # change it with any change of value, so that stored scores are made again
    range: Range = ANY
    min_side: int = 1
    differentiable: bool = False
    corrected: bool = False
    of_grids: bool = False
    conditions: str = ""  # to report with its scores; {ppd} stands for the pixels per degree
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def crf(self) -> "Metric":
        """The same, once the test picture's tone and colour have been fitted to the reference's."""
        if not self.needs_reference or self.corrected:
            raise InputError(
                f"{self.name} has no {CRF} variant: the correction needs a reference, and is made once"
            )
        citation = "; ".join(filter(None, [self.citation, "Hanji et al. 2022"]))
        return replace(self, name=self.name + CRF, citation=citation, corrected=True)

    def fits(self, shape: tuple[int, ...], grid: tuple[int, int] | None) -> bool:
        """Views have no order in time, and frames no neighbours in space."""
        layout = bool(grid) if self.of_grids else not (grid and self.min_frames > 1)
        return layout and min(shape[1:3]) >= self.min_side

    def require_size(self, source: str, height: int, width: int) -> None:
        if min(height, width) < self.min_side:
            raise InputError(
                f"{source} is {width}×{height}, and {self.name} needs {self.min_side} pixels a side"
            )

    def start(self, footage: "Footage") -> "Meter":
        from hdrbench.metrics.meter import Corrected

        factory: Callable[..., Meter] = partial(
            resolve_name(f"hdrbench.metrics.{self.entry}"), **self.parameters
        )
        return Corrected(factory, footage) if self.corrected else factory(footage)

    def __call__(
        self,
        test: Any,
        reference: Any = None,
        *,
        clipped: Any = None,
        dark: Any = None,
        grid: tuple[int, int] | None = None,
        disparity: Any = None,
        fps: float = DEFAULT_FPS,
        ppd: float = DEFAULT_PPD,
        check_units: bool = True,
    ) -> Any:
        """Score linear Rec.709 in cd/m² as it is, shaped [frames ×] height × width × 3.

        Gives a float; or a tensor, if the metric is differentiable and an argument wants gradients.
        `clipped` and `dark` mark those pixels of the input, for the metrics that look only there.
        With a `grid` of rows and columns the frames are its views, and `disparity` has a map for each.
        """
        from hdrbench.metrics.arrays import measure

        return measure(
            self,
            test,
            reference,
            {"clipped": clipped, "dark": dark, "disparity": disparity},
            grid,
            fps,
            ppd,
            check_units,
        )


PU21 = "Mantiuk and Azimi 2021"
SSIM, FSIM, SMOOTHNESS, MOHAN = (
    "Wang et al. 2004",
    "Zhang et al. 2011",
    "Eilertsen et al. 2019",
    "Mohan et al. 2022",
)

_psnr = partial(Metric, better="higher", citation=PU21, differentiable=True)
pu21_psnr = _psnr("pu21_psnr", "PSNR of PU21-encoded RGB, in dB", entry="squared_error:whole")
pu21_psnr_y = _psnr("pu21_psnr_y", "the same of luminance", entry="squared_error:of_luminance")
pu21_psnr_clipped = _psnr(
    "pu21_psnr_clipped", "the same of RGB where the input clipped", entry="squared_error:clipped"
)
pu21_psnr_dark = _psnr("pu21_psnr_dark", "the same where the input is dark", entry="squared_error:dark")
psnr = _psnr(
    "psnr", "PSNR of linear RGB, to the reference's peak", entry="squared_error:linear", citation=MOHAN
)

_index = partial(Metric, better="higher", decimals=4, range=SIMILARITY, differentiable=True)
pu21_ssim = _index(
    "pu21_ssim", "SSIM of PU21-encoded luminance", entry="structure:single", citation=f"{SSIM}; {PU21}"
)
pu21_msssim = _index(
    "pu21_msssim",
    "the same over five scales",
    entry="structure:multiple",
    citation=f"Wang et al. 2003; {PU21}",
    range=(0, 1),
)
ssim = _index(
    "ssim", "SSIM of linear luminance, to the reference's peak", entry="structure:linear", citation=SSIM
)
_features = partial(_index, range=(0, 1), min_side=2)
pu21_vsi = _features(
    "pu21_vsi",
    "saliency-weighted similarity of PU21-encoded RGB",
    entry="vsi:meter",
    citation=f"Zhang et al. 2014; {PU21}",
)
pu21_fsim = _features(
    "pu21_fsim", "feature similarity of its luma", entry="fsim:grey", citation=f"{FSIM}; {PU21}"
)
pu21_fsimc = _features(
    "pu21_fsimc", "the same with colour", entry="fsim:coloured", citation=f"{FSIM}; {PU21}"
)

pu21_pique = Metric(
    "pu21_pique",
    "PIQUE of PU21-encoded luminance, with no reference",
    "lower",
    "pique:meter",
    f"Venkatanath et al. 2015; {PU21}",
    needs_reference=False,
    range=POSITIVE,
    differentiable=True,
)
delta_e_itp = Metric(
    "delta_e_itp",
    "mean colour difference; 1 is about visible",
    "lower",
    "colour_difference:meter",
    "ITU-R BT.2124",
    range=POSITIVE,
    differentiable=True,
)

hdrvdp2 = Metric(
    "hdrvdp2",
    "HDR-VDP-2.2's quality Q",
    "higher",
    "hdrvdp:q2",
    "Mantiuk et al. 2011; Narwaria et al. 2015",
    range=(None, 100),
    min_side=17,
    conditions="Q of HDR-VDP 2.2.1, rgb-bt.709, at {ppd} pixels per degree",
)
_vdp3 = partial(replace, hdrvdp2, citation="Mantiuk et al. 2023", decimals=3, range=(None, 10))
_VDP3 = "of HDR-VDP 3.0.7, task quality, rgb-bt.709, at {ppd} pixels per degree"
hdrvdp3 = _vdp3(
    name="hdrvdp3", summary="HDR-VDP-3's quality in JOD", entry="hdrvdp:jod3", conditions=f"Q_JOD {_VDP3}"
)
hdrvdp3_q = _vdp3(name="hdrvdp3_q", summary="the same as its Q", entry="hdrvdp:q3", conditions=f"Q {_VDP3}")

_smoothness = partial(Metric, better=None, citation=SMOOTHNESS, min_frames=2, range=POSITIVE)
smoothness = _smoothness(
    "smoothness", "temporal smoothness of clipped areas; 1 is the reference's", entry="roughness:of_clipped"
)
smoothness_pu = _smoothness(
    "smoothness_pu", "the same of PU21-encoded luminance", entry="roughness:of_clipped_pu"
)
smoothness_unmasked = _smoothness(
    "smoothness_unmasked", "the same of all pixels' RGB", entry="roughness:of_all"
)
flicker = Metric(
    "flicker",
    "unsteadiness of the error, in PU21 units",
    "lower",
    "unsteadiness:Flicker",
    "ours",
    3,
    min_frames=3,
    range=POSITIVE,
    differentiable=True,
)

_range = partial(Metric, better="lower", range=POSITIVE)
dr_error = _range(
    "dr_error", "error in dynamic range, in stops", entry="dynamic_range:robust", citation=f"after {MOHAN}"
)
dr_error_literal = _range(
    "dr_error_literal", "error in log₂(max − min)", entry="dynamic_range:literal", citation=MOHAN
)


def _agreement(kind: str, summary: str) -> tuple[Metric, Metric]:
    """Of the output, and of the reference to set beside it."""
    difference = kind.startswith("sad")
    own = Metric(
        f"view_{kind}",
        summary,
        "lower" if difference else "higher",
        "views:Agreement",
        MOHAN if kind.endswith("literal") else f"after {MOHAN}",
        0 if kind == "sad_literal" else 3 if difference else 5,
        needs_reference=False,
        range=POSITIVE if difference else SIMILARITY,
        of_grids=True,
        parameters={"kind": kind},
    )
    beside = {"summary": "the reference's own", "parameters": {"kind": kind, "of_reference": True}}
    return own, replace(own, name=f"{own.name}_reference", better=None, needs_reference=True, **beside)  # type: ignore[arg-type]


view_sad, view_sad_reference = _agreement("sad", "PU21 difference of neighbouring views, once registered")
view_ncc, view_ncc_reference = _agreement("ncc", "their correlation")
view_sad_literal, view_sad_literal_reference = _agreement(
    "sad_literal", "summed difference of views as they lie"
)
view_ncc_literal, view_ncc_literal_reference = _agreement("ncc_literal", "their correlation")
view_spread = Metric(
    "view_spread",
    "spread of the views' errors, in stops",
    "lower",
    "views:Spread",
    "ours",
    4,
    range=POSITIVE,
    of_grids=True,
)

cvvdp_jod = Metric(
    "cvvdp_jod",
    "ColorVideoVDP of the whole clip, in JOD",
    "higher",
    "colour_video:ColourVideo",
    "Mantiuk et al. 2024",
    3,
    range=(None, 10),
    min_side=8,
    conditions="on cvvdp's display standard_hdr_linear, at 75.4 pixels per degree",
)

METRICS = {value.name: value for value in list(globals().values()) if isinstance(value, Metric)}
# The quick ones, in the order of a table's columns.
DEFAULT_METRICS = (
    "pu21_psnr",
    "pu21_psnr_clipped",
    "pu21_ssim",
    "pu21_pique",
    "smoothness",
    "flicker",
    "dr_error",
)
GRID_METRICS = tuple(name for name, metric in METRICS.items() if metric.of_grids)  # added to them for a grid
