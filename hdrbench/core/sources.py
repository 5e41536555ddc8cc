"""Hashing the code that a result depends on, leaving out comments, docstrings and unused definitions.

A module's top level is split into statements. A definition counts only if some statement that counts
mentions its name. That errs on the safe side, since two things of one name both count.
"""

import ast
import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from hdrbench.core.errors import reading
from hdrbench.core.settings import digest

PACKAGE = Path(__file__).resolve().parent.parent
# Our modules that cannot change a pixel or a score, as paths within the package.
PLUMBING = re.compile(r"(core|catalog|results|engine|reporting|commands|cli)/(?!encoding\.py)")
# Code that mentions one of these can reach a definition without naming it.
REFLECTION = {
    "getattr",
    "globals",
    "locals",
    "vars",
    "eval",
    "exec",
    "getmembers",
    "__dict__",
    "__subclasses__",
}
# Any other decorator may put its function in a registry.
INERT_DECORATOR = re.compile(r"\b(per_frame|metric|no_grad|inference_mode|dataclass|cache|lru_cache)(\(.*)?$")
NEVER_TRUE = {"__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING"}  # in an imported module

_IMPORTED_AT = time.time()
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class _Statement:
    """One statement of a module's top level."""

    node: ast.stmt

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Everything within it. Reading this removes its docstrings."""
        found: list[ast.AST] = [self.node]
        for node in found:  # the list grows on the way
            if isinstance(node, _DEFINITIONS):
                node.body = [inner for inner in node.body if not _is_docstring(inner)]
            found += ast.iter_child_nodes(node)
        return found

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.nodes[0])

    @cached_property
    def names(self) -> set[str]:
        """The names that it mentions."""
        keys = {ast.Name: "id", ast.Attribute: "attr", ast.alias: "name"}
        return {getattr(node, keys[type(node)]) for node in self.nodes if type(node) in keys}

    @cached_property
    def strings(self) -> set[str]:
        return {n.value for n in self.nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}

    @cached_property
    def defines(self) -> set[str]:
        match self.node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                return {name}
            case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
                return {alias.asname or alias.name.partition(".")[0]}
            case ast.Assign() | ast.AnnAssign():
                stored = (node for node in self.nodes if isinstance(node, ast.Name))
                return {node.id for node in stored if isinstance(node.ctx, ast.Store)}
        return set()

    @cached_property
    def is_inert(self) -> bool:
        """Whether it is a definition that does nothing unless it is used."""
        if not isinstance(self.node, _DEFINITIONS) or self.node.name.startswith("__"):
            return False
        return all(INERT_DECORATOR.search(ast.unparse(mark)) for mark in self.node.decorator_list)

    def imports(self, package: str) -> Iterator[str]:
        """The full name of each module or attribute that it imports, given its own module's package."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parents = package.split(".")
                base = parents[: len(parents) + 1 - node.level] if node.level else []
                module = ".".join(filter(None, [*base, node.module]))
                yield module
                yield from (f"{module}.{alias.name}".lstrip(".") for alias in node.names)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@lru_cache(maxsize=1024)
