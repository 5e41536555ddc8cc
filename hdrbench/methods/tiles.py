"""Fitting a picture to a network: padding it, and running it piece by piece with the result of the whole."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
import torch
from torch import Tensor


def round_up(length: int, multiple: int) -> int:
    """Round a length up.

    Args:
        length: The length.
        multiple: What must divide the result.

    Returns:
        The least multiple that is at least the length.
    """
    return math.ceil(length / multiple) * multiple


def padded(image: Tensor, multiple: int, least: int = 0) -> Tensor:
    """Mirror pictures at the bottom and the right, repeating the edge. The padding may exceed the picture.

    Args:
        image: N × channels × height × width.
        multiple: What must divide both sides.
        least: The shortest side allowed.

    Returns:
        The padded pictures.
    """
    pixels = image.permute(0, 2, 3, 1)
    for axis in (1, 2):
        side = pixels.shape[axis]
        if extra := round_up(max(side, least), multiple) - side:
            places = np.pad(np.arange(side), (0, extra), "symmetric")
            pixels = pixels.index_select(axis, torch.from_numpy(places).to(image.device))
    return pixels.permute(0, 3, 1, 2)


def in_tiles(
    network: Callable[[Tensor], Tensor],
    image: Tensor,
    side: int,
    reach: int,
    stride: int = 1,
    wanted: Tensor | None = None,
) -> Tensor:
    """Run a network on one tile at a time, which bounds its memory and keeps its features in the cache.

    Args:
        network: Takes N × channels × height × width, and gives N × 3 × height × width.
        image: The network's input.
        side: The longest side of a tile, without its context, before it is rounded up to the stride.
        reach: The pixels of context on each side of a tile, a multiple of the stride. If no output depends
            on an input that is further away, the result is that of the whole picture.
        stride: Tiles start at multiples of this.
        wanted: A height × width mask. If it is given, only these pixels are sure to be computed.

    Returns:
        N × 3 × height × width. Pixels that were not computed are 0.
    """
    count, _, height, width = image.shape
    result = image.new_zeros(count, height, width, 3).permute(0, 3, 1, 2)
    for rows, columns in product(_spans(height, side, stride), _spans(width, side, stride)):
        if wanted is not None:
            part = wanted[rows, columns]
            if not part.any():
                continue
            rows, columns = _narrowed(rows, part.any(1), stride), _narrowed(columns, part.any(0), stride)
        above, before = min(rows.start, reach), min(columns.start, reach)
        context = image[
            ..., rows.start - above : rows.stop + reach, columns.start - before : columns.stop + reach
        ]
        made = network(context.contiguous(memory_format=torch.channels_last))[..., above:, before:]
        result[..., rows, columns] = made[..., : rows.stop - rows.start, : columns.stop - columns.start]
    return result


def _spans(length: int, side: int, stride: int) -> list[slice]:
    """Cut a length into the fewest spans of about equal size."""
    count = math.ceil(length / side)
    step = round_up(math.ceil(length / count), stride)
    return [slice(start, start + step) for start in range(0, length, step)]


def _narrowed(span: slice, wanted: Tensor, stride: int) -> slice:
    """The part of a span from its first wanted place to its last, widened to the stride."""
    first, last = wanted.nonzero()[[0, -1], 0].tolist()
    return slice(span.start + first // stride * stride, span.start + round_up(last + 1, stride))
