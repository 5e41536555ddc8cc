"""The jobs that run a method: fitting its weights, making its output, or checking one made elsewhere."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import BadOutput
from hdrbench.core.seeding import seeded
from hdrbench.core.store import new_folder
from hdrbench.datasets.opening import open_outputs
from hdrbench.engine.attempts import Attempt, Order, probe_once
from hdrbench.engine.facts import OutputFacts
from hdrbench.engine.plan import Fit, Trial
from hdrbench.engine.rendering import stored_clips
from hdrbench.engine.worker import Worker, release_memory
from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import checked
from hdrbench.protocol.display import Probes
from hdrbench.results.stored_clips import Layout, checksum_of_files, open_prediction, write_prediction
from hdrbench.training import trained_file

FITTED = "weights.safetensors"
DIMMEST_WHITE = 10  # cd/m²; an output that shows the input's white below this is in other units
PREPARING_SHARE = 0.8  # of a job's bar, for a method that reports progress before its first frame
PROBING_SECONDS = 60  # a method that takes longer for its first frame is not tried on the test picture


def fit(order: Order[Fit], worker: Worker) -> None:
    """Store the weights that a method learns from many inputs.

    Args:
        order: The fitting job.
        worker: The job's surroundings.
    """
    task, store = order.planned, worker.store
    clips = [stored_clips(take, store, with_reference=False)[0] for take in task.takes]
    about = trained_file.about(task.method.entry, task.method.fitting_parameters, task.seed)
    about |= {"trained_on": sorted({take.scene.dataset for take in task.takes})}
    attempt = Attempt(order, task.method.card.fitter, worker, f"fitting {task.method.label}")
    job = replace(attempt.job(worker.reporter.progress), task=task.takes[0].protocol.task)
    with new_folder(store.fitted(task.key), worker.scratch) as folder:
        fitter = task.method.load_fitter()
        with attempt.watching(), seeded(task.seed):
            fitter(clips, job)(folder.path / FITTED, about)
        attempt.facts().model_copy(update={"checksum": folder.seal({})}).write(store.facts(task.key))
    attempt.finish()


def predict(order: Order[Trial], worker: Worker) -> None:
    """Run a method on a stored input, and store its output.

    Args:
        order: The method on its scene.
        worker: The job's surroundings.
    """
    trial, store, method = order.planned, worker.store, order.planned.method
    sdr, reference = stored_clips(trial.take, store, method.card.sees_reference)
    release_memory(sdr)
    attempt, meter = Attempt(order, method.entry, worker, str(trial)), _Meter(worker.reporter.progress)
    job = replace(
        attempt.job(meter.preparing), log=store.log(f"{trial.key}-program"), task=trial.take.protocol.task
    )
    with new_folder(store.prediction(trial.key), worker.scratch) as folder:
        expand = method.load(store.fitted(trial.fit.key) / FITTED if trial.fit else None)
        with attempt.watching(), seeded(trial.seed):
            output = meter.prepare(lambda: expand(sdr, job=job, reference=reference))
            for index, frame in enumerate(meter.frames(checked(output, sdr), len(sdr))):
                write_prediction(folder, index, frame, sdr[index])
        checksum, facts = folder.seal({"layout": Layout.PACKED}), attempt.facts()
        stored = replace(open_prediction(folder.path, sdr), absolute=getattr(output, "absolute", False))
        _require_candelas(trial, stored, sdr)
        first_frame_seconds = meter.seconds["prepare"] + meter.seconds["expand"] / len(sdr)
        if facts.evidence and first_frame_seconds < PROBING_SECONDS and not (attempt.resumed or trial.fit):
            facts.evidence = replace(facts.evidence, probe=probe_once(trial, worker))
        facts.checksum, facts.scale, facts.seconds = checksum, method.scale, meter.seconds
        facts.device, facts.threads = worker.device, torch.get_num_threads()
        facts.write(store.facts(trial.key))
    attempt.finish()


def verify(order: Order[Trial], worker: Worker) -> None:
    """Check an output that was made elsewhere. It stays where it is, and only the verdict is stored.

    Args:
        order: The outputs of one scene.
        worker: The job's surroundings.
    """
    trial = order.planned
    sdr, _ = stored_clips(trial.take, worker.store, with_reference=False)
    output = made_elsewhere(trial).require_shape_of(sdr)
    for index, _frame in enumerate(checked(output, sdr)):
        worker.reporter.progress(index / len(sdr))
    _require_candelas(trial, output, sdr)
    OutputFacts(
        causes=dict(order.causes),
        run=worker.run,
        files=list(map(str, trial.outputs)),
        checksum=checksum_of_files(trial.outputs.values()),
        notes=list(output.notes),
    ).write(worker.store.facts(trial.key))


def made_elsewhere(trial: Trial) -> Clip:
    """Open an output that another program made.

    Args:
        trial: A trial that has `outputs`.

    Returns:
        The output.
    """
    declared = Declared.parse(trial.method.parameters, f"method {trial.method.name}")
    return open_outputs(list(trial.outputs), trial.method.name, declared, trial.take.scene.frames)


class _Meter:
    """Times a method apart from the storing of its frames, and reports its progress."""

    def __init__(self, progress: Callable[[float], None]) -> None:
        self.seconds = {"prepare": 0.0, "expand": 0.0}
        self._progress, self._prepared = progress, 0.0

    def preparing(self, share: float) -> None:
        self._prepared = PREPARING_SHARE * share
        self._progress(self._prepared)

    def prepare(self, call: Callable[[], Any]) -> Any:
        started = time.perf_counter()
        output = call()
        self.seconds["prepare"] = time.perf_counter() - started
        return output

    def frames(self, frames: Iterator[Any], length: int) -> Iterator[Any]:
        started = time.perf_counter()
        for index, frame in enumerate(frames):
            self.seconds["expand"] += time.perf_counter() - started
            self._progress(self._prepared + (1 - self._prepared) * index / length)
            yield frame
            started = time.perf_counter()


def _require_candelas(trial: Trial, output: Clip, sdr: Clip) -> None:
    """Where nothing is aligned, relative light would get a score that looks like any other bad one."""
    protocol = trial.take.protocol
    if not protocol.absolute or trial.method.scale or output.absolute:
        return
    probes = Probes(sdr, None, protocol.display)
    white = protocol.display.white / probes.gain(output.read(index) for index in probes.indices)
    if white < DIMMEST_WHITE and any(mask.any() for mask in probes.masks):
        raise BadOutput(
            f"it shows the input's white at {white:.2g} cd/m², so it is not in cd/m², as protocol "
            f'{protocol.name} needs. Scale it, or give it a card with scale = "input".'
        )
