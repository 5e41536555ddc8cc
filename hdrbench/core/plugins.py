"""Users' own functions: finding, loading and checking them. Methods and metrics share this."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.sources import source_files

PLAIN_TYPES: dict[Any, tuple[type, ...]] = {float: (float, int), int: (int,), bool: (bool,), str: (str,)}

_loaded: dict[Path, bytes] = {}  # each file of a plugin, as it was when last loaded
_searched: set[str] = set()  # the folders that were added to sys.path


def module_of(entry: str) -> str:
    """Of module:function or file.py:function."""
    return entry.rpartition(":")[0]


def path_from(folder: Path, written: str) -> Path:
    return (folder / Path(written.replace("\\", "/")).expanduser()).resolve()


def anchored(entry: str, folder: Path) -> str:
    """With the whole path of a file that is given relative to `folder`."""
    module, _, function = entry.rpartition(":")
    return f"{path_from(folder, module)}:{function}" if module.endswith(".py") else entry


def load_function(entry: str) -> Callable[..., Any]:
    module, _, name = entry.rpartition(":")
    if not module.startswith("hdrbench."):
        _forget_stale(module)
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            owner = _import_file(Path(module)) if module.endswith(".py") else pkgutil.resolve_name(module)
    except Exception as error:
        raise InputError(f"{module}: cannot load '{name}': {error!r}") from error
    try:
        return attrgetter(name)(owner)
    except AttributeError:
        functions = inspect.getmembers(owner, inspect.isfunction)
        own = [key for key, function in functions if inspect.unwrap(function).__module__ == owner.__name__]
        raise InputError(f"{module}: {unknown('function', name, own)}") from None


def _forget_stale(module: str) -> None:
    """Make Python import again what was edited, and what another plugin had under the same name."""
    sources = {file: file.read_bytes() for file in source_files(module)}
    folder = Path(module).parent if module.endswith(".py") else None
    edited = any(_loaded.get(file, code) != code for file, code in sources.items())
    stale = {
        str(file) for file in _loaded if (file in sources and edited) or (folder and file not in sources)
    }
    for name, imported in list(sys.modules.items()) if stale else ():
        if type(imported) is ModuleType and vars(imported).get("__file__") in stale:
            del sys.modules[name]
    for file in sources if folder or edited else ():
        with suppress(OSError):  # cached bytecode can miss an edit made within the same second
            Path(cache_from_source(str(file))).unlink()
    _loaded.update(sources)
    if folder:
        sys.path[:] = [place for place in sys.path if place not in _searched]
        _searched.clear()
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
            _searched.add(str(folder))
    invalidate_caches()


def _import_file(path: Path) -> ModuleType:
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
