"""Metrics called from Python, on arrays or tensors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError
from hdrbench.imaging.tensors import as_tensor
from hdrbench.metrics import Metric
from hdrbench.metrics.meter import Footage, Value, settled
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.definitions import checked_ppd
from hdrbench.protocol.display import require_candelas


def measure(
    metric: Metric,
    test: Any,
    reference: Any,
    masks: Mapping[str, Any],
    grid: tuple[int, int] | None,
    fps: float,
    ppd: float,
    check_units: bool,
) -> Value:
    tests, references = as_videos(metric, test, reference, check_units)
    if not 0 < fps < math.inf:
        raise InputError(f"fps = {fps} is not a frame rate")

    if not metric.fits(tests.shape, grid) or (grid and math.prod(grid) != len(tests)):
        raise InputError(f"{metric.name} cannot score {len(tests)} frame(s) with grid = {grid}")
    shifts = None if masks["disparity"] is None else _as_tensor(masks["disparity"]).to(tests.device)
    if metric.parameters.get("kind") in ("sad", "ncc") and (
        shifts is None or shifts.shape != tests.shape[:3]
    ):
        raise InputError(f"{metric.name} needs `disparity`, shaped {tuple(tests.shape[:3])}")

    def pixels(kind: str, index: int) -> Tensor:
        if masks[kind] is None:
            raise InputError(f"{metric.name} needs `{kind}`, the mask of the input's {kind} pixels")
        mask = _as_tensor(masks[kind]).to(tests.device)
        if mask.shape not in (tests.shape[:3], tests.shape[1:3]):
            raise InputError(f"`{kind}` is {tuple(mask.shape)}, but the test is {tuple(tests.shape)}")
        return mask.expand(tests.shape[:3])[index].flatten().nonzero()[:, 0]

    frames = list(zip(tests, references, strict=True))

    def pair(index: int) -> tuple[Picture, Picture]:
        return Picture(frames[index][0]), Picture(frames[index][1])

    # Within a user's mixed-precision training, matrix products would otherwise lose half their bits.
    with torch.autocast(tests.device.type, enabled=False):
        meter = metric.start(
            Footage(
                len(tests),
                fps,
                checked_ppd(ppd),
                pixels,
                pair,
                None,
                grid,
                None if shifts is None else shifts.__getitem__,
            )
        )
        for index in range(len(tests)):
            meter.add(index, *pair(index))
        return settled(meter.result())


def as_videos(metric: Metric, test: Any, reference: Any, check_units: bool) -> tuple[Tensor, Tensor]:
    """Both as frames × height × width × 3, of one type and on one device."""
    if reference is None and metric.needs_reference:
        raise InputError(f"{metric.name} needs a reference")
    tests = _as_video(metric, test, "test", check_units)
    references = tests if reference is None else _as_video(metric, reference, "reference", check_units)
    if tests.shape != references.shape:
        raise InputError(f"the test is {tuple(tests.shape)}, but the reference is {tuple(references.shape)}")
    metric.require_size("the test", *tests.shape[1:3])
    dtype = torch.promote_types(tests.dtype, references.dtype)
    return tests.to(dtype), references.to(tests.device, dtype)


def _as_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else as_tensor(np.asarray(values))


def _as_video(metric: Metric, values: Any, role: str, check_units: bool) -> Tensor:
    video = _as_tensor(values)
    if not video.is_floating_point():
        raise InputError(f"the {role} holds {video.dtype} codes, where linear light in cd/m² is needed")
    if video.ndim not in (3, 4) or video.shape[-1] != 3 or not video.numel():
        raise InputError(f"the {role} is {tuple(video.shape)}, not [frames ×] height × width × 3")
    low, high = map(float, video.detach().aminmax())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(f"the {role} has NaN or infinite values")
    if check_units and not video.requires_grad:  # a network that is still learning may give anything
        require_candelas(f"the {role}", [high], "If it really is that dark, give check_units=False.")
    if not (metric.differentiable and torch.is_grad_enabled()):
        video = video.detach()
    return video.to(torch.promote_types(video.dtype, torch.float32)).reshape(-1, *video.shape[-3:])
