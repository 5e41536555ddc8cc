"""Outputs to scores: one pass over a scene, shared by all its methods and metrics."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.camera import clipped
from hdrbench.clip import Clip
from hdrbench.display import Shown
from hdrbench.metrics import Metric
from hdrbench.metrics.meter import Footage
from hdrbench.metrics.picture import Picture
from hdrbench.tensors import as_tensor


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
    device: str,
    progress: Callable[[float], None],
) -> dict[str, dict[str, Score]]:
    """Scores by output and metric. `sdr` tells which pixels were clipped, and the frame rate."""

    # Smoothness looks ahead by 0.6 s, so a second's masks serve every meter.
    @lru_cache(maxsize=math.ceil(sdr.fps) + 2)
    def clipped_pixels(index: int) -> Tensor:
        return torch.from_numpy(np.flatnonzero(clipped(sdr[index])).astype(np.int32)).to(device)

    footage = Footage(len(sdr), sdr.fps, clipped_pixels)
    scores = {label: {metric.name: Score() for metric in metrics} for label, (_, metrics) in outputs.items()}
    meters = {
        label: {m.name: m.start(footage) for m in metrics if reference or not m.needs_reference}
        for label, (_, metrics) in outputs.items()
    }
    for index in range(len(sdr)):
        truth = _picture(reference, index, device) if reference else None
        for label, (output, _) in outputs.items():
            test = _picture(output, index, device)
            for name, meter in meters[label].items():
                scores[label][name].frames.append(meter.add(index, test, truth or test))
        progress((index + 1) / len(sdr))
    for label, started in meters.items():
        for name, meter in started.items():
            scores[label][name].value = meter.result()
    return scores
