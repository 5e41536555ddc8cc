"""`score`: measuring files or arrays that the user already has."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from hdrbench.commands.scoring.sources import Source, combined, open_pair, open_source, require_same_numbers
from hdrbench.commands.scoring.visibility_maps import MapWriter
from hdrbench.core.cores import thread_limit
from hdrbench.core.destination import Destination
from hdrbench.core.encoding import DEFAULT_FPS, Curve, Declared, Gamut, Transfer
from hdrbench.core.errors import InputError
from hdrbench.core.progress import bar, say
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, exact_arithmetic, pick_device
from hdrbench.metrics import DEFAULT_METRICS, GRID_METRICS, METRICS, Metric
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.lookup import MetricSpec, find_metrics
from hdrbench.protocol.camera import capture, meter
from hdrbench.protocol.definitions import DEFAULT_PPD, Camera, Display, checked_ppd
from hdrbench.protocol.display import Probes, Shown, matched_to_input, probe_indices, require_absolute
from hdrbench.protocol.framing import Mended, frame_scene

MAX_DRIFT_STOPS = 0.5
MAX_THREADS = 2  # frames that are scored at once; each holds all its encodings in memory
CAMERA, DISPLAY = Camera(), Display()


def score(
    test: Source,
    reference: Source | None = None,
    *,
    input: Source | None = None,
    metrics: MetricSpec | PathLike[str] | Iterable[MetricSpec | PathLike[str]] = (),
    absolute: bool = False,
    by_position: bool = False,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    view: str | None = None,
    test_transfer: Transfer | None = None,
    test_primaries: Gamut | None = None,
    test_view: str | None = None,
    reference_transfer: Transfer | None = None,
    reference_primaries: Gamut | None = None,
    reference_view: str | None = None,
    input_transfer: Curve | None = None,
    input_primaries: Gamut | None = None,
    fps: float | None = None,
    grid: str | tuple[int, int] | None = None,
    ppd: float = DEFAULT_PPD,
    maps: str | PathLike[str] | None = None,
    overwrite: bool = False,
    overrides: Mapping[str, Any] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Score an HDR picture or clip, as `hdrbench score` does.

    The test is aligned to the reference by one gain, and both are put on the default protocol's display.

    Args:
        test: The HDR output: a path, a `Clip`, or an array or a tensor of linear Rec.709. Frames are
            height × width × 3 or 3 × height × width, alone or in a stack or a list. A photo with a
            gain map counts as HDR.
        reference: Its ground truth, likewise. Without one, only metrics that need none apply.
        input: The SDR that the test was made from, likewise but in uint8. It tells which pixels were
            clipped, and each frame's exposure. By default, a virtual camera records the reference.
        metrics: Names, `Metric` objects or functions. By default, the seven quick ones.
        absolute: Whether both are in cd/m², and are to be scored as they are.
        by_position: Whether to pair the frames of folders in order, even if their numbers differ.
        transfer: The transfer function of the test and the reference, overriding what the files state.
            It passes over one that is stored as linear light.
        primaries: The colour primaries of both, likewise.
        view: The part, view or layer to read from EXR files.
        test_transfer: `transfer` for the test alone.
        test_primaries: `primaries` for the test alone.
        test_view: `view` for the test alone.
        reference_transfer: `transfer` for the reference alone.
        reference_primaries: `primaries` for the reference alone.
        reference_view: `view` for the reference alone.
        input_transfer: The input's transfer function. By default its tag, or else gamma 2.2.
        input_primaries: The input's colour primaries.
        fps: The frame rate. By default a video's own, or else 30.
        grid: Rows and columns, such as "3x3", if the frames are the views of a camera grid.
        ppd: Pixels per degree of visual angle, for HDR-VDP.
        maps: A folder for HDR-VDP's maps of visible differences.
        overwrite: Whether to replace earlier maps.
        overrides: Parameters of your own metrics, by `NAME.PARAMETER`.
        device: "auto", "cpu", "cuda" or "mps".

    Returns:
        A row for each metric, with the columns `metric` and `value`. An undefined value is NaN.

    Raises:
        InputError: If a file cannot be read, or the clips do not belong together.

    Example:
        >>> reference = np.random.default_rng(0).uniform(1, 400, (32, 32, 3))
        >>> table = score(reference.clip(max=300), reference, metrics="pu21_psnr", absolute=True)
        >>> round(table.value.item())
        32
    """
    of_all = Declared.parse({"fps": fps, "grid": grid}, "score")
    of_both = combined(of_all, _declared(transfer, primaries, view))
    of_test = _declared(test_transfer, test_primaries, test_view)
    if reference is None:
        output, truth = open_source(test, "the test", combined(of_both, of_test), hdr=True), None
    else:
        of_reference = _declared(reference_transfer, reference_primaries, reference_view)
        output, truth = open_pair(test, reference, of_test, of_reference, of_both)
    of_input = combined(of_all, _declared(input_transfer, input_primaries, None))
    sdr = None if input is None else open_source(input, "the input", of_input, hdr=False)
    if not by_position:
        require_same_numbers([test, reference, input], of_views=bool(grid))

    chosen = _applicable(_listed(metrics), overrides or {}, output, truth is not None)
    device, ppd = pick_device(device), checked_ppd(ppd)
    destination = _claim_maps(maps, chosen, [test, reference, input], overwrite) if maps else None
    mended = Mended()
    shown, shown_truth, sdr = _staged(output, truth, sdr, absolute, mended)

    with ExitStack() as stack, redirect_stdout(sys.stderr), exact_arithmetic(device):
        progress = stack.enter_context(bar("Scoring", 1, quiet=len(output) == 1))
        keep_map = MapWriter(stack.enter_context(destination.folder({"ppd": ppd}))) if destination else None
        threads = min(thread_limit(), MAX_THREADS) if _all_quick(chosen) and device == "cpu" else 1
        outputs = {"test": (shown, chosen)}
        scores = evaluate(
            outputs, shown_truth, sdr, ppd, device, progress, keep_map, compared=False, threads=threads
        )["test"]
    for metric in chosen:
        if metric.conditions:
            say(f"{metric.name}: {metric.conditions.format(ppd=f'{ppd:g}')}.")
    for note in mended.notes():
        say(f"In the reference, {note}.")
    return pd.DataFrame({"metric": list(scores), "value": [found.value for found in scores.values()]})


