"""The leaderboard: the built-in methods' scores on each scene of the suite, which ship with the package.

Each method has one JSON file. A stored score joins a run's results only if the suite's version, the scene's
identity and the metric's version are all the run's own.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import Field

from hdrbench.catalog.cards import BUILT_IN
from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import reading
from hdrbench.datasets.suites import OPEN
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import DatasetRecord, MethodRecord, Record

FOLDER = BUILT_IN / "reports" / "leaderboard"
# Its scenes are among those of the track `clean`, so it shares that track's stored scores.
HEADLINE_DATASET = "polyhaven"

Row = tuple[str, str, str, str, float, str]  # of scores.csv


class StoredScene(Record):
    """One method's scores on one scene.

    Attributes:
        track: The track that it was scored in.
        scene: The scene's name.
        scores: The value of each metric that was computed. None means that it is undefined there.
    """

    track: str
    scene: str
    scores: dict[str, float | None] = Field(default_factory=dict)


class Entry(Record):
    """All that the leaderboard holds about one method.

    Attributes:
        suite_hash: The hash of the suite that it was scored on.
        method: Its card, with the parameters and weights that it ran with.
        versions: The versions of hdrbench and its libraries, in the last run that renewed it.
        metrics: The version of each metric.
        scenes: Its scores, by the identity of the scene.
    """

    suite_hash: str
    method: MethodRecord
    versions: dict[str, str] = Field(default_factory=dict)
    metrics: dict[str, int | str] = Field(default_factory=dict)
    scenes: dict[str, StoredScene] = Field(default_factory=dict)

    def save(self, name: str, folder: Path) -> None:
        """Write the method's file.

        Args:
            name: The method's name.
            folder: The leaderboard's folder.
        """
        folder.mkdir(parents=True, exist_ok=True)
        write_texts(folder, {f"{name}.json": self.model_dump_json(indent=1, exclude_defaults=True) + "\n"})


def load_leaderboard(folder: Path | None = None) -> dict[str, Entry]:
    """Read the entries that were scored on this version of the suite.

    Args:
        folder: The leaderboard's folder. By default, the one that ships with the package.

    Returns:
        The entries, by the method's name.
    """
    entries = {}
    for path in sorted((folder or FOLDER).glob("*.json")):
        with reading(path, ValueError, problem="not an entry of the leaderboard"):
            entries[path.stem] = Entry.model_validate_json(path.read_bytes())
    suite_hash = OPEN.hash
    return {name: entry for name, entry in entries.items() if entry.suite_hash == suite_hash}


def has_leaderboard(name: str, dataset: DatasetRecord) -> bool:
    """Test whether a dataset of a run is one that the leaderboard covers.

    Args:
        name: The dataset's name in the run.
        dataset: Its record.

    Returns:
        Whether it is a track of this version of the suite, or `polyhaven`.
    """
    if dataset.swept:
        return False
    return dataset.suite.hash == OPEN.hash if dataset.suite else name == HEADLINE_DATASET


def with_leaderboard(results: Results, folder: Path | None = None) -> Results:
    """Add the stored scores of the methods that a run did not score itself.

    A method gets a metric's scores for all of a dataset's scenes or for none, so that every mean is over the
    same scenes. Other camera settings, fewer frames or other files change a scene's identity, and then a note
    says why there are no stored scores.

    Args:
        results: A run's results.
        folder: The leaderboard's folder. By default, the one that ships with the package.

    Returns:
        The results with the stored rows, whose methods are marked with `from_leaderboard`.
    """
    covered = [name for name, dataset in results.run.datasets.items() if has_leaderboard(name, dataset)]
    if not covered:
        return results
    run = results.run.model_copy(deep=True)
    entries = {name: entry for name, entry in load_leaderboard(folder).items() if name not in run.methods}
    rows: list[Row] = []
    for name in covered:
        found = [row for method, entry in entries.items() for row in _rows(results, name, method, entry)]
        if entries and not found:
            note = "The leaderboard is left out: it has no scores for these frames, settings and metrics."
            run.datasets[name].notes = [*run.datasets[name].notes, note]
        rows += found
    stored = pd.DataFrame(rows, columns=[*NAMES, "value", "status"])
    for method in stored.method.unique():
        run.methods[method] = entries[method].method.model_copy(update={"from_leaderboard": True})
    scores = pd.concat([results.scores, stored], ignore_index=True) if rows else results.scores
    return replace(results, run=run, scores=scores)


def _rows(results: Results, dataset: str, method: str, entry: Entry) -> Iterator[Row]:
    scenes = results.run.datasets[dataset].scenes
    stored = {name: entry.scenes.get(scene.identity or "") for name, scene in scenes.items()}
    scores = {name: scene.scores if scene else {} for name, scene in stored.items()}
    for metric, record in results.run.metrics.items():
        if entry.metrics.get(metric) != record.version or any(metric not in held for held in scores.values()):
            continue
        for scene, held in scores.items():
            value = held[metric]
            if value is None:
                yield dataset, scene, method, metric, math.nan, "undefined"
            else:
                yield dataset, scene, method, metric, value, "ok"
