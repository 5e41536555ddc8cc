"""From what the user names to methods."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from hdrbench.catalog.method_card import MethodCard
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.methods.method import Method, as_method
from hdrbench.methods.variants import distinct_parts, with_checkpoints
from hdrbench.training import trained_file

GROUP = "hdrbench.methods"  # of entry points
FUNCTION_KEYS = {"entry", "trainer", "fitter"}
FILE_KEYS = {"weights", "needs", "command"}  # their paths are relative to the card that states them
MERGED_KEYS = ("parameters", "training")  # a card adds to these tables of its base, and replaces the rest
KEPT_WITH_WEIGHTS = {
    "entry",
    "scale",
    "mosaic",
    "citation",
    "parameters",
    "spread",
    "seconds",
    "mends",
}
LIVE_MODULE = "object"  # in the entry of a method that was given as an object

# A name or path; a function or torch module; or a name for tables, with one of those.
MethodSpec = str | Callable[..., Any] | tuple[str, str | Callable[..., Any]]


def named_methods() -> dict[str, Path | str]:
    """Return the card or entry of every method that has a name.

    Ours come before those in `./methods`, and those before other packages'.
    """
    own = {path.stem: path for path in sorted(Path(MethodCard.folder).glob("[!.]*.toml"))}
    installed = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)}
    built_in = MethodCard.built_in()
    return built_in | installed | own | built_in  # ours are first in the order, and also win


def find_methods(specs: Iterable[MethodSpec], overrides: Mapping[str, Any]) -> list[Method]:
    """Find the methods that a command names.

    Args:
        specs: Each is what `find_method` takes, or `METHOD@PATTERN` for a method with each checkpoint that
            matches the pattern.
        overrides: Parameters to set, under keys of the form `METHOD.PARAMETER`.

    Returns:
        The methods in the order given, each once.
    """
    methods: dict[str, Method] = {}
    for method in (method for spec in specs for method in _find(spec)):
        if methods.setdefault(method.name, method) != method:
            raise InputError(f"two different methods are called '{method.name}'. Name one: NAME=METHOD.")
    for key, value in overrides.items():
        name, _, parameter = key.rpartition(".")
        if name not in methods:
            raise InputError(f"cannot set '{key}': write METHOD.PARAMETER, for one of {', '.join(methods)}")
        methods[name] = replace(methods[name], overrides=methods[name].overrides | {parameter: value})
    return list(methods.values())


def find_method(spec: MethodSpec) -> Method:
    """Find one method, without loading its code.

    Args:
        spec: A name, a card, a trained file, `file.py:function`, `METHOD@CHECKPOINT`, or a function or torch
            module itself. `NAME=METHOD` or a pair gives it a name, and `LABEL=FOLDER` stands for outputs
            that were made elsewhere.

    Returns:
        The method.

    Example:
        >>> find_method("strong=boost").label
        'strong'
    """
    first, *others = _find(spec)
    if others:
        raise InputError(f"{spec}: matches {len(others) + 1} checkpoints, where one is needed")
    return first


def _find(spec: MethodSpec) -> list[Method]:
    if isinstance(spec, tuple):
        return _named(*spec)
    if not isinstance(spec, str):
        return [_of_object(spec)]
    if not _is_users_file(spec):  # a path may hold either sign, as Lightning's epoch=3.ckpt does
        label, has_label, written = spec.partition("=")
        if has_label and not _split_checkpoint(label):
            if not (label and written):
                raise InputError(f"--method {spec}: write LABEL=FOLDER, or NAME=METHOD")
            return _named(label, written)
        if parts := _split_checkpoint(spec):
            return with_checkpoints(_of_name(parts[0]), parts[1], spec)
    return [_of_name(spec)]


def _is_users_file(spec: str) -> bool:
    """Whether it is a card, a trained file or `file.py:function`, and that file exists."""
    module, _, function = spec.rpartition(":")
    if module.endswith(".py") and function.isidentifier():
        return os.path.isfile(plugins.path_from(Path(), module))  # noqa: PTH113  (a name may be too long)
    return spec.lower().endswith((".toml", trained_file.SUFFIX)) and Path(spec).expanduser().is_file()


def _split_checkpoint(spec: str) -> tuple[str, str] | None:
    """METHOD@PATTERN as its two parts. The first @ that follows a method divides them."""
    for place, sign in enumerate(spec):
        if sign == "@" and (_is_users_file(spec[:place]) or spec[:place] in named_methods()):
            return spec[:place], spec[place + 1 :]
    return None


def _named(name: str, spec: str | Callable[..., Any]) -> list[Method]:
    if isinstance(spec, str) and not _names_a_method(spec):
        card = MethodCard(entry="hdrbench.io:open_files", summary="Outputs that were made elsewhere")
        return [Method(name, card, outputs=Path(spec).expanduser().resolve())]
    methods = _find(spec)
    if len(methods) == 1:
        return [replace(methods[0], name=name)]
    parts = distinct_parts([method.weights[0] for method in methods])
    return [replace(method, name=f"{name}-{part}") for method, part in zip(methods, parts, strict=True)]


def _names_a_method(written: str) -> bool:
    if Path(written).expanduser().is_dir():
        return False
    is_file = plugins.module_of(written).endswith(".py") or written.endswith((".toml", trained_file.SUFFIX))
    return is_file or bool(_split_checkpoint(written)) or written in named_methods()


def _of_object(given: Callable[..., Any]) -> Method:
    if not callable(given):
        raise InputError(f"a method is a name, a path, a function or a torch module, and not {given!r}")
    named = as_method(given)
    while isinstance(named, partial):
        named = named.func
    name = getattr(named, "name", None) or getattr(named, "__name__", type(named).__name__)
    card = MethodCard(entry=f"{LIVE_MODULE}:method", summary="A Python object")
    return Method(str(name).strip("<>"), card, function=given)


def _of_name(spec: str) -> Method:
    module, _, function = spec.rpartition(":")
    if module.endswith(".py"):
        return Method(function, MethodCard.parse({"entry": plugins.anchored(spec, Path())}, spec))
    if spec.endswith(trained_file.SUFFIX):
        return _of_trained_file(Path(spec).expanduser().resolve())
    if spec.lower().endswith(".toml"):
        return _of_card(Path(spec).expanduser())
    found = MethodCard.built_in().get(spec) or named_methods().get(spec)
    if found is None:
        raise unknown("method", spec, named_methods())
    return _of_card(found) if isinstance(found, Path) else _of_entry_point(spec, found)


def _of_entry_point(name: str, entry: str) -> Method:
    """A card of the same name beside its module is its card."""
    module = plugins.module_of(entry)
    try:
        found = find_spec(module)
    except ImportError, ValueError:
        found = None
    if found is None or found.origin is None:
        raise InputError(f"no module named '{module}' is installed")
    beside = Path(found.origin).with_name(f"{name}.toml")
    return _of_card(beside) if beside.exists() else Method(name, MethodCard.parse({"entry": entry}, name))


def _of_card(path: Path, variants: tuple[Path, ...] = ()) -> Method:
    """`variants` are the cards that led here through their `base`."""
    card, file = MethodCard.load(path), path.resolve()
    folder = path.parent.resolve()
    stated = {key: getattr(card, key) for key in card.model_fields_set}
    stated |= {key: plugins.anchored(stated[key], folder) for key in FUNCTION_KEYS & stated.keys()}
    if not card.base:
        weights = Path(os.environ.get("HDRBENCH_WEIGHTS") or user_data_path("hdrbench") / "weights")
        home = weights.expanduser().resolve() / path.stem
        return Method(path.stem, card.model_copy(update=stated), folder, home, card_files=(file,))
    if file in variants:
        raise InputError(f"{path}: is its own `base`")
    known = MethodCard.built_in()
    if card.base not in known and not card.base.endswith(".toml"):
        raise InputError(f"{path}: {unknown('base', card.base, known)}")
    base = _of_card(known.get(card.base) or plugins.path_from(folder, card.base), (*variants, file))
    stated |= {key: getattr(base.card, key) | getattr(card, key) for key in MERGED_KEYS}
    return replace(
        base,
        name=path.stem,
        card=base.card.model_copy(update=stated),
        folder=folder if stated.keys() & FILE_KEYS else base.folder,
        card_files=(file, *base.card_files),
    )


def _of_trained_file(path: Path) -> Method:
    """The file names a built-in method, and never code of its own choosing."""
    about = trained_file.description(path)
    for card in map(MethodCard.load, MethodCard.built_in().values()):
        if (card.trainer or card.fitter) and card.entry == about["method"]:
            own = {"summary": "Trained weights", "trained_on": about["trained_on"], "weights": path.name}
            own["trained_under"] = about.get("trained_under", ())
            if card.fitter:
                own["parameters"] = about["recipe"]
            kept = card.model_dump(include=KEPT_WITH_WEIGHTS)
            return Method(f"{path.stem}-trained", MethodCard.parse(kept | own, path), path.parent)
    raise InputError(f"{path}: is for {about['method']}, which this hdrbench does not have")


class Readiness(StrEnum):
    """Whether a method can run on this machine as it is. Each value is what `hdrbench list` prints."""

    READY = "ready"
    SLOW = "ready, slow"
    WILL_DOWNLOAD = "will download"
    NO_WEIGHTS = "no weights"
    NOT_SET_UP = "not set up"
    BAD_CARD = "bad card"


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


def standalone(spec: MethodSpec, overrides: Mapping[str, Any]) -> Method:
    """Find a method that needs only a clip, fetch its weights and check its parameters.

    Args:
        spec: What `find_method` takes.
        overrides: Parameters to set, under keys of the form `METHOD.PARAMETER`.

    Returns:
        The method.
    """
    find_method(spec)  # it refuses a pattern that matches several checkpoints
    (method,) = find_methods([spec], overrides)
    if method.card.sees_reference or method.outputs or method.card.fitting:
        raise InputError(f"{method.name} cannot expand a file: it works only within a run")
    method.fetch()
    method.load()
    return method
