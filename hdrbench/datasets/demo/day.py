"""The demo's daylight scenes.

Each function builds one `World` from painted surfaces. Its numbers are places and sizes in metres, colours in
linear light and seeds of noise, all chosen for how the picture looks. The demo's baseline depends on them.
"""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from hdrbench.datasets.demo.paint import (
    Painted,
    box,
    cells,
    cut,
    halo,
    lit,
    mix,
    noise,
    oval,
    pines,
    rgb,
    skyline,
    smooth,
    union,
)
from hdrbench.datasets.demo.renderer import Paint, Span, Surface, World

SKY_DISTANCE = 1000.0


def _backdrop(paint: Paint, distance: float = SKY_DISTANCE, drift: float = 0.0) -> Surface:
    return Surface("z", distance, (-1200, 1200), (-20, 420), paint, (800, 160), lambda t: (drift * t, 0, 0))


def _sky(x: Tensor, y: Tensor, sun: Span, zenith: Tensor, horizon: Tensor, sunlight: Tensor) -> Painted:
    glow = 0.8 * halo(x, y, sun, 200) + 12 * halo(x, y, sun, 36) + 400 * oval(x, y, sun, (14, 14), 0.2)
    return mix(horizon, zenith, smooth(y, -150, 330)) + sunlight * glow, 1.0


def _cloud_layer(x: Tensor, y: Tensor, sun: Span, shade: Tensor, sunlight: Tensor, seed: int) -> Painted:
    distance = 1 / (y + 130)
    density = noise(1.3 * x * distance, 1500 * distance, seed, 6)
    thin = smooth(density, 0.74, 0.5)
    near_sun = 0.5 + 2.5 * halo(x, y, sun, 260) + 18 * halo(x, y, sun, 70)
    light = shade * (0.6 + thin) + sunlight * thin**2 * near_sun
    return cut(light, smooth(density, 0.49, 0.6) * smooth(y, 0, 50))


def _ridge(x: Tensor, y: Tensor, height: float, colour: Tensor, seed: int) -> Painted:
    crest = height * (2 * skyline(x / height / 2.2, seed, 6) - 0.35)
    slopes = 0.55 + 0.9 * noise(4 * x / height, 3 * y / height, seed)
    return cut(colour * slopes, smooth(crest - y, 0, height / 80))


