"""`figure`: a scene's input, outputs and reference side by side, as a figure for a paper or as a video."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field, NonNegativeInt, field_validator

from hdrbench.commands.pictures import labels, page, sheet
from hdrbench.commands.pictures.comparison import Comparison
from hdrbench.commands.pictures.crops import Crop
from hdrbench.commands.pictures.labels import Choice
from hdrbench.commands.pictures.scene import Panel, Run, Scene, load, sources
from hdrbench.commands.pictures.video import SideBySide
from hdrbench.core.atomic import replacing
from hdrbench.core.destination import Destination
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.core.settings import Settings

VIDEO = "mp4"
DEFAULT_STOPS = (0.0, -3.0)
MOST_STOPS, MOST_EXPOSURES, MOST_INSETS = 30, 8, 6
MOST_PNG_PIXELS = 100_000_000
NOTEBOOK_DPI = 150


class _Options(Settings):
    stops: list[Annotated[float, Field(ge=-MOST_STOPS, le=MOST_STOPS)]] = Field(
        min_length=1, max_length=MOST_EXPOSURES
    )
    frame: NonNegativeInt | None
    insets: int = Field(ge=0, le=MOST_INSETS)
    scan_line: bool
    scan_row: NonNegativeInt | None
    width: float = Field(ge=2.5, le=40)
    dpi: int = Field(ge=50, le=10_000)
    kind: str
    hdr10: bool

    @field_validator("stops", mode="before")
    @classmethod
    def _as_list(cls, stops: Any) -> Any:
        """A minus sign that was copied from a figure's label is a minus too."""
        return stops.replace("−", "-").split(",") if isinstance(stops, str) else np.ravel(stops).tolist()


@dataclass(frozen=True)
class Drawing:
    """What `figure` made. A notebook shows it as the picture.

    Attributes:
        path: The file.
        caption: What it shows, in sentences for a paper.
        crops: The insets as (x, y, width, height), which can be given again.
        figure: The matplotlib figure. None for a video.
    """

    path: Path
    caption: str
    crops: list[Crop]
    figure: Figure | None = field(default=None, repr=False)

    def _repr_png_(self) -> bytes | None:
        return sheet.rendered(self.figure, "png", NOTEBOOK_DPI) if self.figure else None


def figure(
    runs: Run | Sequence[Run],
    scene: str | None = None,
    *,
    out: str | PathLike[str],
    stops: float | Sequence[float] | str | None = None,
    methods: Choice = (),
    metrics: Choice = (),
    dataset: str | None = None,
    frame: int | None = None,
    crops: Sequence[Sequence[int] | str] = (),
    insets: int = 2,
    scan_line: bool = True,
    scan_row: int | None = None,
    width: float = sheet.FULL_WIDTH,
    dpi: int = 600,
    hdr10: bool = False,
    overwrite: bool = False,
) -> Drawing:
    """Draw a scene's input, outputs and reference at several exposures, as `hdrbench figure` does.

    The pixels are the run's stored outputs, and not its previews. No method of the user's is run.

    Args:
        runs: A run's folder or its `Results`, or a list of them.
        scene: The scene's name. By default, the one with the largest share of clipped pixels.
        out: The file. It ends in .pdf, .png or .svg for a figure, or in .mp4 for a side-by-side video.
        stops: The exposures, in stops from the input's. By default 0 and -3, or only 0 for HDR10.
        methods: The methods, in order. Each is a name or `NAME=SHOWN`; a mapping from names to what is shown
            does the same. By default, all that have pictures, apart from `linear`.
        metrics: The scores under the panels, given likewise. By default, the first two with a direction.
        dataset: The scene's dataset, if several have a scene of that name.
        frame: The frame or view of a figure, counted from 0. By default, the middle one.
        crops: The insets, each as (x, y, width, height) in pixels from the top left. By default they are
            picked where the panels differ most. A video takes one, and then shows only that part.
        insets: How many insets to pick, if no `crops` are given.
        scan_line: Whether to plot log luminance along one row.
        scan_row: That row, from 0 at the top. By default, the brightest row of the first inset.
        width: The figure's width, in inches.
        dpi: The resolution of a PNG file. In every format, whole frames with at least twice this resolution
            are reduced towards it. Insets never are.
        hdr10: Whether a video is HDR10, with the light that the metrics saw.
        overwrite: Whether an existing file may be replaced.

    Returns:
        The file's path, a caption and the crops. A notebook shows the figure.

    Raises:
        InputError: If a name or an option is unusable, or a method's output was not kept.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", scenes="window", frames=1, out="mine", jobs=1)
        >>> drawing = hdrbench.figure("mine", "window", stops=[0, -3], methods={"boost": "Ours"}, out="f.pdf")
        >>> drawing.path.name, len(drawing.crops)
        ('f.pdf', 2)
    """
    if stops is None:
        stops = 0 if hdr10 else DEFAULT_STOPS
    given = {"stops": stops, "frame": frame, "insets": insets, "scan_line": scan_line, "scan_row": scan_row}
    kind = _kind(Path(out), hdr10)
    options = _Options.parse(given | {"width": width, "dpi": dpi, "kind": kind, "hdr10": hdr10}, "figure")
    results = load(runs)
    found = Scene.find(results, scene, dataset)
    panels = labels.choose_panels(found, methods)
    places = [Crop.parse(crop, found.sdr.width, found.sdr.height) for crop in crops]
    if len(places) > MOST_INSETS:
        raise InputError(f"a figure has room for {MOST_INSETS} crops at most")
    if kind == VIDEO and (len(places) > 1 or metrics or frame is not None or scan_row is not None):
        raise InputError(f"{out}: a video takes one --crop at most, and no --metric, --frame or --scan-row")
    path = Destination.claim(Path(out), False, sources(results), overwrite).path

    if kind == VIDEO:
        drawing = _film(path, found, panels, places, options)
    else:
        drawing = _draw(path, found, panels, metrics, places, options)
    say(f"Wrote {out}. {drawing.caption}")
    return drawing


