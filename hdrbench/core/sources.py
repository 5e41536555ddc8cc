"""The code behind a method or a metric: what must not change under a stored result."""

import ast
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from hdrbench.core.errors import InputError, reading

PACKAGE = Path(__file__).resolve().parent.parent


def source_files(module: str) -> list[Path]:
    """A file or a module, and what it imports from its own folder or package, by their import statements."""
    if module.endswith(".py"):
        files, root = [Path(module)], Path(module).parent
        scope = root
    else:
        files, root = _installed(module)
        # Of hdrbench, only methods count for a method: the rest has version numbers of its own.
        scope = root.joinpath(*module.split(".")[: 2 if module.startswith("hdrbench.") else 1])
    for file in files:  # the list grows on the way
        for found in _imported(file, root) if file.suffix == ".py" else ():
            ours = found.resolve().is_relative_to(PACKAGE) and not scope.resolve().is_relative_to(PACKAGE)
            if found.is_relative_to(scope) and not ours and found not in files:
                files.append(found)
    return files


def _installed(module: str) -> tuple[list[Path], Path]:
    """Its own files, and the folder that it is imported from."""
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"no module named '{module}' is installed")
    origin, depth = Path(spec.origin), module.count(".")
    if spec.submodule_search_locations:
        return sorted(origin.parent.rglob("*.py")), origin.parents[depth + 1]
    return [origin], origin.parents[depth]


def _imported(file: Path, root: Path) -> Iterator[Path]:
    try:
        with reading(file), warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # loading it will say so, unless it is for another Python
        return
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, parent = getattr(node, "level", 0), getattr(node, "module", None)
        for alias in node.names:
            place = file.parents[min(level, len(file.parents)) - 1] if level else root
            for part in filter(None, f"{parent or ''}.{alias.name}".split(".")):
                place /= part
                yield from (
                    path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()
                )
