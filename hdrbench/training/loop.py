"""The one training loop. It is seeded, and resumes exactly after an interruption."""

import math
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Annotated, Any, cast

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.optim import Adam, Muon, Optimizer

from hdrbench.core.job import Job
from hdrbench.core.settings import Settings
from hdrbench.training.batches import drawn_ahead, spare_cores
from hdrbench.training.checkpoints import CHECKPOINT, Checkpoints

WARM_UP_SHARE = 0.1
NARROWEST_FOR_MUON = 16
TIMED_SECONDS = 5  # of training, from which its length is estimated
WORTH_SAYING_SECONDS = 120.0
VALIDATION_BATCHES, REPORTS = 24, 12
MAX_GRADIENT = 1.0  # of supervised training

Share = Annotated[float, Field(ge=0, le=1)]
Log = Callable[[str, int, float, float], None]  # a network's name, a step, its training and validation loss


class Schedule(Settings):
    """How long and how fast a network learns.

    Attributes:
        steps: The number of updates.
        learning_rate: The highest learning rate.
        anneal: Whether the rate rises over the first tenth of the steps and falls along a cosine.
        muon: Whether Muon takes Adam's place for all but the narrowest layers.
    """

    steps: PositiveInt
    learning_rate: PositiveFloat
    anneal: bool = False
    muon: bool = False

    def rate_at(self, step: int) -> float:
        """Give the learning rate of one step.

        Args:
            step: Its number, from 0.

        Returns:
            The rate.

        Example:
            >>> round(Schedule(steps=5, learning_rate=0.2, anneal=True).rate_at(2), 6)
            0.1
        """
        if not self.anneal:
            return self.learning_rate
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(done / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2


@torch.enable_grad()
def fit(
    network: nn.Module,
    backward: Callable[[int], Any],
    schedule: Schedule,
    job: Job,
    *,
    max_gradient: float | None = None,
    seconds_a_step: float | None = None,
    after_step: Callable[[int], None] = lambda step: None,
    stage: str = "",
) -> None:
    """Train a network, with a checkpoint in the job's folder about once a minute.

    Args:
        network: The network, on the job's device.
        backward: Adds the gradients of the step with this number to the network. What it draws must
            depend only on that number, or training does not resume exactly.
        schedule: The number of steps, the learning rate and the optimiser.
        job: Gives the folder, and takes the progress and the messages.
        max_gradient: If given, the norm of the gradients is limited to this.
        seconds_a_step: If known, a long training says at once how long it will take. Otherwise it says
            so after timing its first seconds.
        after_step: Called with the number of each step, after its update.
        stage: Names the checkpoint, where one job trains several networks in turn. A stage also saves a
            checkpoint at its end, so that a later interruption does not repeat it.
    """
    optimisers = _Optimisers(network, schedule.muon)
    name = f"{stage}-{CHECKPOINT}" if stage else CHECKPOINT
    checkpoints = Checkpoints(job, name, network, optimisers.all)
    first = checkpoints.resume(schedule.steps)
    if seconds_a_step is not None:
        _announce(job, schedule.steps - first, seconds_a_step)
    timed_from = None
    for step in range(first, schedule.steps):
        network.zero_grad()
        backward(step)
        if max_gradient:
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient)
        optimisers.step(schedule.rate_at(step))
        if step == first and seconds_a_step is None:  # that step also read the pictures
            timed_from = time.perf_counter()
        elif timed_from and (elapsed := time.perf_counter() - timed_from) > TIMED_SECONDS:
            _announce(job, schedule.steps - first, elapsed / (step - first))
            timed_from = None
        after_step(step)
        job.progress((step + 1) / schedule.steps)
        checkpoints.save_if_due(step + 1)
    if stage:
        checkpoints.save(schedule.steps)


def fit_supervised(
    network: nn.Module,
    batches: tuple[Callable[[int], Any], Callable[[int], Any]],
    loss_of: Callable[[Any], Tensor],
    schedule: Schedule,
    job: Job,
    log: Callable[[int, float, float], None],
    stage: str = "",
) -> None:
    """Train a network on batches with known answers, and report its loss on others at intervals.

    Args:
        network: The network. It is moved to the job's device.
        batches: Two functions from a number to a batch: of the training scenes, and of the held-out ones.
        loss_of: Runs the network on a batch and gives the loss.
        schedule: The number of steps, the learning rate and the optimiser.
        job: Gives the device and the folder, and takes the progress and the messages.
        log: Takes the step, the mean training loss since the last report, and the validation loss.
        stage: As for `fit`.
    """
    training, validation = batches
    held_out = [validation(number) for number in range(VALIDATION_BATCHES)]
    recent: list[float] = []
    upcoming: Iterator[Any] | None = None

    def backward(step: int) -> None:
        nonlocal upcoming
        if upcoming is None:  # only now is it known at which step a resumed training goes on
            upcoming = drawn_ahead(training, range(step, schedule.steps), spare_cores(job.device))
        loss = loss_of(next(upcoming))
        loss.backward()
        recent.append(loss.item())

    @torch.no_grad()
    def report(step: int) -> None:
        if (step + 1) * REPORTS // schedule.steps > step * REPORTS // schedule.steps:
            network.eval()
            log(step + 1, float(np.mean(recent)), float(np.mean([loss_of(b).item() for b in held_out])))
            network.train()
            recent.clear()

    network.to(job.device).train()
    fit(network, backward, schedule, job, max_gradient=MAX_GRADIENT, after_step=report, stage=stage)


class _Optimisers:
    """Adam, and if asked for, Muon on the wide kernels."""

    def __init__(self, network: nn.Module, muon: bool) -> None:
        self.kernels, others = [], []
        for parameter in network.parameters():
            if muon and parameter.ndim > 1 and min(_matrix(parameter).shape) >= NARROWEST_FOR_MUON:
                self.kernels.append(parameter)
            else:
                others.append(parameter)
        self.matrices = [_matrix(kernel.detach()) for kernel in self.kernels]
        self.all: list[Optimizer] = [Adam(others, fused=True)]
        if self.matrices:
            self.all.append(Muon(self.matrices, adjust_lr_fn="match_rms_adamw"))

    def step(self, learning_rate: float) -> None:
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            matrix.grad = _matrix(cast(Tensor, kernel.grad))
        for optimiser in self.all:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()


def _matrix(kernel: Tensor) -> Tensor:
    """Muon takes only matrices. This one shares the memory of a kernel that has its channels last."""
    return kernel.movedim(1, -1).view(len(kernel), -1)


def _announce(job: Job, steps: int, seconds_a_step: float) -> None:
    if seconds_a_step * steps > WORTH_SAYING_SECONDS:
        duration = timedelta(seconds=round(seconds_a_step * steps))
        job.say(f"{steps} training steps will take about {duration} (h:mm:ss) on {job.device}")
