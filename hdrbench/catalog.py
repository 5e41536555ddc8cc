"""From what the user names to methods and datasets."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from hdrbench import plugins, trained
from hdrbench.cards import DatasetCard, MethodCard
from hdrbench.datasets import Dataset
from hdrbench.datasets.download import fetch
from hdrbench.datasets.listing import default_root, list_dataset, matches
from hdrbench.encoding import Declared
from hdrbench.errors import InputError, unknown
from hdrbench.methods import Expand
from hdrbench.settings import Settings

SUPPLIED = ("job", "reference")


@dataclass(frozen=True)
class Method:
    name: str
    card: MethodCard
    overrides: dict[str, Any] = field(default_factory=dict)
    outputs: Path | None = None  # where its outputs lie, if they were made elsewhere
    weights: Path | None = None  # where its card's weights are, or should be

    @property
    def parameters(self) -> dict[str, Any]:
        return self.card.parameters | self.overrides

    @property
    def label(self) -> str:
        """Its name in tables, which shows any departure from its card."""
        return plugins.label(self.name, self.card.parameters, self.overrides)

    @property
    def module(self) -> str:
        return plugins.module_of(self.card.entry)

    def require_weights(self) -> Path | None:
        if self.weights and not self.weights.is_file():
            advice = f"{self.card.obtain.strip()}\nThen put it there, or give its path to --method."
            raise InputError(f"{self.name} needs {self.weights}, which does not exist. {advice}")
        return self.weights

    def load(self) -> Callable[..., Any]:
        """Import it and check its parameters. The result takes the clip, a `job` and a `reference`."""
        function = plugins.load_function(self.card.entry)
        signature = inspect.signature(function)
        arguments = self.parameters
        mosaic = self.card.mosaic
        if "mosaic" in arguments and "mosaic" not in signature.parameters:
            stated = {"entry": self.card.entry, "mosaic": arguments.pop("mosaic")}
            mosaic = MethodCard.parse(stated, f"method {self.name}").mosaic
        if weights := self.require_weights():
            arguments["weights"] = weights
        recipe = signature.parameters.get("recipe")
        if recipe and isinstance(recipe.annotation, type) and issubclass(recipe.annotation, Settings):
            arguments = {"recipe": recipe.annotation.parse(arguments, f"method {self.name}")}
        offered = SUPPLIED if self.card.sees_reference else SUPPLIED[:1]
        wanted = [name for name in offered if name in signature.parameters]
        plugins.check_call(f"method {self.name}", signature, 1, arguments | dict.fromkeys(wanted))
        from hdrbench.mosaics import by_mosaics

        return partial(by_mosaics, partial(_call, partial(function, **arguments), wanted), mosaic)


def _call(function: Expand, wanted: list[str], sdr: Any, **supplied: Any) -> Any:
    return function(sdr, **{name: supplied[name] for name in wanted})


def find_method(spec: str) -> Method:
    """By name, by the path of a card, as file.py:function, or as LABEL=FOLDER."""
    module, _, function = spec.rpartition(":")
    if "=" in spec and not module.endswith(".py") and not spec.endswith((".toml", trained.SUFFIX)):
        label, _, written = spec.partition("=")
        if not (label and written):
            raise InputError(f"--method {spec}: write LABEL=FOLDER")
        card = MethodCard(entry="hdrbench.io:open_files", summary="Outputs that were made elsewhere")
        return Method(label, card, outputs=Path(written).expanduser().resolve())
    if module.endswith(".py"):
        name, card, folder = function, MethodCard.parse({"entry": spec}, spec), Path()
    elif spec.endswith(trained.SUFFIX):
        return _trained_method(Path(spec).expanduser().resolve())
    else:
        known = MethodCard.built_in()
        if spec not in known and not spec.endswith(".toml"):
            raise unknown("method", spec, known)
        path = known.get(spec) or Path(spec).expanduser()
        name, card, folder = path.stem, MethodCard.load(path), path.parent
    card = card.model_copy(
        update={key: plugins.anchored(getattr(card, key), folder) for key in ("entry", "trainer")}
    )
    weights = plugins.path_from(folder, card.weights) if card.weights else None
    if weights and not weights.exists():
        home = os.environ.get("HDRBENCH_WEIGHTS") or user_data_path("hdrbench") / "weights"
        weights = Path(home).expanduser().resolve() / name / weights.name
    return Method(name, card, weights=weights)


def _trained_method(path: Path) -> Method:
    """The file names a built-in method, and never code of its own choosing."""
    about = trained.description(path)
    for card in map(MethodCard.load, MethodCard.built_in().values()):
        if card.trainer and card.entry == about["method"]:
            own = {"summary": "Trained weights", "trained_on": about["trained_on"], "weights": path.name}
            kept = card.model_dump(include={"entry", "scale", "mosaic", "citation"})
            return Method(f"{path.stem}-trained", MethodCard.parse(kept | own, path), weights=path)
    raise InputError(f"{path}: is for {about['method']}, which this hdrbench does not have")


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
        home = plugins.path_from(path.parent, card.root) if card.root else default_root(name, card)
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
    if (root or stated.keys() - {"grid"}) and card.layout == "rendered":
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
