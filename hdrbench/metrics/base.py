"""What is known about a metric. Importing this does not import torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from hdrbench.core.encoding import DEFAULT_FPS
from hdrbench.core.errors import InputError
from hdrbench.protocol.definitions import DEFAULT_PPD, checked_ppd

if TYPE_CHECKING:
    from hdrbench.metrics.meter import Footage, Meter

CRF = "_crf"  # the suffix of a metric that first corrects the camera response function
VERSION = 2  # of the rules that all built-in metrics share, such as which frames count

Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Metric:
    """A measure of an HDR picture or clip. Call it to score arrays or tensors.

    Attributes:
        name: What it is called on the command line and in `scores.csv`.
        summary: One sentence on what it means.
        better: Which way is better. None for a metric that is reported and never ranked.
        entry: The function that makes its meter, as `module:function` within `hdrbench.metrics`.
        citation: Whom to credit, with semicolons between works.
        title: Its name as a paper would print it.
        unit: The unit of its values, if they have one.
        decimals: The number of decimals that tables print.
        precision: How far float32 rounding alone can move a score. Smaller differences are ties.
        range: Its least and greatest values, with None where it is unbounded.
        version: It changes whenever values do, so that stored scores are computed again.
        conditions: What must be reported with its scores. `{ppd}` stands for the pixels per degree.
        bibtex: The BibTeX entry that a user's card gives.
        needs_reference: Whether it compares with a reference.
        needs_disparity: Whether it registers the views of a grid.
        min_frames: The fewest frames for which it is defined.
        min_side: The fewest pixels a side for which it is defined.
        differentiable: Whether gradients pass through it.
        corrected: Whether it is a `_crf` variant.
        of_grids: Whether it compares the views of a camera grid with one another.
        of_regions: Whether it can be confined to the region that a reference names.
        skips_blank: Whether it leaves out frames in which the reference shows nothing.
        parameters: Further arguments for `entry`.
        function: A user's function that was given as an object, and not by the name of a file.

    Example:
        >>> import numpy as np
        >>> from hdrbench.metrics import pu21_psnr
        >>> reference = np.full((8, 8, 3), 100.0)
        >>> pu21_psnr.title, round(pu21_psnr(1.1 * reference, reference), 2), pu21_psnr.unit
        ('PU21-PSNR', 32.29, 'dB')
    """

    name: str
    summary: str
    better: Literal["higher", "lower", None]
    entry: str
    citation: str
    title: str = ""
    unit: str = ""
    decimals: int = 2
    precision: float = 0.0
    range: Range = (None, None)
    version: int | str = VERSION
    conditions: str = ""
    bibtex: str = ""
    needs_reference: bool = True
    needs_disparity: bool = False
    min_frames: int = 1
    min_side: int = 1
    differentiable: bool = False
    corrected: bool = False
    of_grids: bool = False
    of_regions: bool = True
    skips_blank: bool = True
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    function: Callable[..., Any] | None = field(default=None, hash=False)

    @property
    def crf(self) -> Metric:
        """The same metric, taken after the test's tone and colour have been fitted to the reference's."""
        if not self.needs_reference or self.corrected:
            raise InputError(
                f"{self.name} has no {CRF} variant: the correction needs a reference, and is made once"
            )
        return replace(
            self,
            name=self.name + CRF,
            title=f"{self.title or self.name} (CRF-corrected)",
            summary=f"{self.summary} Smooth errors of tone and colour are fitted away first.".strip(),
            citation="; ".join(filter(None, [self.citation, "Hanji et al. 2022"])),
            corrected=True,
            of_regions=False,  # a fit to a few flat colours would remove the whole error
        )

    @property
    def live(self) -> bool:
        """Whether it is a function in memory, which may change between calls without leaving a trace."""
        return self.function is not None

    def facts(self) -> dict[str, Any]:
        """Return the fields that a run's record keeps, which are all but `function`."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "function"}

    def fits(self, shape: tuple[int, ...], grid: tuple[int, int] | None) -> bool:
        """Tell whether the metric applies to a clip. Views have no order in time, and frames no neighbours.

        Args:
            shape: The clip's length, height and width.
            grid: Its rows and columns, if its frames are the views of a camera grid.

        Returns:
            Whether the clip is large enough, and of the kind that the metric measures.
        """
        if min(shape[1:3]) < self.min_side:
            return False
        if grid:
            return self.min_frames == 1
        return not self.of_grids

    def require_size(self, source: str, height: int, width: int) -> None:
        """Refuse a picture that is too small for the metric.

        Args:
            source: What to call the picture in the error.
            height: Its height in pixels.
            width: Its width in pixels.
        """
        if min(height, width) < self.min_side:
            raise InputError(
                f"{source} is {width}×{height}, and {self.name} needs {self.min_side} pixels a side"
            )

    def start(self, footage: "Footage") -> "Meter":  # noqa: UP037  (neither is imported at run time)
        """Begin to measure one output of a scene.

        Args:
            footage: What the meter may know about the scene.

        Returns:
            A meter that has seen no frame yet.
        """
        from hdrbench.metrics.meter import Corrected, SkippingBlank

        make = partial(resolve_name(f"hdrbench.metrics.{self.entry}"), **self.parameters)
        if self.function is not None:
            make = partial(make, function=self.function)
        if self.corrected:
            make = partial(Corrected, make)
        return SkippingBlank(make, footage) if self.skips_blank else make(footage)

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
        """Score arrays or tensors as they are, with no alignment and no display.

        Args:
            test: Linear Rec.709 in cd/m², shaped height × width × 3 or frames × height × width × 3.
            reference: The same of the ground truth, if the metric needs one.
            clipped: A mask of the pixels that the input clipped, for the metrics that look only there.
            dark: Likewise, a mask of the input's dark pixels.
            grid: Rows and columns, if the frames are the views of a camera grid.
            disparity: For each view, how many pixels each point shifts towards the next view.
            fps: The frame rate, for `smoothness` and `cvvdp_jod`.
            ppd: Pixels per degree of visual angle, for HDR-VDP.
            check_units: Whether to refuse a picture that never exceeds 1, which is rarely in cd/m².

        Returns:
            A float, which is NaN where the metric is undefined. It is a tensor if the metric is
            differentiable and an argument wants gradients.
        """
        from hdrbench.metrics import arrays

        if reference is None and self.needs_reference:
            raise InputError(f"{self.name} needs a reference")
        if not 0 < fps < math.inf:
            raise InputError(f"fps = {fps} is not a frame rate")
        tests, references = arrays.as_videos(test, reference, check_units, self.differentiable)
        self.require_size("the test", *tests.shape[1:3])
        if not self.fits(tests.shape, grid) or (grid and math.prod(grid) != len(tests)):
            raise InputError(f"{self.name} cannot score {len(tests)} frame(s) with grid = {grid}")
        scene = arrays.ArrayScene(self.name, tests, references, {"clipped": clipped, "dark": dark})
        footage = scene.footage(fps, checked_ppd(ppd), grid, disparity, self.needs_disparity)
        return scene.measure(self.start(footage))
