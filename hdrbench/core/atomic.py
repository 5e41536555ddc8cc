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
    """A temporary name, whose file or folder becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
        if not path.is_dir():  # else another run has made the same thing meanwhile
            partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    """None gets its name until all are written."""
    with ExitStack() as stack:
        for name, text in reversed(list(texts.items())):
            stack.enter_context(replacing(folder / name)).write_text(text, "utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value), "utf-8")


def read_json(path: Path) -> Any:
    """None if the file is missing or damaged, so that it is made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_checked(path: Path, value: dict[str, Any]) -> None:
    write_json(path, value | {"check": digest(value)})


def read_checked(path: Path) -> dict[str, Any] | None:
    """None also if a digit of it has changed."""
    value = read_json(path)
    return value if isinstance(value, dict) and value.pop("check", None) == digest(value) else None
