"""From what the user names to methods."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from hdrbench.catalog.method_card import MethodCard
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.sources import source_files
from hdrbench.methods.method import Method
from hdrbench.training import trained_file

GROUP = "hdrbench.methods"  # of entry points
MERGED = ("parameters", "training")  # with those of a card's base


def named_methods() -> dict[str, Path | str]:
    """Cards and entries. Ours come before those in ./methods, and those before other packages'."""
    own = {path.stem: path for path in sorted(Path(MethodCard.folder).glob("[!.]*.toml"))}
    installed = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)}
    return {**MethodCard.built_in(), **installed, **own, **MethodCard.built_in()}


def find_method(spec: str) -> Method:
    """By name, by the path of a card or a trained file, as file.py:function, or as LABEL=FOLDER."""
    module, _, function = spec.rpartition(":")
    if module.endswith(".py"):
        return Method(function, MethodCard.parse({"entry": plugins.anchored(spec, Path())}, spec))
    if spec.endswith(trained_file.SUFFIX):
        return _trained_method(Path(spec).expanduser().resolve())
    if spec.lower().endswith(".toml"):
        return _of_card(Path(spec).expanduser())
    if "=" in spec:
        label, _, written = spec.partition("=")
        if not (label and written):
            raise InputError(f"--method {spec}: write LABEL=FOLDER")
        card = MethodCard(entry="hdrbench.io:open_files", summary="Outputs that were made elsewhere")
        return Method(label, card, outputs=Path(written).expanduser().resolve())
    found = MethodCard.built_in().get(spec) or named_methods().get(spec)
    if found is None:
        raise unknown("method", spec, named_methods())
    if isinstance(found, Path):
        return _of_card(found)
    beside = source_files(plugins.module_of(found))[0].with_name(f"{spec}.toml")
    return _of_card(beside) if beside.exists() else Method(spec, MethodCard.parse({"entry": found}, spec))


def _of_card(path: Path, variants: tuple[Path, ...] = ()) -> Method:
    card, folder = MethodCard.load(path), path.parent.resolve()
    home = Path(os.environ.get("HDRBENCH_WEIGHTS") or user_data_path("hdrbench") / "weights")
    home = home.expanduser().resolve() / path.stem
    changes = {key: getattr(card, key) for key in card.model_fields_set}
    changes |= {
        key: plugins.anchored(changes[key], folder) for key in {"entry", "trainer", "fitter"} & changes.keys()
    }
    if not card.base:
        return Method(path.stem, card.model_copy(update=changes), folder, home)
    if path.resolve() in variants:
        raise InputError(f"{path}: is its own `base`")
    known = MethodCard.built_in()
    if card.base not in known and not card.base.endswith(".toml"):
        raise InputError(f"{path}: {unknown('base', card.base, known)}")
    base = _of_card(known.get(card.base) or plugins.path_from(folder, card.base), (*variants, path.resolve()))
    changes |= {key: getattr(base.card, key) | getattr(card, key) for key in MERGED}
    has_files = changes.keys() & {"weights", "needs", "command"}
    return Method(
        path.stem, base.card.model_copy(update=changes), folder if has_files else base.folder, base.home
    )


def _trained_method(path: Path) -> Method:
    """The file names a built-in method, and never code of its own choosing."""
    about = trained_file.description(path)
    for card in map(MethodCard.load, MethodCard.built_in().values()):
        if (card.trainer or card.fitter) and card.entry == about["method"]:
            own = {"summary": "Trained weights", "trained_on": about["trained_on"], "weights": path.name}
            own |= {"parameters": about["recipe"]} if card.fitter else {}
            kept = card.model_dump(include={"entry", "scale", "mosaic", "citation", "parameters", "spread"})
            return Method(f"{path.stem}-trained", MethodCard.parse(kept | own, path), path.parent)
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


class Readiness(StrEnum):
    """Whether a method can run on this machine as it is. Each value is what `hdrbench list` prints."""

    READY = "ready"
    SLOW = "ready, slow"
    WILL_DOWNLOAD = "will download"
    NO_WEIGHTS = "no weights"
    NOT_SET_UP = "not set up"
    BAD_CARD = "bad card"

    @property
    def can_run(self) -> bool:
        """Whether everything that the method needs is here already."""
        return self in (Readiness.READY, Readiness.SLOW)


def readiness(name: str) -> Readiness:
    """Find out whether a method can run, without loading it.

    Args:
        name: The method's name or card.

    Returns:
        Its state on this machine.
    """
    try:
        method = find_method(name)
    except InputError:
        return Readiness.BAD_CARD
    try:
        method.data_files()
    except InputError:
        pinned = {method.home / download.file for download in method.card.downloads}
        if not method.weights:
            return Readiness.NOT_SET_UP
        if all(path.exists() or path in pinned for path in method.weights):
            return Readiness.WILL_DOWNLOAD
        return Readiness.NO_WEIGHTS
    return Readiness.SLOW if method.card.cost else Readiness.READY


def all_ready() -> tuple[list[str], str]:
    """Return the names that `--method all` stands for, and a sentence on what it leaves out."""
    ready, left_out = [], []
    for name in named_methods():
        state = readiness(name)
        if state is not Readiness.BAD_CARD and find_method(name).card.base:
            continue
        if state is Readiness.READY:
            ready.append(name)
        else:
            left_out.append(f"{name} ({state})")
    return ready, f"--method all leaves out variants, and {', '.join(left_out)}."


def standalone(spec: str, overrides: Mapping[str, Any]) -> Method:
    """A method that needs only a clip, with its weights fetched and its parameters checked."""
    (method,) = find_methods([spec], overrides)
    if method.card.sees_reference or method.outputs or method.card.fitting:
        raise InputError(f"{method.name} cannot expand a file: it works only within a run")
    method.fetch()
    method.load()
    return method
