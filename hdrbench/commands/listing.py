"""`list`: what exists, and what is ready on this machine."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.download import absent
from hdrbench.catalog.method_card import MethodCard
from hdrbench.core.errors import InputError, unknown
from hdrbench.datasets.layouts import find_scenes
from hdrbench.datasets.listing import default_root
from hdrbench.datasets.suites import SUITES
from hdrbench.methods.lookup import Readiness, find_method, named_methods, readiness
from hdrbench.metrics import CRF, METRICS, cvvdp_jod
from hdrbench.metrics.lookup import PYIQA, installed_version
from hdrbench.protocol.definitions import PROTOCOLS


class Row(NamedTuple):
    """One line of a list.

    Attributes:
        name: What to type for it.
        state: Whether it is ready, or else the one fact that matters most, such as a hash.
        summary: What it is.
    """

    name: str
    state: str
    summary: str


def section(kind: str) -> list[Row]:
    """List the things of one kind.

    Args:
        kind: "methods", "datasets", "metrics", "protocols", "suites" or "ablations".

    Returns:
        A row for each.

    Example:
        >>> section("protocols")[0].name
        'default'
    """
    if kind not in _SECTIONS:
        raise unknown("list", kind, _SECTIONS)
    return _SECTIONS[kind]()


def _ablation_names() -> list[str]:
    return [name for name, path in MethodCard.built_in().items() if path.parent.name == "ablations"]


def _methods() -> list[Row]:
    ablations = _ablation_names()
    return _method_rows(name for name in named_methods() if name not in ablations)


def _ablations() -> list[Row]:
    return _method_rows(_ablation_names())


def _method_rows(names: Iterable[str]) -> list[Row]:
    rows = []
    for name in names:
        state, summary = readiness(name), ""
        if state is not Readiness.BAD_CARD:
            card = find_method(name).card
            summary = f"{card.summary} (checked with {card.checked})" if card.checked else card.summary
        rows.append(Row(name, state, summary))
    return rows


def _datasets() -> list[Row]:
    cards = {name: DatasetCard.load(path) for name, path in DatasetCard.built_in().items()}
    return [Row(name, _dataset_state(name, card), card.summary) for name, card in cards.items()]


def _dataset_state(name: str, card: DatasetCard) -> str:
    root = default_root(name, card)
    if card.downloads:
        return "will download" if absent(card.downloads, root) else "ready"
    try:
        found = len(find_scenes(card, root, []))
    except InputError:
        return "unreadable"
    if not found:
        return "not here"
    expected = card.count or len(card.sequences)
    return "ready" if found >= expected else f"{found} of {expected}"


def _metrics() -> list[Row]:
    rows = []
    for metric in METRICS.values():
        direction = f"{metric.better} is better" if metric.better else "not ranked"
        advice = _install_advice("cvvdp") if metric is cvvdp_jod else ""
        rows.append(Row(metric.name, direction, metric.summary + advice))
    return [
        *rows,
        Row(f"{PYIQA}NAME", "", f"Any metric of pyiqa, on PU21-encoded RGB.{_install_advice('pyiqa')}"),
        Row(f"NAME{CRF}", "", "Any metric with a reference, after correcting the camera response."),
    ]


def _install_advice(package: str) -> str:
    return "" if installed_version(package) else f" (needs pip install {package})"


def _protocols() -> list[Row]:
    return [Row(protocol.name, protocol.hash, protocol.summary) for protocol in PROTOCOLS.values()]


def _suites() -> list[Row]:
    rows = []
    for suite in SUITES.values():
        tracks = ", ".join(track.name for track in suite.tracks)
        rows.append(Row(suite.name, suite.hash, f"version {suite.version}, with the tracks {tracks}"))
    return rows


_SECTIONS: dict[str, Callable[[], list[Row]]] = {
    "methods": _methods,
    "datasets": _datasets,
    "metrics": _metrics,
    "protocols": _protocols,
    "suites": _suites,
    "ablations": _ablations,
}
