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
    """Choose the factor by which a picture is reduced.

    Args:
        picture: The picture.

    Returns:
        The whole number that brings its shorter side nearest to 256 pixels.
    """
    return max(1, int(min(picture.frame.shape[:2]) / SIDE + 0.5))


def with_fewer_rows(picture: Picture, *taps: Any) -> Tensor:
    """Reduce a picture's height. The rows go first, while the channels are still interleaved.

    Args:
        picture: The picture.
        *taps: A function of `resampling` that gives taps, and its arguments.

    Returns:
        Its PU21 values, as RGB × rows × columns.
    """
    return down_columns(picture.pu_rgb.flatten(1), *taps).unflatten(1, (-1, 3)).movedim(-1, 0).contiguous()


def decimated(picture: Picture) -> Tensor:
    """Reduce a picture by its `decimation`.

    Args:
        picture: The picture.

    Returns:
        Its PU21 values, as RGB × rows × columns.
    """
    factor = decimation(picture)
    return along_rows(with_fewer_rows(picture, decimating, factor), decimating, factor)


def mixed(matrix: list[list[float]], planes: Tensor) -> Tensor:
    """Convert planes to another colour space.

    Args:
        matrix: A row for each new plane.
        planes: 3 × rows × columns.

    Returns:
        The new planes.
    """
    return torch.tensordot(planes.new_tensor(matrix), planes, 1)


def root(values: Tensor) -> Tensor:
    """Take a square root whose gradient is finite at 0.

    Args:
        values: Values of 0 or more.

    Returns:
        Their roots.
    """
    return values.clamp(min=TINY).sqrt()


def gradient(plane: Tensor) -> Tensor:
    """Measure the strength of edges by Scharr's operator, with zeros outside the plane.

    Args:
        plane: Rows × columns.

    Returns:
        The gradient's magnitude at each pixel.
    """
    padded = pad(plane, [1] * 4)
    across, down = padded[:, :-2] - padded[:, 2:], (padded[:-2] - padded[2:]).T
    x, y = ((3 * (steps[:-2] + steps[2:]) + 10 * steps[1:-1]) / 16 for steps in (across, down))
    return root(x.square() + y.square().T)


def similarity(a: Tensor, b: Tensor, constant: float) -> Tensor:
    """Compare two maps by (2ab + c) / (a² + b² + c).

    Args:
        a: One map.
        b: The other.
        constant: c, which keeps the result stable where both are near 0.

    Returns:
        Values from −1 to 1, which are 1 where the maps are equal.
    """
    return 1 - (a - b).square() / (a.square() + b.square() + constant)


def colour_similarity(a: Tensor, b: Tensor, constant: float, exponent: float) -> Tensor:
    """Compare the chroma of two pictures.

    Args:
        a: The two chroma planes of one picture.
        b: Those of the other.
        constant: That of `similarity`.
        exponent: The power to which the product of the two planes' similarities is raised.

    Returns:
        That power. Where the product is negative it is the real part, as in MATLAB.
    """
    first, second = similarity(a, b, constant)
    product = first * second
    magnitude = power(product.abs().clamp(min=TINY), exponent)
    return torch.where(product < 0, magnitude * math.cos(math.pi * exponent), magnitude)


def pooled(similarities: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Average a map, with most weight where either picture has a feature.

    Args:
        similarities: The map.
        a: The strength of one picture's features.
        b: That of the other's.

    Returns:
        The mean, weighted by the larger of `a` and `b`. It is NaN if both are 0 throughout.
    """
    weights = a.maximum(b)
    return (similarities * weights).sum() / weights.sum()
