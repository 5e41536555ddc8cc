"""The demo's night scenes.

Each function builds one `World` from painted surfaces. Its numbers are places and sizes in metres, colours in
linear light and seeds of noise, all chosen for how the picture looks. The demo's baseline depends on them.
"""

import math
from functools import partial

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
from hdrbench.datasets.demo.renderer import Surface, World


def _night_sky() -> Surface:
    def paint(x: Tensor, y: Tensor) -> Painted:
        stars = smooth(cells(x / 3 + 60 * cells(x / 190, y / 3, 40), y / 3, 41), 0.995, 1) * 0.08
        moon = oval(x, y, (-130, 250), (17, 17), 0.1) * (0.3 + 6 * noise(x / 9, y / 9, 42) ** 2)
        haze = mix(rgb(0.012, 0.014, 0.028), rgb(0.001, 0.002, 0.007), smooth(y, -100, 330))
        return haze + rgb(1, 1, 0.9) * (stars + moon + 0.05 * halo(x, y, (-130, 250), 45)), 1.0

    return Surface("z", 1000, (-1200, 1200), (-20, 420), paint, (800, 150))


def _figure(x: Tensor, y: Tensor) -> Tensor:
    """A standing person, 1.75 m tall, on the origin."""
    legs = box(x.abs() + 0.06 * y, y, (0.06, 0.21), (0, 0.95))
    arms = oval(x.abs() + 0.15 * (y - 1.15), y, (0.24, 1.15), (0.055, 0.33))
    return union(legs, arms, oval(x, y, (0, 1.17), (0.21, 0.38)), oval(x, y, (0, 1.63), (0.095, 0.12)))


