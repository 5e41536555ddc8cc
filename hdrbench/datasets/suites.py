"""Suites: named, frozen sets of tracks, on which every method is scored alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import digest
from hdrbench.datasets import Dataset, Scene, SuiteVersion
from hdrbench.datasets.listing import default_root, matches, stated_scenes
from hdrbench.datasets.lookup import load_dataset
from hdrbench.protocol.definitions import find_protocol

HASH_LENGTH = 12


@dataclass(frozen=True)
class Part:
    """What a track takes from one built-in dataset.

    Attributes:
        dataset: The dataset's name.
        frames: If given, only so many of each clip's first frames.
        longest_side: If given, its frames are reduced to fit this size.
    """

    dataset: str
    frames: int | None = None
    longest_side: int | None = None

    @cached_property
    def card(self) -> DatasetCard:
        """The dataset's card, with this part's reduction."""
        card = DatasetCard.load(DatasetCard.built_in()[self.dataset])
        return card.model_copy(update={"longest_side": self.longest_side or card.longest_side})


@dataclass(frozen=True)
class Track:
    """Scenes that are scored under one protocol, in one table.

    Attributes:
        name: Its name, which results give as the dataset's.
        summary: What it tests.
        protocol: The name of its protocol.
        parts: Where its scenes come from.
        quick: The scenes of its quick subset.
    """

    name: str
    summary: str
    protocol: str
    parts: tuple[Part, ...]
    quick: tuple[str, ...]

    def identities(self) -> dict[str, str | None]:
        """Return the identity of each of its scenes, by name. It needs only the cards, and no file."""
        protocol = find_protocol(self.protocol)
        identities = {}
        for part in self.parts:
            card = part.card
            for name in stated_scenes(card):
                identities[name] = Scene(self.name, name, card, frames=part.frames).identity(protocol)
        return identities


@dataclass(frozen=True)
class Suite:
    """Tracks and metrics that are frozen together.

    Attributes:
        name: What `--suite` calls it.
        version: Raised with any change to its scenes or protocols.
        tracks: Its tracks.
        metrics: The metrics that a run of it computes by default, and that its leaderboard holds.
    """

    name: str
    version: int
    tracks: tuple[Track, ...]
    metrics: tuple[str, ...]

    @cached_property
    def hash(self) -> str:
        """A short hash of every scene's files, how they are read, the protocols and the quick subsets."""
        return digest([(track.name, track.identities(), track.quick) for track in self.tracks])[:HASH_LENGTH]

    def datasets(
        self,
        tracks: Sequence[str] = (),
        quick: bool = False,
        patterns: Sequence[str] = (),
        frames: int | None = None,
    ) -> list[Dataset]:
        """Make a dataset of each track, and download the files that are missing.

        Args:
            tracks: The names of the tracks to take. An empty list takes all.
            quick: Whether to take only each track's quick subset.
            patterns: Names or shell patterns of the scenes to take. A track that has none is left out.
            frames: If given, only so many of each clip's first frames are used.

        Returns:
            The datasets, in the suite's order. The `own_protocol` of each one's card is the track's.
        """
        known = [track.name for track in self.tracks]
        if strangers := [name for name in tracks if name not in known]:
            raise unknown("track", strangers[0], known)
        version = SuiteVersion(self.name, self.version, self.hash, quick)
        wanted = [track for track in self.tracks if not tracks or track.name in tracks]
        datasets = [_as_dataset(track, version, patterns, frames) for track in wanted]
        if not any(dataset.scenes for dataset in datasets):
            where = ", ".join(track.name for track in wanted)
            subset = "the quick subset of " if quick else ""
            raise InputError(f"--scene {patterns[0]} matches no scene of {subset}{where}")
        return [dataset for dataset in datasets if dataset.scenes]


def _as_dataset(track: Track, suite: SuiteVersion, patterns: Sequence[str], frames: int | None) -> Dataset:
    everything = list(track.identities())
    chosen = [name for name in (track.quick if suite.quick else everything) if matches(name, patterns)]
    parts, notes = [], []
    for part in track.parts:
        card = part.card
        if names := [name for name in stated_scenes(card) if name in chosen]:
            limit = min(filter(None, (part.frames, frames)), default=None)
            dataset = load_dataset(part.dataset, card, default_root(part.dataset, card), names, limit)
            parts.append(dataset)
            notes += [f"{part.dataset}: {note}" for note in dataset.notes if note not in dataset.coverage]
    if len(chosen) < len(everything):
        subset = "The quick subset" if suite.quick else "Part"
        size = f"{len(chosen)} of its {len(everything)} scenes"
        notes.insert(0, f"{subset} of {track.name}, {size}: {', '.join(chosen)}.")
    scenes = tuple(replace(scene, dataset=track.name) for part in parts for scene in part.scenes)
    card = DatasetCard(summary=track.summary, protocol=track.protocol, split="test")
    return Dataset(track.name, card, None, scenes, tuple(notes), suite, tuple(parts))


HDR_SCENES = (
    Part("polyhaven"),
    Part("polyhaven-extra"),
    Part("phone-hdr", frames=16, longest_side=480),
    Part("openexr-stills"),
)
QUICK_HDR_SCENES = ("empty_warehouse_01_1k", "hansaplatz_1k", "desks_av1_hdr10p", "Bonita", "Desk")

OPEN = Suite(
    name="open",
    version=1,
    tracks=(
        Track(
            "clean",
            "The papers' camera: a known gamma and a hard clip",
            "default",
            HDR_SCENES,
            QUICK_HDR_SCENES,
        ),
        Track(
            "wild",
            "The same scenes through unknown tone curves, with noise and compression",
            "wild",
            HDR_SCENES,
            QUICK_HDR_SCENES,
        ),
        Track(
            "photos",
            "Phones' own SDR against their own HDR",
            "absolute",
            (Part("phone-photos"),),
            ("desert_palms", "fountain_night", "night_highrise"),
        ),
        Track(
            "graphics",
            "Titles, subtitles, slides and cartoons, which must stay as they are",
            "absolute",
            (Part("graphics"),),
            ("title_on_black", "cut", "slide"),
        ),
    ),
    metrics=(
        "pu21_psnr",
        "pu21_psnr_clipped",
        "pu21_psnr_crf",
        "pu21_ssim",
        "hdrvdp3",
        "delta_e_itp",
        "flicker",
    ),
)
SUITES = {OPEN.name: OPEN}


def find_suite(name: str) -> Suite:
    """Look up a built-in suite.

    Args:
        name: Its name, such as "open".

    Returns:
        The suite.

    Example:
        >>> [track.name for track in find_suite("open").tracks]
        ['clean', 'wild', 'photos', 'graphics']
    """
    if name not in SUITES:
        raise unknown("suite", name, SUITES)
    return SUITES[name]
