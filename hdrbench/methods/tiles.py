"""Running a network over a large picture piece by piece, with the result of the whole."""

import math
from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor


def in_tiles(
    network: Callable[[Tensor], Tensor],
    image: Tensor,
    side: int,
    reach: int,
    stride: int = 1,
    wanted: Tensor | None = None,
) -> Tensor:
    """RGB from a 1 × channels × height × width image, whose outputs depend on no input beyond `reach`.

    Tiles start at multiples of `stride`, and `reach` must be one. With a height × width mask, only the
    `wanted` pixels are sure to be computed.
    """
    height, width = image.shape[2:]
    result = image.new_zeros(1, height, width, 3).permute(0, 3, 1, 2)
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
    step = _up_to(math.ceil(length / math.ceil(length / side)), stride)
    return [slice(start, start + step) for start in range(0, length, step)]


def _narrowed(span: slice, wanted: Tensor, stride: int) -> slice:
    first, last = wanted.nonzero()[[0, -1], 0].tolist()
    return slice(span.start + first // stride * stride, span.start + _up_to(last + 1, stride))


def _up_to(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple
