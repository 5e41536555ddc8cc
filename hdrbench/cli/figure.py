"""The arguments of `hdrbench figure`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hdrbench
from hdrbench.cli.options import Overwrite


def figure(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    out: Annotated[Path, Option(metavar="FILE", help="A figure as .pdf, .png or .svg, or a video as .mp4.")],
    scene: Annotated[str | None, Option(metavar="NAME", help="Default: the most clipped scene.")] = None,
    stops: Annotated[
        str | None,
        Option(metavar="A,B", help="Exposures, in stops from the input's. Default: 0,-3; for HDR10, 0."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="M[=NAME]", help="A method. Repeats, in order. Default: all but linear."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="X[=NAME]", help="A score to print, likewise. Default: the first two."),
    ] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="The scene's dataset, if in doubt.")] = None,
    frame: Annotated[int | None, Option(metavar="N", help="Counted from 0. Default: the middle one.")] = None,
    crops: Annotated[
        list[str] | None,
        Option("--crop", metavar="X,Y,W,H", help="An inset, in pixels from the top left. Repeats."),
    ] = None,
    insets: Annotated[int, Option(metavar="N", help="How many insets to pick, without --crop.")] = 2,
    scan_line: Annotated[bool, Option(help="Plot log luminance along one row.")] = True,
    scan_row: Annotated[
        int | None, Option(metavar="Y", help="That row. Default: the brightest of the first inset.")
    ] = None,
    width: Annotated[float, Option(metavar="INCHES", help="The figure's width.")] = 7.0,
    dpi: Annotated[int, Option(metavar="N", help="The resolution of a PNG file and of whole frames.")] = 600,
    hdr10: Annotated[bool, Option("--hdr10", help="Make the video HDR10.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Draw a scene's input, outputs and reference side by side, as a figure or a video."""
    hdrbench.figure(
        runs,
        scene,
        out=out,
        stops=stops,
        methods=methods or (),
        metrics=metrics or (),
        dataset=dataset,
        frame=frame,
        crops=crops or (),
        insets=insets,
        scan_line=scan_line,
        scan_row=scan_row,
        width=width,
        dpi=dpi,
        hdr10=hdr10,
        overwrite=overwrite,
    )
