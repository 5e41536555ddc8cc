"""The multi-view CNN of Mohan et al. 2022: a trained network fills in what clipped, picture by picture."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import largest_channel, linearise, look_up
from hdrbench.methods.autoencoders import THRESHOLD
from hdrbench.methods.multiview.network import Autoencoder, blend
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.methods.tiles import in_tiles
from hdrbench.training.trained_file import description
from hdrbench.training.weights import load

SQUARES = ((np.arange(256) / 255) ** 2).astype(np.float32)
FEATURES_A_TILE = 1 << 25  # of the first level; the network holds about ten such arrays


def multiview(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Fill in the clipped channels of each picture.

    Args:
        sdr: The 8-bit input. The engine joins the views of a grid into mosaics beforehand.
        job: Gives the device.
        weights: A file that `hdrbench train` wrote for `multiview` or `multiview-paper`.

    Returns:
        Linear light, with the input's white at 1.
    """
    recipe = Recipe.parse(description(weights)["recipe"], weights)
    network = load(partial(Autoencoder, recipe), weights).to(job.device)
    side = (FEATURES_A_TILE / recipe.encoder[0][-1]) ** 0.5 * recipe.fold
    tile = max(1, int(side // network.stride)) * network.stride

    def expand(codes: np.ndarray) -> np.ndarray:
        linear = look_up(SQUARES, codes) if recipe.linearise == "square" else linearise(codes, sdr.sdr_curve)
        image = torch.from_numpy(linear).to(job.device)[None].permute(0, 3, 1, 2)
        return predict(network, image, tile)[0].permute(1, 2, 0).cpu().numpy()

    return sdr.map(expand, curve=None)


@torch.no_grad()
def predict(network: Autoencoder, linear: Tensor, side: int) -> Tensor:
    """Run the network in overlapping tiles, which give the result of the whole picture, and blend it in.

    Args:
        network: The autoencoder.
        linear: The linearised input, as 1 × RGB × height × width.
        side: The side of a tile without its overlap, a multiple of the network's stride.

    Returns:
        Linear light of the same shape.
    """
    wanted = largest_channel(linear[0].permute(1, 2, 0)) > THRESHOLD  # elsewhere the blend takes nothing
    return blend(linear, in_tiles(network, linear, side, network.reach, network.stride, wanted))
