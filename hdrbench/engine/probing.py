"""Trying a user's method or metric on one fixed picture, to notice changes that watching files cannot.

A loader written in C or Rust opens its files unseen, and code may also follow an environment variable or an
upgraded library. All of these show in what it computes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import checked
from hdrbench.metrics import Metric

SIDE = 128  # of the picture; it suits networks that halve their input several times
BLOCKS = 8  # a side, whose means summarise an output
LENGTHS = (1, 8)  # the second is for a method that refuses a single frame
STOPS = (-8, 4)  # of the picture's ramp, from white
WHITE = 100.0  # cd/m², at which a metric is shown the picture
GAMMA = 2.2
TOLERANCE = 1e-5  # relative; another processor's rounding moves a block's mean by less
METRIC_DIGITS = 6


def probe_method(expand: Callable[..., Any], job: Job, sees_reference: bool) -> list[float]:
    """Summarise what a method makes of the test picture.

    Args:
        expand: The loaded method.
        job: The job to give it.
        sees_reference: Whether to give it the picture's HDR frames too.

    Returns:
        The mean of each block and channel of its first frame. Empty if the method cannot take the picture.
    """
    for length in LENGTHS:
        light = [np.roll(_picture(), shift, axis=1) for shift in range(length)]
        sdr = Clip.of([_codes(frame) for frame in light], "probe")
        try:
            made = expand(sdr, job=job, reference=Clip.of(light) if sees_reference else None)
            frame = next(checked(made, sdr))
        except Exception, SystemExit:
            continue
        blocks = frame.reshape(BLOCKS, SIDE // BLOCKS, BLOCKS, SIDE // BLOCKS, 3)
        return blocks.mean(axis=(1, 3), dtype=np.float64).ravel().tolist()
    return []


def probe_metric(metric: Metric) -> list[float]:
    """Score the test picture, clipped, against itself.

    Args:
        metric: The metric.

    Returns:
        The rounded score, alone in a list. Empty if the metric cannot take the picture.
    """
    reference = WHITE * _picture()
    try:
        return [float(f"{metric(reference.clip(max=WHITE), reference):.{METRIC_DIGITS}g}")]
    except Exception, SystemExit:
        return []


def agree(first: list[float], second: list[float]) -> bool:
    """Tell whether two summaries are of the same output.

    Args:
        first: One summary.
        second: The other.

    Returns:
        Whether they differ by no more than rounding.
    """
    if not (first and second):
        return first == second
    return bool(np.allclose(first, second, rtol=TOLERANCE, atol=0.01 * TOLERANCE * np.abs(first).mean()))


def _picture() -> np.ndarray:
    """A ramp from deep shadow to far above white, with colour and texture. White is at 1."""
    rows, columns, channels = np.mgrid[:SIDE, :SIDE, :3]
    ramp = np.interp(columns, (0, SIDE - 1), STOPS)
    colour = np.sin(0.1 * rows + 2 * channels)
    texture = 0.3 * np.sin(0.9 * rows + 1.7 * columns)
    return np.exp2(ramp + colour + texture).astype(np.float32)


def _codes(light: np.ndarray) -> np.ndarray:
    return (255 * light.astype(np.float64).clip(max=1) ** (1 / GAMMA)).round().astype(np.uint8)
