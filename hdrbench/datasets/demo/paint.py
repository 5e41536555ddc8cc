"""Brushes for the demo's surfaces. Colours are 3 × 1 × 1 tensors, and masks run from 0 to 1."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.datasets.demo.renderer import Point, Span

LATTICE = 64  # random values repeat after this many cells
LAMP_AREA = 0.05  # m²; it keeps the light finite beside a lamp

Lamp = tuple[Point, Tensor]  # place and intensity
Painted = tuple[Tensor, Tensor | float]


def rgb(red: float, green: float, blue: float) -> Tensor:
    """Make a colour that broadcasts over a texture.

    Args:
        red: Linear Rec.709 red.
        green: Its green.
        blue: Its blue.

    Returns:
        A 3 × 1 × 1 tensor.
    """
    return torch.tensor([red, green, blue], dtype=torch.float32)[:, None, None]


@cache
def _lattice(seed: int) -> Tensor:
    # RandomState, because NumPy promises never to change its stream.
    return torch.from_numpy(np.random.RandomState(seed).rand(LATTICE, LATTICE)).float()


def cells(a: Tensor, b: Tensor, seed: int) -> Tensor:
    """Give each unit square one random value.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        seed: Chooses the values.

    Returns:
        Values from 0 to 1.
    """
    row, column = a.floor().long() % LATTICE, b.floor().long() % LATTICE
    return _lattice(seed).take(row * LATTICE + column)


def noise(a: Tensor, b: Tensor, seed: int, octaves: int = 4) -> Tensor:
    """Make fractal value noise whose largest features are one unit wide.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        seed: Chooses the pattern.
        octaves: The number of layers, each about twice as fine as the last.

    Returns:
        Values around 0.5.
    """
    total = torch.zeros_like(a)
    for octave in range(octaves):
        s, t = smooth(a % 1, 0, 1), smooth(b % 1, 0, 1)
        near, far = (cells(a, row, seed).lerp(cells(a + 1, row, seed), s) for row in (b, b + 1))
        total += (near.lerp(far, t) - 0.5) * 0.55**octave
        # Each octave is also turned and shifted, so that no grid shows.
        a, b = 1.7 * a - 1.1 * b + 5.3, 1.1 * a + 1.7 * b + 1.7
    return 0.5 + 0.6 * total


def skyline(a: Tensor, seed: int, octaves: int = 5) -> Tensor:
    """Make noise that varies only horizontally.

    Args:
        a: The horizontal coordinate of each texel.
        seed: Chooses the pattern.
        octaves: As for `noise`.

    Returns:
        One row of values around 0.5.
    """
    return noise(a[:1], torch.zeros_like(a[:1]), seed, octaves)


def smooth(value: Tensor, zero: float, one: float) -> Tensor:
    """Make a soft threshold, with the cubic that is known as smoothstep.

    Args:
        value: The values to compare.
        zero: The value at which the result is 0.
        one: The value at which it is 1. It may be less than `zero`.

    Returns:
        A mask from 0 to 1.
    """
    ramp = ((value - zero) / (one - zero)).clamp(0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def mix(under: Tensor, over: Tensor, mask: Tensor) -> Tensor:
    """Paint one colour over another.

    Args:
        under: The colour where the mask is 0.
        over: The colour where it is 1.
        mask: The share of `over`.

    Returns:
        The blend.
    """
    return under + (over - under) * mask


def union(*masks: Tensor) -> Tensor:
    """Join shapes.

    Args:
        *masks: The shapes, which must broadcast together.

    Returns:
        Their largest value at each texel.
    """
    return torch.stack(torch.broadcast_tensors(*masks)).amax(0)


def box(a: Tensor, b: Tensor, across: Span, along: Span, soft: float = 0.01) -> Tensor:
    """Make a rectangle.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        across: Its left and right edges.
        along: Its lower and upper edges.
        soft: Half the width of its blurred edge.

    Returns:
        A mask from 0 to 1.
    """
    inside = (a - across[0]).minimum(across[1] - a).minimum((b - along[0]).minimum(along[1] - b))
    return smooth(inside, -soft, soft)


def oval(a: Tensor, b: Tensor, centre: Span, radii: Span, soft: float = 0.05) -> Tensor:
    """Make an ellipse.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        centre: Its centre.
        radii: Its horizontal and vertical radius.
        soft: Half the width of its blurred edge, as a share of the radius.

    Returns:
        A mask from 0 to 1.
    """
    return smooth(((a - centre[0]) / radii[0]).hypot((b - centre[1]) / radii[1]), 1 + soft, 1 - soft)


def halo(a: Tensor, b: Tensor, centre: Span, radius: float) -> Tensor:
    """Make a glow, with the long tail of light that is scattered in air.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        centre: Its centre.
        radius: The distance at which it has fallen to about a third.

    Returns:
        Values that fall from 1 at the centre towards 0.
    """
    return (1 + ((a - centre[0]) ** 2 + (b - centre[1]) ** 2) / radius**2) ** -1.5


def pines(a: Tensor, b: Tensor, spacing: float, height: float, seed: int, gap: float = 0.0) -> Tensor:
    """Make two staggered rows of conifers that stand on b = 0.

    Args:
        a: The horizontal coordinate of each texel.
        b: Its vertical coordinate.
        spacing: The distance between the trunks of a row.
        height: The height of the tallest tree.
        seed: Chooses their shapes.
        gap: No tree is rooted within this distance of a = 0.

    Returns:
        A mask from 0 to 1.
    """
    rows = []
    for row in range(2):
        place = a / spacing + 0.45 * row
        trunk = (place.floor() + 0.5 - 0.45 * row) * spacing
        below_top = height * (0.45 + 0.55 * cells(place, 0 * b + row, seed)) - b
        boughs = 0.7 + 0.3 * (below_top * 14 / height + place.floor() * 0.37) % 1 * 0.9
        ragged = 0.5 + noise(a * 9 / spacing, b * 30 / height, seed, 2)
        reach = (0.62 * below_top / height * boughs * ragged).clamp(max=0.5)
        rows.append(smooth(reach - (place % 1 - 0.5).abs(), -0.01, 0.015) * (trunk.abs() >= gap))
    return union(*rows, smooth(b, 0.08 * height, 0.06 * height) * (a.abs() >= gap))


def lit(point: Iterable[Tensor | float], normal: Point, lamps: Iterable[Lamp]) -> Tensor:
    """Light a surface by point lamps.

    Args:
        point: The x, y and z of each texel.
        normal: The surface's unit normal.
        lamps: The place and the RGB intensity of each lamp.

    Returns:
        The irradiance, in RGB.
    """
    total = rgb(0, 0, 0)
    for place, intensity in lamps:
        ray = [torch.as_tensor(lamp - here) for lamp, here in zip(place, point, strict=True)]
        facing = normal[0] * ray[0] + normal[1] * ray[1] + normal[2] * ray[2]
        squared_distance = ray[0] ** 2 + ray[1] ** 2 + ray[2] ** 2 + LAMP_AREA
        total = total + intensity * facing.clamp(min=0) / squared_distance**1.5
    return total


def cut(colour: Tensor, mask: Tensor) -> Painted:
    """Make an opaque shape of a colour.

    Args:
        colour: The colour.
        mask: The shape.

    Returns:
        The colour times the opacity, and the opacity, as a surface needs them.
    """
    return colour * mask, mask