def window() -> World:
    """A dim room with a sunlit view, and a ball that rolls through the patch of sun."""
    daylight = [((x, 1.6, 4.8), rgb(0.5, 0.52, 0.56)) for x in (-0.3, 0.9)]
    bounce = [((-0.5, 0.3, 3.6), rgb(0.3, 0.22, 0.14)), ((2.0, 1.45, 4.3), rgb(0.25, 0.16, 0.07))]
    plaster = rgb(0.62, 0.58, 0.5)

    def panes(x: Tensor, y: Tensor, soft: float) -> Tensor:
        glass = box((x + 0.75) % 0.7, (y - 0.85) % 0.75, (0.03, 0.67), (0.025, 0.725), soft)
        return glass * box(x, y, (-0.75, 1.35), (0.85, 2.35), soft)

    def back_wall(x: Tensor, y: Tensor) -> Painted:
        light = 0.07 + lit((x, y, 5), (0, 0, -1), bounce)
        colour = plaster * (0.9 + 0.2 * noise(9 * x, 9 * y, 1))
        colour = mix(
            colour, rgb(1.6, 1.6, 1.5), union(box(x, y, (-0.83, 1.43), (0.76, 2.43)), smooth(y, 0.13, 0.11))
        )
        colour = mix(colour, rgb(0.05, 0.03, 0.02), box(x, y, (-2.3, -1.35), (1.3, 2.05)))
        canvas = mix(rgb(0.9, 0.3, 0.08), rgb(0.05, 0.35, 0.7), smooth(noise(3 * x, 5 * y, 2), 0.4, 0.6))
        colour = mix(colour, canvas, box(x, y, (-2.25, -1.4), (1.35, 2.0)))
        return cut(colour * light, 1 - panes(x, y, 0.006))

    def floor(x: Tensor, z: Tensor) -> Painted:
        plank = cells(x * 6, z * 0.7 + 5 * cells(x * 6, 0 * z, 3), 3)
        wood = (
            rgb(0.42, 0.23, 0.1)
            * (0.3 + 0.4 * plank + noise(40 * x, 2 * z, 4, 3))
            * smooth(x * 6 % 1, -0.05, 0.1)
        )
        sun = rgb(9, 8.2, 7) * panes(x + 0.45 * (5 - z), (5 - z) * 1.15, 0.02)
        return wood * (0.08 + lit((x, 0, z), (0, 1, 0), daylight) + sun), 1.0

    def side(z: Tensor, y: Tensor, x: float) -> Painted:
        return plaster * (0.02 + lit((x, y, z), (-math.copysign(1, x), 0, 0), daylight + bounce)), 1.0

    def ceiling(x: Tensor, z: Tensor) -> Painted:
        return plaster * (0.06 + lit((x, 2.7, z), (0, -1, 0), bounce)), 1.0

    def shelves(x: Tensor, y: Tensor) -> Painted:
        book = x * 19, y / 0.36
        spines = torch.stack([cells(*book, seed) for seed in (5, 6, 7)]) ** 2 * 0.06 + 0.004
        inside = mix(rgb(4e-4, 3e-4, 3e-4), spines, smooth(y / 0.36 % 1 - 0.4 * cells(*book, 8), 0.5, 0.45))
        return mix(rgb(0.03, 0.016, 0.008), inside, box(x, y % 0.36, (-2.55, -1.25), (0.04, 0.35))), 1.0

    def lamp(x: Tensor, y: Tensor) -> Painted:
        shade = box((x - 2) / (1 - 0.9 * (y - 1.3)), y, (-0.25, 0.25), (1.3, 1.65))
        stand = union(box(x, y, (1.985, 2.015), (0, 1.3)), oval(x, y, (2, 0.02), (0.17, 0.035)))
        glow = rgb(14, 8, 3) * (0.1 + halo(x, y, (2, 1.45), 0.13)) * (1 + 0.2 * (x * 130).sin())
        return cut(mix(rgb(0.004, 0.003, 0.002), glow, shade), union(shade, stand))

    def plant(x: Tensor, y: Tensor) -> Painted:
        leaves = smooth(
            noise(16 * x, 11 * y, 9, 2) + 0.5 * oval(x, y, (1.1, 0.95), (0.3, 0.42), 0.6), 0.8, 0.86
        )
        pot = box((x - 1.1) / (0.8 + 0.6 * y), y, (-0.17, 0.17), (0, 0.42))
        colour = mix(rgb(0.02, 0.07, 0.012) * noise(25 * x, 25 * y, 10), rgb(0.04, 0.012, 0.006), pot)
        return cut(colour, union(leaves, pot, box(x, y, (1.09, 1.11), (0.4, 0.9))))

    def ball(x: Tensor, y: Tensor) -> Painted:
        glint = 30 * halo(x, y, (0.06, 0.25), 0.01)
        colour = rgb(1.6, 0.12, 0.06) * (0.03 + halo(x, y, (0.05, 0.27), 0.12)) + glint
        return cut(colour, oval(x, y, (0, 0.15), (0.15, 0.15)))

    def trees(x: Tensor, y: Tensor) -> Painted:
        return cut(rgb(1.2, 2.6, 0.7) * (0.1 + 3 * noise(2 * x, 3 * y, 11) ** 3), pines(x, y, 2.6, 4.5, 11))

    light: dict[str, Any] = {"sun": (210.0, 190.0), "sunlight": rgb(5, 4.7, 4.2)}
    surfaces = [
        _backdrop(partial(_sky, zenith=rgb(2, 4.2, 9), horizon=rgb(7, 8.5, 10), **light)),
        _backdrop(partial(_cloud_layer, shade=rgb(5, 5.4, 6.2), seed=12, **light), 900, 50),
        Surface("z", 40, (-30, 30), (-6, 5), trees, (512, 128)),
        Surface("y", 0, (-3.05, 3.05), (1.5, 5.05), floor, (512, 256)),
        Surface("y", 2.7, (-3.05, 3.05), (1.5, 5.05), ceiling, (64, 64)),
        *(Surface("x", x, (1.5, 5.05), (0, 2.7), partial(side, x=x), (64, 64)) for x in (-3, 3)),
        Surface("z", 5, (-3, 3), (0, 2.7), back_wall, (720, 324)),
        Surface("z", 4.6, (-2.6, -1.2), (0, 1.1), shelves, (192, 150)),
        Surface("z", 4.4, (1.7, 2.3), (0, 1.7), lamp, (96, 256)),
        Surface("z", 4.2, (0.6, 1.6), (0, 1.6), plant, (128, 192)),
        Surface("z", 3.7, (-0.17, 0.17), (-0.02, 0.32), ball, (64, 64), lambda t: (1.7 * t - 1.3, 0, 0)),
    ]
    return World(surfaces, ((-0.45, 1.1, 0.0), (0.25, 1.05, 0.35)), (-8, 6))


