"""Doing what a run's store lacks, and collecting the results."""

import errno
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hdrbench.core.cores import wait_without_spinning
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.loading import loading_once
from hdrbench.core.progress import say
from hdrbench.core.store import Store
from hdrbench.engine import backends
from hdrbench.engine.collection import collect
from hdrbench.engine.facts import Verdict
from hdrbench.engine.gauges import Gauge
from hdrbench.engine.ledger import Ledger
from hdrbench.engine.plan import Trial, plan
from hdrbench.engine.request import Parts, Request
from hdrbench.metrics import Metric
from hdrbench.results.folder import Results
from hdrbench.results.origins import SceneOrigin
from hdrbench.results.record import RunRecord

if TYPE_CHECKING:
    from hdrbench.engine.pool import Pool

SMALLER = "`hdrbench store DIR --prune unused` makes room, and --no-keep-predictions needs less"

Lacking = Sequence[tuple[Trial, Sequence[Metric]]]


@dataclass(frozen=True)
class Work:
    """A planned run. Unless a user's method or metric must be tried, a finished one does not import torch.

    Attributes:
        request: The run's options.
        parts: What they name.
        store: The run's store.
        trials: Its jobs.
        ledger: Says which of them are stored.
    """

    request: Request
    parts: Parts
    store: Store
    trials: list[Trial]
    ledger: Ledger

    @classmethod
    def of(cls, request: Request, parts: Parts, store: Store) -> Work:
        """Plan a run.

        Args:
            request: The run's options.
            parts: What they name.
            store: The run's store, which the caller holds.

        Returns:
            The plan.
        """
        wait_without_spinning()
        run = uuid.uuid4().hex
        with _minding_the_disk(store.root.parent), loading_once(run):
            trials = plan(parts.datasets, parts.protocols, parts.methods, request.seed, store)
            gauges = [Gauge.of(metric, store) for metric in parts.metrics]
            return cls(request, parts, store, trials, Ledger(store, run, gauges))

    def lacking(self) -> list[tuple[Trial, list[Metric]]]:
        """Return the trials that lack a score or a preview, each with the metrics that it lacks."""
        self.ledger.refresh()
        return self.ledger.lacking(self.trials)

    def do(self, out: Path) -> Results:
        """Do the jobs that are not stored.

        Args:
            out: The run's folder, as the user named it.

        Returns:
            The results, which are not saved yet. They record any jobs that failed.
        """
        with _minding_the_disk(out), loading_once(self.ledger.run):
            if self.request.force:
                self._check_methods(self.trials)  # a typo must not cost the stored results
                self.ledger.forget(self.trials)
            wanted = self.lacking()
            if self._probe_methods():
                wanted = self.lacking()
            if reused := len(self.trials) - len(wanted):
                say(f"Reusing the stored scores of {reused} of {len(self.trials)} jobs.")
            verdicts = self._execute(wanted, out) if wanted else {}
            self._tidy()
            return collect(out, self.request, self.parts, self.trials, self.ledger, verdicts, reused)

    def _tidy(self) -> None:
        """Record where each scene is now, and finish what any interrupted run of these jobs left undone."""
        makers = {facts.run for trial in self.trials if (facts := self.ledger.output(trial))}
        self.store.set_unfinished(self.store.unfinished() - makers - {self.ledger.run})
        for key, take in {trial.take.key: trial.take for trial in self.trials}.items():
            SceneOrigin(take.scene, take.protocol, take.hashes).save(self.store, key)
            if (rendered := self.ledger.input(take)) and rendered.is_transient:
                shutil.rmtree(self.store.input(key), ignore_errors=True)

    def _check_methods(self, trials: Sequence[Trial]) -> None:
        """Bad parameters and missing functions show here, before any work."""
        for method in {trial.method.label: trial.method for trial in trials if not trial.outputs}.values():
            method.load()

    def _probe_methods(self) -> bool:
        """Gives whether there were any to try."""
        outputs = (
            (trial, self.ledger.output(trial)) for trial in self.trials if trial.method.runs_users_code
        )
        trials = [trial for trial, facts in outputs if facts and facts.evidence and facts.evidence.probe]
        if not trials:
            return False
        from hdrbench.engine.execution import probe_methods

        with self._open_pool(needs_workers=False) as pool:
            probe_methods(trials, self.ledger, pool)
        return True

    def _execute(self, wanted: Lacking, out: Path) -> Mapping[str, Verdict]:
        request, trials = self.request, [trial for trial, _ in wanted]
        self._explain(trials, out)
        has_several_scenes = len({trial.take.key for trial in trials}) > 1
        if request.jobs and request.backend == backends.LOCAL and has_several_scenes:
            backends.start_workers(request.jobs)  # they import torch while this process does
        from hdrbench.engine.estimates import estimate
        from hdrbench.engine.execution import Execution

        self._check_methods(trials)
        cost, free = estimate(wanted, self.store, self.ledger), shutil.disk_usage(self.store.root).free
        if not request.keep_predictions:
            cost.predictions = 0
        say(f"{len(wanted)} jobs to do: {cost}, where {free / 1e9:.1f} GB are free.")
        if cost.needed > free:
            raise InputError(
                f"{out}: its disk cannot hold the {cost.needed / 1e9:.2f} GB of inputs. {SMALLER}."
            )
        self.store.set_unfinished(self.store.unfinished() | _keys(self.trials) | {self.ledger.run})
        with self._open_pool(bool(request.jobs) or not (cost.is_brief or self._has_objects())) as pool:
            execution = Execution(self.ledger, pool, cost.pixels)
            execution.run(trials, request.keep_predictions)
        return execution.verdicts

    def _open_pool(self, needs_workers: bool) -> AbstractContextManager[Pool]:
        """Work that needs no workers stays in this process, unless the run is on a cluster."""
        from hdrbench.engine.pool import open_pool

        request, options = self.request, self.parts.backend_options
        workers = request.jobs if needs_workers or request.backend != backends.LOCAL else 1
        return open_pool(self.store, request.device, workers, request.backend, options, self.ledger.run)

    def _has_objects(self) -> bool:
        """A method or metric in memory would have to be copied to a worker for every job."""
        has_method = any(method.function is not None for method in self.parts.methods)
        return has_method or any(metric.live for metric in self.parts.metrics)

    def _explain(self, trials: Sequence[Trial], out: Path) -> None:
        """Say, in a line for each cause, why jobs that were done before are done again."""
        if self.request.force:
            return
        last_run = None
        with suppress(InputError):
            last_run = Results.load(out).run
        by_reason = defaultdict(list)
        for trial in trials:
            if reason := self.ledger.reason(trial) or _reason_from_last_run(trial, last_run):
                by_reason[reason].append(trial.method.label)
        for reason, labels in by_reason.items():
            say(f"Redoing {len(labels)} job(s) of {', '.join(dict.fromkeys(labels))}: {reason}.")


def _reason_from_last_run(trial: Trial, run: RunRecord | None) -> str | None:
    """The ledger knows nothing of a trial whose key has changed, but the last run may have had it."""
    scene = trial.take.scene
    if run is None or trial.method.label not in run.methods or run.settings.frames != scene.frames:
        return None
    dataset = run.datasets.get(scene.dataset)
    if not dataset or scene.name not in dataset.scenes or dataset.protocol.hash != trial.take.protocol.hash:
        return None
    if run.working_directory is None:  # it was first recorded together with the causes
        return f"hdrbench {run.versions.get('hdrbench')} stored no record of what they depend on"
    if dataset.scenes[scene.name].input != trial.take.key:
        return "the files of their scenes, or how those are read, changed"
    return None


def _keys(trials: Sequence[Trial]) -> set[str]:
    keys = {key for t in trials for key in (t.key, t.preview_key, t.take.key, t.take.preview_key)}
    return keys | {trial.fit.key for trial in trials if trial.fit}


@contextmanager
def _minding_the_disk(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise JobsFailed(f"{out}: the disk is full. Finished jobs are stored; {SMALLER}.") from error
