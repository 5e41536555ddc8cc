"""The built-in metrics. Each is registered here under its name, and computed in the module of its `entry`."""

from dataclasses import replace
from functools import partial

from hdrbench.metrics.base import Metric

METRICS: dict[str, Metric] = {}

PU21 = "Mantiuk and Azimi 2021"
WANG = "Wang et al. 2004"
MOHAN = "Mohan et al. 2022"
NOT_NEGATIVE = (0, None)
SIGNED_UNIT = (-1, 1)
UNIT = (0, 1)


def register(metric: Metric) -> Metric:
    """Add a built-in metric to `METRICS`, where `--metric` and `hdrbench list` find it.

    Args:
        metric: A metric whose name is not taken.

    Returns:
        The same metric.
    """
    if metric.name in METRICS:
        raise ValueError(f"a metric called {metric.name} is already registered")
    METRICS[metric.name] = metric
    return metric


# Peak signal-to-noise ratios.
_psnr = partial(Metric, better="higher", citation=PU21, unit="dB", precision=0.002, differentiable=True)
pu21_psnr = register(
    _psnr(
        "pu21_psnr",
        "How close R, G and B are to the reference's, on a perceptually uniform scale.",
        title="PU21-PSNR",
        entry="squared_error:whole",
    )
)
pu21_psnr_y = register(
    _psnr(
        "pu21_psnr_y",
        "How close the luminance is to the reference's, on a perceptually uniform scale.",
        title="PU21-PSNR (Y)",
        entry="squared_error:of_luminance",
    )
)
pu21_psnr_clipped = register(
    _psnr(
        "pu21_psnr_clipped",
        "How well highlights are restored: PU21-PSNR over the pixels that the input clipped.",
        title="PU21-PSNR (clipped)",
        entry="squared_error:Masked",
        parameters={"kind": "clipped"},
    )
)
pu21_psnr_dark = register(
    _psnr(
        "pu21_psnr_dark",
        "How well shadows are restored: PU21-PSNR over the pixels that are dark in the input.",
        title="PU21-PSNR (dark)",
        entry="squared_error:Masked",
        parameters={"kind": "dark"},
    )
)
psnr = register(
    _psnr(
        "psnr",
        "How close linear R, G and B are to the reference's, which highlights all but decide.",
        title="PSNR",
        entry="squared_error:linear",
        citation=MOHAN,
    )
)

# Indices of similarity, which are 1 for equal pictures.
_index = partial(Metric, better="higher", decimals=4, precision=1e-5, range=UNIT, differentiable=True)
pu21_ssim = register(
    _index(
        "pu21_ssim",
        "How alike local brightness, contrast and structure are; 1 for equal pictures.",
        title="PU21-SSIM",
        entry="structure:single_scale",
        citation=f"{WANG}; {PU21}",
        range=SIGNED_UNIT,
    )
)
pu21_msssim = register(
    _index(
        "pu21_msssim",
        "How alike contrast and structure are over five scales; 1 for equal pictures.",
        title="PU21-MS-SSIM",
        entry="structure:multi_scale",
        citation=f"Wang et al. 2003; {PU21}",
    )
)
ssim = register(
    _index(
        "ssim",
        "How alike the structure of linear luminance is; 1 for equal pictures.",
        title="SSIM",
        entry="structure:linear",
        citation=WANG,
        range=SIGNED_UNIT,
    )
)
pu21_vsi = register(
    _index(
        "pu21_vsi",
        "How alike edges and colours are where they draw the eye; 1 for equal pictures.",
        title="PU21-VSI",
        entry="vsi:meter",
        citation=f"Zhang et al. 2014; {PU21}",
        min_side=2,
    )
)
_fsim = partial(_index, entry="fsim:meter", citation=f"Zhang et al. 2011; {PU21}", min_side=2)
pu21_fsim = register(
    _fsim("pu21_fsim", "How alike the edges and lines of luma are; 1 for equal pictures.", title="PU21-FSIM")
)
pu21_fsimc = register(
    _fsim(
        "pu21_fsimc",
        "How alike edges, lines and colours are; 1 for equal pictures.",
        title="PU21-FSIMc",
        parameters={"colour": True},
    )
)

pu21_pique = register(
    Metric(
        "pu21_pique",
        "How blocky or noisy the picture looks, judged without a reference.",
        title="PU21-PIQUE",
        better="lower",
        entry="pique:meter",
        citation=f"Venkatanath et al. 2015; {PU21}",
        precision=0.02,  # it rounds to 8 bits, so the least change can flip some codes
        range=NOT_NEGATIVE,
        needs_reference=False,
        differentiable=True,
        of_regions=False,
    )
)
delta_e_itp = register(
    Metric(
        "delta_e_itp",
        "The mean difference in colour and brightness, where 1 is about the least that can be seen.",
        title="ΔE ITP",
        better="lower",
        entry="colour_difference:meter",
        citation="ITU-R BT.2124",
        precision=0.002,
        range=NOT_NEGATIVE,
        differentiable=True,
    )
)

