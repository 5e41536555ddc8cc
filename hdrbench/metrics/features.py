"""What VSI and FSIM share: both compare gradients and colours on a picture of about 256 rows."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from hdrbench.imaging.tensors import TINY, power
from hdrbench.metrics.picture import Picture
from hdrbench.metrics.resampling import along_rows, decimating, down_columns

SIDE = 256


def decimation(picture: Picture) -> int:
    return max(1, int(min(picture.frame.shape[:2]) / SIDE + 0.5))


def with_fewer_rows(picture: Picture, *taps: Any) -> Tensor:
    """PU21 as RGB × rows × columns. The rows go first, while the channels are still interleaved."""
    return down_columns(picture.pu_rgb.flatten(1), *taps).unflatten(1, (-1, 3)).movedim(-1, 0).contiguous()


def decimated(picture: Picture) -> Tensor:
    factor = decimation(picture)
    return along_rows(with_fewer_rows(picture, decimating, factor), decimating, factor)


def mixed(matrix: list[list[float]], planes: Tensor) -> Tensor:
    return torch.tensordot(planes.new_tensor(matrix), planes, 1)


def root(values: Tensor) -> Tensor:
    """A square root whose gradient is finite at 0."""
    return values.clamp(min=TINY).sqrt()


def gradient(plane: Tensor) -> Tensor:
    """Its magnitude by Scharr's operator, with zeros outside."""
    padded = pad(plane, [1] * 4)
    across, down = padded[:, :-2] - padded[:, 2:], (padded[:-2] - padded[2:]).T
    x, y = ((3 * (steps[:-2] + steps[2:]) + 10 * steps[1:-1]) / 16 for steps in (across, down))
    return root(x.square() + y.square().T)


def similarity(a: Tensor, b: Tensor, constant: float) -> Tensor:
    return 1 - (a - b).square() / (a.square() + b.square() + constant)


def colour_similarity(a: Tensor, b: Tensor, constant: float, exponent: float) -> Tensor:
    """Of two pairs of chroma planes. Where it is negative, MATLAB keeps the real part of the power."""
    first, second = similarity(a, b, constant)
    product = first * second
    magnitude = power(product.abs().clamp(min=TINY), exponent)
    return torch.where(product < 0, magnitude * math.cos(math.pi * exponent), magnitude)


def pooled(similarities: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Weighted by the larger of two maps; undefined where neither picture has any feature."""
    weights = a.maximum(b)
    return (similarities * weights).sum() / weights.sum()