def _kind(out: Path, hdr10: bool) -> str:
    kind = out.suffix.lower().removeprefix(".")
    if kind not in (*sheet.METADATA, VIDEO):
        raise InputError(f"{out}: must end in .pdf, .png or .svg for a figure, or in .mp4 for a video")
    if hdr10 and kind != VIDEO:
        raise InputError(f"{out}: --hdr10 makes a video, so --out must end in .mp4")
    return kind


def _film(path: Path, scene: Scene, panels: Sequence[Panel], crops: list[Crop], options: _Options) -> Drawing:
    caption = labels.caption(scene, panels, options.stops)
    if options.hdr10:
        caption += " Light is limited to the range of the protocol's display."
    shown = crops[0] if crops else Crop(0, 0, scene.sdr.width, scene.sdr.height)
    with replacing(path) as partial:
        notes = SideBySide(scene, panels, options.stops, shown, options.hdr10).write(partial)
    for note in notes:
        say(f"{path.name}: {note}.")
    return Drawing(path, caption, crops)


def _draw(
    path: Path, scene: Scene, panels: Sequence[Panel], metrics: Choice, crops: list[Crop], options: _Options
) -> Drawing:
    sdr, kind = scene.sdr, options.kind
    frame = len(sdr) // 2 if options.frame is None else options.frame
    if frame >= len(sdr):
        raise InputError(f"--frame {frame}: the frames of {scene.name} are 0 to {len(sdr) - 1}")
    if options.scan_row is not None and options.scan_row >= sdr.height:
        raise InputError(f"--scan-row {options.scan_row}: the rows of {scene.name} are 0 to {sdr.height - 1}")
    scores = labels.score_lines(scene, panels, metrics)
    grid = page.Grid.fit(len(panels), sdr.width / sdr.height, options.width)
    reduction = max(1, int(sdr.width / (grid.width * options.dpi)))
    comparison = Comparison.gather(
        scene, panels, frame, options.stops, crops or options.insets, options.scan_row, reduction
    )
    drawn = page.draw(comparison, grid, scores, options.scan_line)
    if kind == "png" and drawn.get_size_inches().prod() * options.dpi**2 > MOST_PNG_PIXELS:
        raise InputError(f"{path}: would have over {MOST_PNG_PIXELS:,} pixels. Lower --dpi, or write a PDF.")
    with replacing(path) as partial:
        partial.write_bytes(sheet.rendered(drawn, kind, options.dpi))

    caption = labels.caption(scene, panels, options.stops)
    if reduction > 1:
        say(f"Whole frames are reduced {reduction} times for {options.dpi} dpi. Insets are not.")
    if comparison.crops and not crops:
        say("The insets are " + " ".join(f"--crop {crop}" for crop in comparison.crops))
        caption += " The insets were picked automatically, where the pictures differ most."
    if len(sdr) > 1:
        unit = "view" if sdr.grid else "frame"
        caption += f" The pictures are of {unit} {frame}, and the scores of all {len(sdr)} {unit}s."
    return Drawing(path, caption, list(comparison.crops), drawn)
