"""What runs the jobs: joblib on this machine, a Dask scheduler, or SLURM through submitit."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hdrbench.core.errors import InputError, JobsFailed, unknown
from hdrbench.core.stopping import collect_rarely
from hdrbench.metrics.lookup import require_extra

Task = Callable[[], Any]
Engine = Callable[[Sequence[Task]], list[Any]]

EXTRAS = {"joblib": "", "dask": "distributed", "slurm": "submitit"}
SLURM_DEFAULTS = {"time": 720, "cpus_per_task": 2, "mem": "12G", "job_name": "hdrbench"}
KILLED = "a worker was killed, perhaps for lack of memory. Finished jobs are stored; repeat the command"


def check(backend: str, options: Mapping[str, Any]) -> None:
    if backend not in EXTRAS:
        raise unknown("backend", backend, EXTRAS)
    if EXTRAS[backend]:
        require_extra(EXTRAS[backend], f"--backend {backend}")
    for key in options:
        if key.partition(".")[0] != backend or (backend == "dask" and key != "dask.scheduler"):
            raise InputError(f"cannot set '{key}' with --backend {backend}")


@contextmanager
def engine(backend: str, options: Mapping[str, Any], workers: int | None, logs: Path) -> Iterator[Engine]:
    """A function from tasks to their results. The keys of `options` begin with the backend's name."""
    own = {key.partition(".")[2]: value for key, value in options.items()}
    if backend == "dask":
        yield from _dask(**own)
    elif backend == "slurm":
        yield _slurm(own, workers, logs)
    else:
        yield lambda tasks: _joblib(tasks, workers or 1)


def _joblib(tasks: Sequence[Task], workers: int) -> list[Any]:
    from joblib import Parallel, delayed

    if min(workers, len(tasks)) == 1:
        return [task() for task in tasks]
    try:
        parallel = Parallel(workers, batch_size=1, initializer=_follow, initargs=(os.getpid(),))
        return parallel(delayed(task)() for task in tasks)
    except BrokenExecutor as error:
        raise JobsFailed(f"{KILLED}, or try fewer --jobs.") from error


def _follow(parent: int) -> None:
    """End this worker when the run does, even if that is killed."""
    collect_rarely()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _dask(scheduler: str | None = None) -> Iterator[Engine]:
    import dask
    from distributed import Client, KilledWorker

    address = scheduler or dask.config.get("scheduler-address", None)
    if not address:
        raise InputError(
            "--backend dask needs --set dask.scheduler=tcp://HOST:PORT, or DASK_SCHEDULER_ADDRESS"
        )
    try:
        client = Client(address, timeout=10, set_as_default=False)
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

    cluster = options.pop("cluster", "slurm")
    try:
        executor = submitit.AutoExecutor(logs, cluster=cluster)
        stated = SLURM_DEFAULTS | ({"array_parallelism": workers} if workers else {}) | options
        executor.update_parameters(**{f"slurm_{key}": value for key, value in stated.items()})
        if cluster == "local":
            executor.update_parameters(timeout_min=stated["time"])
    except (RuntimeError, NameError, ValueError) as error:
        raise InputError(f"--backend slurm: {error}") from error

    def run(tasks: Sequence[Task]) -> list[Any]:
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
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    return run


def _returning_errors(task: Task) -> Any:
    """submitit would turn them into text."""
    try:
        return task()
    except (InputError, OSError) as error:
        return error
