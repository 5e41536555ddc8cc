"""Telling whether a file has changed."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from hdrbench.core.atomic import read_checked, write_checked
from hdrbench.core.errors import reading
from hdrbench.core.progress import bar

HASHERS = 4  # threads
QUIET_BYTES = 1 << 30  # less than this is hashed without a progress bar

Stamp = list[int]  # a file's size, and the times at which its content and its entry last changed


def stamp(path: Path) -> Stamp | None:
    """Take the facts about a file that change whenever it is written.

    Args:
        path: The file.

    Returns:
        Its stamp, or None if there is no such file.
    """
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if S_ISREG(status.st_mode) else None


def file_hashes(files: Iterable[Path], memo_path: Path) -> dict[Path, str]:
    """Hash files, reading only those whose stamps have changed since they were last hashed.

    Args:
        files: The files. One that cannot be read raises an InputError.
        memo_path: A file in which stamps and hashes are remembered.

    Returns:
        Each file's SHA-256.
    """
    stamps = {path: stamp(path) for path in files}
    if not stamps:
        return {}
    memo = read_checked(memo_path) or {}
    unknown = [path for path, now in stamps.items() if not now or memo.get(str(path), [None])[0] != now]
    if unknown:
        size = sum(now[0] for path in unknown if (now := stamps[path]))
        with (
            bar("Hashing files", len(unknown), quiet=size < QUIET_BYTES) as advance_to,
            ThreadPoolExecutor(HASHERS) as pool,
        ):
            for done, (path, found) in enumerate(zip(unknown, pool.map(_sha256, unknown), strict=True), 1):
                memo[str(path)] = [stamps[path], found]
                advance_to(done)
        with suppress(OSError):  # a folder that is read-only can still be looked at
            write_checked(memo_path, memo)
    return {path: memo[str(path)][1] for path in stamps}


def _sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
