"""`references.bib`: an entry for every method, metric, dataset and protocol of some results."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.method_card import MethodCard
from hdrbench.metrics import METRICS
from hdrbench.metrics.base import CRF
from hdrbench.reporting.latex import escaped
from hdrbench.results.record import DatasetRecord, RunRecord

CATALOGUE = Path(__file__).with_name("references.bib")
OWN_KEY = "hdrbench"
ENTRY_KEY = re.compile(r"@\s*(?!string|comment|preamble)\w+\s*[{(]\s*([^\s,]+)\s*,", re.IGNORECASE)


@dataclass(frozen=True)
class _Credit:
    """What a card says about the origin of one thing that a run used."""

    kind: str
    name: str
    citation: str
    bibtex: str = ""
    is_built_in: bool = False


@dataclass(frozen=True)
class _Work:
    """An entry of the catalogue."""

    bibtex: str
    title: str
    cited_as: tuple[str, ...]

    def is_meant_by(self, citation: str) -> bool:
        return _letters(self.title) in _letters(citation) or citation.rstrip(". ").endswith(self.cited_as)


def bibliography(run: RunRecord) -> str:
    """Write the references of everything that some results used.

    A card's own `bibtex` is taken as it is. Otherwise its `citation` is looked up among the published
    works that hdrbench knows, and what is not found there is quoted as it stands, with nothing added.

    Args:
        run: The record of one run, or of merged ones.

    Returns:
        BibTeX. Comments at its top give the keys to cite for each method, metric and dataset.
    """
    title = "hdrbench: a benchmark suite for inverse tone mapping"
    own = _misc(OWN_KEY, title=title, note=f"Version {run.versions['hdrbench']}")
    entries = {OWN_KEY: own}
    index = []
    for credit in _credits(run):
        keys = []
        for entry in _entries_of(credit, own, entries):
            own_keys = ENTRY_KEY.findall(entry)
            # BibTeX refuses a repeated key, in either case.
            entries.setdefault(own_keys[0].lower(), entry)
            keys += own_keys
        cited = ", ".join(dict.fromkeys(keys)) or "its card gives no citation"
        # BibTeX has no comments of its own, and would start an entry at any @.
        index.append(" ".join(f"% {credit.kind} {credit.name}: {cited}".replace("@", " at ").split()))
    return "\n".join(dict.fromkeys(index)) + "\n\n" + "\n\n".join(entries.values()) + "\n"


def _credits(run: RunRecord) -> Iterator[_Credit]:
    methods, datasets = MethodCard.built_in(), DatasetCard.built_in()
    for label, method in run.methods.items():
        name = method.name or label
        # Parameters, or the run that it came from, may follow a method's name.
        is_built_in = re.split(r"\(| \[", name)[0] in methods
        yield _Credit("method", name, method.citation, method.bibtex, is_built_in)
    for name, metric in run.metrics.items():
        yield _Credit(
            "metric", name, metric.citation, metric.bibtex, metric.name.removesuffix(CRF) in METRICS
        )
    for label, dataset in run.datasets.items():
        name = dataset.name or label
        is_built_in = name in datasets or dataset.suite is not None
        yield _Credit("dataset", name, _dataset_citation(name, dataset), dataset.bibtex, is_built_in)
        for source, citation in dataset.sources.items():
            yield _Credit("dataset", source, citation, is_built_in=source in datasets)
        protocol = dataset.protocol.name.partition("(")[0]
        if paper := _catalogue().get(protocol):  # a paper's protocol is named as its entry is
            yield _Credit("protocol", protocol, "", paper.bibtex)


def _dataset_citation(name: str, dataset: DatasetRecord) -> str:
    """A record written by 0.3.0 has no citation, so it takes that of the built-in card."""
    card = DatasetCard.built_in().get(name)
    if card and "citation" not in dataset.model_fields_set:
        return DatasetCard.load(card).citation
    return dataset.citation


def _entries_of(credit: _Credit, own: str, earlier: Mapping[str, str]) -> Iterator[str]:
    """The entries to cite for one thing. `own` is hdrbench's, for what has no other source."""
    if ENTRY_KEY.search(credit.bibtex):
        yield credit.bibtex.strip()
        return
    # A `bibtex` that is not an entry is quoted like any other words.
    parts = [part.strip() for part in f"{credit.citation};{credit.bibtex}".split(";") if part.strip()]
    unknown = []
    for part in parts:
        works = [work.bibtex for work in _catalogue().values() if work.is_meant_by(part)]
        yield from works
        if re.match(r"ours\b", part, re.IGNORECASE) and credit.is_built_in:
            yield own
        elif not works:
            unknown.append(part)
    if unknown:
        yield _quoted(credit, "; ".join(unknown), earlier)
    elif credit.is_built_in and not parts:
        yield own


def _quoted(credit: _Credit, citation: str, earlier: Mapping[str, str]) -> str:
    """Names that differ only in signs or in another script would share a key, so later ones get a number."""
    stem = re.sub(r"[^a-z0-9]+", "-", f"{credit.kind} {credit.name}".lower()).strip("-")
    key, number = stem, 1
    while True:
        entry = _misc(key, title=credit.name, howpublished=citation)
        if earlier.get(key) in (None, entry):
            return entry
        number += 1
        key = f"{stem}-{number}"


def _misc(key: str, **fields: str) -> str:
    """An entry with no author, which BibTeX sorts by its `key` field. Inner braces keep the capitals."""
    lines = [f"  {name} = {{{{{escaped(text)}}}}}," for name, text in fields.items()]
    return "\n".join([f"@misc{{{key},", f"  key = {{{key}}},", *lines, "}"])


@cache
def _catalogue() -> dict[str, _Work]:
    """The known works by key. A blank line ends each, and its "Cited as" lines come before it."""
    works = {}
    for block in CATALOGUE.read_text("utf-8").split("\n\n"):
        if start := ENTRY_KEY.search(block):
            [title] = re.findall(r"^  title = (.*)", block, re.MULTILINE)
            cited_as = tuple(re.findall(r"^% Cited as: (.*)", block, re.MULTILINE))
            works[start[1]] = _Work(block[start.start() :].strip(), title, cited_as)
    return works


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
