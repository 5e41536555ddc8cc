"""The highlight network: a prior on how far above white each clipped channel lies."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.colour import luminance
from hdrbench.imaging.tensors import power
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.unet import UNet

FINE_WIDTH = 16
INPUT_PLANES, MEAN_FACTS, TAIL_PLANES = 9, 10, 16
NEAR_WHITE = 0.88  # pixels with no signal above this stay as they are
GAMMA = 2.2  # of the signal that the network gets, whatever the input's curve
STRIP_ROWS = 8  # of blocks at a time, so that their samples stay in the cache


class Estimate(NamedTuple):
    """The highlight network's answer, as batch × channels × height × width.

    Attributes:
        stops: How far each of the three channels lies above white, if it is clipped.
        softness: The logarithm of how many codes below the top a clipped channel may have fallen.
        doubt: The logarithm of the expected error of `stops`.
    """

    stops: Tensor
    softness: Tensor
    doubt: Tensor


def block_means(codes: np.ndarray, signals: np.ndarray, factor: int) -> np.ndarray:
    """Make the network's input: the mean signal and the clipped share of each block of pixels.

    Args:
        codes: Height × width × RGB of 8-bit codes.
        signals: For each code, its light to the power 1/2.2.
        factor: The side of a block. The last blocks are completed by repeating the edge.

    Returns:
        Rows × columns × 6: three signals and three shares, from 0 to 1.
    """
    below, right = -len(codes) % factor, -codes.shape[1] % factor
    if below or right:
        codes = cv2.copyMakeBorder(codes, 0, below, 0, right, cv2.BORDER_REPLICATE)
    is_top = (np.arange(TOP_CODE + 1) == TOP_CODE).astype(np.float32)
    means = np.empty((len(codes) // factor, codes.shape[1] // factor, 6), np.float32)
    for top in range(0, len(means), STRIP_ROWS):
        rows, strip = means[top : top + STRIP_ROWS], codes[factor * top : factor * (top + STRIP_ROWS)]
        planes = (cv2.LUT(strip, table) for table in (signals, is_top))
        rows[:] = cv2.merge([cv2.resize(p, rows.shape[1::-1], interpolation=cv2.INTER_AREA) for p in planes])
    return means


def lifted_share(softness: Tensor, signal: Tensor) -> Tensor:
    """Tell what share of the estimated stops a sample gets: exp(−codes below the top / e^softness).

    Args:
        softness: From the `Estimate`. It is high where compression has blurred the clipped area's edge.
        signal: The sample, from 0 to 1.

    Returns:
        1 at the top code, and less below it.
    """
    return ((signal - 1) * TOP_CODE * (-softness).exp()).clamp(min=-30).exp()


def _tails(light: Tensor, clipped: Tensor) -> Tensor:
    """For each block of 4×4: how much clips, how much lies ever nearer to white, and how steeply it rises.

    Their ratios tell how far the light goes on, and a network finds ratios only from logarithms.
    """
    near = light.square() * (1 - clipped)
    nearer = (near + 1e-4) ** 3
    nearest = nearer**3
    green = pad(light[:, 1:2], (0, 1, 0, 1), mode="replicate")
    slope = 4 * (green.diff(dim=2)[..., :-1].abs() + green.diff(dim=3)[..., :-1, :].abs())
    steep = torch.stack([plane[:, 1] for plane in (clipped, nearer, nearest)], -1).permute(0, 3, 1, 2) * slope
    white = (clipped[:, 0] * clipped[:, 1] * clipped[:, 2])[:, None]
    return torch.cat([avg_pool2d(planes, 4) for planes in (clipped, near, nearer, nearest, steep, white)], 1)


class Prior(UNet):
    """Estimates the light of clipped channels from one picture, taken by a camera whose curve is known.

    The bare numbers in `forward` bring inputs and outputs to about unit size. Trained files depend on them.

    Args:
        recipe: Gives the widths, and which of the optional inputs there are.
    """

    def __init__(self, recipe: Recipe) -> None:
        first = nn.Conv2d(INPUT_PLANES, FINE_WIDTH, 3, padding=1)
        facts = MEAN_FACTS + TAIL_PLANES if recipe.tails else MEAN_FACTS
        super().__init__(first, recipe.widths, facts, recipe.whole_view)
        hinted = recipe.widths[1:] if recipe.tails else ()
        self.tails = nn.ModuleList(nn.Conv2d(TAIL_PLANES, width, 1) for width in hinted)
        self.last = nn.Sequential(nn.SiLU(), nn.Conv2d(FINE_WIDTH, 5, 1))
        self.initialise()

    def forward(self, planes: Tensor) -> Estimate:
        """Estimate the highlights.

        Args:
            planes: Batch × 6 × height × width, from `block_means`.

        Returns:
            The estimate, at the same size.
        """
        height, width = planes.shape[2:]
        signal, clipped = (
            part.contiguous(memory_format=torch.channels_last) for part in self.padded(planes).split(3, 1)
        )
        light = power(signal + 1e-4, GAMMA)
        means = torch.cat([part[..., :height, :width].mean((2, 3)) for part in (light, clipped)], 1)
        with torch.autocast(planes.device.type, enabled=False):
            level = luminance(means[:, :3])[:, None]
        facts = torch.cat([(means + 1e-4).log() / 2 + 1, 10 * means[:, :3] - 2, 20 * level - 4], 1)
        hints: list[Tensor | None] = []
        if self.tails:
            shares = _tails(light, clipped)
            facts = torch.cat([facts, (shares.mean((2, 3)) + 1e-4).log() / 2 + 1.5], 1)
            hints.append(None)  # the tails begin at a quarter of the size
            for layer in self.tails:
                hints.append(layer((shares + 3e-3).log() / 4 + 0.75))
                shares = avg_pool2d(shares, 2, ceil_mode=True)
        inputs = torch.cat([3 * signal - 1.5, 2 * clipped, 3 * light.square()], 1)
        features, _ = self.features(inputs, facts, hints)
        stops, softness, doubt = self.last(features)[..., :height, :width].float().split([3, 1, 1], 1)
        return Estimate(stops + 0.5, 0.5 + 2.5 * (softness / 2.5).tanh(), 3 * (doubt / 3).tanh() - 1.5)
