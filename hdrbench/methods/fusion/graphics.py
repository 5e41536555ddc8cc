"""The graphics network: it finds titles, subtitles, logos, slides and screens, which must not gain."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle

from hdrbench.core.encoding import TOP_CODE
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.tone import largest_of_rgb
from hdrbench.methods.fusion.unet import UNet

FINE_WIDTH, PLANES = 16, 6
FOLD = 2  # the first level has half the picture's size, and answers for a block of 2×2 pixels

_CODES = np.arange(TOP_CODE + 1, dtype=np.float32)
_CENTRED = 3 * _CODES / TOP_CODE - 1.5
_LOG_RANGE = np.log(_CODES + 0.5) / 1.5 - 1.5  # tells an exactly flat area from a nearly flat one
_NEAR_TOP = 2 * np.exp((_CODES - TOP_CODE) / 12)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def graphics_planes(codes: np.ndarray) -> np.ndarray:
    """Make the graphics network's input.

    Args:
        codes: Height × width × RGB of 8-bit codes, at the working size.

    Returns:
        Height × width × 6: the colour, its nearness to the top code, and how much the brightness and the
        colourfulness vary among each pixel's neighbours.
    """
    largest = largest_of_rgb(codes)
    grey = cv2.cvtColor(codes, cv2.COLOR_RGB2GRAY)
    ranges = (
        cv2.morphologyEx(p, cv2.MORPH_GRADIENT, _NEIGHBOURS) for p in (grey, cv2.subtract(largest, grey))
    )
    colour = (cv2.LUT(channel, _CENTRED) for channel in cv2.split(codes))
    return cv2.merge(
        [*colour, cv2.LUT(largest, _NEAR_TOP), *(cv2.LUT(plane, _LOG_RANGE) for plane in ranges)]
    )


class GraphicsNetwork(UNet):
    """Tells drawn pixels from photographed ones.

    Args:
        recipe: Gives the widths.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(
            nn.Conv2d(PLANES, FINE_WIDTH, 2 * FOLD, FOLD, FOLD // 2), recipe.graphics_widths, PLANES
        )
        self.last = nn.Sequential(nn.SiLU(), nn.Conv2d(FINE_WIDTH, FOLD**2, 3, padding=1))
        self.initialise()

    def forward(self, planes: Tensor) -> Tensor:
        """Judge each pixel.

        Args:
            planes: Batch × 6 × height × width, from `graphics_planes`.

        Returns:
            Batch × height × width of the log odds that the pixel is part of a graphic, or touches one.
        """
        height, width = planes.shape[2:]
        padded = self.padded(planes).contiguous(memory_format=torch.channels_last)
        features, _ = self.features(padded, padded[..., ::4, ::4].mean((2, 3)))
        return pixel_shuffle(self.last(features), FOLD)[:, 0, :height, :width].float()
