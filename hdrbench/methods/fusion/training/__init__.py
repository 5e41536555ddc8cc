"""Fusion's training: its three networks in turn, each on its own kind of views."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hdrbench.core.errors import InputError, reading
from hdrbench.core.job import Job
from hdrbench.datasets import Scene
from hdrbench.methods.fusion.networks import Networks, load_networks
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.training import highlights, overlays, tones
from hdrbench.training import weights
from hdrbench.training.crops import Crops
from hdrbench.training.loop import Log, Schedule, fit_supervised


def train(
    training: Sequence[Scene], validation: Sequence[Scene], recipe: Recipe, job: Job, log: Log
) -> weights.Save:
    """Train each network whose number of steps is not 0.

    Args:
        training: The scenes to learn from.
        validation: The scenes that are held out.
        recipe: The networks and their training.
        job: The seed, the device and the folder for checkpoints.
        log: Takes each network's losses at intervals.

    Returns:
        The function that saves the networks.
    """
    networks = weights.seeded(partial(Networks, recipe), job)
    started = _start_from(networks, Path(recipe.start).expanduser()) if recipe.start else []
    stages = {
        "highlights": (highlights, recipe.steps, recipe.learning_rate),
        "tone": (tones, recipe.tone_steps, recipe.tone_learning_rate),
        "graphics": (overlays, recipe.graphics_steps, recipe.graphics_learning_rate),
    }
    steps_of = {name: stages[name][1] for name, _ in networks.named_children()}
    if untrained := [name for name, steps in steps_of.items() if not steps and name not in started]:
        raise InputError(f"fusion: the {untrained[0]} network has 0 steps, and no `start` file that holds it")
    crops, done = (Crops(training), Crops(validation)), 0
    crops[0].read_all()
    for name, network in networks.named_children():
        lessons, steps, rate = stages[name]
        if steps:
            schedule = Schedule(steps=steps, learning_rate=rate, anneal=recipe.anneal, muon=recipe.muon)
            part = _part_of(job, done / sum(steps_of.values()), steps / sum(steps_of.values()))
            _fit(name, network, lessons, crops, recipe, schedule, part, log)
            done += steps
    return partial(weights.save, networks)


def _start_from(networks: Networks, path: Path) -> list[str]:
    """Copy the networks that the file holds, and give their names."""
    earlier = dict(load_networks(path).named_children())
    with reading(path, RuntimeError, problem="holds networks of other widths than those being trained"):
        for name, network in networks.named_children():
            if name in earlier:
                network.load_state_dict(earlier[name].state_dict())
    return list(earlier)


def _part_of(job: Job, before: float, share: float) -> Job:
    return replace(job, progress=lambda done: job.progress(before + share * done))


def _fit(
    name: str,
    network: nn.Module,
    lessons: ModuleType,
    crops: tuple[Crops, Crops],
    recipe: Recipe,
    schedule: Schedule,
    job: Job,
    log: Log,
) -> None:
    """`lessons` is the module with that network's `draw` and `loss`."""

    def training_batch(step: int) -> Any:
        # With the length in the seed, a shorter continuation does not repeat the views that it has learned.
        return lessons.draw(crops[0], recipe, np.random.default_rng([job.seed, 0, step, schedule.steps]))

    def validation_batch(number: int) -> Any:
        return lessons.draw(crops[1], recipe, np.random.default_rng([job.seed, 1, number, 0]))

    def loss_of(batch: Any) -> Tensor:
        batch = batch._make(tensor.to(job.device) for tensor in batch)
        return lessons.loss(in_precision, batch, recipe)

    in_precision = torch.autocast(torch.device(job.device).type, torch.bfloat16, recipe.bfloat16)(network)
    batches = training_batch, validation_batch
    fit_supervised(network, batches, loss_of, schedule, job, partial(log, name), stage=name)
