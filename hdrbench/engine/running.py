"""The jobs that run a method: fitting its weights, making its output, and trying it on the fixed picture."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Generic, TypeVar

import torch

from hdrbench.core import plugins
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import BadOutput
from hdrbench.core.job import Job
from hdrbench.core.seeding import seeded
from hdrbench.core.store import NewFolder, new_folder
from hdrbench.datasets.opening import open_outputs
from hdrbench.engine.evidence import Evidence, Witness
from hdrbench.engine.facts import OutputFacts
from hdrbench.engine.ledger import LIVE, evidence_home, first_difference
from hdrbench.engine.plan import Causes, Fit, Trial
from hdrbench.engine.probing import agree, probe_method
from hdrbench.engine.rendering import stored_clips
from hdrbench.engine.worker import Worker, release_memory
from hdrbench.imaging.clip import Clip
from hdrbench.methods.method import Method
from hdrbench.methods.outputs import checked
from hdrbench.protocol.display import Probes
from hdrbench.results.stored_clips import Layout, checksum_of_files, open_prediction, write_prediction
from hdrbench.training import trained_file

FITTED = "weights.safetensors"
DIMMEST_WHITE = 10  # cd/m²; an output that shows the input's white below this is in other units
PREPARING_SHARE = 0.8  # of a job's bar, for a method that reports progress before its first frame
PROBING_SECONDS = 60  # a method that takes longer for its first frame is not tried on the fixed picture

Planned = TypeVar("Planned", Fit, Trial)

# For the present run, by the method's label: what this process has seen of it, and what it made of the probe.
_witnesses: dict[tuple[str, str, str], Witness] = {}
_probes: dict[tuple[str, str, str], list[float] | None] = {}


@dataclass(frozen=True)
class Order(Generic[Planned]):
    """A job that is due.

    Attributes:
        planned: The fit or the trial.
        causes: Its causes, as the ledger has completed them.
    """

    planned: Planned
    causes: Causes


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
    attempt = _Attempt(order, task.method.card.fitter, worker, f"fitting {task.method.label}")
    with new_folder(store.fitted(task.key), worker.scratch) as folder:
        fitter = task.method.load_fitter()
        with attempt.watching(), seeded(task.seed):
            fitter(clips, attempt.job(worker.reporter.progress))(folder.path / FITTED, about)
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
    attempt, meter = _Attempt(order, method.entry, worker, str(trial)), _Meter(worker.reporter.progress)
    job = replace(
        attempt.job(meter.preparing), log=store.log(f"{trial.key}-program"), task=trial.take.protocol.task
    )
    with new_folder(store.prediction(trial.key), worker.scratch) as folder:
        expand = method.load(store.fitted(trial.fit.key) / FITTED if trial.fit else None)
        with attempt.watching(), seeded(trial.seed):
            output = meter.prepare(lambda: expand(sdr, job=job, reference=reference))
            _store_frames(meter.frames(checked(output, sdr), len(sdr)), sdr, folder)
        checksum, facts = folder.seal({"layout": Layout.PACKED}), attempt.facts()
        stored = replace(open_prediction(folder.path, sdr), absolute=getattr(output, "absolute", False))
        _require_candelas(trial, stored, sdr)
        first_frame_seconds = meter.seconds["prepare"] + meter.seconds["expand"] / len(sdr)
        if facts.evidence and first_frame_seconds < PROBING_SECONDS and not (attempt.resumed or trial.fit):
            facts.evidence = replace(facts.evidence, probe=_probe_once(trial, worker))
        made = {"checksum": checksum, "scale": method.scale, "seconds": meter.seconds}
        made |= {"device": worker.device, "threads": torch.get_num_threads()}
        facts.model_copy(update=made).write(store.facts(trial.key))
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


def probe_again(task: tuple[Trial, list[float]], worker: Worker) -> tuple[list[float] | None, bool]:
    """Try a user's method on the fixed picture, before its stored outputs are reused.

    Args:
        task: One of its trials, and the summary that was stored with that.
        worker: The job's surroundings.

    Returns:
        The present summary, and whether it can be trusted. It cannot if the method is random.
    """
    trial, stored = task
    first = _probe_once(trial, worker)
    return first, agree(first, stored) or agree(first, _probe(trial, worker))


def _probe_once(trial: Trial, worker: Worker) -> list[float] | None:
    key = worker.run, trial.method.label, trial.take.protocol.task
    if key not in _probes:
        _probes[key] = _probe(trial, worker)
    return _probes[key]


def _probe(trial: Trial, worker: Worker) -> list[float] | None:
    folder, method = Path(mkdtemp(dir=worker.scratch)), trial.method
    job = Job(trial.seed, worker.device, folder, scratch=worker.scratch, task=trial.take.protocol.task)
    witness = _witness(method, method.entry, worker)
    expand = method.load()
    with witness.watching() if witness else nullcontext(), seeded(trial.seed):
        return probe_method(expand, job, method.card.sees_reference)


def _witness(method: Method, entry: str, worker: Worker) -> Witness | None:
    """None for our own code, which the plan has hashed, and for an object, which is never reused."""
    if method.function is not None or (plugins.is_ours(entry) and not method.card.command):
        return None
    key = worker.run, method.label, entry
    if key not in _witnesses:
        if any(run != worker.run for run, _, _ in _witnesses):
            _witnesses.clear()
            _probes.clear()
        if method.card.command:
            scripts = [file for file in method.data_files() if file.suffix == ".py"]
            _witnesses[key] = Witness(None, method.folder, method.parameters, worker.store, scripts)
        else:
            _witnesses[key] = Witness(entry, method.folder, method.parameters, worker.store)
    return _witnesses[key]


class _Attempt:
    """One attempt at a job that may be interrupted. It keeps earlier checkpoints only if they still hold."""

    def __init__(self, order: Order[Any], entry: str, worker: Worker, title: str) -> None:
        self._order, self._worker, self._title = order, worker, title
        self._witness = _witness(order.planned.method, entry, worker)
        self._folder = worker.store.checkpoints(order.planned.key)
        self._record = worker.store.facts(order.planned.key, "begun")
        self._earlier = Evidence()
        self._files_recorded = -1
        if self._folder.is_dir() and any(self._folder.iterdir()) and (doubt := self._doubt(entry)):
            self._say(f"its checkpoints are not used, since {doubt}.")
            shutil.rmtree(self._folder)
        self.resumed = self._folder.is_dir() and any(self._folder.iterdir())
        self._record_evidence()

    def job(self, progress: Callable[[float], None]) -> Job:
        def report(share: float) -> None:
            self._record_evidence()
            progress(share)

        worker = self._worker
        return Job(self._order.planned.seed, worker.device, self._folder, report, self._say, worker.scratch)

    def watching(self) -> AbstractContextManager[None]:
        return self._witness.watching() if self._witness else nullcontext()

    def facts(self) -> OutputFacts:
        evidence = self._witness.evidence().with_files_of(self._earlier) if self._witness else None
        return OutputFacts(causes=dict(self._order.causes), evidence=evidence, run=self._worker.run)

    def finish(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._record.unlink(missing_ok=True)

    def _say(self, message: str) -> None:
        self._worker.reporter.say(f"{self._title}: {message}")

    def _doubt(self, entry: str) -> str | None:
        method, begun = self._order.planned.method, OutputFacts.read(self._record)
        if begun is None:
            return "nothing records what made them"
        if method.function is not None:
            return LIVE
        if changed := first_difference(begun.causes, self._order.causes):
            return changed
        earlier = begun.evidence or Evidence()
        if file := earlier.first_change(evidence_home(method, entry), self._worker.store):
            return f"{file} changed"
        self._earlier = earlier
        return None

    def _record_evidence(self) -> None:
        """A kill leaves no time for this, so it is done beforehand, and whenever there is more."""
        seen = self._witness.files_seen() if self._witness else 0
        if seen != self._files_recorded:
            self._files_recorded = seen
            self.facts().write(self._record)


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


def _store_frames(frames: Iterator[Any], sdr: Clip, folder: NewFolder) -> None:
    for index, frame in enumerate(frames):
        write_prediction(folder, index, frame, sdr[index])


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
