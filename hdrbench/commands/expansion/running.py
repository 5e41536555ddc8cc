"""The part of `expand` that runs a method and takes its frames to cd/m²."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat

from hdrbench.core.errors import running
from hdrbench.core.job import Job
from hdrbench.core.progress import bar
from hdrbench.core.settings import Settings
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import PQ_PEAK, linearise
from hdrbench.imaging.grading import for_display, with_strength
from hdrbench.imaging.residual import restored
from hdrbench.imaging.tensors import exact_arithmetic, threads
from hdrbench.methods.method import Method
from hdrbench.methods.outputs import checked, checked_frame
from hdrbench.protocol.definitions import Display
from hdrbench.protocol.display import Probes


class Look(Settings):
    """How a method's output is shown.

    Attributes:
        white: Where the input's white is shown, in cd/m².
        strength: What the method's change to each sample, in stops, is multiplied by.
        peak: The level in cd/m² that highlights roll off towards, if any.
    """

    white: PositiveFloat
    strength: float = Field(ge=0, le=4)
    peak: float | None = Field(ge=100, le=PQ_PEAK)


@contextmanager
def expanding(method: Method, sdr: Clip, job: Job, look: Look) -> Iterator[Iterator[np.ndarray]]:
    """Run a method on a clip, with a progress bar. What it prints goes to standard error.

    Args:
        method: The method.
        sdr: Its input.
        job: What it is told about the job.
        look: How its output is shown.

    Yields:
        The frames, to be taken within the block. Each is a new array of linear Rec.709 in cd/m², with the
        bits and colours that the input had beyond its 8-bit codes.
    """
    # On a video, a cheap method's threads would only get in the encoder's way.
    cores = None if method.card.stored or len(sdr) == 1 else 1
    with (
        redirect_stdout(sys.stderr),
        torch.random.fork_rng(devices=[]),
        threads(cores),
        exact_arithmetic(job.device),
    ):
        frames, gain = _run(method, sdr, job, look.white)
        shown = (_shown(frame, gain, sdr, index, look) for index, frame in enumerate(frames))
        yield _counted(shown, len(sdr), "Expanding")


def _run(method: Method, sdr: Clip, job: Job, white: float) -> tuple[Iterator[np.ndarray], float]:
    """The method's frames, and the gain that takes them to cd/m²."""

    def output() -> Iterable[Any]:
        torch.manual_seed(job.seed)
        with bar(f"Preparing {method.label}", 1, quiet=not method.card.stored) as progress:
            made = method.load()(sdr, job=replace(job, progress=progress), reference=None)
            progress(1)
        return made

    def frames(made: Iterable[Any] | None) -> Iterator[np.ndarray]:
        with running(method.label):
            yield from checked(output() if made is None else made, sdr)

    with running(method.label):
        made = output()
        if method.scale:
            return frames(made), white if method.scale == "input" else 1.0
        probes = Probes(sdr, None, Display(white=white))
        if isinstance(made, Clip | Sequence | np.ndarray | torch.Tensor) and len(made) == len(sdr):
            indexed: Any = made
            return frames(made), probes.gain(checked_frame(indexed[i], i, sdr) for i in probes.indices)
        # Frames that come only once and in order are made twice, since keeping them could fill the disk.
        first_pass = _counted(checked(made, sdr), len(sdr), "Aligning")
        gain = probes.gain(frame for index, frame in enumerate(first_pass) if index in probes.indices)
        return frames(None), gain


def _shown(made: np.ndarray, gain: float, sdr: Clip, index: int, look: Look) -> np.ndarray:
    """Always a new array, since a method may reuse its own while a writer's thread still holds this one."""
    frame = made
    if look.strength != 1:
        relative, given = for_display(made, gain / look.white, 1, None), linearise(sdr[index], sdr.sdr_curve)
        frame, gain = with_strength(relative, given, look.strength), look.white
    frame = restored(frame, sdr, index, look.white / gain)
    return for_display(frame, gain, look.white, look.peak, in_place=frame is not made)


def _counted(frames: Iterable[np.ndarray], length: int, title: str) -> Iterator[np.ndarray]:
    with bar(title, length, quiet=length == 1) as advance_to:
        for done, frame in enumerate(frames, 1):
            yield frame
            advance_to(done)
