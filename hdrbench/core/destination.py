"""Where `expand` and `render` write: never over the user's files, and under its name only once whole."""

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

FORMAT = 1


@dataclass(frozen=True)
class Destination:
    path: Path

    @classmethod
    def claim(cls, out: Path, is_folder: bool, sources: Iterable[Path], overwrite: bool) -> "Destination":
        path = out.expanduser().resolve()
        for source in (source.expanduser().resolve() for source in sources):
            within = path.is_relative_to(source) or source.is_relative_to(path)
            if within or (path.exists() and path.samefile(source)):
                raise InputError(f"{out}: would overwrite or mix with {source}. Choose another name.")
        if path.exists() and path.is_dir() != is_folder:
            raise InputError(f"{out}: exists, and is not a {'folder' if is_folder else 'file'}")
        if path.is_dir():
            _require_ours(path)
        if Path.cwd().is_relative_to(path):
            raise InputError(
                f"{out}: is the working directory, which cannot be replaced. Name a folder in it."
            )
        if (path.is_file() or (path / MANIFEST).exists()) and not overwrite:
            raise InputError(f"{out}: exists already. Give --overwrite to replace it.")
        try:
            with replacing(path.with_name(f".{path.name}.trial")) as trial:
                trial.touch()
            path.with_name(f".{path.name}.trial").unlink()
        except OSError as error:
            raise InputError(f"{out}: cannot be written ({error.strerror})") from error
        return cls(path)

    @contextmanager
    def folder(self, record: dict[str, Any]) -> Iterator[Path]:
        """An empty folder to fill. `record` goes into its manifest as it stands at the end."""
        with replacing(self.path) as partial:
            partial.mkdir()
            yield partial
            about = {"format": FORMAT, "hdrbench": __version__, **record, "files": sorted(_files(partial))}
            write_json(partial / MANIFEST, about)
            if self.path.exists():
                _require_ours(self.path)  # hours may have passed
                old = self.path.rename(partial.with_suffix(".old"))
                partial.rename(self.path)
                shutil.rmtree(old)


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in entries(folder, hidden=True):
        if path.is_dir() and not path.is_symlink():
            yield from _files(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name


def _require_ours(folder: Path) -> None:
    match read_json(folder / MANIFEST):
        case {"hdrbench": _, "files": [*names]}:
            written = {MANIFEST, *map(str, names)}
        case _:
            written = set()
    if stranger := next((name for name in _files(folder) if name not in written), None):
        raise InputError(f"{folder}: holds {stranger}, which hdrbench did not write. Choose another folder.")
