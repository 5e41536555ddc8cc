"""Outputs to scores: one pass over a scene, shared by all its methods and metrics."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.metrics import Metric
from hdrbench.metrics.meter import Footage, Meter
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.camera import clipped, dark
from hdrbench.protocol.display import Shown

MASKS = {"clipped": clipped, "dark": dark}


@dataclass
class Score:
    value: float = math.nan  # NaN: undefined for this scene
    frames: list[float] = field(default_factory=list)


def _picture(shown: Shown, index: int, device: str) -> Picture:
    return Picture(as_tensor(shown.clip[index]).to(device), shown.gain, shown.limits)


@torch.inference_mode()
def evaluate(
    outputs: Mapping[str, tuple[Shown, Sequence[Metric]]],
    reference: Shown | None,
    sdr: Clip,
    ppd: float,
    device: str,
    progress: Callable[[float], None],
    keep_map: Callable[[str, np.ndarray, Picture], None] | None = None,
    watch: Callable[[int, str | None, Picture | None, Picture | None], None] = lambda *_: None,
) -> dict[str, dict[str, Score]]:
    """Scores by output and metric. `sdr` tells which pixels were clipped, and the frame rate.

    `watch` sees each frame of each output beside the reference's, and under None the reference's alone.
    """

    if device != "cpu":
        reference = reference and replace(reference, clip=reference.clip.reading_ahead())
        outputs = {k: (replace(o, clip=o.clip.reading_ahead()), m) for k, (o, m) in outputs.items()}
    # Smoothness looks ahead by 0.6 s, so a second's masks serve every meter.
    masks = {"clipped": math.ceil(sdr.fps) + 2, "dark": 1}

    def find(kind: str, index: int) -> Tensor:
        return torch.from_numpy(np.flatnonzero(MASKS[kind](sdr[index])).astype(np.int32)).to(device)

    finders = {kind: lru_cache(maxsize=kept)(partial(find, kind)) for kind, kept in masks.items()}
    common: dict[Any, Any] = {}
    shifts = reference.clip.disparity if reference else None
    disparity = (lambda view: as_tensor(shifts(view)).to(device)) if shifts else None

    def pixels(kind: str, index: int) -> Tensor:
        return finders[kind](index)

    def start(output: Shown, metric: Metric) -> Meter:
        def pair(index: int) -> tuple[Picture, Picture]:
            return _picture(output, index, device), _picture(reference or output, index, device)

        keep = partial(keep_map, metric.name) if keep_map else None
        return metric.start(Footage(len(sdr), sdr.fps, ppd, pixels, pair, keep, sdr.grid, disparity, common))

    def applies(metric: Metric) -> bool:
        return metric.fits(sdr.shape, sdr.grid) and bool(reference or not metric.needs_reference)

    scores = {label: {metric.name: Score() for metric in metrics} for label, (_, metrics) in outputs.items()}
    meters = {
        label: {metric.name: start(output, metric) for metric in filter(applies, metrics)}
        for label, (output, metrics) in outputs.items()
    }
    for index in range(len(sdr)):
        truth = _picture(reference, index, device) if reference else None
        watch(index, None, truth, None)
        for label, (output, _) in outputs.items():
            test = _picture(output, index, device)
            watch(index, label, test, truth)
            for name, meter in meters[label].items():
                scores[label][name].frames.append(float(meter.add(index, test, truth or test)))
        progress((index + 1) / len(sdr))
    for label, started in meters.items():
        for name, meter in started.items():
            scores[label][name].value = float(meter.result())
    return scores
