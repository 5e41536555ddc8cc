"""From outputs to scores: one pass over a scene, shared by all its methods and metrics."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import BadOutput, InputError, JobsFailed
from hdrbench.core.relay import Relay
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, in_threads
from hdrbench.metrics.base import Metric
from hdrbench.metrics.meter import Footage, MaskKind, Meter
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.camera import clipped, dark
from hdrbench.protocol.display import Shown

KeepMap = Callable[[str, int, np.ndarray, Picture], None]
Watch = Callable[[int, str | None, Picture | None, Picture | None], None]


@dataclass
class Score:
    """One metric's verdict on one output.

    Attributes:
        value: The score. It is NaN if the metric failed, or is undefined for this scene.
        frames: Each frame's own value, with NaN for a frame that has none or does not count.
        failure: Why there is no score, if the metric or the output is at fault.
    """

    value: float = math.nan
    frames: list[float] = field(default_factory=list)
    failure: str | None = None


@torch.inference_mode()
def evaluate(
    outputs: Mapping[str, tuple[Shown, Sequence[Metric]]],
    reference: Shown | None,
    sdr: Clip,
    ppd: float,
    device: str,
    progress: Callable[[float], None],
    keep_map: KeepMap | None = None,
    watch: Watch = lambda *_: None,
    compared: bool = True,
    threads: int = 1,
) -> dict[str, dict[str, Score]]:
    """Score every output of one scene, reading each frame once and in order.

    Args:
        outputs: By label, each output on its display, and the metrics wanted for it.
        reference: The ground truth on the same display. If its clip has a `region`, only that is scored.
        sdr: The input, which gives the frame rate and tells which pixels were clipped or dark.
        ppd: Pixels per degree of visual angle.
        device: The torch device to work on.
        progress: Is given the share of the frames that is done.
        keep_map: Is given each of HDR-VDP's maps: the metric's name, the frame's index, the map and
            the reference.
        watch: Is given each frame's index, an output's label, its picture and the reference's. Under
            the label None it is given the reference's alone.
        compared: Whether the scores are for a table of methods. They are then finite, and an error
            fails only the scores that it affects. Otherwise errors are raised.
        threads: How many frames to work on at once. Each meter still gets its frames in order, so the
            scores do not depend on it. With more than one, the clips must be safe to read from any thread.

    Returns:
        The scores, by label and by the metric's name.
    """
    scene = _Scene(reference, sdr, ppd, device, compared, threads)
    scored = {label: _Output(scene, shown, metrics, keep_map) for label, (shown, metrics) in outputs.items()}

    @torch.inference_mode()  # each thread has a mode of its own
    def score_frame(index: int) -> None:
        with scene.relay.frame(index):
            truth = scene.advance(index)
            with scene.relay.turn(("watch", None), index):
                watch(index, None, truth, None)
            for label, output in scored.items():
                if test := output.add(index, truth):
                    with scene.relay.turn(("watch", label), index):
                        watch(index, label, test, truth)

    indices = range(len(sdr))
    in_parallel = min(threads, len(sdr)) > 1
    finished = in_threads(score_frame, indices, threads) if in_parallel else map(score_frame, indices)
    for count, _ in enumerate(finished, 1):
        progress(count / len(sdr))
    return {label: output.finish() for label, output in scored.items()}


class _Scene:
    """What the outputs of a scene have in common: the reference, the input's masks and the blank frames."""

    def __init__(
        self, reference: Shown | None, sdr: Clip, ppd: float, device: str, compared: bool, threads: int
    ) -> None:
        self.relay, self.reads_ahead = Relay(), device != "cpu" and threads == 1
        self.sdr, self.ppd, self.device, self.compared = sdr, ppd, device, compared
        self.reference = reference and self.prefetched(reference)
        self.blank: set[int] = set()
        self.black_throughout = reference is not None
        self.common: dict[Any, Any] = {}
        # Smoothness looks ahead by 0.6 s, so a second's masks serve every meter.
        self.masks = {
            "clipped": lru_cache(maxsize=math.ceil(sdr.fps) + 2 + threads)(
                partial(_indices, sdr, clipped, device)
            ),
            "dark": lru_cache(maxsize=threads)(partial(_indices, sdr, dark, device)),
        }

    def prefetched(self, shown: Shown) -> Shown:
        """A GPU should not have to wait for the decoder."""
        return replace(shown, clip=shown.clip.reading_ahead()) if self.reads_ahead else shown

    def advance(self, index: int) -> Picture | None:
        """Read the reference's next frame, and note whether it is blank. Without one, the input tells."""
        with self.relay.turn(self, index):
            truth = self.truth(index)
            blank = truth.is_blank if truth else _is_one_colour(self.sdr[index])
        if blank and not self.sdr.grid:
            self.blank.add(index)
        if truth and not (blank and truth.is_black):
            self.black_throughout = False
        return truth

    def truth(self, index: int) -> Picture | None:
        if self.reference is None:
            return None
        region = self.reference.clip.region
        mask = as_tensor(region(index)).to(self.device, torch.bool) if region else None
        return self._picture(self.reference, index, mask)

    def test(self, output: Shown, index: int) -> Picture:
        return self._picture(output, index, None)

    def _picture(self, shown: Shown, index: int, region: Tensor | None) -> Picture:
        frame = as_tensor(shown.clip[index]).to(self.device)
        return Picture(frame, shown.gain, shown.limits, shown.wide_gamut, region)

    def allows(self, metric: Metric) -> bool:
        if self.reference is None and metric.needs_reference:
            return False
        if self.reference and self.reference.clip.region and not metric.of_regions:
            return False
        return metric.fits(self.sdr.shape, self.sdr.grid)

    def footage(self, output: Shown) -> Footage:
        def pair(index: int) -> tuple[Picture, Picture]:
            return _paired(self.test(output, index), self.truth(index))

        def pixels(kind: MaskKind, index: int) -> Tensor:
            return self.masks[kind](index)

        shifts = self.reference.clip.disparity if self.reference else None
        return Footage(
            len(self.sdr),
            self.sdr.fps,
            self.ppd,
            pixels,
            pair,
            self.blank.__contains__,
            grid=self.sdr.grid,
            disparity=(lambda view: as_tensor(shifts(view)).to(self.device)) if shifts else None,
            compared=self.compared,
            common=self.common,
        )


