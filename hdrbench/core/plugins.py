"""Users' own functions: naming, loading and checking them. Methods and metrics share this."""

import annotationlib
import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.loading import load_plugin

# The values that a parameter with each annotation may be given.
PLAIN_TYPES: dict[Any, tuple[type, ...]] = {float: (float, int), int: (int,), bool: (bool,), str: (str,)}


def module_of(entry: str) -> str:
    """Take the module or the file out of an entry.

    Args:
        entry: `module:function` or `file.py:function`.

    Returns:
        The part before the last colon.
    """
    return entry.rpartition(":")[0]


def is_ours(entry: str) -> bool:
    """Tell whether a function is a part of hdrbench.

    Args:
        entry: `module:function` or `file.py:function`.

    Returns:
        False for a user's function.
    """
    return entry.startswith("hdrbench.") and not module_of(entry).endswith(".py")


def path_from(folder: Path, written: str) -> Path:
    """Resolve a path as a user wrote it, with either kind of slash and perhaps a `~`.

    Args:
        folder: The folder that a relative path starts from.
        written: The path.

    Returns:
        The absolute path.
    """
    return (folder / Path(written.replace("\\", "/")).expanduser()).resolve()


def anchored(entry: str, folder: Path) -> str:
    """Make an entry independent of the working directory.

    Args:
        entry: `module:function` or `file.py:function`.
        folder: The folder that the file's path starts from.

    Returns:
        The entry, with the absolute path of its file if it names one.
    """
    module, _, function = entry.rpartition(":")
    return f"{path_from(folder, module)}:{function}" if module.endswith(".py") else entry


def load_function(entry: str) -> Callable[..., Any]:
    """Import a function. A user's module is executed afresh, or once for each process within a run.

    Args:
        entry: `module:function`, or `file.py:function` with an absolute path.

    Returns:
        The function.

    Raises:
        InputError: If the module fails to load, or has no such function.
    """
    module, _, name = entry.rpartition(":")
    try:
        owner = import_module(module) if is_ours(entry) else load_plugin(module).module
    except (Exception, SystemExit) as error:
        raise InputError(f"{module}: cannot load '{name}': {error!r}") from error
    try:
        return attrgetter(name)(owner)
    except AttributeError:
        functions = inspect.getmembers(owner, inspect.isfunction)
        own = [key for key, function in functions if inspect.unwrap(function).__module__ == owner.__name__]
        raise InputError(f"{module}: {unknown('function', name, own)}") from None


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Read a function's parameters, even if its annotations name types that only a type checker imports.

    Args:
        function: A method or a metric.

    Returns:
        Its signature.
    """
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def check_call(
    owner: str, signature: inspect.Signature, positional: int, arguments: Mapping[str, Any]
) -> None:
    """Refuse, before any work, arguments that a function would not take.

    Args:
        owner: What to call the function in the error.
        signature: Its signature.
        positional: The number of arguments that it will be given by position.
        arguments: Those that it will be given by name.
    """
    try:
        signature.bind(*[None] * positional, **arguments)
    except TypeError as error:
        raise InputError(f"{owner}: {error}; it takes {signature}") from None
    for name, value in arguments.items():
        kind: Any = signature.parameters[name].annotation if name in signature.parameters else None
        if kind in PLAIN_TYPES and type(value) not in PLAIN_TYPES[kind]:
            raise InputError(f"{owner}: {name} = {value!r} is not of type {kind.__name__}")


def label(name: str, own: Mapping[str, Any], overrides: Mapping[str, Any]) -> str:
    """Name a method or a metric for tables, showing any departure from its card.

    Args:
        name: Its plain name.
        own: The parameters on its card.
        overrides: The parameters that the user set.

    Returns:
        The name, followed by the parameters that differ.

    Example:
        >>> label("boost", {"level": 2.0}, {"level": 3})
        'boost(level=3)'
    """
    changed = [f"{key}={value}" for key, value in sorted(overrides.items()) if own.get(key) != value]
    return f"{name}({', '.join(changed)})" if changed else name