def clouds() -> World:
    """Sun and drifting clouds over mountains, with a balloon, from the shade of a wood."""

    def meadow(x: Tensor, z: Tensor) -> Painted:
        grass = mix(rgb(0.05, 0.11, 0.015), rgb(0.2, 0.19, 0.04), smooth(noise(x / 9, z / 14, 20), 0.3, 0.7))
        tufts = 0.3 + 1.4 * noise(1.5 * x, z, 21, 2)
        sunlight = 0.06 + smooth(z + 9 * noise(x / 3, z / 2, 27, 2), 13, 22)
        return grass * tufts * sunlight, 1.0

    def wood(x: Tensor, y: Tensor, size: float, colour: Tensor, gap: float) -> Painted:
        mask = pines(x, y, size / 2.3, size, 22, gap)
        return cut(colour * (7 * noise(9 * x / size, 14 * y / size, 23, 3) - 3.5).exp(), mask)

    def balloon(x: Tensor, y: Tensor) -> Painted:
        dome = 3 * (1 - (y / 3.2) ** 2).clamp(min=0).sqrt()
        neck = torch.where(y < -1, (y + 4.9) * 0.62, 0)
        across = x / dome.maximum(neck).clamp(min=0.01)
        stripes = mix(
            rgb(0.9, 0.06, 0.03),
            rgb(1.1, 0.8, 0.1),
            smooth((across.clamp(-1, 1).asin() * 9).sin(), -0.2, 0.2),
        )
        envelope = smooth(across.abs(), 1.02, 0.98) * smooth(y, -4.3, -4.2)
        colour = mix(rgb(0.03, 0.02, 0.01), stripes * (0.15 + 1.5 * halo(x, y, (2, 1.8), 2.5)), envelope)
        return cut(colour, union(envelope, box(x, y, (-0.35, 0.35), (-5.4, -4.8), 0.05)))

    light: dict[str, Any] = {"sun": (190.0, 225.0), "sunlight": rgb(1.2, 1.1, 0.95)}
    surfaces = [
        _backdrop(partial(_sky, zenith=rgb(0.1, 0.26, 0.7), horizon=rgb(0.7, 0.9, 1.15), **light)),
        _backdrop(partial(_cloud_layer, shade=rgb(0.42, 0.47, 0.58), seed=24, **light), 950, 70),
        Surface(
            "z",
            700,
            (-900, 900),
            (-5, 130),
            partial(_ridge, height=95, colour=rgb(0.2, 0.27, 0.4), seed=25),
            (800, 96),
        ),
        Surface(
            "z",
            300,
            (-400, 400),
            (-5, 40),
            partial(_ridge, height=26, colour=rgb(0.07, 0.12, 0.13), seed=26),
            (800, 64),
        ),
        Surface("y", 0, (-120, 120), (3, 105), meadow, (512, 256)),
        Surface(
            "z",
            100,
            (-130, 130),
            (0, 6),
            partial(wood, size=6, colour=rgb(0.015, 0.035, 0.018), gap=0),
            (1024, 48),
        ),
        Surface(
            "z", 60, (-3.2, 3.2), (-5.6, 3.4), balloon, (96, 128), lambda t: (7 * t - 9, 11 + 1.5 * t, 0)
        ),
        Surface(
            "z",
            14,
            (-17, 17),
            (0, 7),
            partial(wood, size=7, colour=rgb(0.001, 0.002, 0.001), gap=7),
            (900, 200),
        ),
    ]
    return World(surfaces, ((-1.0, 1.7, 0.0), (1.0, 1.8, 0.5)), (-10, 9))


