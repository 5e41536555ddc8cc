"""Noticing which of the user's files a piece of code opens, through Python's audit events."""

import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from hdrbench.core.hashing import Stamp, stamp
from hdrbench.core.sources import PACKAGE

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
STATE_FOLDERS = ("__pycache__", ".dist-info", ".egg-info")  # Python's own records of the user's code
WRITING = os.O_WRONLY | os.O_RDWR


@dataclass
class Opened:
    """The files that some code has opened.

    Attributes:
        ignored: A folder whose files are not recorded.
        sources: The content of each Python file, as it was when it was first opened.
        read: The stamp that each other file had when it was first opened. None if it did not exist.
        written: The files that were opened for writing. They are results, and not causes.
    """

    ignored: Path | None = None
    sources: dict[Path, bytes] = field(default_factory=dict)
    read: dict[Path, Stamp | None] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)

    def note(self, path: Path) -> None:
        """Remember the present state of a file that is being read, unless an earlier one is known.

        Args:
            path: The file's absolute path.
        """
        if path.suffix != ".py" or not path.is_file():
            self.read.setdefault(path, stamp(path))
        elif path not in self.sources:
            self.sources[path] = b""  # reading it raises another event, which must find it here
            self.sources[path] = path.read_bytes()


_watchers: list[Opened] = []


@contextmanager
def watching(opened: Opened) -> Iterator[None]:
    """Record the files that any thread opens during a block. Those that C or Rust opens go unseen.

    Args:
        opened: Where to record them. Of nested blocks, the outer ones see only Python files.
    """
    _install_hook()
    _watchers.append(opened)
    try:
        yield
    finally:
        _watchers.pop()


def is_library(path: Path) -> bool:
    """Tell whether a file belongs to Python, to an installed package, to the system or to hdrbench.

    Args:
        path: Its absolute path.

    Returns:
        False for a file of the user's own.
    """
    return not LIBRARY_FOLDERS.isdisjoint(path.parts) or str(path).startswith(_library_roots())


@cache
def _library_roots() -> tuple[str, ...]:
    python = Path(sysconfig.get_path("stdlib"))
    roots = (PACKAGE, python, python.resolve(), Path(sys.base_prefix, "DLLs"), *SYSTEM_FOLDERS)
    return tuple(f"{root}{os.sep}" for root in roots)


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so one serves the whole process and does nothing unless someone watches."""
    _library_roots()
    tempfile.gettempdir()  # its first call tries out a file, which no plugin has asked for
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watchers or isinstance(arguments[0], int):
        return
    name, _, flags = arguments
    with suppress(OSError, ValueError):  # the caller's own `open` will report these
        path = Path(os.fsdecode(name)).absolute()
        if path.suffix == ".pyc":
            path, flags = Path(source_from_cache(str(path))), os.O_RDONLY
        if is_library(path) or path.parent.name.endswith(STATE_FOLDERS):
            return
        if _watchers[-1].ignored and path.is_relative_to(_watchers[-1].ignored):
            return
        if flags & WRITING:
            _watchers[-1].written.add(path)
        elif path.suffix == ".py":  # a module is imported only once, and then serves all of its callers
            for watcher in _watchers:
                watcher.note(path)
        else:
            _watchers[-1].note(path)
