"""What exists, and what is ready on this machine."""

from collections.abc import Iterable

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.download import absent
from hdrbench.catalog.method_card import MethodCard
from hdrbench.core.errors import InputError
from hdrbench.datasets.layouts import find_scenes
from hdrbench.datasets.listing import default_root
from hdrbench.methods.lookup import find_method, named_methods, readiness
from hdrbench.metrics import CRF, METRICS, cvvdp_jod
from hdrbench.metrics.lookup import PYIQA, installed_version
from hdrbench.protocol.definitions import PROTOCOLS

Row = tuple[str, str, str]  # name, state and summary


def methods() -> list[Row]:
    apart = _ablations()
    return _methods(name for name in named_methods() if name not in apart)


def ablations() -> list[Row]:
    return _methods(_ablations())


def _ablations() -> list[str]:
    return [name for name, path in MethodCard.built_in().items() if path.parent.name == "ablations"]


def _methods(names: Iterable[str]) -> list[Row]:
    rows = []
    for name in names:
        state = readiness(name)
        card = None if state == "bad card" else find_method(name).card
        checked = f" (checked with {card.checked})" if card and card.checked else ""
        rows.append((name, state, card.summary + checked if card else ""))
    return rows


def datasets() -> list[Row]:
    cards = {name: DatasetCard.load(path) for name, path in DatasetCard.built_in().items()}
    return [(name, _state(name, card), card.summary) for name, card in cards.items()]


def _state(name: str, card: DatasetCard) -> str:
    root = default_root(name, card)
    if card.downloads:
        return "will download" if absent(card.downloads, root) else "ready"
    try:
        held = len(find_scenes(card, root, []))
    except InputError:
        return "unreadable"
    whole = card.count or len(card.sequences)
    return "not here" if not held else "ready" if held >= whole else f"{held} of {whole}"


def metrics() -> list[Row]:
    def needs(extra: str) -> str:
        return "" if installed_version(extra) else f" (needs pip install {extra})"

    rows = [
        (
            m.name,
            f"{m.better} is better" if m.better else "not ranked",
            m.summary + needs("cvvdp") * (m is cvvdp_jod),
        )
        for m in METRICS.values()
    ]
    return [
        *rows,
        (f"{PYIQA}NAME", "", f"any metric of pyiqa, on PU21-encoded RGB{needs('pyiqa')}"),
        (f"NAME{CRF}", "", "any metric with a reference, after correcting the camera response"),
    ]


def protocols() -> list[Row]:
    return [(protocol.name, protocol.hash, protocol.summary) for protocol in PROTOCOLS.values()]


SECTIONS = {section.__name__: section for section in (methods, datasets, metrics, protocols, ablations)}
