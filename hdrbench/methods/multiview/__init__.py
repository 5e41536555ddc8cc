"""The multi-view CNN of Mohan et al. 2022: a trained network fills in what clipped, picture by picture."""

from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hdrbench.clip import Clip
from hdrbench.colour import linearise, look_up
from hdrbench.methods import Job
from hdrbench.methods.multiview.network import THRESHOLD, Autoencoder, blend
from hdrbench.methods.multiview.weights import load

SQUARES = ((np.arange(256) / 255) ** 2).astype(np.float32)
FEATURES_A_TILE = 1 << 25  # of the first level; the network holds about ten such arrays


def multiview(sdr: Clip, job: Job, weights: Path) -> Clip:
    network, recipe = load(weights)
    network.to(job.device)
    side = (FEATURES_A_TILE / recipe.encoder[0][-1]) ** 0.5 * recipe.fold
    tile = max(1, int(side // network.stride)) * network.stride

    def expand(codes: np.ndarray) -> np.ndarray:
        linear = look_up(SQUARES, codes) if recipe.linearise == "square" else linearise(codes, sdr.sdr_curve)
        return in_tiles(network, torch.from_numpy(linear).permute(2, 0, 1), tile).permute(1, 2, 0).numpy()

    return sdr.map(expand, curve=None)


@torch.no_grad()
def in_tiles(network: Autoencoder, linear: Tensor, side: int) -> Tensor:
    """Each tile is given all that its pixels depend on, so the result is that of the whole picture."""
    result, device, reach = linear.clone(), next(network.parameters()).device, network.reach
    for top, left in product(*(range(0, length, side) for length in linear.shape[1:])):
        tile = slice(None), slice(top, top + side), slice(left, left + side)
        if linear[tile].amax() > THRESHOLD:  # else the blend takes nothing from the network
            above, before = min(top, reach), min(left, reach)
            context = linear[None, :, top - above : top + side + reach, left - before : left + side + reach]
            logarithm = network(context.to(device))[0, :, above : above + side, before : before + side]
            result[tile] = blend(linear[tile].to(device), logarithm).cpu()
    return result
