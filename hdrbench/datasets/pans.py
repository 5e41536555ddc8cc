"""A panning camera inside an equirectangular panorama."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import grid_sample

from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip

SIDE, FRAMES, FPS = 256, 48, 30.0
TILT = math.radians(10)  # upwards, so that the sky and the lamps are in view


def pan(panorama: Clip, height: int = SIDE, width: int = SIDE) -> Clip:
    """Film a view that is 90° wide, and turns from 90° left to 90° right of the panorama's centre column.

    Args:
        panorama: One equirectangular HDR picture.
        height: The height of the view, in pixels.
        width: Its width.

    Returns:
        A clip of 48 frames.

    Example:
        >>> pan(Clip.of(np.ones((1, 16, 32, 3), np.float32))).shape
        (48, 256, 256)
    """
    if len(panorama) > 1 or panorama.width != 2 * panorama.height:
        raise InputError(f"{panorama.name}: a panorama is one picture, twice as wide as it is high")
    image = torch.from_numpy(panorama.require_hdr()[0]).permute(2, 0, 1)
    wrapped = torch.cat([image[..., -1:], image, image[..., :1]], -1)[None]  # so that the seam interpolates

    right = _pixel_centres(width)
    up = -_pixel_centres(height)[:, None] * (height / width)
    upward, forward = up * math.cos(TILT) + math.sin(TILT), math.cos(TILT) - up * math.sin(TILT)
    longitude, latitude = right.atan2(forward), upward.atan2(right.hypot(forward))

    def read(index: int) -> np.ndarray:
        half_turns = index / (FRAMES - 1) - 0.5
        x = (longitude / math.pi + half_turns) * panorama.width / (panorama.width + 2)
        grid = torch.stack([x, -2 * latitude / math.pi], -1)[None].float()
        view = grid_sample(wrapped, grid, padding_mode="border", align_corners=False)
        return view[0].permute(1, 2, 0).contiguous().numpy()

    return replace(panorama, length=FRAMES, height=height, width=width, read=read, fps=FPS, timing=None)


def _pixel_centres(count: int) -> torch.Tensor:
    """Their positions, where the frame's edges are at −1 and 1."""
    return (torch.arange(count, dtype=torch.float64) + 0.5) / count * 2 - 1
