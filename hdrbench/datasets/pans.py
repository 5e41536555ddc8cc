"""A panning camera inside an equirectangular panorama."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import grid_sample

from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip

SIDE, FRAMES, FPS = 256, 48, 30.0
TILT = math.radians(10)


def pan(panorama: Clip) -> Clip:
    """A 90° view that turns from 90° left to 90° right of the centre column."""
    if len(panorama) > 1 or panorama.width != 2 * panorama.height:
        raise InputError(f"{panorama.name}: a panorama is one picture, twice as wide as it is high")
    image = torch.from_numpy(panorama.require_hdr()[0]).permute(2, 0, 1)
    wrapped = torch.cat([image[..., -1:], image, image[..., :1]], -1)[None]

    right = (torch.arange(SIDE, dtype=torch.float64) + 0.5) / SIDE * 2 - 1
    up = -right[:, None]
    height, forward = up * math.cos(TILT) + math.sin(TILT), math.cos(TILT) - up * math.sin(TILT)
    longitude, latitude = right.atan2(forward), height.atan2(right.hypot(forward))

    def read(index: int) -> np.ndarray:
        turn = index / (FRAMES - 1) - 0.5
        x = (longitude / math.pi + turn) * panorama.width / (panorama.width + 2)
        grid = torch.stack([x, -2 * latitude / math.pi], -1)[None].float()
        view = grid_sample(wrapped, grid, padding_mode="border", align_corners=False)
        return view[0].permute(1, 2, 0).contiguous().numpy()

    return replace(panorama, length=FRAMES, height=SIDE, width=SIDE, read=read, fps=FPS, timing=None)
