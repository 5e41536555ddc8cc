"""Moving a user's files into an archive, and taking paths and the user's name out of text."""

import builtins
import getpass
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

CODE = PurePosixPath("code")  # the archive's copy of the user's project
ELSEWHERE = "elsewhere"  # within it, for what lay outside the project
ANONYMOUS = "anonymous"
SHORTEST_ROOT = 3  # parts, as in /home/name. A shorter path is the machine's, and not a project's.
SHORTEST_NAME, SHORTEST_NAME_IN_BYTES = 3, 5  # a shorter one would be found by chance
# These account names are also words of ordinary code, so they are taken only out of paths.
ORDINARY_WORDS = {"root", "user", "admin", "test", "data", "app", "runner", "ubuntu", "adam", *dir(builtins)}
HOMES = {"home", "Users"}
MOUNTS = {*HOMES, "root", "mnt", "media", "scratch", "Volumes"}
SYSTEM = ("/dev/", "/proc/", "/sys/", "/bin/", "/usr/bin/")  # the same on every machine
PATH_PART = r"[^\s\"'`<>|:;,()\[\]{}]"
STARTS_HERE = r"(?<![\w./:~})\]-])"  # and not within a URL, a relative path or a template
ABSOLUTE_PATH = rf"(?:~?/{PATH_PART}+|[A-Z]:[\\/]+\w\w+[\\/]{PATH_PART}*)"


class Anonymiser:
    """Gives each of a run's files its place in the archive, and rewrites text to match.

    The project keeps its layout, so that relative paths hold. Its root is the working directory, or the
    nearest folder above it that also holds the files used. Any other file goes into a numbered folder.

    Args:
        working_directory: Where the run was started.
        paths: The absolute paths of the files and folders that it used.
    """

    def __init__(self, working_directory: Path, paths: Iterable[Path]) -> None:
        used = sorted({working_directory, *paths}, key=lambda path: (len(path.parts), path))
        self._places = _places(working_directory, used)
        names = _user_names(used)
        # An e-mail address that starts with the name goes whole, since its domain tells as much.
        self._name = re.compile(rf"(?<![a-z]){_any_of(names)}(?![a-z])(@[\w.-]+\.[a-z]+)?", re.IGNORECASE)
        # Known paths are matched as they are written, since they may have spaces.
        tops = [folder for folder in (*self._places, Path.home()) if folder.name]
        known = {f for path in used for f in (path, *path.parents) if any(map(f.is_relative_to, tops))}
        known_path = rf"(?<![\w.}})]){_any_of(map(str, {*known, *tops}))}(?![\w.-]){PATH_PART}*"
        self._path = re.compile(f"{known_path}|{STARTS_HERE}{ABSOLUTE_PATH}")
        long_names = [name for name in names if len(name) >= SHORTEST_NAME_IN_BYTES]
        self._traces = [*map(os.fsencode, tops), *map(os.fsencode, long_names)]
        self.working_directory = self.place(working_directory)

    def place(self, path: Path) -> PurePosixPath:
        """Find where a file or folder belongs in the archive.

        Args:
            path: Its absolute path.

        Returns:
            Its path from the archive's top. One that the run did not use keeps only its own name.
        """
        holders = [folder for folder in self._places if path.is_relative_to(folder)]
        if holders:
            folder = max(holders, key=lambda holder: len(holder.parts))
            place = self._places[folder] / path.relative_to(folder).as_posix()
        else:
            name = re.split(r"[\\/]", str(path))[-1] if path != Path.home() else ""
            place = CODE / ELSEWHERE / name
        return PurePosixPath(self._name.sub(ANONYMOUS, str(place)))

    def text(self, text: str, start: PurePosixPath | None = None) -> str:
        """Rewrite a text.

        Args:
            text: A source file's content, or any other text.
            start: The archive's folder from which its paths are followed. By default, the working directory.

        Returns:
            The text with relative paths into the archive for absolute ones, and with no user name.
        """

        def relative(found: re.Match[str]) -> str:
            path = Path(re.sub("^~", lambda _: str(Path.home()), found[0]))
            if not self._is_private(path):
                return found[0]
            slash = "/" if found[0].endswith("/") else ""
            return posixpath.relpath(self.place(path), start or self.working_directory) + slash

        return self._name.sub(ANONYMOUS, self._path.sub(relative, text))

    def value(self, value: Any) -> Any:
        """Rewrite every text within a JSON value.

        Args:
            value: A value of any depth.

        Returns:
            A copy, in which keys are rewritten too.
        """
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def gives_away(self, content: bytes) -> bool:
        """Look through a binary file, which cannot be rewritten.

        Args:
            content: Its bytes.

        Returns:
            Whether it holds the user's name, or the path of the project or of the home folder.
        """
        return any(trace in content for trace in self._traces)

    def _is_private(self, path: Path) -> bool:
        """Whether it is a path of the user's machine, and not the end of one, as in `root + "/a/b"`."""
        if any(path.is_relative_to(folder) for folder in self._places if folder.name):
            return True
        if str(path)[1:2] == ":":  # a Windows drive
            return True
        if len(path.parts) < SHORTEST_ROOT or path.as_posix().startswith(SYSTEM):
            return False
        return path.parts[1] in MOUNTS or os.access(Path(*path.parts[:SHORTEST_ROOT]), os.F_OK)


def import_root(path: Path) -> Path:
    """Find the folder from which a file would be imported.

    Args:
        path: A file, or a folder of data.

    Returns:
        The nearest folder above it that is not a Python package.
    """
    return next((folder for folder in path.parents if not (folder / "__init__.py").exists()), path)


def _places(working_directory: Path, paths: Sequence[Path]) -> dict[Path, PurePosixPath]:
    """The folders that hold all of `paths`, with their places in the archive. The first is the project's."""
    root = working_directory
    for path in paths:
        holders = (folder for folder in (root, *root.parents) if path.is_relative_to(folder))
        root = next((folder for folder in holders if len(folder.parts) >= SHORTEST_ROOT), root)
    places = {root: CODE}
    for path in paths:
        if not any(map(path.is_relative_to, places)):
            places[import_root(path)] = CODE / ELSEWHERE / str(len(places))
    return places


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for the longest of some texts that is there. With none, it never matches."""
    options = map(re.escape, sorted(texts, key=len, reverse=True))
    return f"(?:{'|'.join(options) or '(?!)'})"


def _user_names(paths: Iterable[Path]) -> list[str]:
    """This account's name, and those of the home folders in some paths."""
    names = {Path.home().name}
    names |= {path.parts[2] for path in paths if len(path.parts) > 2 and path.parts[1] in HOMES}
    with suppress(KeyError, OSError):  # a container's user may have no name
        names.add(getpass.getuser())
    return [name for name in names if len(name) >= SHORTEST_NAME and name.lower() not in ORDINARY_WORDS]
