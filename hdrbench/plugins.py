"""Users' own functions: finding, loading and checking them. Methods and metrics share this."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from hdrbench.errors import InputError

PLAIN_TYPES: dict[Any, tuple[type, ...]] = {float: (float, int), int: (int,), bool: (bool,), str: (str,)}


def module_of(entry: str) -> str:
    """Of module:function or file.py:function."""
    return entry.rpartition(":")[0]


def path_from(folder: Path, written: str) -> Path:
    return (folder / Path(written.replace("\\", "/")).expanduser()).resolve()


def anchored(entry: str, folder: Path) -> str:
    """With the whole path of a file that is given relative to `folder`."""
    module, _, function = entry.rpartition(":")
    return f"{path_from(folder, module)}:{function}" if module.endswith(".py") else entry


def source_files(module: str) -> list[Path]:
    """The code behind a file, a module or a package: what must not change under a stored result."""
    if module.endswith(".py"):
        return [Path(module)]
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"no module named '{module}' is installed")
    origin = Path(spec.origin)
    return sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]


def load_function(entry: str) -> Callable[..., Any]:
    module, _, name = entry.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            return (
                getattr(_import_file(Path(module)), name)
                if module.endswith(".py")
                else pkgutil.resolve_name(entry)
            )
    except Exception as error:
        raise InputError(f"{module}: cannot load '{name}': {error!r}") from error


def _import_file(path: Path) -> ModuleType:
    # Compiled afresh: cached bytecode can miss an edit made within the same second.
    module = sys.modules[f"hdrbench_plugin_{path.stem}"] = ModuleType(f"hdrbench_plugin_{path.stem}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def check_call(
    owner: str, signature: inspect.Signature, positional: int, arguments: Mapping[str, Any]
) -> None:
    """Refuse, before any work, arguments that a function would not take."""
    try:
        signature.bind(*[None] * positional, **arguments)
    except TypeError as error:
        raise InputError(f"{owner}: {error}; it takes {signature}") from None
    for name, value in arguments.items():
        kind: Any = signature.parameters[name].annotation if name in signature.parameters else None
        if kind in PLAIN_TYPES and type(value) not in PLAIN_TYPES[kind]:
            raise InputError(f"{owner}: {name} = {value!r} is not of type {kind.__name__}")


def label(name: str, own: Mapping[str, Any], overrides: Mapping[str, Any]) -> str:
    """A name for tables, which shows any departure from its `own` parameters."""
    changed = [f"{key}={value}" for key, value in sorted(overrides.items()) if own.get(key) != value]
    return f"{name}({', '.join(changed)})" if changed else name