class _Output:
    """One output with its meters. A meter that fails is dropped, and the others go on."""

    def __init__(
        self, scene: _Scene, shown: Shown, metrics: Sequence[Metric], keep_map: KeepMap | None
    ) -> None:
        self.scene, self.shown = scene, scene.prefetched(shown)
        self.scores = {metric.name: Score() for metric in metrics}
        self.meters: dict[Metric, Meter] = {}
        self.readable = True
        for metric in filter(scene.allows, metrics):
            footage = scene.footage(self.shown)
            footage.keep_map = partial(keep_map, metric.name) if keep_map else None
            with self._containing_failure_of(metric):
                self.meters[metric] = metric.start(footage)

    def add(self, index: int, truth: Picture | None) -> Picture | None:
        """Measure the next frame, and return it if it could be read."""
        with self.scene.relay.turn(self, index):
            test = self._read(index) if self.readable else None
        if test is None:
            return None
        pair = _paired(test, truth)
        for metric in list(self.meters):
            with self.scene.relay.turn((self, metric.name), index), self._containing_failure_of(metric):
                if meter := self.meters.get(metric):  # it may have failed on the frame before
                    self.scores[metric.name].frames.append(float(meter.add(index, *pair)))
        return test

    def _read(self, index: int) -> Picture | None:
        try:
            return self.scene.test(self.shown, index)
        except Exception as error:
            if not self.scene.compared:
                raise
            self.meters, self.readable = {}, False
            self.scores = {name: Score(failure=_explained(error)) for name in self.scores}
            return None

    def finish(self) -> dict[str, Score]:
        if self.scene.compared and self.scene.black_throughout:  # it would rank methods by rounding errors
            return {name: Score() for name in self.scores} if self.readable else self.scores
        left_out = self.scene.blank if len(self.scene.blank) < len(self.scene.sdr) else set()
        for metric, meter in list(self.meters.items()):
            score = self.scores[metric.name]
            with self._containing_failure_of(metric):
                score.value = float(meter.result())
                if self.scene.compared and math.isinf(score.value):
                    raise BadOutput("its value is infinite, and cannot be averaged")
            score.frames = [math.nan if i in left_out else value for i, value in enumerate(score.frames)]
        return self.scores

    @contextmanager
    def _containing_failure_of(self, metric: Metric) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.scene.compared:
                raise
            named = isinstance(error, JobsFailed)
            failure = str(error) if named else f"metric {metric.name} failed: {_explained(error)}"
            self.scores[metric.name] = Score(failure=failure)
            self.meters.pop(metric, None)


def _paired(test: Picture, truth: Picture | None) -> tuple[Picture, Picture]:
    return (test.confined_to(truth), truth) if truth else (test, test)


def _indices(sdr: Clip, mask: Callable[[np.ndarray], np.ndarray], device: str, index: int) -> Tensor:
    return torch.from_numpy(np.flatnonzero(mask(sdr[index])).astype(np.int32)).to(device)


def _is_one_colour(codes: np.ndarray) -> bool:
    first_row = codes[0]
    return bool((first_row == first_row[0]).all() and (codes == first_row).all())


def _explained(error: Exception) -> str:
    is_ours = isinstance(error, BadOutput | InputError | JobsFailed)
    return str(error) if is_ours else f"{type(error).__name__}: {error}"
