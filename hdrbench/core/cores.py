"""How many threads our work may use, within the limits of the user and of a container."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_share: int | None = None  # of the running job, where several workers divide the cores


@cache
def core_count() -> int:
    """Return the number of cores that this process may use, given its affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


def thread_limit() -> int:
    """Return the number of threads that work may use now.

    That is the least of the cores, the variable OMP_NUM_THREADS, and the running job's share.
    """
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # it may list nested levels
    of_user = int(stated) if stated.isdecimal() else None
    return min(limit for limit in (core_count(), of_user, _share) if limit)


@contextmanager
def sharing_cores(share: int | None) -> Iterator[None]:
    """Lower `thread_limit` for the length of a block.

    Args:
        share: The most threads that the block may use. None sets no further limit.
    """
    global _share
    before, _share = _share, share
    try:
        yield
    finally:
        _share = before


def wait_without_spinning() -> None:
    """Make OpenMP's idle threads sleep, here and in workers, unless the user has chosen otherwise.

    By default they spin, which on a busy machine multiplies the CPU time of small operations. OpenMP reads
    the setting when torch is first imported.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
