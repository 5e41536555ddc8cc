"""Each scene's pictures and curves for the report page, and the choice of those that fit into one file."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import zip_longest
from typing import Any

import numpy as np

from hdrbench.reporting.summary import Summary
from hdrbench.results import previews
from hdrbench.results.folder import Results
from hdrbench.results.record import JobRecord, SceneRecord

# With these, a page stays under 45 MB, since base 64 adds a third to the pictures.
PICTURE_BYTES, CURVE_POINTS = 24_000_000, 1_000_000
CURVE_DECIMALS = 2  # beyond those that are shown, so that a nearly flat curve keeps its shape
POSTER_BYTES = 4_000  # a generous estimate of one poster
MOST_FOR_POSTERS = 0.5  # the share of the budget that is kept from the scenes which are shown in full

Place = tuple[int, int]  # the index of a dataset, and that of one of its scenes
Data = dict[str, Any]


class Extent(Enum):
    """How much of a scene's previews a page holds."""

    WHOLE = auto()
    POSTER = auto()
    NOTHING = auto()


def telling_first(summary: Summary) -> list[str]:
    """Order a dataset's scenes by how much they tell about the methods.

    Args:
        summary: The dataset's summary.

    Returns:
        Its scenes, from the one on which the ranked methods' leading scores spread the most.
    """
    spreads = {}
    if lead := summary.leading:
        scores = lead.values[[method for method in lead.values if summary.rows[method].ranked]]
        spreads = scores.replace([np.inf, -np.inf], np.nan).std(axis=1).fillna(0).to_dict()
    return sorted(summary.dataset.scenes, key=lambda scene: -spreads.get(scene, 0))


def preview_bytes(results: Results, entries: Iterable[JobRecord | SceneRecord]) -> int:
    """Measure some previews.

    Args:
        results: The results that they belong to.
        entries: Jobs and scenes.

    Returns:
        The total size of those files that exist.
    """
    return sum(path.stat().st_size for path in map(results.preview, entries) if path and path.is_file())


