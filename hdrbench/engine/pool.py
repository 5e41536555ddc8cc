"""Running one stage's jobs in parallel, each within its share of the machine."""

import errno
import os
import platform
import shutil
import sys
import threading
import traceback
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import torch
from filelock import FileLock, Timeout

from hdrbench.core.atomic import replacing
from hdrbench.core.cores import core_count, sharing_cores, thread_limit
from hdrbench.core.errors import InputError
from hdrbench.core.loading import loading_once
from hdrbench.core.progress import Effort, Forecast, Reporter, jobs_bar
from hdrbench.core.store import SCRATCH, Store
from hdrbench.engine import backends
from hdrbench.engine.estimates import Speeds
from hdrbench.engine.worker import Worker
from hdrbench.imaging.tensors import exact_arithmetic, pick_device, threads

ONE_AT_A_TIME = threading.Lock()  # jobs share torch's seed and threads, and a Dask worker may have several
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Outcomes[Result]:
    """What became of a stage's jobs.

    Attributes:
        results: What each job that succeeded returned, by its key.
        failures: Why each of the others failed.
    """

    results: dict[str, Result]
    failures: dict[str, str]


@dataclass(frozen=True)
class _Failure:
    cause: str


@dataclass(frozen=True)
class Pool:
    """The workers of a run.

    Attributes:
        store: The run's store.
        run: A token that differs from run to run.
        device: The torch device that was asked for.
        workers: The number of workers on this machine. None where other machines decide.
        engine: Runs tasks on the workers.
    """

    store: Store
    run: str
    device: str
    workers: int | None
    engine: backends.Engine

    def stage[Task, Result](
        self,
        title: str,
        job: Callable[[Task, Worker], Result],
        tasks: Mapping[str, Task],
        effort: Callable[[Task], Effort],
    ) -> Outcomes[Result]:
        """Run a job for each task. Bad input and a full disk stop the stage, and other failures do not.

        Args:
            title: What to call the stage on its progress bar.
            job: The function to run.
            tasks: Its first argument for each job, by the job's key.
            effort: Gives the time that a task is expected to take, before any measurement.

        Returns:
            The outcome of every job.
        """
        if not tasks:
            return Outcomes({}, {})
        speeds = Speeds(self.store)
        efforts = {key: speeds.corrected(effort(task)) for key, task in tasks.items()}
        keys = _in_order(efforts)
        forecast = Forecast([efforts[key] for key in keys])
        share = self.workers and max(1, core_count() // min(self.workers, len(tasks)))
        with TemporaryDirectory(prefix=SCRATCH, dir=self.store.root, ignore_cleanup_errors=True) as name:
            scratch, events = Path(name), Path(name, "events")
            calls = []
            for index, key in enumerate(keys):
                worker = Worker(self.store, self.run, self.device, Reporter(events, index), scratch)
                calls.append(partial(_attempt, partial(job, tasks[key]), key, worker, Path.cwd(), share))
            with jobs_bar(title, forecast, events):
                outcomes = dict(zip(keys, self.engine(calls), strict=True))
        failures = {key: found.cause for key, found in outcomes.items() if isinstance(found, _Failure)}
        untimed = {efforts[key].kind for key in failures}
        speeds.learn({kind: factor for kind, factor in forecast.factors().items() if kind not in untimed})
        return Outcomes({key: found for key, found in outcomes.items() if key not in failures}, failures)


@contextmanager
def open_pool(
    store: Store,
    device: str,
    workers: int | None,
    backend: str = backends.LOCAL,
    options: Mapping[str, Any] | None = None,
    run: str | None = None,
) -> Iterator[Pool]:
    """Get workers ready for a run.

    Args:
        store: The run's store.
        device: A torch device, or "auto".
        workers: How many jobs may run at once. By default, one for each core up to a limit, or for each GPU.
        backend: "joblib", "dask" or "slurm".
        options: The backend's settings, under keys that begin with its name.
        run: The run's token, if it has one already.

    Yields:
        The pool.
    """
    is_local = backend == backends.LOCAL
    if is_local:
        device = pick_device(device)
        gpus = 1 if ":" in device else torch.accelerator.device_count()
        workers = workers or (min(core_count(), backends.MOST_DEFAULT_WORKERS) if device == "cpu" else gpus)
    with backends.engine(backend, options or {}, workers, store.root / "logs" / backend) as engine:
        yield Pool(store, run or uuid.uuid4().hex, device, workers if is_local else None, engine)


def _in_order(efforts: Mapping[str, Effort]) -> list[str]:
    """The longest first, so that the workers finish together. One job of each untimed kind goes ahead."""
    keys = sorted(efforts, key=lambda key: -efforts[key].seconds)
    shortest_of_kind = {efforts[key].kind: key for key in keys if efforts[key].is_guess}
    return list(dict.fromkeys([*shortest_of_kind.values(), *keys]))


@contextmanager
def _claimed(device: str, scratch: Path) -> Iterator[str]:
    """Of several GPUs, one that no other job of this stage has on this machine. Failing that, the first."""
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


@contextmanager
def _within_share(share: int | None) -> Iterator[None]:
    """Hold torch and OpenCV to the job's threads, and to fewer if the caller has told torch so."""
    of_opencv = cv2.getNumThreads()
    with sharing_cores(min(share or core_count(), torch.get_num_threads())), threads(thread_limit()):
        cv2.setNumThreads(thread_limit())
        try:
            yield
        finally:
            cv2.setNumThreads(of_opencv)


def _attempt[Result](
    job: Callable[[Worker], Result], key: str, worker: Worker, folder: Path, share: int | None
) -> Result | _Failure:
    outcome: Result | _Failure
    try:
        with (
            ONE_AT_A_TIME,
            chdir(folder),
            loading_once(worker.run),
            _within_share(share),
            redirect_stdout(sys.stderr),
            _claimed(worker.device, worker.scratch) as device,
            exact_arithmetic(device),
        ):
            worker.reporter.start()
            outcome = job(replace(worker, device=device))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if getattr(error, "errno", None) in DISK_FULL or not shutil.disk_usage(worker.scratch).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        with replacing(worker.store.log(key)) as log:
            log.write_text(traceback.format_exc(), "utf-8")
        outcome = _Failure(f"{type(error).__name__}: {error} (log: {worker.store.log(key)})")
    worker.reporter.progress(1)
    return outcome
