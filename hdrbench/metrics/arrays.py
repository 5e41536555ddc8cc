"""Arrays and tensors in memory, made into what a meter takes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.errors import InputError
from hdrbench.imaging.tensors import as_tensor, exact_arithmetic
from hdrbench.metrics.meter import Footage, MaskKind, Meter, Value, settled
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.display import require_candelas


def as_videos(test: Any, reference: Any, check_units: bool, keep_gradients: bool) -> tuple[Tensor, Tensor]:
    """Check a user's pictures, and bring them to one shape, type and device.

    Args:
        test: An array or a tensor in cd/m², shaped [frames ×] height × width × 3.
        reference: The same, or None to use the test in its place.
        check_units: Whether to refuse a picture that never exceeds 1.
        keep_gradients: Whether the metric can pass gradients on.

    Returns:
        The test and the reference, each as frames × height × width × 3.
    """
    tests = _as_video(test, "test", check_units)
    references = tests if reference is None else _as_video(reference, "reference", check_units)
    if tests.shape != references.shape:
        raise InputError(f"the test is {tuple(tests.shape)}, but the reference is {tuple(references.shape)}")
    if not (keep_gradients and torch.is_grad_enabled()):
        tests, references = tests.detach(), references.detach()
    dtype = torch.promote_types(tests.dtype, references.dtype)
    return tests.to(dtype), references.to(tests.device, dtype)


class ArrayScene:
    """The videos of `as_videos` and the user's masks, as given to the metric called `name`."""

    def __init__(self, name: str, tests: Tensor, references: Tensor, masks: Mapping[MaskKind, Any]) -> None:
        self.name, self.masks = name, masks
        self.frames = list(zip(tests, references, strict=True))
        self.shape, self.device = tuple(tests.shape[:3]), tests.device

    def footage(
        self, fps: float, ppd: float, grid: tuple[int, int] | None, disparity: Any, needs_disparity: bool
    ) -> Footage:
        """Describe the scene to a meter.

        Args:
            fps: The frame rate.
            ppd: Pixels per degree of visual angle.
            grid: Rows and columns, if the frames are the views of a camera grid.
            disparity: The user's maps of disparity, or None.
            needs_disparity: Whether the metric reads them.

        Returns:
            The footage to start the meter with.
        """
        footage = Footage(len(self.frames), fps, ppd, self._pixels, self._pair, self._is_blank, grid=grid)
        if needs_disparity:
            if disparity is None or tuple(np.shape(disparity)) != self.shape:
                raise InputError(f"{self.name} needs `disparity`, shaped {self.shape}")
            footage.disparity = _as_tensor(disparity).to(self.device).__getitem__
        return footage

    def measure(self, meter: Meter) -> Value:
        """Give every frame to a meter.

        Args:
            meter: One that was started with this scene's footage.

        Returns:
            Its result.
        """
        # Within a user's mixed-precision training, matrix products would otherwise lose half their bits.
        with torch.autocast(self.device.type, enabled=False), exact_arithmetic(str(self.device)):
            for index in range(len(self.frames)):
                meter.add(index, *self._pair(index))
            return settled(meter.result())

    def _pair(self, index: int) -> tuple[Picture, Picture]:
        test, reference = self.frames[index]
        return Picture(test), Picture(reference)

    def _is_blank(self, index: int) -> bool:
        return len(self.frames) > 1 and self._pair(index)[1].is_blank

    def _pixels(self, kind: MaskKind, index: int) -> Tensor:
        if self.masks[kind] is None:
            raise InputError(f"{self.name} needs `{kind}`, the mask of the input's {kind} pixels")
        mask = _as_tensor(self.masks[kind]).to(self.device)
        if mask.shape not in (self.shape, self.shape[1:]):
            raise InputError(f"`{kind}` is {tuple(mask.shape)}, but the test is {(*self.shape, 3)}")
        return mask.expand(self.shape)[index].flatten().nonzero()[:, 0]


def _as_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else as_tensor(np.asarray(values))


def _as_video(values: Any, role: str, check_units: bool) -> Tensor:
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
    return video.to(torch.promote_types(video.dtype, torch.float32)).reshape(-1, *video.shape[-3:])