def sunset() -> World:
    """A low sun over glittering water, and a boat that sails across its path."""
    sun = (60.0, 75.0)

    def sea(x: Tensor, y: Tensor, time: float) -> Painted:
        # Painted upright, as it looks from the shore: waves would alias on a level surface.
        distance = 1 / (6 - y)
        waves = noise(x * distance * 9 + 0.5 * time, 900 * distance.sqrt() * 0.35 - 2.2 * time, 30, 3)
        path = (-(((x - sun[0]) / (30 - 0.3 * y)) ** 2)).exp()
        water = mix(rgb(0.02, 0.035, 0.07), rgb(0.5, 0.24, 0.14), (y / 90).exp()) * (0.3 + 2.6 * waves**2)
        return water + rgb(22, 11, 3.5) * path * (smooth(waves, 0.52, 0.85) ** 2 + 0.02), 1.0

    def boat(x: Tensor, y: Tensor) -> Painted:
        hull = box(x / (0.75 + 0.4 * y), y, (-2.4, 2.4), (0, 0.65), 0.04)
        sails = smooth((6.2 - y) * 0.36 - (x * (1 + 0.4 * (x > 0))).abs(), 0, 0.06) * smooth(y, 0.95, 1.05)
        colour = mix(rgb(0.006, 0.004, 0.004), rgb(0.35, 0.13, 0.05) * (0.3 + x.abs() / 2), sails)
        return cut(colour, union(hull, sails, box(x, y, (-0.05, 0.05), (0, 6.4), 0.03)))

    def rocks(x: Tensor, y: Tensor) -> Painted:
        below = 1.6 * skyline(x / 1.1, 31, 6) - 0.9 + 0.05 * (x - 0.8) ** 2 - y
        stone = rgb(0.003, 0.0022, 0.002) * (8 * noise(2 * x, 3 * y, 32) - 4).exp()
        return cut(stone + rgb(0.1, 0.04, 0.015) * (-below.abs() * 22).exp(), smooth(below, 0, 0.03))

    light: dict[str, Any] = {"sun": sun, "sunlight": rgb(1.5, 0.62, 0.17)}
    surfaces = [
        _backdrop(partial(_sky, zenith=rgb(0.06, 0.11, 0.27), horizon=rgb(1.1, 0.42, 0.14), **light)),
        _backdrop(partial(_cloud_layer, shade=rgb(0.13, 0.08, 0.12), seed=33, **light), 980, -35),
        Surface("z", 990, (-1000, 1000), (-400, 2), sea, (400, 128), animated=True),
        Surface(
            "z",
            800,
            (-1000, -180),
            (0, 70),
            lambda x, y: _ridge(x, y + smooth(x, -450, -180) * 60, 45, rgb(0.09, 0.05, 0.06), 34),
            (400, 64),
        ),
        Surface(
            "z",
            42,
            (-2.8, 2.8),
            (-0.1, 6.5),
            boat,
            (96, 128),
            lambda t: (7 * t - 3, 0.05 * math.sin(7 * t), 0),
        ),
        Surface("z", 8, (-9, 9), (-1.5, 4), rocks, (900, 256)),
    ]
    return World(surfaces, ((-0.5, 2.0, 0.0), (0.5, 2.1, 0.3)), (-9, 7))
