"""Results by content: each is named by a hash of all that made it, and appears by atomic rename."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdrbench.errors import InputError, reading
from hdrbench.files import entries
from hdrbench.progress import bar

MARKER = "hdrbench-store"
RECORD = "record.json"
QUIET_HASH_BYTES = 1 << 30


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A temporary name, whose file or folder becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
        if not path.is_dir():  # else another run has made the same thing meanwhile
            partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value), "utf-8")


def read_json(path: Path) -> Any:
    """None if the file is missing or damaged, so that it is made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


@contextmanager
def new_folder(path: Path, scratch: Path) -> Iterator[Path]:
    """A folder to fill with frames and `seal`, which takes the place of a damaged one."""
    if read_record(path) is None:
        shutil.rmtree(path, ignore_errors=True)
    with replacing(path, scratch) as partial:
        partial.mkdir()
        yield partial


def seal(folder: Path, record: dict[str, Any]) -> None:
    """Finish a folder of frames with what is known about it."""
    write_json(folder / RECORD, record | {"bytes": _frame_bytes(folder)})


def read_record(folder: Path) -> dict[str, Any] | None:
    """The record of a folder of frames, or None unless all of them are there."""
    record = read_json(folder / RECORD)
    return record if record and record["bytes"] == _frame_bytes(folder) else None


def _frame_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*.np[yz]"))


def _is_ours(out: Path) -> bool:
    """By its store, or, since users may delete that, by its record of a run."""
    match read_json(out / "run.json"):
        case {"versions": {"hdrbench": _}}:
            return True
    return (out / "store" / MARKER).exists()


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
        try:
            store.root.mkdir(parents=True, exist_ok=True)
            (store.root / MARKER).touch()
        except OSError as error:
            raise InputError(f"{out}: cannot be written ({error.strerror})") from error
        return store

    def input(self, key: str) -> Path:
        return self.root / "inputs" / key

    def prediction(self, key: str) -> Path:
        return self.root / "predictions" / key

    def checkpoints(self, key: str) -> Path:
        return self.root / "checkpoints" / key

    def score(self, key: str) -> Path:
        return self.root / "scores" / f"{key}.json"

    def log(self, key: str) -> Path:
        return self.root / "logs" / f"{key}.log"

    def hashes(self, files: Iterable[Path]) -> dict[Path, str]:
        """Each file's SHA-256, remembered for as long as its size and times stay the same."""
        memo_path = self.root / "hashes.json"
        memo = read_json(memo_path) or {}
        stamps = {}
        for path in files:
            with reading(path):
                status = path.stat()
            stamps[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        unknown = [path for path, stamp in stamps.items() if memo.get(str(path), [None])[0] != stamp]
        quiet = sum(stamps[path][0] for path in unknown) < QUIET_HASH_BYTES
        with bar("Hashing files", len(unknown), quiet) as advance_to:
            for done, path in enumerate(unknown, 1):
                with reading(path), path.open("rb") as file:
                    memo[str(path)] = [stamps[path], hashlib.file_digest(file, "sha256").hexdigest()]
                advance_to(done)
        if unknown:
            write_json(memo_path, memo)
        return {path: memo[str(path)][1] for path in stamps}
