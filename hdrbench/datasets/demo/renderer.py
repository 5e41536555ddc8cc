"""A perspective renderer of painted rectangles. Lengths are metres: x right, y up and z ahead."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate

WIDTH, HEIGHT = 320, 180
FOCAL = 270.0  # pixels
SUPERSAMPLING = 2
GLARE = ((2, 0.03), (5, 0.006), (10, 0.002))  # radius in pixels, and the share of light scattered so far

Span = tuple[float, float]
Point = tuple[float, float, float]
# From the two coordinates in a surface's plane to RGB times opacity, and opacity. A glow has no opacity.
Paint = Callable[..., tuple[Tensor, Tensor | float]]
PLANE_AXES = {"x": (2, 1), "y": (0, 2), "z": (0, 1)}


@dataclass(frozen=True)
class Surface:
    """The rectangle `across` × `along` in the plane where `axis` equals `at`."""

    axis: str
    at: float
    across: Span
    along: Span
    paint: Paint
    texels: tuple[int, int] = (256, 256)
    moves: Callable[[float], Point] = lambda time: (0.0, 0.0, 0.0)
    animated: bool = False  # then `paint` also takes the time

    def texture(self, time: float) -> Tensor:
        return self._painted(time) if self.animated else self._still

    @cached_property
    def _still(self) -> Tensor:
        return self._painted()

    def _painted(self, *time: float) -> Tensor:
        a = torch.linspace(*self.across, self.texels[0])
        b = torch.linspace(*self.along, self.texels[1])
        a, b = torch.meshgrid(a, b, indexing="xy")
        colour, opacity = self.paint(a, b, *time)
        return torch.cat([colour.expand(3, *a.shape), torch.as_tensor(opacity).expand(1, *a.shape)])

    def frame(self, time: float) -> np.ndarray:
        """The matrix from texture coordinates (u, v, 1), each within ±1, to the world."""
        matrix = np.zeros((3, 3))
        matrix["xyz".index(self.axis), 2] = self.at
        for column, (low, high) in enumerate((self.across, self.along)):
            matrix[PLANE_AXES[self.axis][column], [column, 2]] = (high - low) / 2, (high + low) / 2
        matrix[:, 2] += self.moves(time)
        return matrix


@dataclass(frozen=True)
class World:
    surfaces: Sequence[Surface]  # back to front
    path: tuple[Point, Point]  # of the camera, from time 0 to time 1
    turn: Span  # degrees to the right

    def view(self, time: float, shift: Span = (0.0, 0.0)) -> tuple[Tensor, Tensor]:
        """Radiance, and depth. A `shift` of the camera by s moves a point by FOCAL·s/depth pixels."""
        yaw = math.radians(self.turn[0] + time * (self.turn[1] - self.turn[0]))
        axes = np.array([[math.cos(yaw), 0, -math.sin(yaw)], [0, 1, 0], [math.sin(yaw), 0, math.cos(yaw)]])
        start, end = np.array(self.path)
        eye = start + time * (end - start) + np.array(shift) @ axes[:2]
        height, width, focal = HEIGHT * SUPERSAMPLING, WIDTH * SUPERSAMPLING, FOCAL * SUPERSAMPLING
        projection = np.array([[focal, 0, (width - 1) / 2], [0, -focal, (height - 1) / 2], [0, 0, 1]]) @ axes

        image, depth = torch.zeros(3, height, width), torch.full((height, width), math.inf)
        for surface in self.surfaces:
            placed = surface.frame(time) - np.outer(eye, [0, 0, 1])
            _draw(surface.texture(time), projection @ placed, image, depth)
        image = _with_glare(avg_pool2d(image[None], SUPERSAMPLING))
        return image[0].permute(1, 2, 0).contiguous(), depth[::SUPERSAMPLING, ::SUPERSAMPLING]


def _draw(texture: Tensor, homography: np.ndarray, image: Tensor, depth: Tensor) -> None:
    corners = homography @ [[-1, -1, 1, 1], [-1, 1, -1, 1], [1, 1, 1, 1]]
    size = np.array(depth.shape[::-1])
    low, high = np.zeros(2, int), size
    if (corners[2] > 0).all():
        seen = corners[:2] / corners[2]
        low, high = (np.clip(edge, 0, size).astype(int) for edge in (seen.min(1), seen.max(1) + 1))
    if (low >= high).any() or abs(np.linalg.det(homography)) < 1e-9:
        return
    x, y = torch.arange(low[0], high[0]), torch.arange(low[1], high[1])[:, None]
    u, v, nearness = (a * x + (b * y + c) for a, b, c in np.linalg.inv(homography).tolist())
    distance = nearness.clamp(min=1e-9).reciprocal()
    grid = torch.stack([u * distance, v * distance], -1).clamp(-2, 2)
    sampled = grid_sample(texture[None], grid[None], align_corners=True)[0]
    window = slice(low[1], high[1]), slice(low[0], high[0])
    image[:, *window].mul_(1 - sampled[3]).add_(sampled[:3])
    depth[window] = distance.where(sampled[3] > 0.5, depth[window])


def _with_glare(image: Tensor) -> Tensor:
    result = image
    for radius, share in GLARE:
        coarse = avg_pool2d(avg_pool2d(image, radius), 3, 1, 1, count_include_pad=False)
        result = result.lerp(interpolate(coarse, image.shape[-2:], mode="bilinear"), share)
    return result
