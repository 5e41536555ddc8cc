"""What exists, and what is ready on this machine."""

from hdrbench.cards import DatasetCard, MethodCard
from hdrbench.catalog import find_method
from hdrbench.datasets.layouts import find_scenes
from hdrbench.datasets.listing import default_root
from hdrbench.errors import InputError
from hdrbench.metrics import CRF, METRICS, cvvdp_jod
from hdrbench.metrics.lookup import PYIQA, installed_version
from hdrbench.protocol import PROTOCOLS

Row = tuple[str, str, str]  # name, state and summary


def methods() -> list[Row]:
    cards = {name: MethodCard.load(path) for name, path in MethodCard.built_in().items()}

    def state(name: str) -> str:
        weights = find_method(name).weights
        return (
            "no weights"
            if weights and not weights.exists()
            else "ready, slow"
            if cards[name].cost
            else "ready"
        )

    return [(name, state(name), card.summary) for name, card in cards.items()]


def datasets() -> list[Row]:
    cards = {name: DatasetCard.load(path) for name, path in DatasetCard.built_in().items()}
    return [(name, _state(name, card), card.summary) for name, card in cards.items()]


def _state(name: str, card: DatasetCard) -> str:
    root = default_root(name, card)
    if card.downloads:
        return (
            "ready"
            if all((root / download.file).exists() for download in card.downloads)
            else "will download"
        )
    try:
        held = len(find_scenes(card, root, []))
    except InputError:
        return "unreadable"
    whole = card.count or len(card.sequences)
    return "not here" if not held else "ready" if held >= whole else f"{held} of {whole}"


def metrics() -> list[Row]:
    def needs(extra: str) -> str:
        return "" if installed_version(extra) else f' (needs pip install ".[{extra}]")'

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


SECTIONS = {section.__name__: section for section in (methods, datasets, metrics, protocols)}
