"""From what the user names to metrics: our own, the extras', and the user's."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from hdrbench.catalog.metric_card import MetricCard
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import digest
from hdrbench.core.sources import source_files
from hdrbench.metrics import CRF, METRICS, Metric, cvvdp_jod

F = TypeVar("F", bound=Callable[..., Any])
PYIQA, ALL = "pyiqa:", "all"


def metric(**facts: Any) -> Callable[[F], F]:
    """Give a function of your own the keys of a metric's card, such as better="lower"."""

    def describe(function: F) -> F:
        vars(function)["hdrbench_card"] = facts
        return function

    return describe


def installed_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def require_extra(package: str, name: str) -> str:
    """Gives the package's version."""
    if found := installed_version(package):
        return found
    raise InputError(f"{name} needs a package that is not installed. Run: pip install {package}")


def find_metrics(specs: Iterable[str], overrides: Mapping[str, Any]) -> tuple[list[Metric], dict[str, Any]]:
    """The metrics named, each once, and the overrides that are not for them."""
    found: dict[str, Metric] = {}
    used: set[str] = set()
    own = [name for name in METRICS if name != cvvdp_jod.name]
    for spec in (name for given in specs for name in (own if given == ALL else [given])):
        plain = spec.removesuffix(CRF)
        chosen = _find(plain, overrides, used)
        chosen = chosen if plain == spec else chosen.crf
        if found.setdefault(chosen.name, chosen) != chosen or (
            plain not in METRICS and chosen.name in METRICS
        ):
            raise InputError(f"two different metrics are called '{chosen.name}'; rename yours")
    return list(found.values()), {key: value for key, value in overrides.items() if key not in used}


def _find(spec: str, overrides: Mapping[str, Any], used: set[str]) -> Metric:
    if spec == cvvdp_jod.name:
        return replace(cvvdp_jod, version=f"cvvdp {require_extra('cvvdp', spec)}")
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
    own = {key: value for key, value in overrides.items() if key.rpartition(".")[0] == name}
    used.update(own)
    return _plugin(
        name, card, plugins.anchored(card.entry, folder), {k.rpartition(".")[2]: v for k, v in own.items()}
    )


def _plugin(name: str, card: MetricCard, entry: str, overrides: Mapping[str, Any]) -> Metric:
    function = plugins.load_function(entry)
    card = MetricCard.parse(
        getattr(function, "hdrbench_card", {}) | card.model_dump(exclude_unset=True), entry
    )
    arguments, signature = card.parameters | dict(overrides), inspect.signature(function)
    pictures = sum(
        p.default is p.empty and p.name not in arguments and p.kind <= p.POSITIONAL_OR_KEYWORD
        for p in signature.parameters.values()
    )
    pictures = min(max(pictures, 1), 2)
    plugins.check_call(f"metric {name}", signature, pictures, arguments)
    code = [path.read_bytes().hex() for path in source_files(plugins.module_of(entry))]
    return Metric(
        plugins.label(name, card.parameters, overrides),
        card.summary,
        card.better,
        "meter:of_function",
        card.citation,
        card.decimals,
        needs_reference=pictures == 2,
        version=digest(code, entry.rpartition(":")[2], arguments),
        range=card.range,
        conditions=""
        if card.better
        else "not ranked, since it does not say whether higher or lower is better",
        parameters={"entry": entry, "arguments": arguments, "pictures": pictures},
    )
