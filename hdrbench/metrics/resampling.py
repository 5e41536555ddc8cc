"""Separable linear maps of a plane, with MATLAB's borders: resizing, decimation and wide blurs.

Each axis is a banded matrix, applied block by block.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

BLOCK = 32

# For each output sample of an axis: the inputs that it takes, and their weights.
Taps = tuple[np.ndarray, np.ndarray]


@lru_cache(maxsize=256)
def _blocks(
    taps: Callable[..., Taps], arguments: tuple[Any, ...], dtype: torch.dtype, device: torch.device
) -> list[tuple[slice, Tensor]]:
    positions, weights = np.broadcast_arrays(*taps(*arguments))
    blocks = []
    for start in range(0, len(positions), BLOCK):
        where = positions[start : start + BLOCK]
        low, high = int(where.min()), int(where.max()) + 1
        matrix = np.zeros((len(where), high - low))
        np.add.at(matrix, (np.arange(len(where))[:, None], where - low), weights[start : start + BLOCK])
        with torch.inference_mode(False):  # a later call may want gradients
            blocks.append((slice(low, high), torch.from_numpy(matrix).to(device, dtype)))
    return blocks


def down_columns(planes: Tensor, taps: Callable[..., Taps], *arguments: Any) -> Tensor:
    """Apply a linear map to each column.

    Args:
        planes: A tensor whose last two axes are rows and columns.
        taps: Gives an axis's `Taps` from its length and the `arguments`.
        *arguments: Hashable values.

    Returns:
        The planes, with as many rows as the taps have outputs.
    """
    blocks = _blocks(taps, (planes.shape[-2], *arguments), planes.dtype, planes.device)
    return torch.cat([matrix @ planes[..., rows, :] for rows, matrix in blocks], -2)


def along_rows(planes: Tensor, taps: Callable[..., Taps], *arguments: Any) -> Tensor:
    """Apply a linear map to each row.

    Args:
        planes: A tensor whose last two axes are rows and columns.
        taps: Gives an axis's `Taps` from its length and the `arguments`.
        *arguments: Hashable values.

    Returns:
        The planes, with as many columns as the taps have outputs.
    """
    blocks = _blocks(taps, (planes.shape[-1], *arguments), planes.dtype, planes.device)
    return torch.cat([planes[..., columns] @ matrix.T for columns, matrix in blocks], -1)


def separable(planes: Tensor, taps: Callable[..., Taps], *arguments: Any) -> Tensor:
    """Apply the same kind of linear map along both axes.

    Args:
        planes: A tensor whose last two axes are rows and columns.
        taps: Gives an axis's `Taps` from its length and the `arguments`.
        *arguments: Hashable values.

    Returns:
        The mapped planes.
    """
    return along_rows(down_columns(planes, taps, *arguments), taps, *arguments)


def resize(planes: Tensor, size: tuple[int, ...], kernel: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """Resize as MATLAB's imresize does, with antialiasing and mirrored borders.

    Args:
        planes: A tensor whose last two axes are rows and columns.
        size: The new height and width.
        kernel: `linear` or `cubic`.

    Returns:
        The resized planes, or `planes` itself if it has that size.
    """
    if planes.shape[-2:] == size:
        return planes
    if size[0] < planes.shape[-2]:  # the pass along rows is the slower, so it gets the fewer rows
        return along_rows(down_columns(planes, resizing, size[0], kernel), resizing, size[1], kernel)
    return down_columns(along_rows(planes, resizing, size[1], kernel), resizing, size[0], kernel)


def linear(distance: np.ndarray) -> np.ndarray:
    """Evaluate the kernel of bilinear interpolation.

    Args:
        distance: Distances of 0 or more, in samples.

    Returns:
        Their weights.
    """
    return np.maximum(1 - distance, 0)


def cubic(distance: np.ndarray) -> np.ndarray:
    """Evaluate Keys's cubic kernel, with a = −0.5.

    Args:
        distance: Distances of 0 or more, in samples.

    Returns:
        Their weights.
    """
    near, far = np.polyval([1.5, -2.5, 0, 1], distance), np.polyval([-0.5, 2.5, -4, 2], distance)
    return np.where(distance <= 1, near, far * (distance < 2))


def resizing(length: int, new_length: int, kernel: Callable[[np.ndarray], np.ndarray]) -> Taps:
    """Make the taps that resize one axis.

    Args:
        length: Its number of samples.
        new_length: The number wanted.
        kernel: `linear` or `cubic`.

    Returns:
        The taps.
    """
    scale = new_length / length
    centres = (np.arange(new_length)[:, None] + 0.5) / scale - 0.5
    reach = math.ceil((2 if kernel is cubic else 1) / min(scale, 1))
    positions = np.floor(centres).astype(int) + np.arange(1 - reach, reach + 1)
    weights = kernel(min(scale, 1) * abs(centres - positions))
    positions %= 2 * length
    return np.minimum(positions, 2 * length - 1 - positions), weights / weights.sum(1, keepdims=True)


def with_zeros_outside(positions: np.ndarray, weights: np.ndarray, length: int) -> Taps:
    """Make taps that take everything beyond an axis as 0.

    Args:
        positions: For each output, the places of its inputs, which may lie outside.
        weights: Their weights.
        length: The number of samples on the axis.

    Returns:
        Taps whose positions all lie inside.
    """
    return positions.clip(0, length - 1), weights * ((positions >= 0) & (positions < length))


def decimating(length: int, factor: int) -> Taps:
    """Make the taps that reduce one axis by averaging.

    Args:
        length: Its number of samples.
        factor: How many of them each output averages.

    Returns:
        The taps.
    """
    positions = np.arange(0, length, factor)[:, None] - (factor - 1) // 2 + np.arange(factor)
    return with_zeros_outside(positions, np.full(factor, 1 / factor), length)
