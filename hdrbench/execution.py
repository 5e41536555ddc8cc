"""Doing the jobs that a plan lacks, in parallel: render, then predict, then score."""

import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import Parallel, cpu_count, delayed

from hdrbench import jobs
from hdrbench.errors import InputError
from hdrbench.metrics import Metric
from hdrbench.plan import Take, Trial
from hdrbench.progress import jobs_bar, say
from hdrbench.store import Store, read_record, replacing
from hdrbench.tensors import pick_device, threads

MAX_DEFAULT_WORKERS = 8  # each holds a few frames and its own torch

Wanted = Sequence[tuple[Trial, Sequence[Metric]]]


def execute(wanted: Wanted, store: Store, device: str, workers: int | None) -> dict[str, str]:
    """Make the scores in `wanted`. Gives the cause of each failure, by the key of its trial."""
    device = pick_device(device)
    pool = Pool(store, device, workers or (min(cpu_count(), MAX_DEFAULT_WORKERS) if device == "cpu" else 1))
    trials = {trial.key: trial for trial, _ in wanted}
    unpredicted = {
        k: t for k, t in trials.items() if t.method.card.stored and not read_record(store.prediction(k))
    }
    for method in {trial.method.label: trial.method for trial in trials.values()}.values():
        method.load()
        clips = sum(trial.method == method for trial in unpredicted.values())
        if clips and method.card.cost:
            say(f"{method.label}: {clips} to do. {method.card.cost}")

    takes = sorted({t.take.key: t.take for t in trials.values()}.values(), key=_bytes, reverse=True)
    unrendered = {take.key: take for take in takes if not read_record(store.input(take.key))}
    lost = pool.stage("Rendering inputs", jobs.render, unrendered)
    failures = {key: lost[trial.take.key] for key, trial in trials.items() if trial.take.key in lost}

    runnable = {key: trial for key, trial in unpredicted.items() if key not in failures}
    failures |= pool.stage("Running methods", jobs.predict, runnable)

    by_take = defaultdict(list)
    for trial, metrics in sorted(wanted, key=lambda pair: _bytes(pair[0].take), reverse=True):
        if trial.key not in failures:
            by_take[trial.take.key].append((trial, metrics))
    lost = pool.stage("Scoring", jobs.score, by_take)
    return {trial.key: cause for key, cause in lost.items() for trial, _ in by_take[key]} | failures


def _bytes(take: Take) -> int:
    """Long jobs go first, so that the workers finish together."""
    return sum(path.stat().st_size for path in take.scene.files)


@dataclass(frozen=True)
class Pool:
    store: Store
    device: str
    workers: int

    def stage(
        self, title: str, job: Callable[[Any, jobs.Worker], None], tasks: dict[str, Any]
    ) -> dict[str, str]:
        """Run `job` on each task, and give the causes of those that failed."""
        if not tasks:
            return {}
        thread_count = max(1, cpu_count() // min(self.workers, len(tasks)))
        with (
            TemporaryDirectory(dir=self.store.root) as scratch,
            jobs_bar(title, len(tasks), Path(scratch) / "events") as reporters,
        ):
            causes = Parallel(self.workers if len(tasks) > 1 else 1, batch_size=1)(
                delayed(_attempt)(
                    job, key, task, jobs.Worker(self.store, self.device, reporter), thread_count
                )
                for (key, task), reporter in zip(tasks.items(), reporters, strict=True)
            )
        return {key: cause for key, cause in zip(tasks, causes, strict=True) if cause}


def _attempt(
    job: Callable[..., None], key: str, task: Any, worker: jobs.Worker, thread_count: int
) -> str | None:
    """Bad input stops the run. Any other failure is logged, and the other jobs go on."""
    try:
        with threads(thread_count), redirect_stdout(sys.stderr):
            job(task, worker)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        with replacing(worker.store.log(key)) as log:
            log.write_text(traceback.format_exc(), "utf-8")
        return f"{type(error).__name__}: {error} (log: {worker.store.log(key)})"
    finally:
        worker.reporter.progress(1)
    return None