def _declared(transfer: Transfer | None, primaries: Gamut | None, view: str | None) -> Declared:
    return Declared.parse({"transfer": transfer, "primaries": primaries, "view": view}, "score")


def _listed(metrics: MetricSpec | PathLike[str] | Iterable[MetricSpec | PathLike[str]]) -> list[MetricSpec]:
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    specs: Any = metrics if several else [metrics]
    return [fspath(spec) if isinstance(spec, PathLike) else spec for spec in specs]


def _applicable(
    specs: list[MetricSpec], overrides: Mapping[str, Any], test: Clip, has_reference: bool
) -> list[Metric]:
    """The metrics that were named. Of the default ones and of `all`, those that these clips allow."""
    metrics, unused = find_metrics(specs or DEFAULT_METRICS + GRID_METRICS, overrides)
    if unused:
        key = next(iter(unused))
        raise InputError(f"cannot set '{key}': write METRIC.PARAMETER, for a metric of your own")
    chosen = []
    for metric in metrics:
        lacks_reference = metric.needs_reference and not has_reference
        was_named = metric.name not in METRICS or metric.name in specs or metric in specs
        if was_named:
            metric.require_size(test.name, test.height, test.width)
            if lacks_reference:
                raise InputError(f"{metric.name} needs a reference to compare {test.name} with")
        elif lacks_reference or len(test) < metric.min_frames or not metric.fits(test.shape, test.grid):
            continue
        chosen.append(metric)
    return chosen


def _all_quick(metrics: Sequence[Metric]) -> bool:
    """The others use torch's own threads, and need too much memory to take two frames at once."""
    return all(metric.name in DEFAULT_METRICS for metric in metrics)