def street() -> World:
    """Street lamps and lit windows on a wet night, and a car that comes closer."""
    lamps = [((x, 4.0, z), rgb(6, 3.4, 1.2)) for z in (38, 27, 18, 11) for x in (-4.2, 4.2)]

    def facade(a: Tensor, y: Tensor, light: Tensor, seed: int) -> Painted:
        house = cells(a / 7.2, 0 * y, seed)
        bricks = mix(rgb(0.4, 0.18, 0.1), rgb(0.45, 0.42, 0.36), house) * (
            0.6 + 0.8 * noise(3 * a, 8 * y, seed, 2)
        )
        beside_bar = smooth((a % 1.8 - 0.9).abs(), 0.02, 0.05)
        glass = box(a % 1.8, y % 2.7, (0.4, 1.4), (0.8, 2.3), 0.03) * beside_bar
        room = cells(a / 1.8, y / 2.7, seed + 1)
        tint = mix(rgb(1, 0.55, 0.2), rgb(0.6, 0.8, 1), smooth(cells(a / 1.8, y / 2.7, seed + 2), 0.6, 0.9))
        inside = (
            2e-4 + tint * (room > 0.6) * (8 * room - 8 + 4 * noise(2.5 * a, 1.2 * y, seed, 3) - 1.5).exp()
        )
        return cut(
            mix(bricks * (0.004 + light), inside, glass), smooth(7.9 + 2.7 * (house * 3).floor() - y, 0, 0.05)
        )

    def terrace(z: Tensor, y: Tensor, x: float) -> Painted:
        return facade(z, y, lit((x, y, z), (-math.copysign(1, x), 0, 0), lamps), 50 + int(x))

    def road(x: Tensor, z: Tensor) -> Painted:
        wet = noise(1.2 * x, 2.5 * z, 43)
        tarmac = mix(0.08 + 0.1 * wet, rgb(0.3, 0.28, 0.25), smooth(x.abs(), 3.8, 3.85))
        colour = mix(tarmac, rgb(0.7, 0.7, 0.65), box(x, z % 4, (-0.08, 0.08), (0, 2), 0.03))
        colour = colour * (0.004 + lit((x, 0, z), (0, 1, 0), lamps))
        for (across, _, ahead), intensity in lamps:
            reflection = halo((x - across * z / ahead) * 14, z, (0, ahead * 0.36), 1.6)
            colour = colour + intensity * wet**3 * reflection
        return colour, 1.0

    def post(x: Tensor, y: Tensor, at: float) -> Painted:
        globe, pole = oval(x, y, (at, 4), (0.2, 0.24)), box(x, y, (at - 0.05, at + 0.05), (0, 3.8))
        haze = halo(x, y, (at, 4), 0.2) * oval(x, y, (at, 4), (0.6, 0.6), 0.6)
        glow = globe * (4 + 90 * halo(x, y, (at, 4), 0.08)) + haze
        return rgb(1, 0.6, 0.24) * glow + 0.002 * pole, union(globe, pole)

    def car(x: Tensor, y: Tensor) -> Painted:
        cabin = box(x / (1.45 - 0.45 * y), y, (-0.8, 0.8), (0.9, 1.42), 0.03)
        body = union(
            box(x, y, (-0.88, 0.88), (0.25, 0.95), 0.03), cabin, box(x.abs(), y, (0.58, 0.84), (0, 0.3))
        )
        paint = mix(
            rgb(0.03, 0.003, 0.003) * y, rgb(0.002, 0.003, 0.005), box(x, y, (-0.62, 0.62), (0.98, 1.35))
        )
        beams = 50 * oval(x.abs(), y, (0.62, 0.68), (0.15, 0.08), 0.3) * (1 + 0.6 * (x * 70).sin())
        return paint * body + rgb(0.85, 0.95, 1.1) * beams, body

    def beam(x: Tensor, z: Tensor) -> Painted:
        pool = oval(x.abs(), z, (0.55, -2.2), (0.6, 1.4), 0.9) * noise(3 * x, 4 * z, 44, 3)
        return rgb(0.4, 0.45, 0.5) * pool, 0.0

    def drive(time: float) -> tuple[float, float, float]:
        return -1.7, 0, 19 - 9 * time

    surfaces = [
        _night_sky(),
        Surface("z", 46, (-7, 7), (0, 14), partial(facade, light=rgb(0.03, 0.02, 0.01), seed=47), (192, 192)),
        Surface("y", 0, (-6.1, 6.1), (3, 46), road, (256, 512)),
        *(Surface("x", x, (4, 46), (0, 14), partial(terrace, x=x), (768, 256)) for x in (-6, 6)),
        *(Surface("z", z, (x - 1, x + 1), (0, 5), partial(post, at=x), (96, 240)) for (x, _, z), _ in lamps),
        Surface("y", 0, (-1.8, 1.8), (-5, 0), beam, (64, 64), drive),
        Surface("z", 0, (-1, 1), (0, 1.5), car, (128, 96), drive),
    ]
    return World(surfaces, ((0.3, 1.6, 0.0), (1.2, 1.6, 1.2)), (-9, 5))


