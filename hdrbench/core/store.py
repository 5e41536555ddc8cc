"""The files that a run keeps, and where. Each appears by an atomic rename, and carries a checksum."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from hdrbench.core.atomic import read_checked, read_json, replacing, write_checked
from hdrbench.core.errors import InputError
from hdrbench.core.folders import claim_folder
from hdrbench.core.hashing import file_hashes
from hdrbench.core.progress import say

MARKER = "hdrbench-store"
RECORD = "record.json"
SCRATCH = "unfinished-"
CONTENT_SUFFIXES = (".npy", ".npz", ".raw", ".safetensors")


@dataclass
class NewFolder:
    """A folder of the store while it is being filled.

    Attributes:
        path: Where it lies until it is finished.
    """

    path: Path
    _checksums: dict[str, int] = field(default_factory=dict)

    def write(self, name: str, content: bytes | memoryview) -> int:
        """Add a file.

        Args:
            name: The file's name.
            content: Its bytes.

        Returns:
            Its checksum.
        """
        (self.path / name).write_bytes(content)
        self._checksums[name] = _checksum(name, content)
        return self._checksums[name]

    def seal(self, record: dict[str, Any]) -> int:
        """Finish the folder.

        Args:
            record: What is known about its content, for `read_record` to give back.

        Returns:
            The checksum of all its files, including any that were not added with `write`.
        """
        checksum = sum(self._checksums.get(file.name) or _read_checksum(file) for file in _content(self.path))
        write_checked(self.path / RECORD, record | {"bytes": _bytes(self.path), "crc": checksum})
        return checksum


@contextmanager
def new_folder(path: Path, scratch: Path) -> Iterator[NewFolder]:
    """Fill a folder that takes the place of any earlier one, but only if the block succeeds.

    Args:
        path: Its final place.
        scratch: A folder on the same disk, in which it lies until then.

    Yields:
        The folder, which the block must seal.
    """
    with replacing(path, scratch) as partial:
        partial.mkdir()
        yield NewFolder(partial)
        shutil.rmtree(path, ignore_errors=True)


def read_record(folder: Path) -> dict[str, Any] | None:
    """Read what a stored folder was sealed with.

    Args:
        folder: The folder.

    Returns:
        Its record, or None unless its files are all there with their sizes.
    """
    record = read_json(folder / RECORD)
    return record if isinstance(record, dict) and record.get("bytes") == _bytes(folder) else None


def is_whole(folder: Path, checksum: int) -> bool:
    """Tell whether a stored folder holds what it should. This reads every file.

    Args:
        folder: The folder.
        checksum: The checksum that sealing it gave.

    Returns:
        Whether its record and its files both match that checksum.
    """
    record = read_checked(folder / RECORD)
    return record is not None and record["crc"] == checksum == sum(map(_read_checksum, _content(folder)))


def _content(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.suffix in CONTENT_SUFFIXES]


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in _content(folder))


def _checksum(name: str, content: bytes | memoryview) -> int:
    return zlib.crc32(content, zlib.crc32(name.encode()))


def _read_checksum(file: Path) -> int:
    return _checksum(file.name, file.read_bytes())


def _is_ours(out: Path) -> bool:
    """By its store or, since users may delete that, by its record of a run."""
    match read_json(out / "run.json"):
        case {"versions": {"hdrbench": _}}:
            return True
    is_just_begun = list(islice(out.rglob("*"), 2)) == [out / "store"]
    return is_just_begun or (out / "store" / MARKER).exists()


@dataclass(frozen=True)
class Store:
    """The folder `store` within a run's folder. A key is a hash that names a job.

    Attributes:
        root: That folder.
    """

    root: Path

    @classmethod
    def claim(cls, out: Path, sources: Iterable[Path] = ()) -> Store:
        """Create or reopen the store of a run.

        Args:
            out: The run's folder. It must be new, empty or that of an earlier run.
            sources: The datasets' folders, which it must lie outside.

        Returns:
            The store.
        """
        claim_folder(out, _is_ours, sources)
        store = cls(out / "store")
        try:
            store.root.mkdir(exist_ok=True)
            (store.root / MARKER).touch()
        except OSError as error:
            raise InputError(f"{out}: cannot be written ({error.strerror})") from error
        return store

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other commands out during a block, and first remove what a killed one left unfinished."""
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

    def input(self, key: str) -> Path:
        """Return the folder of a scene's SDR input.

        Args:
            key: The key of the scene under its protocol.
        """
        return self.root / "inputs" / key

    def fitted(self, key: str) -> Path:
        """Return the folder of the weights that a method fitted to many inputs.

        Args:
            key: The key of the fitting job.
        """
        return self.root / "fitted" / key

    def prediction(self, key: str) -> Path:
        """Return the folder of a method's output.

        Args:
            key: The key of the method on its scene.
        """
        return self.root / "predictions" / key

    def checkpoints(self, key: str) -> Path:
        """Return the folder in which an unfinished job keeps its checkpoints.

        Args:
            key: The job's key.
        """
        return self.root / "checkpoints" / key

    def preview(self, key: str) -> Path:
        """Return the file of the reduced frames that a report shows.

        Args:
            key: The preview's key.
        """
        return self.root / "previews" / f"{key}.npz"

    def scores(self, key: str) -> Path:
        """Return the file of one output's scores.

        Args:
            key: The key of the output on its display.
        """
        return self.root / "scores" / f"{key}.json"

    def facts(self, key: str, kind: str = "facts") -> Path:
        """Return the file of what is known about a job. It lies with the scores, which outlive the frames.

        Args:
            key: The job's key.
            kind: Which of its files, where it has several.
        """
        return self.scores(f"{key}-{kind}")

    def log(self, key: str) -> Path:
        """Return the file of a failed job's traceback.

        Args:
            key: The job's key.
        """
        return self.root / "logs" / f"{key}.log"

    @property
    def earlier_runs(self) -> Path:
        """The folder of the rows that earlier runs scored and the latest did not."""
        return self.root / "earlier"

    def unfinished(self) -> set[str]:
        """Return the tokens of interrupted runs, and the keys that they will need when they are repeated."""
        return set((read_checked(self.root / "unfinished.json") or {}).get("keys", ()))

    def set_unfinished(self, keys: set[str]) -> None:
        """Replace what `unfinished` gives.

        Args:
            keys: The new keys.
        """
        if keys != self.unfinished():
            write_checked(self.root / "unfinished.json", {"keys": sorted(keys)})

    def hashes(self, files: Iterable[Path]) -> dict[Path, str]:
        """Hash files, reading only those that have changed since this store last did so.

        Args:
            files: The files.

        Returns:
            Each file's SHA-256.
        """
        return file_hashes(files, self.root / "hashes.json")