def _claim_maps(
    folder: str | PathLike[str], metrics: Sequence[Metric], sources: Sequence[Source | None], overwrite: bool
) -> Destination:
    if not any(metric.entry.startswith("hdrvdp:") for metric in metrics):
        raise InputError("--maps needs --metric hdrvdp2 or hdrvdp3")
    files = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    return Destination.claim(Path(folder), True, files, overwrite)


def _staged(
    output: Clip, truth: Clip | None, sdr: Clip | None, absolute: bool, mended: Mended
) -> tuple[Shown, Shown | None, Clip]:
    """The output and the reference on a display, and the input that tells which pixels clipped."""
    fps = _common_rate([clip for clip in (sdr, truth, output) if clip])
    if absolute:
        for clip in filter(None, (output, truth)):
            require_absolute(clip, "Leave out --absolute to have it aligned and put on a display.")
    probes = [] if absolute else probe_indices(len(output), DISPLAY)  # these are read more than once
    output = _shareable(_finite(output), probes)
    given = sdr and _shareable(sdr, probes)
    if truth:
        truth = frame_scene(truth, None, mended, keep_negative=True)
        truth = _shareable(matched_to_input(truth, given) if given and not absolute else truth, probes)
    whites = _metered(truth or output, quiet=absolute)  # then it runs beneath the bar for scoring, if at all
    sdr = replace(given or _shareable(_recorded(truth or output, whites), probes), fps=fps, grid=output.grid)
    if absolute:
        return Shown(output), Shown(truth) if truth else None, sdr

    white = 1.0 if given else _typical_white(sdr, whites(), probes)
    alignment = Probes(sdr, truth, DISPLAY, white)
    shown, drift = alignment.aligned_with_drift(output)
    if truth and not given:
        _require_steady(drift, output, truth)
    shown_truth = replace(alignment.shown(truth), wide_gamut=True) if truth else None
    return replace(shown, wide_gamut=True), shown_truth, sdr


def _common_rate(clips: list[Clip]) -> float:
    """Check that the clips match frame for frame, and give the first frame rate that one states."""
    for clip in clips:
        clip.require_shape_of(clips[0])
        for note in clip.notes:
            say(f"{clip.name}: {note}.")
    return next((clip.fps for clip in clips if clip.fps != DEFAULT_FPS), DEFAULT_FPS)


def _finite(test: Clip) -> Clip:
    def read(index: int) -> np.ndarray:
        frame = test[index]
        if not all(map(math.isfinite, as_tensor(frame).aminmax())):
            raise InputError(f"{test.name}: frame {index} has NaN or infinite values")
        return frame

    return replace(test, read=read)


def _shareable(clip: Clip, kept: Sequence[int]) -> Clip:
    """A clip that several threads may read, and that decodes the `kept` frames only once."""
    lock, remembered = Lock(), clip.remembering(kept)

    def read(index: int) -> np.ndarray:
        with lock:
            return remembered.read(index)

    return replace(clip, read=read)


def _metered(scene: Clip, quiet: bool) -> Callable[[], list[float]]:
    """Gives the virtual camera's white for each frame. That takes a pass, so it waits to be asked."""

    @cache
    def whites() -> list[float]:
        found = []
        with bar("Metering", len(scene), quiet=len(scene) == 1 or quiet) as progress:
            for _, white in meter(scene, CAMERA):
                found.append(white)
                progress(len(found))
        return found

    return whites


def _recorded(scene: Clip, whites: Callable[[], list[float]]) -> Clip:
    """What the virtual camera would record of a scene."""
    return replace(scene, read=lambda i: capture(scene[i], whites()[i], CAMERA), curve=CAMERA.curve)


def _typical_white(recorded: Clip, whites: Sequence[float], probes: Sequence[int]) -> float:
    lit = [index for index in probes if recorded[index].max() > 0]
    return float(np.median([whites[index] for index in lit or probes]))


def _require_steady(drift: float, output: Clip, truth: Clip) -> None:
    if drift > MAX_DRIFT_STOPS:
        raise InputError(
            f"{output.name}: its ratio to {truth.name} drifts by {drift:.1f} stops, so exposure cannot be "
            "told from flicker. Give the SDR input with --input, or use --absolute if both are in cd/m²."
        )
