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
    """A painted rectangle that is perpendicular to one axis.

    Attributes:
        axis: "x", "y" or "z".
        at: Its position on that axis.
        across: Its extent along the first axis of its plane: z for a side wall, and else x.
        along: Its extent along the second: z for a floor, and else y.
        paint: Gives its colour and opacity from those two coordinates.
        texels: The size of its texture, across and along.
        moves: Gives its displacement at a time from 0 to 1.
        animated: Whether `paint` also takes the time.
    """

    axis: str
    at: float
    across: Span
    along: Span
    paint: Paint
    texels: tuple[int, int] = (256, 256)
    moves: Callable[[float], Point] = lambda time: (0.0, 0.0, 0.0)
    animated: bool = False

    def texture(self, time: float) -> Tensor:
        """Paint the surface.

        Args:
            time: The moment, from 0 to 1.

        Returns:
            4 × rows × columns: RGB times opacity, and opacity.
        """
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
        """Place the surface in the world.

        Args:
            time: The moment, from 0 to 1.

        Returns:
            The matrix from texture coordinates (u, v, 1), each within ±1, to the world's.
        """
        matrix = np.zeros((3, 3))
        matrix["xyz".index(self.axis), 2] = self.at
        for column, (low, high) in enumerate((self.across, self.along)):
            matrix[PLANE_AXES[self.axis][column], [column, 2]] = (high - low) / 2, (high + low) / 2
        matrix[:, 2] += self.moves(time)
        return matrix


@dataclass(frozen=True)
class World:
    """A scene and the movement of its camera.

    Attributes:
        surfaces: The surfaces, from back to front.
        path: The camera's place at the times 0 and 1.
        turn: Its direction at those times, in degrees to the right.
    """

    surfaces: Sequence[Surface]
    path: tuple[Point, Point]
    turn: Span

    def view(self, time: float, shift: Span = (0.0, 0.0)) -> tuple[Tensor, Tensor]:
        """Render one frame.

        Args:
            time: The moment, from 0 to 1.
            shift: Metres to move the camera right and up. A shift s moves a point by FOCAL·s/depth pixels.

        Returns:
            The radiance, height × width × RGB, and the depth in metres, height × width.
        """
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
    """Lay a texture over `image`, and update `depth` where it is opaque. Only its bounding box is touched."""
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
