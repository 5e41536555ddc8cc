"""Self-supervised expansion (Banterle et al. 2024): a network learns from the input clip alone.

Brightening a frame clips more of it, and what was lost is then known. A network that learns to undo
that is applied to the frames as they are.
"""

import numpy as np
import torch

from hdrbench.clip import Clip
from hdrbench.methods import Job
from hdrbench.methods.zeroshot.objectives import OBJECTIVES
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import TailoredDataset
from hdrbench.methods.zeroshot.training import train
from hdrbench.tensors import threads


def zeroshot(sdr: Clip, job: Job, recipe: Recipe) -> Clip:
    dataset = TailoredDataset(sdr, recipe, job)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(job.seed)
        model = OBJECTIVES[recipe.predicts](recipe, sdr.sdr_curve)
    if job.device == "cpu" and not recipe.patch:  # gradients of whole frames take half the time this way
        model.network.lay_out(torch.contiguous_format)
    with threads(recipe.threads):
        train(model.to(job.device), dataset, recipe, job)
    model.network.lay_out(torch.channels_last)

    @torch.inference_mode()
    def expand(codes: np.ndarray) -> np.ndarray:
        return model.expand(codes)

    return sdr.map(expand, curve=None)