def campfire() -> World:
    """Flames and sparks in a clearing, with a tent."""
    fire = [((0, 0.45, 4), rgb(0.9, 0.36, 0.08))]

    def ground(x: Tensor, z: Tensor) -> Painted:
        soil = rgb(0.3, 0.26, 0.16) * (4 * noise(5 * x, 5 * z, 60) - 2).exp()
        embers = (
            rgb(9, 1.6, 0.1)
            * oval(x, z, (0, 4), (0.38, 0.38), 0.3)
            * smooth(noise(22 * x, 12 * z, 61, 2), 0.45, 0.8)
        )
        return soil * (0.003 + lit((x, 0, z), (0, 1, 0), fire)) + embers, 1.0

    def trees(x: Tensor, y: Tensor, z: float) -> Painted:
        needles = rgb(0.08, 0.16, 0.08) * (7 * noise(3 * x, 5 * y, 62, 3) - 3.5).exp()
        return cut(needles * (0.002 + lit((x, y, z), (0, 0, -1), fire)), pines(x, y, 1.9, 0.33 * z, int(z)))

    def tent(x: Tensor, y: Tensor) -> Painted:
        door = smooth(1.0 - y - 2.6 * (x - 2.2).abs(), 0, 0.03)
        cloth = rgb(0.5, 0.7, 0.3) * (0.5 + noise(9 * (x - 2.2) / (1.5 - y), y, 63, 2))
        colour = mix(cloth * lit((x, y, 6.5), (0, 0, -1), fire), rgb(2e-4, 2e-4, 2e-4), door)
        return cut(colour, smooth(1.35 - y - 1.15 * (x - 2.2).abs(), 0, 0.02))

    def flames(x: Tensor, y: Tensor, time: float) -> Painted:
        sway = 0.45 * y * (noise(3 * x, 2.5 * y - 5 * time, 64, 2) - 0.5)
        tongues = noise(9 * (x + sway), 3.5 * y - 10 * time, 65)
        heat = (1.25 * tongues + 0.32 - 0.8 * y - 7 * (x + sway) ** 2).clamp(min=0) * smooth(y, 0, 0.12)
        glow = rgb(16, 5, 0.5) * heat**2 + rgb(25, 22, 7) * heat**5
        above_fire = oval(x, y, (0, 1), (0.3, 0.6), 0.5)
        sparks = smooth(noise(45 * (x + sway), 16 * y - 22 * time, 66, 1), 0.78, 0.8) * above_fire
        return glow + rgb(3, 0.9, 0.1) * sparks, smooth(heat, 0, 0.3)

    def logs(x: Tensor, y: Tensor) -> Painted:
        timber = union(*(box(x, y - slope * x, (-0.42, 0.42), (0.1, 0.18)) for slope in (-0.3, 0.25)))
        cracks = rgb(4, 0.6, 0.03) * smooth(noise(14 * x, 40 * y, 67, 3), 0.55, 0.8) + rgb(0.01, 0.005, 0.002)
        rough_top = smooth(noise(9 * x, 9 * y, 68, 2) - 3 * y, 0.2, 0.25)
        stones = oval(x % 0.2, y, (0.1, 0.02), (0.1, 0.085)) * rough_top
        return cut(
            mix(cracks, rgb(0.12, 0.05, 0.02) * smooth(y, -0.04, 0.14) ** 3, stones), union(timber, stones)
        )

    def camper(x: Tensor, y: Tensor) -> Painted:
        clothes = mix(rgb(0.1, 0.13, 0.3), rgb(0.6, 0.2, 0.12), smooth(y, 0.85, 0.9)) * (
            0.4 + noise(9 * x, 5 * y, 69)
        )
        return cut(clothes * rgb(0.12, 0.05, 0.012) * (0.1 + smooth(x, -0.2, 0.3)), _figure(x, y))

    surfaces = [
        _night_sky(),
        Surface("y", 0, (-9, 9), (1.5, 17), ground, (640, 512)),
        *(Surface("z", z, (-z, z), (0, 0.33 * z), partial(trees, z=z), (800, 140)) for z in (16, 10)),
        Surface("z", 6.5, (1, 3.4), (0, 1.4), tent, (192, 112)),
        Surface("z", 5.6, (-0.4, 0.4), (0, 1.8), camper, (64, 144), lambda t: (0.5 * t - 2, 0, 0)),
        Surface("z", 4, (-0.55, 0.55), (0, 1.9), flames, (96, 160), animated=True),
        Surface("z", 3.7, (-0.6, 0.6), (-0.02, 0.35), logs, (192, 64)),
    ]
    return World(surfaces, ((-0.5, 0.8, 0.6), (0.5, 0.75, 1.0)), (1, -3))


