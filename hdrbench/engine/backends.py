"""What runs the jobs: joblib on this machine, a Dask scheduler, or SLURM through submitit."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from hdrbench.core.errors import InputError, JobsFailed, unknown
from hdrbench.core.loading import leave_plugin
from hdrbench.core.stopping import collect_rarely
from hdrbench.metrics.lookup import require_extra

Task = Callable[[], Any]
Engine = Callable[[Sequence[Task]], list[Any]]  # runs tasks, and gives their results in order

LOCAL = "joblib"
EXTRAS = {LOCAL: "", "dask": "distributed", "slurm": "submitit"}  # the package that each backend needs
MOST_DEFAULT_WORKERS = 8  # each holds a few frames and its own torch
WATCH_SECONDS = 0.2  # between a worker's looks at whether the run is still there
DASK_CONNECT_SECONDS = 10
SLURM_DEFAULTS = {"time": 720, "cpus_per_task": 2, "mem": "12G", "job_name": "hdrbench"}
SLURM_ARRAY_SIZE = 1000  # by default SLURM refuses an array of more than 1,001 tasks
KILLED = "a worker was killed, perhaps for lack of memory. Finished jobs are stored; repeat the command"


def check(backend: str, options: Mapping[str, Any]) -> None:
    """Refuse a backend that is unknown or not installed, and settings that are not its own.

    Args:
        backend: The backend's name.
        options: Its settings, under keys that begin with that name.
    """
    if backend not in EXTRAS:
        raise unknown("backend", backend, EXTRAS)
    if EXTRAS[backend]:
        require_extra(EXTRAS[backend], f"--backend {backend}")
    for key in options:
        if key.partition(".")[0] != backend or (backend == "dask" and key != "dask.scheduler"):
            raise InputError(f"cannot set '{key}' with --backend {backend}")


@contextmanager
def engine(backend: str, options: Mapping[str, Any], workers: int | None, logs: Path) -> Iterator[Engine]:
    """Connect to a backend.

    Args:
        backend: The backend's name.
        options: Its settings, under keys that begin with that name.
        workers: How many tasks may run at once. Dask decides that itself.
        logs: A folder for SLURM's logs.

    Yields:
        A function from tasks to their results.
    """
    own = {key.partition(".")[2]: value for key, value in options.items()}
    if backend == "dask":
        yield from _dask(**own)
    elif backend == "slurm":
        yield _slurm(own, workers, logs)
    else:
        yield lambda tasks: _joblib(tasks, workers or 1)


def start_workers(workers: int) -> None:
    """Have this machine's workers start and import what jobs need, without waiting for them.

    Args:
        workers: Their number, which later stages must ask for too. One stands for this process.
    """
    from joblib import delayed

    if workers == 1:
        return
    started = _parallel(workers, "generator")(delayed(_import_jobs)() for _ in range(workers))

    def wait() -> None:
        with suppress(Exception):  # the first stage will report whatever is wrong
            list(started)

    threading.Thread(target=wait, daemon=True).start()


def _import_jobs() -> None:
    import_module("hdrbench.engine.execution")


def _parallel(workers: int, return_as: str = "list") -> Any:
    from joblib import Parallel

    leave_plugin()
    following = {"initializer": _follow, "initargs": (os.getpid(),)}
    return Parallel(workers, return_as=return_as, batch_size=1, max_nbytes=None, **following)


def _joblib(tasks: Sequence[Task], workers: int) -> list[Any]:
    from joblib import delayed

    if min(workers, len(tasks)) == 1:
        return [task() for task in tasks]
    try:
        return _parallel(workers)(delayed(task)() for task in tasks)
    except BrokenExecutor as error:
        raise JobsFailed(f"{KILLED}, or try fewer --jobs.") from error


def _follow(parent: int) -> None:
    """End this worker when the run does, even if that is killed."""
    collect_rarely()
    threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(pid: int) -> None:
    """`os.getppid` would not do, since on Windows it goes on naming a parent that has died."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(1)


def _dask(scheduler: str | None = None) -> Iterator[Engine]:
    import dask
    from distributed import Client, KilledWorker

    address = scheduler or dask.config.get("scheduler-address", None)
    if not address:
        raise InputError(
            "--backend dask needs --set dask.scheduler=tcp://HOST:PORT, or DASK_SCHEDULER_ADDRESS"
        )
    try:
        client = Client(address, timeout=DASK_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error

    def run(tasks: Sequence[Task]) -> list[Any]:
        try:
            return client.gather([client.submit(t, pure=False, priority=-i) for i, t in enumerate(tasks)])
        except KilledWorker as error:
            raise JobsFailed(f"{KILLED}.") from error

    with client:
        yield run


def _slurm(options: dict[str, Any], workers: int | None, logs: Path) -> Engine:
    import submitit
    from submitit.core.utils import UncompletedJobError

    cluster, array_size = options.pop("cluster", "slurm"), options.pop("array_size", SLURM_ARRAY_SIZE)
    if type(array_size) is not int or array_size < 1:
        raise InputError(f"slurm.array_size = {array_size!r} is not a positive whole number")
    try:
        executor = submitit.AutoExecutor(logs, cluster=cluster)
        stated = SLURM_DEFAULTS | ({"array_parallelism": workers} if workers else {}) | options
        executor.update_parameters(**{f"slurm_{key}": value for key, value in stated.items()})
        if cluster == "local":
            executor.update_parameters(timeout_min=stated["time"])
    except (RuntimeError, NameError, ValueError) as error:
        raise InputError(f"--backend slurm: {error}") from error

    def run_array(tasks: Sequence[Task]) -> list[Any]:
        jobs = []
        try:
            jobs = executor.map_array(_returning_errors, tasks)
            results = [job.result() for job in jobs]
        except UncompletedJobError as error:
            raise JobsFailed(f"SLURM refused or lost a job. Finished jobs are stored.\n{error}") from error
        finally:
            for job in jobs:
                if not job.done():
                    job.cancel(check=False)
        if errors := [result for result in results if isinstance(result, Exception)]:
            raise errors[0]
        return results

    def run(tasks: Sequence[Task]) -> list[Any]:
        starts = range(0, len(tasks), array_size)
        return [result for start in starts for result in run_array(tasks[start : start + array_size])]

    return run


def _returning_errors(task: Task) -> Any:
    """submitit would turn them into text."""
    try:
        return task()
    except (InputError, OSError) as error:
        return error
