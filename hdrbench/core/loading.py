"""Importing a user's code: afresh for each run, once for each process, and apart from other plugins."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from hdrbench.core.seeding import seeded
from hdrbench.core.sources import imported_modules
from hdrbench.core.watching import Opened, is_library, watching

CLOCK_ERROR_SECONDS = 2  # of a process's starting time, as the system reports it


class Plugin:
    """A user's module, with the modules that it has imported and the files that it has opened.

    Args:
        name: The module's dotted name, or the path of its file.

    Attributes:
        module: The module itself.
        opened: The files that it has opened so far, while it was being loaded or watched.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.opened = Opened()
        self._modules: dict[str, ModuleType] = {}
        self._search_path = [str(Path(name).parent)] if name.endswith(".py") else []
        self._added_to_path: list[str] = []
        self.module = self._import()
        if self._forget_edited_modules():
            self._leave()
            self._modules, self.opened = {}, Opened()
            self.module = self._import()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Attribute to this plugin whatever is imported or opened during a block."""
        self.enter()
        modules, search_path, wrote_bytecode = set(sys.modules), set(sys.path), sys.dont_write_bytecode
        sys.dont_write_bytecode = True  # cached bytecode can miss an edit that is made within a second
        try:
            with watching(self.opened):
                yield
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            added = [place for place in sys.path if place not in search_path]
            self._search_path += added
            self._added_to_path += added
            self._modules |= self._reloadable(
                {name: sys.modules[name] for name in sys.modules.keys() - modules}
            )

    def enter(self) -> None:
        """Make its imports find its own modules, where another plugin has some of the same names."""
        global _entered
        if _entered is self:
            return
        leave_plugin()
        _entered = self
        sys.modules.update(self._modules)
        for package, name, module in self._in_others_packages():
            setattr(package, name, module)
        self._added_to_path = [place for place in self._search_path if place not in sys.path]
        sys.path.extend(self._added_to_path)

    def sources(self) -> dict[Path, bytes]:
        """Return the user's Python files that it has used, each with the content that was loaded."""
        for module in self._reachable_modules().values():
            self.opened.note(Path(str(module.__file__)))
        return dict(self.opened.sources)

    def _leave(self) -> None:
        global _entered
        _entered = None
        for package, name, _ in self._in_others_packages():  # `from package import name` would still find it
            vars(package).pop(name, None)
        for name, module in self._modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
        sys.path[:] = [place for place in sys.path if place not in self._added_to_path]

    def _in_others_packages(self) -> Iterator[tuple[ModuleType, str, ModuleType]]:
        """Its modules whose package was imported before it: the package, the name there, and the module."""
        for full_name, module in self._modules.items():
            package, _, name = full_name.rpartition(".")
            if package in sys.modules and package not in self._modules:
                yield sys.modules[package], name, module

    def _import(self) -> ModuleType:
        invalidate_caches()
        # A network made at the top level must be the same in every worker, and stdout is for results.
        with seeded(0), self.watched(), redirect_stdout(sys.stderr):
            if not self.name.endswith(".py"):
                module = pkgutil.resolve_name(self.name)
            else:
                path = Path(self.name)
                module = ModuleType(f"hdrbench_plugin_{path.stem}")
                module.__file__ = str(path)
                sys.modules[module.__name__] = self._modules[module.__name__] = module
                self.opened.note(path)
                exec(compile(self.opened.sources.get(path) or path.read_bytes(), path, "exec"), vars(module))
        return module

    def _is_users(self, name: str, module: object) -> bool:
        """An installed package counts as the user's if the plugin is a part of it."""
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not isinstance(file, str) or name in ("__main__", "__mp_main__"):
            return False
        return _top(name) == _top(self.name) or not is_library(Path(file).absolute())

    def _reloadable(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """The user's packages among some modules, less those with compiled parts, which load only once."""
        users = {name: module for name, module in modules.items() if self._is_users(name, module)}
        compiled = {_top(name) for name, module in users.items() if not str(module.__file__).endswith(".py")}
        packages = {_top(name) for name in users} - compiled
        # A package without an __init__.py has no file of its own, and must go with its modules.
        return {name: module for name, module in modules.items() if _top(name) in packages}

    def _reachable_modules(self) -> dict[str, ModuleType]:
        """The user's modules that its import statements lead to, even those that were imported before it."""
        found = {self.module.__name__: self.module}
        waiting = [self.module, *self._modules.values()]
        while waiting:
            module = waiting.pop()
            file = Path(vars(module).get("__file__") or "")
            if file.suffix != ".py" or not file.is_file():
                continue
            found[module.__name__] = module
            source = self.opened.sources.get(file) or file.read_bytes()
            for name in imported_modules(source, module.__package__ or "") - found.keys():
                if self._is_users(name, sys.modules.get(name)):
                    found[name] = sys.modules[name]
                    waiting.append(found[name])
        return found

    def _forget_edited_modules(self) -> bool:
        """The caller may have imported some of its modules earlier, and edited their files since."""
        earlier = {name: m for name, m in self._reachable_modules().items() if name not in self._modules}
        files = [Path(str(module.__file__)) for module in self._reloadable(earlier).values()]
        if not files:
            return False
        import psutil

        started = psutil.Process().create_time() - CLOCK_ERROR_SECONDS
        if all(file.stat().st_ctime < started for file in files):
            return False
        packages = set(map(_top, self._reloadable(earlier)))
        for name in [name for name in sys.modules if _top(name) in packages]:
            del sys.modules[name]
        for file in files:
            with suppress(OSError):
                Path(cache_from_source(str(file))).unlink()
        return True


def _top(module: str) -> str:
    return module.partition(".")[0]


_entered: Plugin | None = None
_run: str | None = None  # the run whose plugins are in `_loaded`
_loaded: dict[str, Plugin] = {}
_is_running = False


@contextmanager
def loading_once(run: str) -> Iterator[None]:
    """Within a block, reuse the plugins that this process has already loaded for the same run.

    Anywhere else a plugin is executed each time that it is asked for, since what it read may have changed.

    Args:
        run: A token that differs from run to run.
    """
    global _run, _is_running
    if run != _run:
        _loaded.clear()
    was_running, _run, _is_running = _is_running, run, True
    try:
        yield
    finally:
        _is_running = was_running
        if not was_running:
            leave_plugin()


def leave_plugin() -> None:
    """Take the last plugin's modules and folders out of Python's imports, so that no worker inherits them."""
    if _entered:
        _entered._leave()


def load_plugin(name: str) -> Plugin:
    """Import a user's module.

    Args:
        name: Its dotted name, or the absolute path of its file.

    Returns:
        The plugin, whose modules are now the ones that Python's imports find.
    """
    if not _is_running:
        return Plugin(name)
    if name not in _loaded:
        _loaded[name] = Plugin(name)
    _loaded[name].enter()
    return _loaded[name]
