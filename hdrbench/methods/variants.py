"""One method with several checkpoints, each under a name of its own."""

import os
from dataclasses import replace
from glob import glob
from pathlib import Path

from hdrbench.core import plugins
from hdrbench.core.errors import InputError
from hdrbench.core.files import natural_order
from hdrbench.methods.method import Method


def with_checkpoints(method: Method, pattern: str, spec: str) -> list[Method]:
    """Make a variant of a method for each checkpoint that matches a pattern.

    Args:
        method: The method.
        pattern: The path of a checkpoint, or a pattern for several.
        spec: What the user wrote, for errors.

    Returns:
        The variants in natural order, each named after the method and its file.
    """
    if len(method.weights) > 1 or method.card.command or method.card.fitting:
        raise InputError(f"{spec}: {method.name} does not take one checkpoint. Use --set, or write a card.")
    files = _matching(pattern)
    if not files:
        raise InputError(f"{spec}: no file matches {pattern}")
    # What the card says of its own weights does not hold for these.
    blank = {
        "downloads": (),
        "trained_on": (),
        "trained_under": (),
        "training_data": "",
        "made_by": "",
        "checked": "",
    }
    changes = blank if method.card.weights else {}
    return [
        replace(
            method,
            name=f"{method.name}-{part}",
            card=method.card.model_copy(update=changes | {"weights": str(file)}),
        )
        for file, part in zip(files, distinct_parts(files), strict=True)
    ]


def distinct_parts(files: list[Path]) -> list[str]:
    """Name each of some files by its stem, or else by the part of its path that differs from the others'.

    Args:
        files: The files, by absolute path.

    Returns:
        A name for each.

    Example:
        >>> distinct_parts([Path("/runs/small/best.pt"), Path("/runs/large/best.pt")])
        ['small', 'large']
    """
    stems = [file.stem for file in files]
    if len(set(stems)) == len(files):
        return stems
    paths = [file.relative_to(os.path.commonpath(files)) for file in files]
    folders = ["-".join(path.parent.parts) for path in paths]
    return folders if len(set(folders)) == len(files) else ["-".join(path.parts) for path in paths]


def _matching(pattern: str) -> list[Path]:
    if (exact := plugins.path_from(Path(), pattern)).is_file():  # its name may hold brackets
        return [exact]
    names = glob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    files = {Path(name).absolute() for name in names if Path(name).is_file()}
    return sorted(files, key=lambda path: (path.parent, natural_order(path)))
