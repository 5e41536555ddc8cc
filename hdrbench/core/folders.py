"""The checks that every command makes before it writes to a place that the user named."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryFile

from hdrbench.core.errors import InputError
from hdrbench.core.files import entries


def claim_folder(out: Path, is_ours: Callable[[Path], bool], sources: Iterable[Path] = ()) -> None:
    """Create an output folder, or accept one that is empty or that this kind of command wrote before.

    Args:
        out: The folder, as the user named it.
        is_ours: Tells whether a folder that has files in it holds this command's own output.
        sources: The files and folders that the command reads.

    Raises:
        InputError: If the folder holds other files, overlaps a source or cannot be written.
    """
    require_outside(out, sources)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: exists, and is not a folder. Choose another --out.")
    if out.exists() and entries(out) and not is_ours(out):
        raise InputError(
            f"{out}: exists, and holds other files than this command's own. Choose another --out."
        )
    require_writable(out, out)


def require_outside(out: Path, sources: Iterable[Path]) -> None:
    """Refuse an output that is one of the command's inputs, or lies within one.

    Args:
        out: The output file or folder, as the user named it.
        sources: The files and folders that the command reads.
    """
    path = out.expanduser().resolve()
    for source in sources:
        source = source.expanduser().resolve()
        is_linked = path.exists() and source.exists() and path.samefile(source)
        if is_linked or path.is_relative_to(source):
            raise InputError(f"{out}: would overwrite or mix with {source}. Choose another name.")


def require_writable(folder: Path, out: Path) -> None:
    """Create a folder if need be, and make sure that files can be written in it.

    Args:
        folder: The folder to try.
        out: The output that the message names if that fails.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror})") from error
