"""Scoring files that the user already has."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdrbench.commands.visibility_maps import MapWriter
from hdrbench.core.destination import Destination
from hdrbench.core.encoding import DEFAULT_FPS, Curve, Gamut, Transfer
from hdrbench.core.errors import InputError
from hdrbench.core.progress import bar, say
from hdrbench.core.settings import Names, listed
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import pick_device
from hdrbench.io import open_clip
from hdrbench.metrics import DEFAULT_METRICS, GRID_METRICS, METRICS, Metric
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.lookup import find_metrics
from hdrbench.protocol.camera import capture, meter
from hdrbench.protocol.definitions import DEFAULT_PPD, Camera, Display, checked_ppd
from hdrbench.protocol.display import Probes, Shown, matched_to_input, probe_indices, require_absolute
from hdrbench.protocol.framing import Mended, frame_scene

MAX_DRIFT_STOPS = 0.5
CAMERA, DISPLAY = Camera(), Display()

Source = str | PathLike[str] | Clip


def score(
    test: Source,
    reference: Source | None = None,
    *,
    input: Source | None = None,
    metrics: Names = (),
    absolute: bool = False,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    input_transfer: Curve | None = None,
    fps: float | None = None,
    view: str | None = None,
    grid: str | tuple[int, int] | None = None,
    ppd: float = DEFAULT_PPD,
    maps: str | PathLike[str] | None = None,
    overwrite: bool = False,
    overrides: Mapping[str, Any] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Do what `hdrbench score` does, and return one row a metric: its name and its value."""
    declared = {"transfer": transfer, "primaries": primaries, "fps": fps, "view": view, "grid": grid}
    output = _open(test, **declared).require_hdr()
    truth = None if reference is None else _open(reference, **declared).require_hdr()
    sdr = None if input is None else _open(input, transfer=input_transfer, fps=fps, grid=grid).require_sdr()
    chosen = _applicable(listed(metrics), overrides or {}, output, truth is not None)
    device, ppd = pick_device(device), checked_ppd(ppd)
    if maps and not any(metric.entry.startswith("hdrvdp:") for metric in chosen):
        raise InputError("--maps needs --metric hdrvdp2 or hdrvdp3")
    files = [Path(source) for source in (test, reference, input) if isinstance(source, str | PathLike)]
    destination = Destination.claim(Path(maps), True, files, overwrite) if maps else None
    for clip in filter(None, (output, truth) if absolute else ()):
        require_absolute(clip, "Leave out --absolute to have it aligned and put on a display.")
    rate = _pair([clip for clip in (sdr, truth, output) if clip])

    probes = [] if absolute else probe_indices(len(output), DISPLAY)  # these are read twice
    output, mended, white = _finite(output).remembering(probes), Mended(), 1.0
    sdr = sdr and sdr.remembering(probes)
    if truth:
        truth = frame_scene(truth, None, mended)
        truth = (matched_to_input(truth, sdr) if sdr and not absolute else truth).remembering(probes)
    if sdr is None:
        imagined, white = _imagined_input(truth or frame_scene(output, None, Mended()))
        sdr = imagined.remembering(probes)
    sdr = replace(sdr, fps=rate, grid=output.grid)

    if absolute:
        shown = Shown(output), Shown(truth) if truth else None
    else:
        shown = _displayed(output, truth, Probes(sdr, truth, DISPLAY, white), steady=input is None)
    with (
        ExitStack() as stack,
        bar("Scoring", 1, quiet=len(output) == 1) as progress,
        redirect_stdout(sys.stderr),
    ):
        keep_map = MapWriter(stack.enter_context(destination.folder({"ppd": ppd}))) if destination else None
        outputs = {"test": (shown[0], chosen)}
        scores = evaluate(outputs, shown[1], sdr, ppd, device, progress, keep_map, compared=False)["test"]
    for metric in chosen:
        if metric.conditions:
            say(f"{metric.name}: {metric.conditions.format(ppd=f'{ppd:g}')}.")
    for note in mended.notes():
        say(f"In the reference, {note}.")
    return pd.DataFrame({"metric": list(scores), "value": [found.value for found in scores.values()]})


def _open(source: Source, **declared: Any) -> Clip:
    return source if isinstance(source, Clip) else open_clip(source, **declared)


def _applicable(names: list[str], overrides: Mapping[str, Any], test: Clip, referenced: bool) -> list[Metric]:
    """The metrics named. Of the default ones and of `all`, those that these files allow."""
    metrics, unused = find_metrics(names or DEFAULT_METRICS + GRID_METRICS, overrides)
    for key in unused:
        raise InputError(f"cannot set '{key}': write METRIC.PARAMETER, for a metric of your own")
    implied = {name for name in METRICS if name not in names}
    chosen = []
    for metric in metrics:
        lacks_reference = metric.needs_reference and not referenced
        if metric.name not in implied:
            metric.require_size(test.name, test.height, test.width)
            if lacks_reference:
                raise InputError(f"{metric.name} needs a reference to compare {test.name} with")
        elif lacks_reference or len(test) < metric.min_frames or not metric.fits(test.shape, test.grid):
            continue
        chosen.append(metric)
    return chosen


def _pair(clips: list[Clip]) -> float:
    """Check that the clips match frame for frame, and give the first frame rate that one states."""
    for clip in clips:
        clip.require_shape_of(clips[0])
        for note in clip.notes:
            say(f"{clip.name}: {note}.")
    return next((clip.fps for clip in clips if clip.fps != DEFAULT_FPS), DEFAULT_FPS)


def _finite(test: Clip) -> Clip:
    def read(index: int) -> np.ndarray:
        frame = test[index]
        if not np.isfinite(frame).all():
            raise InputError(f"{test.name}: frame {index} has NaN or infinite values")
        return frame

    return replace(test, read=read)


def _imagined_input(scene: Clip) -> tuple[Clip, float]:
    """What the camera would record of `scene`, and the level in it of a typical frame's white."""
    whites = []
    with bar("Metering", len(scene), quiet=len(scene) == 1) as progress:
        for _, white in meter(scene, CAMERA):
            whites.append(white)
            progress(len(whites))
    sdr = replace(scene, read=lambda index: capture(scene[index], whites[index], CAMERA), curve=CAMERA.curve)
    return sdr, float(np.median([whites[index] for index in probe_indices(len(scene), DISPLAY)]))


def _displayed(output: Clip, truth: Clip | None, probes: Probes, steady: bool) -> tuple[Shown, Shown | None]:
    if truth and steady and (drift := probes.drift(output)) > MAX_DRIFT_STOPS:
        raise InputError(
            f"{output.name}: its ratio to {truth.name} drifts by {drift:.1f} stops, so exposure cannot be "
            "told from flicker. Give the SDR input with --input, or use --absolute if both are in cd/m²."
        )
    return probes.aligned(output), probes.shown(truth) if truth else None
