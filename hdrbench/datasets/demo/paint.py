"""Brushes for the demo's surfaces. Colours are 3 × 1 × 1 tensors, and masks run from 0 to 1."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.datasets.demo.renderer import Point, Span

LATTICE = 64

Lamp = tuple[Point, Tensor]  # place and intensity
Painted = tuple[Tensor, Tensor | float]


def rgb(red: float, green: float, blue: float) -> Tensor:
    return torch.tensor([red, green, blue], dtype=torch.float32)[:, None, None]


@cache
def _lattice(seed: int) -> Tensor:
    # RandomState, because NumPy promises never to change its stream.
    return torch.from_numpy(np.random.RandomState(seed).rand(LATTICE, LATTICE)).float()


def cells(a: Tensor, b: Tensor, seed: int) -> Tensor:
    """One random value in [0, 1) for each unit square."""
    return _lattice(seed).take((a.floor().long() & LATTICE - 1) * LATTICE + (b.floor().long() & LATTICE - 1))


def noise(a: Tensor, b: Tensor, seed: int, octaves: int = 4) -> Tensor:
    """Fractal value noise around 0.5, whose largest features are one unit wide."""
    total = torch.zeros_like(a)
    for octave in range(octaves):
        s, t = smooth(a % 1, 0, 1), smooth(b % 1, 0, 1)
        near, far = (cells(a, row, seed).lerp(cells(a + 1, row, seed), s) for row in (b, b + 1))
        total += (near.lerp(far, t) - 0.5) * 0.55**octave
        a, b = 1.7 * a - 1.1 * b + 5.3, 1.1 * a + 1.7 * b + 1.7
    return 0.5 + 0.6 * total


def skyline(a: Tensor, seed: int, octaves: int = 5) -> Tensor:
    """Noise that varies across a surface only."""
    return noise(a[:1], torch.zeros_like(a[:1]), seed, octaves)


def smooth(value: Tensor, zero: float, one: float) -> Tensor:
    ramp = ((value - zero) / (one - zero)).clamp(0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def mix(under: Tensor, over: Tensor, mask: Tensor) -> Tensor:
    return under + (over - under) * mask


def union(*masks: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(*masks)).amax(0)


def box(a: Tensor, b: Tensor, across: Span, along: Span, soft: float = 0.01) -> Tensor:
    inside = (a - across[0]).minimum(across[1] - a).minimum((b - along[0]).minimum(along[1] - b))
    return smooth(inside, -soft, soft)


def oval(a: Tensor, b: Tensor, centre: Span, radii: Span, soft: float = 0.05) -> Tensor:
    return smooth(((a - centre[0]) / radii[0]).hypot((b - centre[1]) / radii[1]), 1 + soft, 1 - soft)


def halo(a: Tensor, b: Tensor, centre: Span, radius: float) -> Tensor:
    """1 at the centre, with the long tail of light scattered in air."""
    return (1 + ((a - centre[0]) ** 2 + (b - centre[1]) ** 2) / radius**2) ** -1.5


def pines(a: Tensor, b: Tensor, spacing: float, height: float, seed: int, gap: float = 0.0) -> Tensor:
    """A row of conifers that stands on b = 0, with none rooted within `gap` of a = 0."""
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
    """Irradiance from point lamps."""
    total = rgb(0, 0, 0)
    for place, intensity in lamps:
        ray = [torch.as_tensor(lamp - here) for lamp, here in zip(place, point, strict=True)]
        facing = normal[0] * ray[0] + normal[1] * ray[1] + normal[2] * ray[2]
        total = (
            total + intensity * facing.clamp(min=0) / (ray[0] ** 2 + ray[1] ** 2 + ray[2] ** 2 + 0.05) ** 1.5
        )
    return total


def cut(colour: Tensor, mask: Tensor) -> Painted:
    """An opaque shape."""
    return colour * mask, mask
