"""Doing the jobs that a plan lacks, in parallel: render, then predict, then score."""

import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from hdrbench import jobs
from hdrbench.errors import InputError
from hdrbench.metrics import Metric
from hdrbench.plan import Take, Trial
from hdrbench.progress import jobs_bar, say
from hdrbench.store import Store, read_record, replacing
from hdrbench.tensors import pick_device, threads

MAX_DEFAULT_WORKERS = 8  # each holds a few frames and its own torch

T = TypeVar("T")
Wanted = Sequence[tuple[Trial, Sequence[Metric]]]


def execute(wanted: Wanted, store: Store, device: str, workers: int | None) -> dict[str, str]:
    """Make the scores in `wanted`. Gives the cause of each failure, by the key of its trial."""
    device = pick_device(device)
    pool = Pool(store, device, workers or (min(cpu_count(), MAX_DEFAULT_WORKERS) if device == "cpu" else 1))
    trials = {trial.key: trial for trial, _ in wanted}
    unpredicted = {
        k: t for k, t in trials.items() if t.method.card.stored and not read_record(store.prediction(k))
    }
    for method in {t.method.label: t.method for t in trials.values() if not t.outputs}.values():
        method.load()
        clips = sum(trial.method == method for trial in unpredicted.values())
        if clips and method.card.cost:
            say(f"{method.label}: {clips} to do. {method.card.cost}")

    takes = {trial.take.key: trial.take for trial in trials.values()}
    unrendered = {key: take for key, take in takes.items() if not read_record(store.input(key))}
    lost = pool.stage("Rendering inputs", jobs.render, unrendered, _source_bytes)
    failures = {key: lost[trial.take.key] for key, trial in trials.items() if trial.take.key in lost}

    sizes = {key: record["bytes"] for key in takes if (record := read_record(store.input(key)))}
    for title, job, elsewhere in (
        ("Checking outputs", jobs.verify, True),
        ("Running methods", jobs.predict, False),
    ):
        due = {
            key: t for key, t in unpredicted.items() if key not in failures and bool(t.outputs) == elsewhere
        }
        failures |= pool.stage(title, job, due, lambda trial: sizes[trial.take.key])

    by_take = defaultdict(list)
    for trial, metrics in wanted:
        if trial.key not in failures:
            by_take[trial.take.key].append((trial, metrics))
    lost = pool.stage("Scoring", jobs.score, by_take, lambda pairs: len(pairs) * sizes[pairs[0][0].take.key])
    return {trial.key: cause for key, cause in lost.items() for trial, _ in by_take[key]} | failures


def _source_bytes(take: Take) -> int:
    return sum(path.stat().st_size for path in take.scene.files) or 1


@dataclass(frozen=True)
class Pool:
    store: Store
    device: str
    workers: int

    def stage(
        self,
        title: str,
        job: Callable[[T, jobs.Worker], None],
        tasks: Mapping[str, T],
        size: Callable[[T], int],
    ) -> dict[str, str]:
        """Run `job` on each task, and give the causes of those that failed."""
        if not tasks:
            return {}
        sizes = {key: size(task) for key, task in tasks.items()}
        keys = sorted(tasks, key=sizes.__getitem__, reverse=True)  # so that the workers finish together
        thread_count = max(1, cpu_count() // min(self.workers, len(tasks)))
        with (
            TemporaryDirectory(dir=self.store.root, ignore_cleanup_errors=True) as scratch,
            jobs_bar(title, [sizes[key] for key in keys], Path(scratch) / "events") as reporters,
        ):
            workers = [
                jobs.Worker(self.store, self.device, reporter, Path(scratch)) for reporter in reporters
            ]
            causes = Parallel(self.workers if len(tasks) > 1 else 1, batch_size=1)(
                delayed(_attempt)(job, key, tasks[key], worker, thread_count)
                for key, worker in zip(keys, workers, strict=True)
            )
        return {key: cause for key, cause in zip(keys, causes, strict=True) if cause}


def _attempt(
    job: Callable[..., None], key: str, task: Any, worker: jobs.Worker, thread_count: int
) -> str | None:
    """Bad input stops the run. Any other failure is logged, and the other jobs go on."""
    cause = None
    try:
        with threads(thread_count), redirect_stdout(sys.stderr):
            job(task, worker)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        with replacing(worker.store.log(key)) as log:
            log.write_text(traceback.format_exc(), "utf-8")
        cause = f"{type(error).__name__}: {error} (log: {worker.store.log(key)})"
    worker.reporter.progress(1)
    return cause