# Models of human vision.
hdrvdp2 = register(
    Metric(
        "hdrvdp2",
        "The quality that a model of human vision predicts; 100 for equal pictures.",
        title="HDR-VDP-2 Q",
        better="higher",
        entry="hdrvdp:q2",
        citation="Mantiuk et al. 2011; Narwaria et al. 2015",
        precision=0.03,
        range=(None, 100),
        min_side=17,
        conditions="Q of HDR-VDP 2.2.1, rgb-bt.709, at {ppd} pixels per degree",
    )
)
_vdp3 = partial(
    replace, hdrvdp2, citation="Mantiuk et al. 2023", decimals=3, precision=2e-4, range=(None, 10)
)
_VDP3_CONDITIONS = "of HDR-VDP 3.0.7, task quality, rgb-bt.709, at {ppd} pixels per degree"
hdrvdp3 = register(
    _vdp3(
        name="hdrvdp3",
        summary="The quality that a model of human vision predicts; three in four people notice a drop of 1.",
        title="HDR-VDP-3",
        unit="JOD",
        entry="hdrvdp:jod3",
        conditions=f"Q_JOD {_VDP3_CONDITIONS}",
    )
)
hdrvdp3_q = register(
    _vdp3(
        name="hdrvdp3_q",
        summary="HDR-VDP-3's quality before it is scaled to JOD; 10 for equal pictures.",
        title="HDR-VDP-3 Q",
        entry="hdrvdp:q3",
        conditions=f"Q {_VDP3_CONDITIONS}",
    )
)

# Steadiness over time.
_smoothness = partial(
    Metric,
    better=None,
    citation="Eilertsen et al. 2019",
    precision=1e-4,
    range=NOT_NEGATIVE,
    min_frames=2,
    of_regions=False,
    skips_blank=False,
)
smoothness = register(
    _smoothness(
        "smoothness",
        "How steady clipped areas are over time; below 1 they are rougher than the reference's.",
        title="Smoothness",
        entry="roughness:of_clipped",
    )
)
smoothness_pu = register(
    _smoothness(
        "smoothness_pu",
        "How steady the PU21 luminance of clipped areas is; below 1 it is rougher than the reference's.",
        title="Smoothness (PU21)",
        entry="roughness:of_clipped_pu",
    )
)
smoothness_unmasked = register(
    _smoothness(
        "smoothness_unmasked",
        "How steady the whole picture is over time; below 1 it is rougher than the reference.",
        title="Smoothness (all pixels)",
        entry="roughness:of_all",
    )
)
flicker = register(
    Metric(
        "flicker",
        "How much the error in brightness jumps from frame to frame.",
        title="Flicker",
        unit="PU21 units",
        better="lower",
        entry="unsteadiness:Flicker",
        citation="ours",
        decimals=3,
        precision=1e-4,
        range=NOT_NEGATIVE,
        min_frames=3,
        differentiable=True,
    )
)

_range = partial(Metric, better="lower", unit="stops", precision=1e-5, range=NOT_NEGATIVE)
dr_error = register(
    _range(
        "dr_error",
        "How far the dynamic range is from the reference's.",
        title="DR error",
        entry="dynamic_range:robust",
        citation=f"after {MOHAN}",
    )
)
dr_error_literal = register(
    _range(
        "dr_error_literal",
        "How far log₂(max − min) is from the reference's, which mostly measures the peak.",
        title="DR error (literal)",
        entry="dynamic_range:literal",
        citation=MOHAN,
    )
)


# Agreement between the views of a camera grid.
def _of_reference(metric: Metric) -> Metric:
    """The reference's own value of a measure of agreement, to set beside an output's."""
    return replace(
        metric,
        name=f"{metric.name}_reference",
        summary=f"The reference's own {metric.name}, for comparison.",
        title=f"{metric.title} of the reference",
        better=None,
        needs_reference=True,
        parameters=metric.parameters | {"of_reference": True},
    )


_views = partial(Metric, of_grids=True, of_regions=False, skips_blank=False)
_agreement = partial(_views, entry="views:Agreement", needs_reference=False)
_difference = partial(_agreement, better="lower", range=NOT_NEGATIVE)
_correlation = partial(_agreement, better="higher", decimals=5, precision=1e-6, range=SIGNED_UNIT)
view_sad = register(
    _difference(
        "view_sad",
        "How much neighbouring views differ at the points that both see.",
        title="View SAD",
        unit="PU21 units",
        citation=f"after {MOHAN}",
        decimals=3,
        precision=1e-4,
        needs_disparity=True,
        parameters={"kind": "sad"},
    )
)
view_sad_reference = register(_of_reference(view_sad))
view_ncc = register(
    _correlation(
        "view_ncc",
        "How well neighbouring views correlate at the points that both see.",
        title="View NCC",
        citation=f"after {MOHAN}",
        needs_disparity=True,
        parameters={"kind": "ncc"},
    )
)
view_ncc_reference = register(_of_reference(view_ncc))
view_sad_literal = register(
    _difference(
        "view_sad_literal",
        "The summed difference between views that are not registered, which is mostly parallax.",
        title="View SAD (literal)",
        unit="cd/m²",
        citation=MOHAN,
        decimals=0,
        parameters={"kind": "sad_literal"},
    )
)
view_sad_literal_reference = register(_of_reference(view_sad_literal))
view_ncc_literal = register(
    _correlation(
        "view_ncc_literal",
        "The correlation between views that are not registered.",
        title="View NCC (literal)",
        citation=MOHAN,
        parameters={"kind": "ncc_literal"},
    )
)
view_ncc_literal_reference = register(_of_reference(view_ncc_literal))
view_spread = register(
    _views(
        "view_spread",
        "How much the error in exposure varies from view to view.",
        title="View spread",
        unit="stops",
        better="lower",
        entry="views:Spread",
        citation="ours",
        decimals=4,
        precision=1e-6,
        range=NOT_NEGATIVE,
    )
)

cvvdp_jod = register(
    Metric(
        "cvvdp_jod",
        "The quality of the whole clip that a model of colour and motion vision predicts; 10 if equal.",
        title="ColorVideoVDP",
        unit="JOD",
        better="higher",
        entry="colour_video:ColourVideo",
        citation="Mantiuk et al. 2024",
        decimals=3,
        precision=1e-3,
        range=(None, 10),
        min_side=8,
        conditions="on cvvdp's display standard_hdr_linear, at 75.4 pixels per degree",
    )
)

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