def _statements(source: bytes, imported: bool = True) -> list[_Statement]:
    """A module's top level, with one import to a statement. A script also runs its `__main__` block."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(source).body
    except SyntaxError, ValueError:  # it may be for another Python, so every byte of it counts
        body = [ast.Assert(ast.Constant(source), None)]
    nodes: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ImportFrom):
            nodes += [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        elif imported and isinstance(node, ast.If) and ast.unparse(node.test) in NEVER_TRUE:
            nodes += node.orelse
        else:
            nodes.append(node)
    return [_Statement(node) for node in nodes if not _is_docstring(node)]


def _hash(statements: Iterable[_Statement], counts: Callable[[_Statement], bool]) -> str:
    return digest([statement.text for statement in statements if counts(statement)])


@dataclass(frozen=True)
class UsedCode:
    """The part of a user's code that can be reached from some functions.

    Attributes:
        hashes: The hash of that part of each file.
        strings: The string constants within it, which may name files.
    """

    hashes: dict[Path, str]
    strings: set[str]


def users_code(sources: Mapping[Path, bytes], functions: Iterable[str] | None) -> UsedCode:
    """Hash a user's modules. Everything counts except the functions and classes that nothing mentions.

    Args:
        sources: The content of each module's file.
        functions: The names that are called from outside. None if the files are run as a program.

    Returns:
        The hashes, and the strings in the code that counts.

    Example:
        >>> def hashed(text):
        ...     return users_code({Path("mine.py"): text.encode()}, ["used"]).hashes
        >>> hashed("def used(): return 1") == hashed("def used(): return 1  # one\\ndef other(): pass")
        True
    """
    modules = {file: _statements(source, functions is not None) for file, source in sources.items()}
    waiting = {statement for statements in modules.values() for statement in statements}
    names, strings = set(functions or ()), set[str]()

    def counts(statement: _Statement) -> bool:
        if functions is None or not statement.is_inert:
            return True
        return bool(names & REFLECTION or statement.defines & names or statement.defines & strings)

    while reached := set(filter(counts, waiting)):
        waiting -= reached
        for statement in reached:
            names |= statement.names
            strings |= statement.strings
    return UsedCode({file: _hash(statements, counts) for file, statements in modules.items()}, strings)


@cache
def our_code(*entries: str, unused: tuple[str, ...] = ()) -> dict[str, str]:
    """Hash the part of hdrbench that can be reached from some of its functions, without importing it.

    Args:
        *entries: The functions or classes, each as `module:name`.
        unused: Modules that they import but are known not to call.

    Returns:
        A hash for each file that is reached, by its path within the package.
    """
    names = {entry.rpartition(":")[2].partition(".")[0] for entry in entries}
    wanted = {entry.rpartition(":")[0] for entry in entries}
    modules: dict[Path, list[_Statement]] = {}
    waiting: set[_Statement] = set()

    def counts(statement: _Statement) -> bool:
        return not statement.defines or bool(statement.defines & names)

    while True:
        for file in {file for name in wanted - set(unused) if (file := _our_file(name))} - modules.keys():
            modules[file] = _statements(file.read_bytes())
            waiting.update(modules[file])
        reached = set(filter(counts, waiting))
        if not reached:
            break
        waiting -= reached
        names.update(*(statement.names for statement in reached))
        wanted = {name for statement in reached for name in statement.imports("")}
    return {
        file.relative_to(PACKAGE).as_posix(): _hash(statements, counts) + _mark_if_edited(file)
        for file, statements in sorted(modules.items())
    }


@cache
def package_stamp() -> str:
    """Return a hash of the sizes and times of hdrbench's own files, which changes whenever one is edited."""
    files = sorted(PACKAGE.rglob("*.py"))
    return digest(
        [(file, file.stat().st_size, file.stat().st_ctime_ns, _mark_if_edited(file)) for file in files]
    )


def _mark_if_edited(file: Path) -> str:
    """This process may hold an older version of such a file, so no other process may reuse its results."""
    return f"@{_IMPORTED_AT}" if _IMPORTED_AT < file.stat().st_mtime <= time.time() else ""


@cache
def _our_file(module: str) -> Path | None:
    first, _, rest = module.partition(".")
    within = rest.replace(".", "/")
    if first != PACKAGE.name or not rest:
        return None
    for name in (f"{within}.py", f"{within}/__init__.py"):
        if not PLUMBING.match(name) and (PACKAGE / name).is_file():
            return PACKAGE / name
    return None


def imported_modules(source: bytes, package: str) -> set[str]:
    """List what a module's import statements name, wherever in it they stand.

    Args:
        source: The module's text.
        package: The package that it belongs to, for relative imports.

    Returns:
        Full dotted names, with their parent packages. Some may be attributes and not modules.
    """
    names = {name for statement in _statements(source, False) for name in statement.imports(package)}
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}


def script_files(script: Path) -> list[Path]:
    """Find the code of a script that runs in another process, where its imports cannot be watched.

    Args:
        script: A Python file.

    Returns:
        The script, and the modules in or below its folder that its import statements lead to.
    """
    files, root = [script], script.parent
    for file in files:  # the list grows on the way
        with reading(file):
            names = imported_modules(file.read_bytes(), ".".join(file.parent.relative_to(root).parts))
        for name in sorted(filter(None, names)):
            place = root.joinpath(*name.split("."))
            options = place.with_name(f"{place.name}.py"), place / "__init__.py"
            files += [found for found in options if found.is_file() and found not in files]
    return files
