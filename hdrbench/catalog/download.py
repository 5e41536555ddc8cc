"""Fetching the pinned files of a dataset or a method."""

from collections.abc import Sequence
from pathlib import Path

from hdrbench.catalog.cards import Download
from hdrbench.core.errors import InputError
from hdrbench.core.progress import bar


def absent(downloads: Sequence[Download], root: Path) -> list[Download]:
    return [download for download in downloads if not (root / download.file).exists()]


def fetch(downloads: Sequence[Download], root: Path) -> None:
    """Download those that `root` lacks. A file gets its name only once its hash is right."""
    missing = absent(downloads, root)
    if not missing:
        return
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with bar(f"Downloading to {root}", len(missing)) as advance_to:
        for done, download in enumerate(missing, 1):
            try:
                pooch.retrieve(download.url, f"sha256:{download.sha256}", download.file, root)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{root / download.file}: the download failed ({error}).\n"
                    f"Run the command again, or save {download.url} under that name yourself."
                ) from error
            advance_to(done)
