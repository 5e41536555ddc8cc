"""Results by content: each is named by a hash of all that made it, and appears by atomic rename."""

import hashlib
import shutil
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

from hdrbench.core.atomic import read_checked, read_json, replacing, write_checked
from hdrbench.core.errors import InputError, reading
from hdrbench.core.files import entries
from hdrbench.core.progress import bar, say

MARKER = "hdrbench-store"
RECORD = "record.json"
SCRATCH = "unfinished-"
HASHERS = 4  # threads
QUIET_HASH_BYTES = 1 << 30


@contextmanager
def new_folder(path: Path, scratch: Path) -> Iterator[Path]:
    """A folder to fill and `seal`, which takes the place of a damaged one."""
    if not is_whole(path):
        shutil.rmtree(path, ignore_errors=True)
    with replacing(path, scratch) as partial:
        partial.mkdir()
        yield partial


def seal(folder: Path, record: dict[str, Any]) -> None:
    """Finish a folder with what is known about it."""
    write_checked(folder / RECORD, record | {"bytes": _bytes(folder), "crc": _crc(folder)})


def read_record(folder: Path) -> dict[str, Any] | None:
    """The record of a folder, or None unless all its files are there."""
    record = read_json(folder / RECORD)
    return record if isinstance(record, dict) and record.get("bytes") == _bytes(folder) else None


def is_whole(folder: Path) -> bool:
    """By reading all of it."""
    record = read_checked(folder / RECORD)
    return bool(record and record["crc"] == _crc(folder))


def _content(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in (".npy", ".npz", ".safetensors"))


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in _content(folder))


def _crc(folder: Path) -> int:
    return reduce(lambda crc, path: zlib.crc32(path.read_bytes(), crc), _content(folder), 0)


def claim_folder(folder: Path, marker: str) -> None:
    """For files that are made again each time. It must be new, empty or marked as ours."""
    if folder.exists() and not (folder.is_dir() and ((folder / marker).exists() or not entries(folder))):
        raise InputError(f"{folder}: exists, and holds other files. Choose another --out.")
    _mark(folder / marker, folder)


def _mark(marker: Path, out: Path) -> None:
    try:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror})") from error


def _is_ours(out: Path) -> bool:
    """By its store, or, since users may delete that, by its record of a run."""
    match read_json(out / "run.json"):
        case {"versions": {"hdrbench": _}}:
            return True
    return (out / "store" / MARKER).exists() or list(islice(out.rglob("*"), 2)) == [out / "store"]


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def claim(cls, out: Path) -> "Store":
        """The store of a run's folder, which must be new, empty or already ours."""
        store = cls(out / "store")
        if out.exists() and not (out.is_dir() and (_is_ours(out) or not entries(out))):
            raise InputError(
                f"{out}: exists, and is not the folder of an hdrbench run. Choose another --out."
            )
        _mark(store.root / MARKER, out)
        return store

    @contextmanager
    def held(self) -> Iterator[None]:
        """For this process alone. It first removes what a killed one left unfinished."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.root / "lock")
        try:
            lock.acquire(0)
        except Timeout:
            say(f"Waiting for another command that is using {self.root.parent}.")
            lock.acquire()
        try:
            for left in self.root.glob(f"{SCRATCH}*"):
                shutil.rmtree(left, ignore_errors=True)
            for pattern in ("../", "", "*/", "checkpoints/*/"):
                for left in filter(Path.is_file, self.root.glob(f"{pattern}.*.partial")):
                    left.unlink()
            yield
        finally:
            lock.release()

    def fitted(self, key: str) -> Path:
        return self.root / "fitted" / key

    def preview(self, key: str) -> Path:
        return self.root / "previews" / f"{key}.npz"

    def input(self, key: str) -> Path:
        return self.root / "inputs" / key

    def prediction(self, key: str) -> Path:
        return self.root / "predictions" / key

    def checkpoints(self, key: str) -> Path:
        return self.root / "checkpoints" / key

    def score(self, key: str) -> Path:
        return self.root / "scores" / f"{key}.json"

    def facts(self, key: str) -> Path:
        """What is known of an input or a prediction. It lies with the scores, which outlive the frames."""
        return self.score(f"{key}-facts")

    def log(self, key: str) -> Path:
        return self.root / "logs" / f"{key}.log"

    def hashes(self, files: Iterable[Path]) -> dict[Path, str]:
        """Each file's SHA-256, remembered for as long as its size and times stay the same."""
        memo_path = self.root / "hashes.json"
        memo = read_checked(memo_path) or {}
        stamps = {}
        for path in files:
            with reading(path):
                status = path.stat()
            stamps[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        unknown = [path for path, stamp in stamps.items() if memo.get(str(path), [None])[0] != stamp]
        quiet = sum(stamps[path][0] for path in unknown) < QUIET_HASH_BYTES
        with bar("Hashing files", len(unknown), quiet) as advance_to, ThreadPoolExecutor(HASHERS) as pool:
            for done, (path, found) in enumerate(zip(unknown, pool.map(_sha256, unknown), strict=True), 1):
                memo[str(path)] = [stamps[path], found]
                advance_to(done)
        if unknown:
            write_checked(memo_path, memo)
        return {path: memo[str(path)][1] for path in stamps}


def _sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
