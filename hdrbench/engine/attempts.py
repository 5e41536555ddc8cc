"""Watching a method while it runs, and keeping its checkpoints for as long as they can be trusted."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from hdrbench.core import plugins
from hdrbench.core.job import Job, Task
from hdrbench.core.seeding import seeded
from hdrbench.engine.evidence import Evidence, Witness, evidence_home
from hdrbench.engine.facts import OutputFacts
from hdrbench.engine.ledger import LIVE
from hdrbench.engine.plan import Causes, Fit, Trial, first_difference
from hdrbench.engine.probing import agree, probe_method
from hdrbench.engine.worker import Worker
from hdrbench.methods.method import Method


@dataclass(frozen=True)
class Order[Planned: (Fit, Trial)]:
    """A job that is due.

    Attributes:
        planned: The fit or the trial.
        causes: Its causes, as the ledger has completed them.
    """

    planned: Planned
    causes: Causes


@dataclass
class _Observations:
    """What this process has seen of the methods of one run, by their labels."""

    witnesses: dict[tuple[str, str], Witness] = field(default_factory=dict)  # also by entry or fitter
    probes: dict[tuple[str, Task], list[float]] = field(default_factory=dict)  # also by task


@lru_cache(maxsize=1)
def _observations(run: str) -> _Observations:
    return _Observations()


def probe_once(trial: Trial, worker: Worker) -> list[float]:
    """Try a user's method on the test picture, unless this process has done so in this run.

    Args:
        trial: One of the method's trials.
        worker: The job's surroundings.

    Returns:
        What `probe_method` gives.
    """
    probes, key = _observations(worker.run).probes, (trial.method.label, trial.take.protocol.task)
    if key not in probes:
        probes[key] = _probe(trial, worker)
    return probes[key]


def probe_again(task: tuple[Trial, list[float]], worker: Worker) -> list[float] | None:
    """Try a user's method on the test picture, before its stored outputs are reused.

    Args:
        task: One of its trials, and the summary that was stored with that.
        worker: The job's surroundings.

    Returns:
        The present summary. None if the method gives another each time.
    """
    trial, stored = task
    summary = probe_once(trial, worker)
    return summary if agree(summary, stored) or agree(summary, _probe(trial, worker)) else None


def _probe(trial: Trial, worker: Worker) -> list[float]:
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
    witnesses, key = _observations(worker.run).witnesses, (method.label, entry)
    if key not in witnesses:
        if method.card.command:
            scripts = [file for file in method.data_files() if file.suffix == ".py"]
            witnesses[key] = Witness(None, method.folder, method.parameters, worker.store, scripts)
        else:
            witnesses[key] = Witness(entry, method.folder, method.parameters, worker.store)
    return witnesses[key]


class Attempt:
    """One attempt at a job that may be interrupted. It keeps earlier checkpoints only if their causes hold.

    Args:
        order: The job.
        entry: The function that it calls, which is the method's entry or its fitter.
        worker: The job's surroundings.
        title: What to call the job in messages.

    Attributes:
        resumed: Whether it has checkpoints from an earlier attempt.
    """

    def __init__(self, order: Order[Any], entry: str, worker: Worker, title: str) -> None:
        self._order, self._worker, self._title = order, worker, title
        self._witness = _witness(order.planned.method, entry, worker)
        self._folder = worker.store.checkpoints(order.planned.key)
        self._record = worker.store.facts(order.planned.key, "begun")
        self._earlier = Evidence()
        self._files_recorded = -1
        self.resumed = self._folder.is_dir() and any(self._folder.iterdir())
        if self.resumed and (doubt := self._doubt(entry)):
            self._say(f"its checkpoints are not used, since {doubt}.")
            shutil.rmtree(self._folder)
            self.resumed = False
        self._record_evidence()

    def job(self, progress: Callable[[float], None]) -> Job:
        """Describe the job to the method.

        Args:
            progress: Takes the shares that the method reports.

        Returns:
            The job, with the folder for its checkpoints.
        """

        def report(share: float) -> None:
            self._record_evidence()
            progress(share)

        worker = self._worker
        return Job(self._order.planned.seed, worker.device, self._folder, report, self._say, worker.scratch)

    def watching(self) -> AbstractContextManager[None]:
        """Return a context in which the files and modules that a user's code opens are recorded."""
        return self._witness.watching() if self._witness else nullcontext()

    def facts(self) -> OutputFacts:
        """Return the job's causes, with the evidence so far."""
        evidence = self._witness.evidence().with_files_of(self._earlier) if self._witness else None
        return OutputFacts(causes=dict(self._order.causes), evidence=evidence, run=self._worker.run)

    def finish(self) -> None:
        """Delete the checkpoints, once the job's result is stored."""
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
