"""From what the user names to methods and datasets."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from hdrbench.cards import DatasetCard, MethodCard
from hdrbench.datasets import Dataset
from hdrbench.datasets.download import fetch
from hdrbench.datasets.listing import default_root, list_dataset, matches
from hdrbench.encoding import Declared
from hdrbench.errors import InputError, unknown
from hdrbench.methods import Expand
from hdrbench.settings import Settings

SUPPLIED = ("job", "reference")
PLAIN_TYPES: dict[Any, tuple[type, ...]] = {float: (float, int), int: (int,), bool: (bool,), str: (str,)}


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


@dataclass(frozen=True)
class Method:
    name: str
    card: MethodCard
    overrides: dict[str, Any] = field(default_factory=dict)
    outputs: Path | None = None  # where its outputs lie, if they were made elsewhere

    @property
    def parameters(self) -> dict[str, Any]:
        return self.card.parameters | self.overrides

    @property
    def label(self) -> str:
        """Its name in tables, which shows any departure from its card."""
        changed = [f"{k}={v}" for k, v in sorted(self.overrides.items()) if self.card.parameters.get(k) != v]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    @property
    def module(self) -> str:
        return self.card.entry.rpartition(":")[0]

    def load(self) -> Callable[..., Any]:
        """Import it and check its parameters. The result takes the clip, a `job` and a `reference`."""
        function = self._function()
        signature = inspect.signature(function)
        arguments = self.parameters
        recipe = signature.parameters.get("recipe")
        if recipe and isinstance(recipe.annotation, type) and issubclass(recipe.annotation, Settings):
            arguments = {"recipe": recipe.annotation.parse(arguments, f"method {self.name}")}
        offered = SUPPLIED if self.card.sees_reference else SUPPLIED[:1]
        wanted = [name for name in offered if name in signature.parameters]
        try:
            signature.bind(None, **arguments, **dict.fromkeys(wanted))
        except TypeError as error:
            raise InputError(f"method {self.name}: {error}; it takes {signature}") from None
        for name, value in arguments.items():
            kind: Any = signature.parameters[name].annotation if name in signature.parameters else None
            if kind in PLAIN_TYPES and type(value) not in PLAIN_TYPES[kind]:
                raise InputError(f"method {self.name}: {name} = {value!r} is not of type {kind.__name__}")
        return partial(_call, partial(function, **arguments), wanted)

    def _function(self) -> Expand:
        name = self.card.entry.rpartition(":")[2]
        try:
            if not self.module.endswith(".py"):
                return pkgutil.resolve_name(self.card.entry)
            return getattr(_import_file(Path(self.module)), name)
        except Exception as error:
            raise InputError(f"{self.module}: cannot load '{name}': {error!r}") from error


def _import_file(path: Path) -> ModuleType:
    # Compiled afresh: cached bytecode can miss an edit made within the same second.
    module = sys.modules[f"hdrbench_plugin_{path.stem}"] = ModuleType(f"hdrbench_plugin_{path.stem}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _call(function: Expand, wanted: list[str], sdr: Any, **supplied: Any) -> Any:
    return function(sdr, **{name: supplied[name] for name in wanted})


def find_method(spec: str) -> Method:
    """By name, by the path of a card, as file.py:function, or as LABEL=FOLDER."""
    module, _, function = spec.rpartition(":")
    if "=" in spec and not module.endswith(".py") and not spec.endswith(".toml"):
        label, _, written = spec.partition("=")
        if not (label and written):
            raise InputError(f"--method {spec}: write LABEL=FOLDER")
        card = MethodCard(entry="hdrbench.io:open_files", summary="Outputs that were made elsewhere")
        return Method(label, card, outputs=Path(written).expanduser().resolve())
    if module.endswith(".py"):
        name, card, folder = function, MethodCard.parse({"entry": spec}, spec), Path()
    else:
        known = MethodCard.built_in()
        if spec not in known and not spec.endswith(".toml"):
            raise unknown("method", spec, known)
        path = known.get(spec) or Path(spec).expanduser()
        name, card, folder = path.stem, MethodCard.load(path), path.parent
    module, _, function = card.entry.rpartition(":")
    if module.endswith(".py"):
        card = card.model_copy(update={"entry": f"{_path_from(folder, module)}:{function}"})
    return Method(name, card)


def find_methods(specs: Sequence[str], overrides: Mapping[str, Any]) -> list[Method]:
    """The methods named, each once. The keys of `overrides` are METHOD.PARAMETER."""
    methods: dict[str, Method] = {}
    for method in map(find_method, specs):
        if methods.setdefault(method.name, method) != method:
            raise InputError(f"two different methods are called '{method.name}'; rename one")
    for key, value in overrides.items():
        name, _, parameter = key.rpartition(".")
        if name not in methods:
            raise InputError(f"cannot set '{key}': write METHOD.PARAMETER, for one of {', '.join(methods)}")
        methods[name] = replace(methods[name], overrides=methods[name].overrides | {parameter: value})
    return list(methods.values())


def _path_from(folder: Path, written: str) -> Path:
    return (folder / Path(written.replace("\\", "/")).expanduser()).resolve()


def find_dataset(
    spec: str,
    root: Path | None,
    patterns: Sequence[str],
    frames: int | None,
    declared: Declared | None = None,
) -> Dataset:
    """By name, by the path of a card, or by the path of its files. Fetches what is pinned and missing."""
    known = DatasetCard.built_in()
    path = known.get(spec) or Path(spec).expanduser()
    if path.suffix == ".toml":
        name, card = path.stem, DatasetCard.load(path)
        home = _path_from(path.parent, card.root) if card.root else default_root(name, card)
    elif root:
        raise InputError(f"--root goes with a dataset's name or card, and '{spec}' is neither")
    elif path.exists() or len(path.parts) > 1:
        home, card = path.resolve(), DatasetCard()
        name = home.stem if home.is_file() else home.name
    elif default_root(spec, DatasetCard()).is_dir():
        name, card, home = spec, DatasetCard(), default_root(spec, DatasetCard())
    else:
        raise InputError(f"{unknown('dataset', spec, known)} No file or folder has that name either.")
    stated = declared.model_dump(exclude_none=True) if declared else {}
    if (root or stated) and card.layout == "rendered":
        raise InputError(f"{name} is rendered, so --{'root' if root else min(stated)} does not apply to it")
    card = card.model_copy(update=stated)
    home = (root or home).expanduser().resolve()
    # A folder that the user points at is taken as it is, even if it holds only part of the dataset.
    if not (root and home.is_dir() and any(home.iterdir())):
        fetch([d for d in card.downloads if matches(Path(d.file).stem, patterns)], home)
    dataset = list_dataset(name, card, home, patterns, frames)
    return replace(dataset, notes=(*dataset.notes, *(f"Read with --{k} {v}." for k, v in stated.items())))


def require_scenes(datasets: Sequence[Dataset], patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if not any(matches(scene.name, [pattern]) for dataset in datasets for scene in dataset.scenes):
            raise InputError(f"--scene {pattern} matches no scene of {', '.join(d.name for d in datasets)}")
