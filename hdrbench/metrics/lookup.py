"""From what the user names to metrics: the built-in ones, the extras', and the user's own."""

import inspect
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hdrbench.catalog.metric_card import MetricCard
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import digest
from hdrbench.metrics.base import CRF, VERSION, Metric
from hdrbench.metrics.registry import METRICS, cvvdp_jod

PYIQA = "pyiqa:"
ALL = "all"
NOT_RANKED = "not ranked, since it does not say whether higher or lower is better"

MetricSpec = str | Metric | Callable[..., Any]


def metric[F: Callable[..., Any]](**facts: Any) -> Callable[[F], F]:
    """Describe a metric of your own, as a card would.

    Args:
        **facts: Keys of a metric's card: `better`, `range`, `decimals`, `title`, `unit`, `summary`,
            `citation` or `bibtex`. Without `better` the metric is shown and not ranked.

    Returns:
        A decorator for a function of the test and the reference, or of the test alone. Each is an
        array of height × width × 3, holding linear Rec.709 in cd/m².

    Example:
        >>> @metric(better="lower", unit="cd/m²")
        ... def gap(test, reference):
        ...     return abs(test - reference).mean()
        >>> (found,), _ = find_metrics([gap], {})
        >>> found.name, found.better
        ('gap', 'lower')
    """

    def describe(function: F) -> F:
        vars(function)["hdrbench_card"] = facts
        return function

    return describe


def installed_version(package: str) -> str | None:
    """Find out whether a package is installed, without importing it.

    Args:
        package: Its name for pip.

    Returns:
        Its version, or None.
    """
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def require_extra(package: str, name: str) -> str:
    """Refuse to go on without an optional package.

    Args:
        package: Its name for pip.
        name: What needs it.

    Returns:
        Its version.
    """
    if found := installed_version(package):
        return found
    raise InputError(f"{name} needs a package that is not installed. Run: pip install {package}")


def find_metrics(
    specs: Iterable[MetricSpec], overrides: Mapping[str, Any]
) -> tuple[list[Metric], dict[str, Any]]:
    """Find the metrics that a user asked for.

    Args:
        specs: Each is a built-in name, `all`, `pyiqa:NAME`, `file.py:function` or a card's path, with or
            without `_crf`; or else a `Metric`, or a function.
        overrides: Parameters to set, by `NAME.PARAMETER`.

    Returns:
        The metrics, each once, and the overrides that are not for any of them.
    """
    found: dict[str, Metric] = {}
    unused = dict(overrides)
    for spec in _expanded(specs):
        chosen = _find(spec, overrides, unused)
        built_in = METRICS.get(chosen.name.removesuffix(CRF))
        shadows = built_in is not None and built_in.entry != chosen.entry
        if shadows or found.setdefault(chosen.name, chosen) != chosen:
            raise InputError(f"two different metrics are called '{chosen.name}'; rename yours")
    return list(found.values()), unused


def _expanded(specs: Iterable[MetricSpec]) -> list[MetricSpec]:
    """With `all` written out, and without repeats."""
    expanded: list[MetricSpec] = []
    for given in specs:
        without_extras = [name for name in METRICS if name != cvvdp_jod.name]
        expanded += [spec for spec in (without_extras if given == ALL else [given]) if spec not in expanded]
    return expanded


def _find(spec: MetricSpec, overrides: Mapping[str, Any], unused: dict[str, Any]) -> Metric:
    if isinstance(spec, Metric):
        is_extra = spec.entry == cvvdp_jod.entry
        return _find(spec.name, overrides, unused) if is_extra else spec
    if callable(spec):
        name = _name_of(spec)
        return _of_function(name, spec, MetricCard(), _take_overrides(name, overrides, unused))
    if not isinstance(spec, str):
        raise InputError(f"a metric is a name or a function, and {spec!r} is neither")
    plain = _find_named(spec.removesuffix(CRF), overrides, unused)
    return plain.crf if spec.endswith(CRF) else plain


def _find_named(spec: str, overrides: Mapping[str, Any], unused: dict[str, Any]) -> Metric:
    if spec == cvvdp_jod.name:
        return replace(cvvdp_jod, version=f"{VERSION}, cvvdp {require_extra('cvvdp', spec)}")
    if spec in METRICS:
        return METRICS[spec]
    if spec.startswith(PYIQA):
        require_extra("pyiqa", spec)
        from hdrbench.metrics.pyiqa_bridge import describe

        return describe(spec.removeprefix(PYIQA))
    if plugins.module_of(spec).endswith(".py"):
        name, card, folder = spec.rpartition(":")[2], MetricCard.parse({"entry": spec}, spec), Path()
    elif spec.endswith(".toml"):
        path = Path(spec).expanduser()
        name, card, folder = path.stem, MetricCard.load(path), path.parent
    else:
        raise unknown("metric", spec, METRICS)
    if card.entry is None:
        raise InputError(f'{spec}: a metric\'s card needs entry = "file.py:function"')
    entry = plugins.anchored(card.entry, folder)
    return _of_entry(name, entry, card, _take_overrides(name, overrides, unused))


def _name_of(function: Callable[..., Any]) -> str:
    named = getattr(function, "func", function)  # a partial is called after its function
    return getattr(named, "__name__", type(named).__name__).strip("<>")


def _take_overrides(name: str, overrides: Mapping[str, Any], unused: dict[str, Any]) -> dict[str, Any]:
    """The overrides of the metric `name`, by parameter. They are removed from `unused`."""
    own = {}
    for key, value in overrides.items():
        owner, _, parameter = key.rpartition(".")
        if owner == name:
            own[parameter] = value
            unused.pop(key, None)
    return own


def _of_entry(name: str, entry: str, card: MetricCard, overrides: Mapping[str, Any]) -> Metric:
    """A function in a file. Workers load it again, and a run follows its code and files."""
    found = _of_function(name, plugins.load_function(entry), card, overrides)
    return replace(
        found,
        version=digest(VERSION, entry.rpartition(":")[2], found.parameters["arguments"]),
        parameters=found.parameters | {"entry": entry},
        function=None,
    )


def _of_function(
    name: str, function: Callable[..., Any], card: MetricCard, overrides: Mapping[str, Any]
) -> Metric:
    """A function in memory. Nothing shows whether it has changed, so its version is new every time."""
    stated = getattr(function, "hdrbench_card", {}) | card.model_dump(exclude_unset=True)
    card = MetricCard.parse(stated, f"metric {name}")
    arguments, signature = card.parameters | dict(overrides), plugins.signature_of(function)
    pictures = _count_pictures(signature, arguments)
    plugins.check_call(f"metric {name}", signature, pictures, arguments)
    return Metric(
        plugins.label(name, card.parameters, overrides),
        card.summary,
        card.better,
        entry="functions:meter",
        citation=card.citation,
        bibtex=card.bibtex,
        title=card.title,
        unit=card.unit,
        decimals=card.decimals,
        range=card.range,
        version=f"live {uuid.uuid4().hex}",
        conditions="" if card.better else NOT_RANKED,
        needs_reference=pictures == 2,
        of_regions=pictures == 2,
        parameters={"name": name, "arguments": arguments, "pictures": pictures},
        function=function,
    )


def _count_pictures(signature: inspect.Signature, arguments: Mapping[str, Any]) -> int:
    """1 if the function takes only the test, and otherwise 2."""
    open_places = 0
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return 2
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        if is_positional and parameter.default is parameter.empty and parameter.name not in arguments:
            open_places += 1
    return 2 if open_places >= 2 else 1
