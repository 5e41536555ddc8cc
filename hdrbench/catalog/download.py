"""Fetching the pinned files of a dataset or a method."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from hdrbench.catalog.cards import Download
from hdrbench.core.errors import InputError
from hdrbench.core.progress import bar

PAUSES = (0.0, 0.5, 3.0)  # seconds to wait before each round of attempts
CHUNK_BYTES = 1 << 16
# Answers that asking again will not change.
FINAL_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


def absent(downloads: Sequence[Download], root: Path) -> list[Download]:
    """Find the files that a folder lacks.

    Args:
        downloads: The pinned files.
        root: Their folder.

    Returns:
        Those that are not in it.
    """
    return [download for download in downloads if not (root / download.file).exists()]


def fetch(downloads: Sequence[Download], root: Path) -> None:
    """Download the files that a folder lacks. A file gets its name only once its hash is right.

    A file's addresses are tried in turn, for up to three rounds. If $HDRBENCH_MIRROR is set, the first
    address is $HDRBENCH_MIRROR/<the folder's name>/<the file's name>.

    Args:
        downloads: The pinned files.
        root: Their folder, which is made if it does not exist.
    """
    missing = absent(downloads, root)
    if not missing:
        return
    with bar(f"Downloading {len(missing)} file(s) to {root}", len(missing)) as advance_to:
        for done, download in enumerate(missing):
            _fetch_one(download, root, _FileProgress(advance_to, done))
            advance_to(done + 1)


@dataclass
class _FileProgress:
    """Moves the bar of all files as one file's bytes arrive. Pooch calls it as it would call tqdm."""

    advance_to: Callable[[float], None]
    files_done: int
    total: int = 0  # bytes; pooch sets it, to 0 if the server does not say
    received: int = 0

    def update(self, size: int) -> None:
        self.received += size
        if self.total:
            self.advance_to(self.files_done + min(self.received / self.total, 1))

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        """The bar stays open for the next file."""


def _fetch_one(download: Download, root: Path, progress: _FileProgress) -> None:
    import pooch  # these two take a tenth of a second, which `list` should not pay
    from requests import RequestException

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=progress, chunk_size=CHUNK_BYTES)
    addresses = _addresses(download, root)
    causes = {}
    for pause in PAUSES:
        if not addresses:
            break
        time.sleep(pause)
        for address in list(addresses):
            progress.reset()
            try:
                pooch.retrieve(
                    address, f"sha256:{download.sha256}", download.file, root, downloader=downloader
                )
            except (RequestException, ValueError) as error:  # pooch raises ValueError for a wrong hash
                causes[address] = error
                response = getattr(error, "response", None)
                if response is not None and response.status_code in FINAL_STATUSES:
                    addresses.remove(address)
            except OSError as error:
                raise InputError(f"{root / download.file}: cannot be saved ({error})") from error
            else:
                return
    reasons = "; ".join(map(str, causes.values()))
    raise InputError(
        f"{root / download.file}: the download failed ({reasons}).\n"
        f"Run the command again, or save {download.url} under that name yourself."
    )


def _addresses(download: Download, root: Path) -> list[str]:
    addresses = [download.url, *download.mirrors]
    if mirror := os.environ.get("HDRBENCH_MIRROR"):
        if not mirror.startswith(("http://", "https://")):
            raise InputError(f"HDRBENCH_MIRROR must start with http:// or https://, but is {mirror}")
        addresses.insert(0, f"{mirror.rstrip('/')}/{quote(root.name)}/{quote(download.file)}")
    return list(dict.fromkeys(addresses))