class Scenes:
    """The scenes of some results, with what the page loads only when one of them is opened."""

    def __init__(self, results: Results, found: Sequence[Summary]) -> None:
        """Index the jobs and the scores of single frames.

        Args:
            results: One run, or merged ones.
            found: The summaries of its datasets.
        """
        self._results, self._found = results, found
        self._jobs = {(job.dataset, job.scene, job.method): job for job in results.run.jobs}
        self._curve_rows = results.frames.groupby(["dataset", "scene", "metric", "method"]).indices

    def within_budget(self) -> Iterator[tuple[Place, Data]]:
        """Give each scene's place and `details`, with as many pictures and curves as one file can hold.

        The most telling scenes of each dataset are whole. Others have one small frame, or nothing.
        """
        sizes = {place: preview_bytes(self._results, self._entries(place)) for place in self._by_priority()}
        room, kept_back = PICTURE_BYTES, 0.0
        if sum(sizes.values()) > room:
            pictures = sum(len(self._entries(place)) + 2 for place in sizes)  # a scene's own has three
            kept_back = min(pictures * POSTER_BYTES, MOST_FOR_POSTERS * room)
        curve_share = CURVE_POINTS / max(1, len(self._results.frames))
        reduced = []
        for place, size in sizes.items():
            if size == 0 or size <= room - kept_back:
                room -= size
                yield place, self.details(place, Extent.WHOLE, curve_share)
            else:
                reduced.append(place)
        for place in reduced:
            details = self.details(place, Extent.POSTER, curve_share)
            if details["bytes"] > room:
                details = self.details(place, Extent.NOTHING, curve_share)
            room -= details["bytes"]
            yield place, details

    def details(self, place: Place, extent: Extent = Extent.WHOLE, curve_share: float = 1.0) -> Data:
        """Gather one scene's pictures, curves and failures.

        Args:
            place: The scene.
            extent: How much of its previews to include.
            curve_share: The share of the metrics, from the first, whose curves are included.

        Returns:
            The data, for `as_json`. Its lists follow the order of the dataset's methods and metrics.
        """
        summary, name = self._named(place)
        jobs = [self._jobs.get((summary.name, name, method)) for method in summary.rows]
        own, *outputs = (self._read(entry, extent) for entry in (summary.dataset.scenes[name], *jobs))
        of_scene = {kind: _track(own, kind, extent) for kind in ("input", "reference", "clipped")}
        of_jobs = {kind: [_track(arrays, kind, extent) for arrays in outputs] for kind in ("output", "error")}
        tracks = [*of_scene.values(), *of_jobs["output"], *of_jobs["error"]]
        return {
            **of_scene,
            "outputs": of_jobs["output"],
            "errors": of_jobs["error"],
            "reduced": extent is not Extent.WHOLE,
            "bytes": sum(track["bytes"] for track in tracks if track),
            "failures": [job.failure if job else None for job in jobs],
            "curves": self._curves(summary, name, curve_share),
        }

    def _named(self, place: Place) -> tuple[Summary, str]:
        summary = self._found[place[0]]
        return summary, list(summary.dataset.scenes)[place[1]]

    def _entries(self, place: Place) -> list[JobRecord | SceneRecord]:
        summary, name = self._named(place)
        jobs = (self._jobs.get((summary.name, name, method)) for method in summary.rows)
        return [summary.dataset.scenes[name], *filter(None, jobs)]

    def _by_priority(self) -> list[Place]:
        """The datasets take turns, so that each has its most telling scenes in full."""
        queues = []
        for number, summary in enumerate(self._found):
            indices = {name: index for index, name in enumerate(summary.dataset.scenes)}
            queues.append([(number, indices[name]) for name in telling_first(summary)])
        return [place for turn in zip_longest(*queues) for place in turn if place]

    def _read(self, entry: JobRecord | SceneRecord | None, extent: Extent) -> dict[str, np.ndarray]:
        if entry is None or extent is Extent.NOTHING:
            return {}
        return previews.read(self._results.preview(entry))

    def _curves(self, summary: Summary, scene: str, share: float) -> list[list[Any] | str | None]:
        """For each metric, each method's values by frame. None if it has none, and "omitted" to save room."""
        framed = [
            column.metric
            for column in summary.columns
            if any(
                (summary.name, scene, column.metric, method) in self._curve_rows for method in summary.rows
            )
        ]
        included = framed[: max(1, int(share * len(framed)))]
        curves: list[list[Any] | str | None] = []
        for column in summary.columns:
            if column.metric in included:
                keys = [(summary.name, scene, column.metric, method) for method in summary.rows]
                curves.append([self._curve(key, column.about.decimals) for key in keys])
            else:
                curves.append("omitted" if column.metric in framed else None)
        return curves

    def _curve(self, key: tuple[str, str, str, str], decimals: int) -> list[float] | None:
        if (rows := self._curve_rows.get(key)) is None:
            return None
        numbers = self._results.frames.frame.to_numpy()[rows].astype(int)
        curve = np.full(numbers.max() + 1, np.nan)
        curve[numbers] = self._results.frames.value.to_numpy()[rows]
        return curve.round(decimals + CURVE_DECIMALS).tolist()


def _track(arrays: dict[str, np.ndarray], kind: str, extent: Extent) -> Data | None:
    """One kind of picture in a preview, as a video or as JPEG files. None if it has none."""
    numbers = arrays["frames"].tolist() if "frames" in arrays else []
    if extent is Extent.WHOLE and (video := arrays.get(f"{kind}-video")) is not None:
        packets = arrays[f"{kind}-packets"].tolist()
        return {
            "frames": numbers[: len(packets)],
            "video": _base64(video),
            "packets": packets,
            "size": arrays["size"].tolist(),
            "poster": _track(arrays, kind, Extent.POSTER),  # for a browser that cannot decode the video
            "bytes": video.size,
        }
    files = {number: arrays[f"{kind}-{number}"] for number in numbers if f"{kind}-{number}" in arrays}
    if extent is Extent.POSTER and numbers:
        middle = numbers[len(numbers) // 2]
        poster = arrays.get(f"{kind}-poster", files.get(middle))  # 0.3.0 stored no posters
        files = {} if poster is None else {middle: poster}
    if not files:
        return None
    jpegs = [_base64(file) for file in files.values()]
    return {"frames": list(files), "jpegs": jpegs, "bytes": sum(file.size for file in files.values())}


def _base64(content: np.ndarray) -> str:
    return b64encode(content.tobytes()).decode()
