"""Files that appear whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hdrbench.core.settings import digest


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Write a file or folder under a temporary name, and rename it only if the block succeeds.

    Args:
        path: The final name. An existing file is replaced. An existing folder is kept, since it means
            that another process has made the same thing meanwhile.
        scratch: The folder for the temporary name, on the same disk. By default it is that of `path`.

    Yields:
        The temporary path, at which nothing exists yet.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
        if not path.is_dir():
            partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    """Write several UTF-8 files. None gets its name until all are written.

    Args:
        folder: Where they go.
        texts: The content of each file, by name. They are renamed in this order.
    """
    with ExitStack() as stack:
        for name, text in reversed(list(texts.items())):
            stack.enter_context(replacing(folder / name)).write_text(text, "utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write a JSON file.

    Args:
        path: The file.
        value: Anything that JSON can hold.
    """
    with replacing(path) as partial:
        partial.write_text(json.dumps(value), "utf-8")


def read_json(path: Path) -> Any:
    """Read a JSON file that can be made again.

    Args:
        path: The file.

    Returns:
        Its content, or None if it is missing or damaged.
    """
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None


def write_checked(path: Path, value: dict[str, Any]) -> None:
    """Write a JSON object together with a checksum of it.

    Args:
        path: The file.
        value: The object, which must not have the key "check".
    """
    write_json(path, value | {"check": digest(value)})


def read_checked(path: Path) -> dict[str, Any] | None:
    """Read what `write_checked` wrote.

    Args:
        path: The file.

    Returns:
        The object, or None if the file is missing or no longer matches its checksum.
    """
    value = read_json(path)
    if not isinstance(value, dict):
        return None
    checksum = value.pop("check", None)
    return value if checksum == digest(value) else None
