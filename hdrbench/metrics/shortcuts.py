"""The metrics' four heaviest steps for large float32 frames on a CPU, by the loops in `kernels`.

Each gives what its caller's torch expression gives, within rounding. Those expressions remain the
definition, and serve GPUs, gradients, float64 and small frames.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging import colour
from hdrbench.metrics.encoding import BRIGHTEST, DARKEST, pu21

LEAST_PIXELS = 256 * 256  # on smaller frames, loading Numba would cost more than it saves

Limits = tuple[float, float]


def applies(*images: Tensor) -> bool:
    """Tell whether the functions of this module can take some pictures.

    Args:
        *images: Planes, or pictures of height × width × 3.

    Returns:
        Whether all are large, in float32 and on the CPU, and want no gradients.
    """
    return all(
        image.is_cpu
        and image.dtype == torch.float32
        and not image.requires_grad
        and image.shape[0] * image.shape[1] >= LEAST_PIXELS
        for image in images
    )


def encoded(image: Tensor, gain: float = 1.0, limits: Limits = (DARKEST, BRIGHTEST)) -> Tensor:
    """Encode light in PU21.

    Args:
        image: Light, in any shape.
        gain: What it is multiplied by.
        limits: What the product is clamped to.

    Returns:
        `pu21((image * gain).clamp(*limits))`.
    """
    from hdrbench.metrics import kernels

    result = np.empty(image.shape, np.float32)
    kernels.look_up(_flat(image), *_encoding(gain, limits), result.ravel())
    return torch.from_numpy(result)


def squared_distances(frame: Tensor, gain: float, limits: Limits, others: Tensor) -> Tensor:
    """Compare a frame with another that is already in PU21.

    Args:
        frame: Linear Rec.709, as height × width × 3.
        gain: What it is multiplied by.
        limits: What the product is clamped to.
        others: The other frame.

    Returns:
        `(encoded(frame, gain, limits) - others).square().sum(-1)`.
    """
    from hdrbench.metrics import kernels

    result = np.empty(frame.shape[:2], np.float32)
    kernels.squared_distances(_flat(frame), *_encoding(gain, limits), _flat(others), result.ravel())
    return torch.from_numpy(result)


def luminance(frame: Tensor, gain: float, limits: Limits) -> Tensor:
    """Compute the luminance of a frame.

    Args:
        frame: Linear Rec.709, as height × width × 3.
        gain: What it is multiplied by.
        limits: What the product is clamped to.

    Returns:
        `colour.luminance((frame * gain).clamp(*limits))`.
    """
    from hdrbench.metrics import kernels

    result, weights = np.empty(frame.shape[:2], np.float32), colour.luminance(torch.eye(3)).numpy()
    low, high = np.array(limits, np.float32)
    kernels.mix(_flat(frame), np.float32(gain), low, high, weights, result.ravel())
    return torch.from_numpy(result)


def local_moments(plane: Tensor, top: int, bottom: int, taps: Tensor) -> tuple[Tensor, Tensor]:
    """Compute one strip of `gaussian.local_moments`.

    Args:
        plane: The whole plane.
        top: The strip's first row.
        bottom: The row after its last.
        taps: The window's weights along one axis.

    Returns:
        Its means and its variances.
    """
    from hdrbench.metrics import kernels

    first, last = top - len(taps) // 2, bottom + len(taps) // 2
    if first >= 0 and last <= len(plane):
        rows = plane[first:last].contiguous()
    else:
        rows = plane.index_select(0, torch.arange(first, last).clamp(0, len(plane) - 1))
    mean, variance = torch.empty(2, bottom - top, plane.shape[1], dtype=torch.float32)
    kernels.local_moments(rows.numpy(), taps.float().numpy(), mean.numpy(), variance.numpy())
    return mean, variance


def _flat(image: Tensor) -> np.ndarray:
    return image.contiguous().numpy().ravel()


def _encoding(gain: float, limits: Limits) -> tuple[np.float32, np.float32, np.float32, np.ndarray]:
    low, high = np.clip(limits, DARKEST, BRIGHTEST).astype(np.float32)
    return np.float32(gain), low, high, _pu21_table()


@cache
def _pu21_table() -> np.ndarray:
    from hdrbench.metrics.kernels import CELL_BITS

    patterns = np.arange(2 ** (31 - CELL_BITS) + 1, dtype=np.uint32) << CELL_BITS
    nodes = np.minimum(patterns, np.float32(BRIGHTEST).view(np.uint32)).view(np.float32)
    return pu21(nodes.astype(np.float64)).astype(np.float32)
