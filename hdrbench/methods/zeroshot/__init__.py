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
from hdrbench.methods.zeroshot.response import with_stated_curve
from hdrbench.methods.zeroshot.tailoring import TailoredDataset
from hdrbench.methods.zeroshot.training import train
from hdrbench.training.weights import Save, load, save, seeded


def zeroshot(sdr: Clip, job: Job, recipe: Recipe, weights: Path | None = None) -> Clip:
    """Train a network on a clip, and expand the clip with it.

    Args:
        sdr: The 8-bit input.
        job: Gives the seed, the device and the folder for checkpoints.
        recipe: The method's parameters.
        weights: A file that `fit` saved, from which training starts. By default it starts from the seed.

    Returns:
        Linear light, with the input's white at 1. Each frame is computed when it is read.
    """
    sdr = calibrated(sdr, job, recipe)
    model = trained_model([sdr], job, recipe, weights)

    @torch.inference_mode()
    def expand(codes: np.ndarray) -> np.ndarray:
        return model.expand(codes)

    return sdr.map(expand, curve=None)


def fit(clips: Sequence[Clip], job: Job, recipe: Recipe) -> Save:
    """Train one network on many clips, for joint training or as a start for fine-tuning.

    Args:
        clips: The 8-bit inputs, which must have one transfer function.
        job: Gives the seed, the device and the folder for checkpoints.
        recipe: The method's parameters.

    Returns:
        A function that saves the weights.
    """
    for clip in clips:
        if clip.curve != clips[0].curve:
            raise InputError(
                f"{clip.name} and {clips[0].name} have different curves, and cannot train one network"
            )
    return partial(save, trained_model([calibrated(clip, job, recipe) for clip in clips], job, recipe))


def calibrated(sdr: Clip, job: Job, recipe: Recipe) -> Clip:
    """Undo an unknown camera response, if the recipe asks for that (the paper's section 3.2).

    Args:
        sdr: The 8-bit input.
        job: Its task says whether the response is unknown.
        recipe: The method's parameters.

    Returns:
        The 8-bit clip that the network is to see.
    """
    return with_stated_curve(sdr) if recipe.estimates_response and job.task == "unknown-camera" else sdr


def trained_model(clips: Sequence[Clip], job: Job, recipe: Recipe, start: Path | None = None) -> Objective:
    """Build a recipe's network and train it.

    Args:
        clips: The 8-bit inputs that it learns from.
        job: Gives the seed, the device and the folder for checkpoints.
        recipe: The method's parameters.
        start: A file of weights from which training starts. By default it starts from the seed.

    Returns:
        The network with its objective, on the job's device.
    """
    trains = bool(recipe.epochs or recipe.steps)
    if not (trains or start):
        raise InputError("with no epochs and no steps, the zero-shot network would run untrained")
    build = partial(OBJECTIVES[recipe.predicts], recipe, clips[0].sdr_curve)
    model = (load(build, start) if start else seeded(build, job)).to(job.device)
    if trains:
        if job.device == "cpu" and not recipe.patch:  # gradients of whole frames take half the time this way
            model.network.lay_out(torch.contiguous_format)
        with threads(recipe.threads):
            train(model, TailoredDataset(clips, recipe, job), recipe, job)
        model.network.lay_out(torch.channels_last)
    return model