def stage() -> World:
    """A concert: saturated spotlights that sweep through haze, a screen, and a crowd."""
    colours = [rgb(1, 0.04, 0.1), rgb(0.05, 0.2, 1), rgb(1, 0.7, 0.3), rgb(0.05, 1, 0.5), rgb(0.8, 0.05, 1)]
    spots = [((2.4 * (i - 2), 5.0, 11.0), colour) for i, colour in enumerate(colours)]

    def wall(x: Tensor, y: Tensor) -> Painted:
        curtain = rgb(0.012, 0.003, 0.008) * (5 * skyline(4 * x, 70, 2) - 2.5).exp()
        swirl = noise(0.7 * x, 0.9 * y, 71)
        picture = mix(rgb(0.02, 0.06, 0.5), rgb(5, 1.6, 0.3), smooth(swirl, 0.45, 0.8) ** 2)
        panels = box(x % 0.8, y % 0.8, (0.02, 0.78), (0.02, 0.78)) * box(x, y, (-3.2, 3.2), (1.6, 4))
        truss = union(
            box(x, (y - 5.3).abs(), (-8, 8), (0.16, 0.21)),
            box((x % 0.8 - 0.4).abs() - (y - 5.1), y, (-0.03, 0.03), (5.1, 5.5)),
        )
        return mix(mix(curtain, picture, panels), rgb(0.04, 0.04, 0.05), truss), 1.0

    def boards(x: Tensor, z: Tensor) -> Painted:
        return (0.01 + lit((x, 0.9, z), (0, 1, 0), spots) * 2) * (0.3 + noise(6 * x, z, 72, 2)), 1.0

    def beams(x: Tensor, y: Tensor, time: float) -> Painted:
        total = rgb(0, 0, 0)
        for i, ((across, height, _), colour) in enumerate(spots):
            drop = (height - y).clamp(min=0)
            aside = (x - across - drop * 0.55 * math.sin(2.5 * time + 1.9 * i)) / (0.12 + 0.13 * drop)
            total = (
                total
                + colour * smooth(aside.abs(), 1.2, 0.5) * smooth(drop, 0, 0.1) * 2.5 / (0.4 + drop) ** 1.5
            )
        return total * 3 * noise(0.8 * x + time, 0.8 * y, 73, 3) ** 2, 0.0

    def lens(x: Tensor, y: Tensor, at: float, colour: Tensor) -> Painted:
        rings = 1 + 0.5 * ((x - at).hypot(y - 5) * 70).cos()
        glass = oval(x, y, (at, 5), (0.19, 0.19)) * rings * (10 + 90 * halo(x, y, (at, 5), 0.09))
        return (colour + 0.03) * glass, oval(x, y, (at, 5), (0.26, 0.26))

    def singer(x: Tensor, y: Tensor) -> Painted:
        rim = _figure(x, y) * (1 - _figure(x + 0.035, y + 0.02))
        return rgb(0.004, 0.003, 0.005) * _figure(x, y) + rgb(2, 1.2, 0.7) * rim, _figure(x, y)

    def crowd(x: Tensor, y: Tensor, seed: int) -> Painted:
        seat, place = cells(x / 0.55, 0 * y, seed), x % 0.55 - 0.275
        raised = (seat > 0.7) * oval(place - 0.1 * (y - 1.7), y, (0.19, 1.68), (0.04, 0.3))
        return cut(
            rgb(2e-4, 2e-4, 4e-4) * (0.5 + seat),
            union(_figure(place, y + 0.25 * (1 - seat)), raised, smooth(y, 1.1, 1)),
        )

    def bounce(time: float, phase: float) -> tuple[float, float, float]:
        return 0, 0.05 * math.sin(11 * time + phase), 0

    surfaces = [
        Surface("z", 12, (-13, 13), (-3, 7.5), wall, (900, 360)),
        Surface("y", 0.9, (-8, 8), (8, 12), boards, (256, 64)),
        Surface("z", 11, (-8, 8), (0.9, 5.1), beams, (320, 96), animated=True),
        *(
            Surface("z", z, (x - 0.3, x + 0.3), (4.7, 5.3), partial(lens, at=x, colour=c), (48, 48))
            for (x, _, z), c in spots
        ),
        Surface("z", 9, (-0.4, 0.4), (0, 1.8), singer, (64, 144), lambda t: (1.2 * t - 0.8, 0.9, 0)),
        *(
            Surface(
                "z",
                z,
                (-z, z),
                (-0.5, 2.1),
                partial(crowd, seed=int(z)),
                (800, 200),
                partial(bounce, phase=z),
            )
            for z in (6, 4)
        ),
    ]
    return World(surfaces, ((-0.6, 2.2, 0.0), (0.6, 2.3, 0.6)), (6, -6))
