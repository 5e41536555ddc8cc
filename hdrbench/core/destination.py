"""Outputs that are replaced as a whole, such as those of `expand` and `render`.

They never overwrite the user's own files, and they get their name only once they are complete.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdrbench import __version__
from hdrbench.core.atomic import read_json, replacing, write_json
from hdrbench.core.errors import InputError
from hdrbench.core.files import MANIFEST, entries
from hdrbench.core.folders import require_outside, require_writable

FORMAT = 1  # of the manifest


@dataclass(frozen=True)
class Destination:
    """A file or folder that a command may write.

    Attributes:
        path: Its absolute path.
    """

    path: Path

    @classmethod
    def claim(cls, out: Path, is_folder: bool, sources: Iterable[Path], overwrite: bool) -> Destination:
        """Check, before any work is done, that an output can be written without losing anything.

        Args:
            out: The output, as the user named it.
            is_folder: Whether it is a folder of files or a single file.
            sources: The files and folders that the command reads.
            overwrite: Whether an earlier output may be replaced.

        Returns:
            The destination. Only its parent folder has been created.
        """
        path, sources = out.expanduser().resolve(), list(sources)
        require_outside(out, sources)
        for source in sources:
            if source.expanduser().resolve().is_relative_to(path):
                raise InputError(f"{out}: would overwrite or mix with {source}. Choose another name.")
        if path.exists() and path.is_dir() != is_folder:
            raise InputError(f"{out}: exists, and is not a {'folder' if is_folder else 'file'}")
        if path.is_dir():
            _require_only_our_files(path)
        if Path.cwd().is_relative_to(path):
            raise InputError(
                f"{out}: is the working directory, which cannot be replaced. Name a folder in it."
            )
        if (path.is_file() or (path / MANIFEST).exists()) and not overwrite:
            raise InputError(f"{out}: exists already. Give --overwrite to replace it.")
        require_writable(path.parent, out)
        return cls(path)

    @contextmanager
    def folder(self, record: dict[str, Any]) -> Iterator[Path]:
        """Fill a temporary folder, which replaces the destination when the block ends without an error.

        Args:
            record: Facts for the folder's manifest. They are read at the end, so the block may add some.

        Yields:
            An empty folder.
        """
        with replacing(self.path) as partial:
            partial.mkdir()
            yield partial
            about = {"format": FORMAT, "hdrbench": __version__, **record, "files": sorted(_files(partial))}
            write_json(partial / MANIFEST, about)
            if self.path.exists():
                _require_only_our_files(self.path)  # hours may have passed since the claim
                old = self.path.rename(partial.with_suffix(".old"))
                partial.rename(self.path)
                shutil.rmtree(old)


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in entries(folder, hidden=True):
        if path.is_dir() and not path.is_symlink():
            yield from _files(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name


def _require_only_our_files(folder: Path) -> None:
    match read_json(folder / MANIFEST):
        case {"hdrbench": _, "files": [*names]}:
            written = {MANIFEST, *map(str, names)}
        case _:
            written = set()
    for name in _files(folder):
        if name not in written:
            raise InputError(f"{folder}: holds {name}, which hdrbench did not write. Choose another folder.")
