"""Doing the jobs that a plan lacks, in parallel: render, fit, predict, then score."""

import errno
import os
import platform
import shutil
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import torch
from filelock import FileLock, Timeout
from joblib import cpu_count

from hdrbench.core.atomic import read_checked, replacing
from hdrbench.core.errors import InputError
from hdrbench.core.progress import jobs_bar, say
from hdrbench.core.store import SCRATCH, Store, is_whole, read_record
from hdrbench.engine import backends, jobs
from hdrbench.engine.plan import Fit, Take, Trial
from hdrbench.imaging.tensors import pick_device, threads
from hdrbench.metrics import Metric

MAX_DEFAULT_WORKERS = 8  # each holds a few frames and its own torch
ONE_AT_A_TIME = threading.Lock()  # jobs share torch's seed and threads, and a Dask worker may have several

T = TypeVar("T")
Wanted = Sequence[tuple[Trial, Sequence[Metric]]]


@dataclass(frozen=True)
class Pool:
    store: Store
    device: str
    workers: int | None  # None where other machines decide
    engine: backends.Engine

    def stage(
        self,
        title: str,
        job: Callable[[T, jobs.Worker], None],
        tasks: Mapping[str, T],
        size: Callable[[T], float],
    ) -> dict[str, str]:
        """Run `job` on each task, and give the causes of those that failed."""
        if not tasks:
            return {}
        sizes = {key: size(task) for key, task in tasks.items()}
        keys = sorted(tasks, key=sizes.__getitem__, reverse=True)  # so that the workers finish together
        cores = self.workers and max(1, cpu_count() // min(self.workers, len(tasks)))
        with (
            TemporaryDirectory(prefix=SCRATCH, dir=self.store.root, ignore_cleanup_errors=True) as scratch,
            jobs_bar(title, [sizes[key] for key in keys], Path(scratch) / "events") as reporters,
        ):
            workers = [
                jobs.Worker(self.store, self.device, reporter, Path(scratch)) for reporter in reporters
            ]
            attempt = partial(_attempt, job, Path.cwd(), cores)
            causes = self.engine(
                [partial(attempt, k, tasks[k], w) for k, w in zip(keys, workers, strict=True)]
            )
        return {key: cause for key, cause in zip(keys, causes, strict=True) if cause}


@contextmanager
def open_pool(
    store: Store,
    device: str,
    workers: int | None,
    backend: str = "joblib",
    options: Mapping[str, Any] | None = None,
) -> Iterator[Pool]:
    local = backend == "joblib"
    if local:
        device = pick_device(device)
        gpus = 1 if ":" in device else torch.accelerator.device_count()
        workers = workers or (min(cpu_count(), MAX_DEFAULT_WORKERS) if device == "cpu" else gpus)
    with backends.engine(backend, options or {}, workers, store.root / "logs" / backend) as engine:
        yield Pool(store, device, workers if local else None, engine)


def execute(wanted: Wanted, pool: Pool, keep_predictions: bool = True) -> dict[str, str]:
    """Make the scores in `wanted`. Gives the cause of each failure, by the key of its trial."""
    store, trials = pool.store, {trial.key: trial for trial, _ in wanted}
    unpredicted = {
        k: t for k, t in trials.items() if t.method.card.stored and not is_whole(store.prediction(k))
    }
    for method in {t.method.label: t.method for t in trials.values() if not t.outputs}.values():
        method.load()
        clips = sum(trial.method == method for trial in unpredicted.values())
        if clips and method.card.cost:
            say(f"{method.label}: {clips} to do. {method.card.cost}")

    lost = _render([trial.take for trial in trials.values()], pool)
    lost |= fit([trial.fit for trial in unpredicted.values() if trial.fit], pool)
    failures = {
        key: cause
        for key, t in trials.items()
        if (cause := lost.get(t.take.key) or lost.get(t.fit.key if t.fit else ""))
    }
    by_take = defaultdict(list)
    for trial, metrics in wanted:
        if trial.key not in failures:
            by_take[trial.take.key].append((trial, metrics))
    sizes = {key: (read_record(store.input(key)) or {})["bytes"] for key in by_take}
    verified = {key: t for key, t in unpredicted.items() if t.outputs and key not in failures}
    failures |= pool.stage("Checking outputs", jobs.verify, verified, lambda trial: sizes[trial.take.key])

    def cost(trial: Trial) -> float:
        a_clip, a_megapixel = trial.method.card.seconds
        return a_clip + a_megapixel * sizes[trial.take.key] / 3e6 or 1

    # Predictions that are not to be kept are made for a few scenes at a time.
    order, at_once = list(by_take), len(by_take) if keep_predictions else pool.workers or MAX_DEFAULT_WORKERS
    for start in range(0, len(order), max(1, at_once)):
        some = {key: by_take[key] for key in order[start : start + at_once]}
        due = {
            key: t
            for key, t in unpredicted.items()
            if t.take.key in some and not t.outputs and key not in failures
        }
        failures |= pool.stage("Running methods", jobs.predict, due, cost)
        some = {
            key: left for key in some if (left := [pair for pair in some[key] if pair[0].key not in failures])
        }
        lost = pool.stage("Scoring", jobs.score, some, lambda pairs: len(pairs) * sizes[pairs[0][0].take.key])
        failures |= {trial.key: cause for key, cause in lost.items() for trial, _ in some[key]}
        for key in () if keep_predictions else due.keys() - failures:
            shutil.rmtree(store.prediction(key))
    return failures


def fit(fits: Sequence[Fit], pool: Pool) -> dict[str, str]:
    due = {fit.key: fit for fit in fits if not is_whole(pool.store.fitted(fit.key))}
    lost = _render([take for fit in due.values() for take in fit.takes], pool)
    failures = {key: lost[take.key] for key, fit in due.items() for take in fit.takes if take.key in lost}
    due = {key: fit for key, fit in due.items() if key not in failures}
    return failures | pool.stage("Fitting", jobs.fit, due, lambda fit: len(fit.takes))


def _render(takes: Sequence[Take], pool: Pool) -> dict[str, str]:
    store = pool.store
    due = {
        key: take
        for key, take in {t.key: t for t in takes}.items()
        if not (is_whole(store.input(key)) and read_checked(store.facts(key)))
    }
    return pool.stage("Rendering inputs", jobs.render, due, _source_bytes)


def _source_bytes(take: Take) -> int:
    return sum(path.stat().st_size for path in take.scene.files) or 1


@contextmanager
def _claimed(device: str, scratch: Path) -> Iterator[str]:
    """Of several GPUs, one that no other job of this stage has on this machine; else the first."""
    device = pick_device(device)
    for index in range(torch.accelerator.device_count() if device in ("cuda", "xpu") else 0):
        name = f"{platform.node()}-{os.environ.get('CUDA_VISIBLE_DEVICES', '').replace('/', '')}-{index}"
        try:
            held = FileLock(scratch / f"{name}.lock").acquire(0)
        except Timeout:
            continue
        with held:
            yield f"{device}:{index}"
        return
    yield device


def _attempt(
    job: Callable[..., None], folder: Path, cores: int | None, key: str, task: Any, worker: jobs.Worker
) -> str | None:
    """Bad input and a full disk stop the run. Any other failure is logged, and the other jobs go on."""
    cause = None
    try:
        with (
            ONE_AT_A_TIME,
            chdir(folder),
            threads(cores),
            redirect_stdout(sys.stderr),
            _claimed(worker.device, worker.scratch) as device,
        ):
            job(task, replace(worker, device=device))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or not shutil.disk_usage(worker.scratch).free
        ):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        with replacing(worker.store.log(key)) as log:
            log.write_text(traceback.format_exc(), "utf-8")
        cause = f"{type(error).__name__}: {error} (log: {worker.store.log(key)})"
    worker.reporter.progress(1)
    return cause
