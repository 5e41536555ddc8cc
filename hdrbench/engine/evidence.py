"""What a job that ran a user's code turned out to depend on, and whether all that is still the same."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hdrbench.core import plugins
from hdrbench.core.hashing import stamp
from hdrbench.core.loading import load_plugin
from hdrbench.core.settings import digest
from hdrbench.core.sources import script_files, users_code
from hdrbench.core.store import Store
from hdrbench.core.watching import Opened, watching
from hdrbench.methods.method import Method

# Libraries open such files without Python seeing it, so a string in the code that names one counts as a use.
CHECKPOINT_SUFFIXES = (
    ".safetensors",
    ".onnx",
    ".pt",
    ".pth",
    ".ckpt",
    ".h5",
    ".hdf5",
    ".keras",
    ".pb",
    ".bin",
)
ABSENT = "absent"
CHANGED_IN_USE = "changed while it was in use"  # in place of a hash, and equal to none


@dataclass(frozen=True)
class Evidence:
    """The user's code and files behind a result. Paths start from the code's own folder, where it has one.

    Attributes:
        functions: The functions that were called. None for a program.
        code: A hash of the used part of each Python file.
        files: The SHA-256 of each other file that was opened or named.
        folders: A hash of the names, sizes and times of the files in each folder that a parameter names.
        probe: A summary of what the code made of the test picture. It is empty if the code raised an error,
            and None if it was too slow to be tried.
    """

    functions: list[str] | None = None
    code: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    probe: list[float] | None = None

    def first_change(self, home: Path | None, store: Store) -> str | None:
        """Compare it with the files as they are now. The probe is left to the caller.

        Args:
            home: The folder that its paths start from.
            store: Remembers the hashes of files.

        Returns:
            The path of a file or folder that has changed, or None if none has.
        """
        now = _hashes([locate(name, home) for name in self.files], store)
        for name, recorded in self.files.items():
            if now[locate(name, home)] != recorded:
                return name
        for name, recorded in self.folders.items():
            if _folder_hash(locate(name, home)) != recorded:
                return name
        sources = {}
        for name in self.code:
            try:
                sources[Path(name)] = locate(name, home).read_bytes()
            except OSError:
                return name
        hashes = users_code(sources, self.functions).hashes
        return next((name for name, recorded in self.code.items() if hashes[Path(name)] != recorded), None)

    def with_files_of(self, earlier: Evidence) -> Evidence:
        """Add what an interrupted attempt at the same job had read, and this one may have skipped.

        Args:
            earlier: That attempt's evidence.

        Returns:
            The evidence of both.
        """
        return replace(self, files=earlier.files | self.files)


class Witness:
    """Gathers the evidence of one method or metric, over all of its jobs in this process.

    Args:
        entry: Its function, as `module:function` or `file.py:function`. None for a program.
        folder: The folder of its card.
        parameters: Its parameters. Any that name a file or a folder count as a use of it.
        store: The run's store, whose own files do not count.
        scripts: A program's Python files.
    """

    def __init__(
        self,
        entry: str | None,
        folder: Path,
        parameters: Mapping[str, Any],
        store: Store,
        scripts: Sequence[Path] = (),
    ) -> None:
        self._store, self._home, self._opened = store, home_of(entry, folder), Opened(ignored=store.root)
        self._plugin = load_plugin(plugins.module_of(entry)) if entry else None
        self._functions = [entry.rpartition(":")[2].partition(".")[0]] if entry else None
        self._places = list(dict.fromkeys([Path.cwd(), folder.absolute(), self._home or Path.cwd()]))
        for file in (file for script in scripts for file in script_files(script)):
            self._opened.note(file)
        strings = users_code(self._sources(), self._functions).strings
        checkpoints = [text for text in strings if text.endswith(CHECKPOINT_SUFFIXES)]
        # A path is often put together from a folder and a name.
        folders = [path for path in self._existing(strings) if path.is_dir()] if checkpoints else []
        checkpoints += [str(folder / name.lstrip("/")) for folder in folders for name in checkpoints]
        self._folders: dict[Path, str] = {}
        for path in self._existing([*_texts(parameters), *checkpoints]):
            if not path.is_dir():
                self._opened.note(path)
            elif not store.root.is_relative_to(path):  # such a folder changes with every job
                self._folders[path] = _folder_hash(path)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Record what is imported and opened during a block."""
        if self._plugin is None:
            yield
            return
        with self._plugin.watched(), watching(self._opened):
            yield

    def files_seen(self) -> int:
        """Return a count that grows whenever the evidence does."""
        return len(self._opened.read) + len(self._opened.sources)

    def evidence(self) -> Evidence:
        """Return everything that has been seen so far."""
        watched = [self._opened, self._plugin.opened] if self._plugin else [self._opened]
        written = {path for opened in watched for path in opened.written}

        stamps = {
            path: first
            for opened in watched
            for path, first in opened.read.copy().items()
            if path not in written and not path.is_dir()
        }
        files = {
            self._name(path): found if stamp(path) == stamps[path] else CHANGED_IN_USE
            for path, found in _hashes(list(stamps), self._store).items()
        }
        code = users_code(self._sources(), self._functions).hashes
        folders = {
            self._name(folder): found
            for folder, found in self._folders.items()
            if not any(path.is_relative_to(folder) for path in written)
        }
        return Evidence(self._functions, {self._name(path): code[path] for path in code}, files, folders)

    def _sources(self) -> dict[Path, bytes]:
        return self._opened.sources | (self._plugin.sources() if self._plugin else {})

    def _existing(self, texts: Iterable[str]) -> Iterator[Path]:
        for text in texts:
            for place in self._places:
                with suppress(OSError, ValueError, RuntimeError):  # most text is not a path at all
                    if text and (path := place / Path(text).expanduser()).exists():
                        yield path

    def _name(self, path: Path) -> str:
        if self._home is not None and path.drive == self._home.drive:
            path = Path(os.path.relpath(path, self._home))
        return path.as_posix()


def home_of(entry: str | None, folder: Path) -> Path | None:
    """Choose the folder that the paths in some evidence start from, so that a project can be moved.

    Args:
        entry: The function, as `module:function` or `file.py:function`. None for a program.
        folder: The folder of its card.

    Returns:
        The folder of the function's file, or of the program's card. None for an installed module.
    """
    if entry is None:
        return folder
    module = plugins.module_of(entry)
    return Path(module).parent if module.endswith(".py") else None


def locate(name: str, home: Path | None) -> Path:
    """Find a file that some evidence names.

    Args:
        name: Its path in the evidence.
        home: The folder that those paths start from.

    Returns:
        Its absolute path.
    """
    return Path(os.path.normpath((home or Path()) / name))


def _texts(value: Any) -> Iterator[str]:
    """Every string in a parameter's value, however deep in lists and tables."""
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _hashes(files: Sequence[Path], store: Store) -> dict[Path, str]:
    readable = [file for file in files if stamp(file) and os.access(file, os.R_OK)]
    return dict.fromkeys(files, ABSENT) | store.hashes(readable)


def _folder_hash(folder: Path) -> str:
    """A folder may hold a whole dataset, so its files are not read."""
    stamps = {path.relative_to(folder).as_posix(): stamp(path) for path in folder.rglob("*")}
    return digest({name: found for name, found in stamps.items() if found and "__pycache__" not in name})


def evidence_home(method: Method, entry: str) -> Path | None:
    """Find the folder that the paths in a method's evidence start from.

    Args:
        method: The method.
        entry: Its entry, or its fitter.

    Returns:
        What `home_of` gives.
    """
    return home_of(None if method.card.command else entry, method.folder)
