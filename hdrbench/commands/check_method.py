"""`check-method`: what a method must get right before its scores mean anything."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import cached_property
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import torch

from hdrbench.core.encoding import DEFAULT_CURVE, TOP_CODE
from hdrbench.core.errors import BadOutput, JobsFailed, running
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise, luminance
from hdrbench.imaging.tensors import TINY, as_tensor, exact_arithmetic, pick_device
from hdrbench.methods.lookup import standalone
from hdrbench.methods.method import Method
from hdrbench.methods.outputs import checked, to_light
from hdrbench.protocol.camera import capture, well_exposed
from hdrbench.protocol.definitions import Camera
from hdrbench.protocol.display import white_of_input

SIDE, ODD = 512, (75, 101)  # of the frames that are timed, and of those that are checked
DARKER_STOPS = 1.5  # the second frame's exposure below the first's
EXPOSURE_STOPS = 0.75  # by which the output's scale may move between them
LEAST_CORRELATION = 0.5  # of an output channel with the input channel that it follows
ROUNDING = 1e-4  # of the peak
# Stops of output for each stop of input, in the mid-tones. Light has about 1, a gamma-coded signal 0.45, and
# PQ from 0.1 to 0.35, depending on how bright the picture is.
FLATTEST_LIGHT, STEEPEST_PQ = 0.55, 0.4
PQ_OVERSHOOT = 1.25  # a network's unclamped signal can pass 1 a little


def check_method(
    method: str | PathLike[str], *, overrides: Mapping[str, Any] | None = None, device: str = "auto"
) -> pd.DataFrame:
    """Try a method on made-up frames, for the mistakes that would give it wrong scores.

    The checks are `size`, `extremes`, `channels`, `encoding`, `exposure`, `determinism` and `speed`. If the
    first fails, the others are not tried.

    Args:
        method: A method's name, the path of its card, or `file.py:function`.
        overrides: Parameters to change, with keys of the form "METHOD.PARAMETER".
        device: The torch device to compute on, or "auto" for a GPU if there is one.

    Returns:
        A row for each check, with the columns `check`, `passed` and `detail`.

    Example:
        >>> import hdrbench
        >>> bool(hdrbench.check_method("linear").passed.all())
        True
    """
    checks = _Checks(standalone(fspath(method), overrides or {}), Job(device=pick_device(device)))
    first = _outcome(checks.size)
    rows = [first]
    if first["passed"]:
        others = checks.extremes, checks.channels, checks.encoding, checks.exposure, checks.determinism
        rows += map(_outcome, (*others, checks.speed))
    return pd.DataFrame(rows)


def _outcome(check: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"check": check.__name__, "passed": True, "detail": check()}
    except (BadOutput, JobsFailed) as error:
        return {"check": check.__name__, "passed": False, "detail": str(error)}


def _frame(height: int, width: int, white: float = 1.0) -> np.ndarray:
    """A frame of codes in which each channel has a pattern of its own, and a lamp clips."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    waves = np.stack([np.sin(11 * x + 1), np.sin(14 * y + 2), np.sin(8 * x + 17 * y)], -1)
    lamp = 9 * np.exp(-((x - 0.3) ** 2 + (y - 0.25) ** 2) * 150)
    return capture((0.3 + 0.2 * waves + lamp[..., None]).astype(np.float32), white, Camera())


def _contrast(output: np.ndarray, codes: np.ndarray) -> float:
    """The slope of the output's log luminance against the input's, over the well-exposed pixels."""
    usable = well_exposed(codes)
    given, made = (
        luminance(as_tensor(light[usable])).clamp(min=TINY).log2().numpy()
        for light in (linearise(codes, DEFAULT_CURVE), output)
    )
    return float(np.polyfit(given, made, 1)[0])


class _Checks:
    """Each check returns what it found, or raises `BadOutput`."""

    def __init__(self, method: Method, job: Job) -> None:
        self.method, self.job = method, job
        self.video = [_frame(*ODD), _frame(*ODD, white=2**DARKER_STOPS)]

    def _output(self, frames: list[np.ndarray]) -> list[np.ndarray]:
        sdr = Clip.of([frame.copy() for frame in frames])
        with (
            running(self.method.label),
            redirect_stdout(sys.stderr),
            exact_arithmetic(self.job.device),
            torch.random.fork_rng(devices=[]),
        ):
            torch.manual_seed(self.job.seed)
            made = self.method.load()(sdr, job=self.job, reference=None)
            return [frame.copy() for frame in checked(made, sdr)]

    @cached_property
    def _expanded(self) -> list[np.ndarray]:
        return self._output(self.video)

    def size(self) -> str:
        return f"{len(self._expanded)} finite frames of {ODD[1]}×{ODD[0]}"

    def extremes(self) -> str:
        self._output([np.full((*ODD, 3), code, np.uint8) for code in (0, TOP_CODE)])
        return "finite on black and on white"

    def channels(self) -> str:
        usable = well_exposed(self.video[0])
        made, given = self._expanded[0][usable], linearise(self.video[0], DEFAULT_CURVE)[usable]
        with np.errstate(all="ignore"):
            likeness = np.nan_to_num(np.corrcoef(made.T, given.T)[:3, 3:])
        order = "".join("RGB"[row.argmax()] if row.max() > LEAST_CORRELATION else "?" for row in likeness)
        if order != "RGB":
            hint = "; is it flipped?" if "?" in order else ""
            raise BadOutput(f"its channels follow the input's {order}, not RGB{hint}")
        return "RGB, upright"

    def encoding(self) -> str:
        output, codes = self._expanded[0], self.video[0]
        contrast = _contrast(output, codes)
        found = f"its mid-tones rise {contrast:.2f} stops for each stop of the input's"
        decoded = to_light(as_tensor(output), "pq", "rec709").numpy()
        could_be_pq = output.max() <= PQ_OVERSHOOT and _contrast(decoded, codes) >= FLATTEST_LIGHT
        if contrast <= STEEPEST_PQ and could_be_pq:
            raise BadOutput(
                f"its output looks like a PQ signal that has not been decoded to light: {found}. "
                'State transfer = "pq" in its card, with primaries = "rec2020" if it is HDR10.'
            )
        return f"not undecoded PQ: {found}"

    def exposure(self) -> str:
        pairs = zip(self._expanded, self.video, strict=True)
        bright, dark = (white_of_input(output, codes, DEFAULT_CURVE) for output, codes in pairs)
        if (stops := abs(np.log2(dark / bright))) > EXPOSURE_STOPS:
            raise BadOutput(
                f"its scale moves by {stops:.1f} stops. If that is by design, set anchored = true."
            )
        return f"follows each frame's within {stops:.2f} stops"

    def determinism(self) -> str:
        once, again = np.array(self._expanded), np.array(self._output(self.video))
        gap = abs(again - once).max() / max(abs(once).max(), TINY)
        if gap > ROUNDING:
            raise BadOutput(f"two runs differ by {gap:.1g} of the peak. Draw random numbers from `job.seed`.")
        return f"two runs agree within {gap:.1g} of the peak" if gap else "two runs agree"

    def speed(self) -> str:
        frame = _frame(SIDE, SIDE)

        def seconds(count: int) -> float:
            started = time.perf_counter()
            self._output([frame] * count)
            return time.perf_counter() - started

        one, three = seconds(1), seconds(3)
        each = max(0, three - one) / 2
        return (
            f"{one:.2f} s for a frame of {SIDE}×{SIDE}, {each:.2f} s for each further, on {self.job.device}"
        )
