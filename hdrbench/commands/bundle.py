"""`bundle`: a run's scores, cards and code as one anonymous archive for reviewers."""

import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from hdrbench.core.atomic import replacing
from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.reporting.bundling.anonymity import CODE
from hdrbench.reporting.bundling.contents import contents
from hdrbench.results.history import everything_scored

SIGNATURE = b"hdrbench bundle"  # the archive's comment, by which a later bundle may replace it
READABLE_BY_ALL = 0o644 << 16  # a member's permissions, as the ZIP format stores them


def bundle(run: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Pack all that a run's folder has scored, with the code behind it and a script that checks it.

    Absolute paths and the user's name are taken out of every text. Pictures are never included.

    Args:
        run: The run's folder.
        out: The ZIP file to write. An earlier bundle of that name is replaced, and no other file is.

    Returns:
        The archive's path.

    Raises:
        InputError: If the code has changed since the run, or the archive cannot be written.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", scenes="window", frames=1, out="mine", jobs=1)
        >>> hdrbench.bundle("mine", "review.zip").name
        'review.zip'
    """
    path = Path(out).expanduser()
    if path.suffix.lower() != ".zip":
        raise InputError(f"{out}: a bundle's name must end in .zip")
    if path.exists() and not _is_bundle(path):
        raise InputError(f"{out}: exists, and is not a bundle. Choose another --out.")
    found = contents(everything_scored(run))
    try:
        _write(path, found.files)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror})") from error
    if own := [name for name in found.files if name.startswith(f"{CODE}/")]:
        say(f"Your own files in the bundle: {', '.join(own)}.")
    if found.edited:
        say(f"Paths or user names were taken out of: {', '.join(found.edited)}.")
    for caveat in found.caveats:
        say(caveat)
    say(f"The bundle is {path}. Once it is unpacked, `python check.py` measures its scores again.")
    return path


def _is_bundle(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == SIGNATURE


def _write(path: Path, files: Mapping[str, bytes]) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.comment = SIGNATURE
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)  # with no date, which would give the author's time zone away
            member.external_attr = READABLE_BY_ALL
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
