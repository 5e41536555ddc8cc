"""Self-supervised expansion (Banterle et al. 2024): a network learns from the input clip alone.

Brightening a frame clips more of it, and what was lost is then known. A network that learns to undo
that is applied to the frames as they are.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import threads
from hdrbench.methods.zeroshot.objectives import OBJECTIVES, Objective
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import TailoredDataset
from hdrbench.methods.zeroshot.training import train
from hdrbench.training.weights import Save, load, save, seeded


def _trained(clips: Sequence[Clip], job: Job, recipe: Recipe, start: Path | None) -> Objective:
    build = partial(OBJECTIVES[recipe.predicts], recipe, clips[0].sdr_curve)
    model = (load(build, start) if start else seeded(build, job)).to(job.device)
    if recipe.epochs or recipe.steps:
        if job.device == "cpu" and not recipe.patch:  # gradients of whole frames take half the time this way
            model.network.lay_out(torch.contiguous_format)
        with threads(recipe.threads):
            train(model, TailoredDataset(clips, recipe, job), recipe, job)
        model.network.lay_out(torch.channels_last)
    elif not start:
        raise InputError("with no epochs and no steps, the zero-shot network would run untrained")
    return model


def fit(clips: Sequence[Clip], job: Job, recipe: Recipe) -> Save:
    """Train one network on many clips."""
    if other := next((clip for clip in clips if clip.curve != clips[0].curve), None):
        raise InputError(
            f"{other.name} and {clips[0].name} have different curves, and cannot train one network"
        )
    return partial(save, _trained(clips, job, recipe, None))


def zeroshot(sdr: Clip, job: Job, recipe: Recipe, weights: Path | None = None) -> Clip:
    model = _trained([sdr], job, recipe, weights)

    @torch.inference_mode()
    def expand(codes: np.ndarray) -> np.ndarray:
        return model.expand(codes)

    return sdr.map(expand, curve=None)
