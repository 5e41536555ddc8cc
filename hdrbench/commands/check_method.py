"""`check-method`: what a method must get right before its scores mean anything."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import cache
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import torch

from hdrbench.core.encoding import DEFAULT_CURVE
from hdrbench.core.errors import BadOutput, JobsFailed, running
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise
from hdrbench.imaging.tensors import pick_device
from hdrbench.methods.lookup import standalone
from hdrbench.methods.outputs import checked
from hdrbench.protocol.camera import capture, well_exposed
from hdrbench.protocol.definitions import Camera
from hdrbench.protocol.display import white_of_input

SIDE, ODD = 512, (75, 101)
EXPOSURE_STOPS = 0.75  # that the second frame may stray, being 1.5 stops darker
ROUNDING = 1e-4


def _frame(height: int, width: int, white: float = 1.0) -> np.ndarray:
    """Each channel has a pattern of its own, and a lamp clips."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    waves = np.stack([np.sin(11 * x + 1), np.sin(14 * y + 2), np.sin(8 * x + 17 * y)], -1)
    lamp = 9 * np.exp(-((x - 0.3) ** 2 + (y - 0.25) ** 2) * 150)
    return capture((0.3 + 0.2 * waves + lamp[..., None]).astype(np.float32), white, Camera())


def check_method(
    method: str | PathLike[str], *, overrides: Mapping[str, Any] | None = None, device: str = "auto"
) -> pd.DataFrame:
    """Do what `hdrbench check-method` does, and return a row for each check."""
    chosen, job = standalone(fspath(method), overrides or {}), Job(device=pick_device(device))
    video = [_frame(*ODD), _frame(*ODD, white=2**1.5)]

    def output(frames: list[np.ndarray]) -> list[np.ndarray]:
        sdr = Clip.of(frames)
        with running(chosen.label), redirect_stdout(sys.stderr), torch.random.fork_rng(devices=[]):
            torch.manual_seed(job.seed)
            return [frame.copy() for frame in checked(chosen.load()(sdr, job=job, reference=None), sdr)]

    first = cache(lambda: output([frame.copy() for frame in video]))

    def size() -> str:
        return f"{len(first())} finite frames of {ODD[1]}×{ODD[0]}"

    def extremes() -> str:
        output([np.full((*ODD, 3), code, np.uint8) for code in (0, 255)])
        return "finite on black and on white"

    def channels() -> str:
        usable = well_exposed(video[0])
        planes = np.concatenate([first()[0][usable], linearise(video[0], DEFAULT_CURVE)[usable]], 1).T
        with np.errstate(all="ignore"):
            likeness = np.nan_to_num(np.corrcoef(planes)[:3, 3:])
        order = "".join(
            "RGB"[best] if row[best] > 0.5 else "?"
            for row, best in zip(likeness, likeness.argmax(1), strict=True)
        )
        if order != "RGB":
            raise BadOutput(
                f"its channels follow the input's {order}, not RGB" + "; is it flipped?" * ("?" in order)
            )
        return "RGB, upright"

    def exposure() -> str:
        bright, dark = (white_of_input(*pair, DEFAULT_CURVE) for pair in zip(first(), video, strict=True))
        if (stops := abs(np.log2(dark / bright))) > EXPOSURE_STOPS:
            raise BadOutput(
                f"its scale moves by {stops:.1f} stops. If that is by design, set anchored = true."
            )
        return f"follows each frame's within {stops:.2f} stops"

    def determinism() -> str:
        once, again = np.array(first()), np.array(output([frame.copy() for frame in video]))
        gap = abs(again - once).max() / max(abs(once).max(), 1e-30)
        if gap > ROUNDING:
            raise BadOutput(f"two runs differ by {gap:.1g} of the peak. Draw random numbers from `job.seed`.")
        return "two runs agree" + f" within {gap:.1g} of the peak" * bool(gap)

    def speed() -> str:
        seconds = []
        for count in (1, 3):
            frames, started = [_frame(SIDE, SIDE)] * count, time.perf_counter()
            output(frames)
            seconds.append(time.perf_counter() - started)
        each = max(0, seconds[1] - seconds[0]) / 2
        return (
            f"{seconds[0]:.2f} s for a frame of {SIDE}×{SIDE}, {each:.2f} s for each further, on {job.device}"
        )

    rows = [_outcome(size)]
    if rows[0][1]:
        rows += map(_outcome, (extremes, channels, exposure, determinism, speed))
    return pd.DataFrame(rows, columns=["check", "passed", "detail"])


def _outcome(check: Callable[[], str]) -> tuple[str, bool, str]:
    try:
        return check.__name__, True, check()
    except (BadOutput, JobsFailed) as error:
        return check.__name__, False, str(error)
