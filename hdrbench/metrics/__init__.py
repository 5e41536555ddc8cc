"""The metrics, as data. Each is also a function of arrays or tensors in cd/m²."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from hdrbench.encoding import DEFAULT_FPS
from hdrbench.errors import InputError, unknown

if TYPE_CHECKING:
    from hdrbench.metrics.meter import Footage, Meter

CRF = "_crf"


@dataclass(frozen=True)
class Metric:
    name: str
    summary: str
    better: Literal["higher", "lower", None]  # None: reported, never ranked
    entry: str  # makes a Meter from the Footage
    citation: str
    decimals: int = 2
    needs_reference: bool = True
    min_frames: int = 1
    version: int = 1  # raise it with any change of value, so that stored scores are made again

    @property
    def crf(self) -> "Metric":
        """The same, once the test picture's tone and colour have been fitted to the reference's."""
        if not self.needs_reference:
            raise InputError(f"{self.name} has no {CRF} variant: the correction needs a reference")
        return replace(self, name=self.name + CRF, citation=f"{self.citation}; Hanji et al. 2022")

    def start(self, footage: "Footage") -> "Meter":
        from hdrbench.metrics.meter import Corrected

        factory: Callable[[Footage], Meter] = resolve_name(f"hdrbench.metrics.{self.entry}")
        return Corrected(factory(footage)) if self.name.endswith(CRF) else factory(footage)

    def __call__(
        self, test: Any, reference: Any = None, *, clipped: Any = None, fps: float = DEFAULT_FPS
    ) -> float:
        """Score linear Rec.709 in cd/m² as it is, shaped [frames ×] height × width × 3.

        `clipped` marks the pixels that the input had lost, for the metrics that look only there.
        """
        from hdrbench.metrics.meter import measure_arrays

        return measure_arrays(self, test, reference, clipped, fps)


PU21 = "Mantiuk and Azimi 2021"

pu21_psnr = Metric("pu21_psnr", "PSNR of PU21-encoded RGB, in dB", "higher", "psnr:whole", PU21)
pu21_psnr_clipped = Metric(
    "pu21_psnr_clipped", "the same over the pixels that the input clipped", "higher", "psnr:Clipped", PU21
)
pu21_ssim = Metric(
    "pu21_ssim", "SSIM of PU21-encoded luminance", "higher", "ssim:meter", f"Wang et al. 2004; {PU21}", 4
)
pu21_pique = Metric(
    "pu21_pique",
    "PIQUE of PU21-encoded luminance, with no reference",
    "lower",
    "pique:meter",
    f"Venkatanath et al. 2015; {PU21}",
    needs_reference=False,
)
smoothness = Metric(
    "smoothness",
    "temporal smoothness of clipped areas; 1 is the reference's",
    None,
    "temporal:Smoothness",
    "Eilertsen et al. 2019",
    min_frames=2,
)
flicker = Metric(
    "flicker",
    "unsteadiness of the error, in PU21 units",
    "lower",
    "temporal:Flicker",
    "ours",
    3,
    min_frames=3,
)
dr_error = Metric(
    "dr_error", "error in dynamic range, in stops", "lower", "dynamic_range:meter", "after Mohan et al. 2022"
)

METRICS = {
    metric.name: metric
    for metric in (pu21_psnr, pu21_psnr_clipped, pu21_ssim, pu21_pique, smoothness, flicker, dr_error)
}


def find_metrics(names: Iterable[str]) -> list[Metric]:
    """The metrics named, each once; all of them if none is."""
    wanted = dict.fromkeys(names) or METRICS
    for name in wanted:
        if name.removesuffix(CRF) not in METRICS:
            raise unknown("metric", name, METRICS)
    return [METRICS.get(name) or METRICS[name.removesuffix(CRF)].crf for name in wanted]
