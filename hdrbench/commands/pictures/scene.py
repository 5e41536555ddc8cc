"""One scene of a finished run, with its input, outputs and reference on one scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hdrbench.commands.pictures.crops import reduced
from hdrbench.core.errors import InputError, unknown
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import to_codes
from hdrbench.reporting.merging import merge
from hdrbench.reporting.summary import Summary, summaries
from hdrbench.results.folder import REFERENCE, Results
from hdrbench.results.record import JobRecord, SceneRecord, Showing

Run = Results | str | PathLike[str]
BRIGHTEST = 1e20  # times the input's white; it keeps a huge gain from making a frame infinite


def load(runs: Run | Sequence[Run]) -> Results:
    """Open one run, or merge several.

    Args:
        runs: Results, or the folders that hold them.

    Returns:
        All of their results.
    """
    given: list[Any] = list(runs) if isinstance(runs, list | tuple) else [runs]
    if not given or not all(isinstance(run, Results | str | PathLike) for run in given):
        raise InputError("give the folder of a run, which is the `out` of hdrbench.run, or its `Results`")
    loaded = [run if isinstance(run, Results) else Results.load(run) for run in given]
    return loaded[0] if len(loaded) == 1 else merge(loaded)


def sources(results: Results) -> list[Path]:
    """List the places where a new file would be taken for a scene or an output, or be pruned.

    Args:
        results: One run, or merged ones.

    Returns:
        The runs' stores, their datasets' folders, and the folders of outputs that were made elsewhere.
    """
    run = results.run
    folders = {results.folder, *(job.folder for job in run.jobs if job.folder)}
    read = [*(dataset.root for dataset in run.datasets.values()), *(m.outputs for m in run.methods.values())]
    # A card's root can be a whole project's folder, with the run in it.
    apart = [Path(path) for path in read if path and not results.folder.resolve().is_relative_to(path)]
    return [*(folder / "store" for folder in folders), *apart]


def how_to_get_pictures(methods: Iterable[str]) -> str:
    """Explain that the leaderboard has no pictures, and how to get them.

    Args:
        methods: The names of some of its rows.

    Returns:
        Two sentences.
    """
    names = list(methods)
    return (
        f"The leaderboard has only scores, and no pictures, of {', '.join(names)}. To get a method's "
        f"pictures, repeat the run with it added, as in --method {names[0]}."
    )


@dataclass(frozen=True)
class Panel:
    """One of the clips that a figure sets side by side.

    Attributes:
        title: What is printed above it.
        method: A method's label, "reference", or None for the input.
    """

    title: str
    method: str | None


@dataclass(frozen=True)
class Scene:
    """A scene of a run.

    Attributes:
        results: The run.
        dataset: The dataset's name.
        name: The scene's name.
    """

    results: Results
    dataset: str
    name: str

    @classmethod
    def find(cls, results: Results, name: str | None, dataset: str | None) -> Scene:
        """Look a scene up.

        Args:
            results: The run.
            name: The scene's name. By default, the scene whose input has the largest share of clipped pixels.
            dataset: Its dataset, which is needed only if several have a scene of that name.

        Returns:
            The scene.
        """
        scenes = [
            cls(results, searched, scene)
            for searched in dataset_names(results, dataset)
            for scene in results.run.datasets[searched].scenes
        ]
        if name is None:
            return max(scenes, key=lambda scene: scene.about.clipped or 0)
        matches = [scene for scene in scenes if scene.name == name]
        if not matches:
            raise unknown("scene", name, {scene.name for scene in scenes})
        if len(matches) > 1:
            holding = ", ".join(scene.dataset for scene in matches)
            raise InputError(f"several datasets have a scene '{name}'. Give --dataset, as one of: {holding}.")
        return matches[0]

    @property
    def about(self) -> SceneRecord:
        """What the run recorded of it."""
        return self.results.run.datasets[self.dataset].scenes[self.name]

    @cached_property
    def jobs(self) -> dict[str, JobRecord]:
        """The job of each method that was run on it, in the run's order."""
        here = (self.dataset, self.name)
        return {job.method: job for job in self.results.run.jobs if (job.dataset, job.scene) == here}

    @cached_property
    def summary(self) -> Summary:
        """The summary of its dataset, which has the metrics' headings and the cautions on methods."""
        return next(summary for summary in summaries(self.results) if summary.name == self.dataset)

    @cached_property
    def sdr(self) -> Clip:
        """Its input, as 8-bit codes."""
        return self.results.clip(self.name, dataset=self.dataset)

    @property
    def display(self) -> Showing:
        """How it was shown. The gain is the light of the input's white, in cd/m²."""
        return self._recorded(self.about.shown)

    @property
    def has_reference(self) -> bool:
        """Whether it has ground truth, which a run records by putting it on a display with limits."""
        return self.display.limits is not None or self.results.run.datasets[self.dataset].protocol.absolute

    def scored(self, method: str | None) -> Clip:
        """Open a clip as the metrics saw it.

        Args:
            method: A method's label, "reference", or None for the input.

        Returns:
            Light in cd/m², aligned and within the display's range.
        """
        return self.results.clip(self.name, method, self.dataset, as_scored=True)

    def aligned(self, method: str | None) -> Clip:
        """Open a clip with the gain that it was scored with, but with all of its range.

        Args:
            method: A method's label, "reference", or None for the input.

        Returns:
            Linear light with the input's white at 1.
        """
        if method is None:
            return self.sdr.linearised()
        clip = self.results.clip(self.name, method, self.dataset)
        if method == REFERENCE:
            return clip
        gain = self._recorded(self.jobs[method].shown).gain / self.display.gain
        limit = min(BRIGHTEST / gain, float(np.finfo(np.float32).max))
        return clip.map(lambda frame: frame.clip(-limit, limit) * np.float32(gain))

    def exposed(self, light: np.ndarray, stops: float, reduction: int = 1) -> np.ndarray:
        """Show light at an exposure, through the input's own curve and with no tone mapping.

        Args:
            light: Linear light with the input's white at 1.
            stops: The exposure. At 0, the input gets its own codes back; at -3, white is 8 times as bright.
            reduction: The factor by which to reduce the picture, in linear light.

        Returns:
            8-bit codes.
        """
        white = 2.0**-stops
        # It is clipped first, or one bright pixel would turn all that it is averaged with white.
        return to_codes(reduced(light.clip(0, white), reduction), self.sdr.sdr_curve, white)

    def _recorded(self, showing: Showing | None) -> Showing:
        if showing is not None:
            return showing
        causes = [job.failure for job in self.jobs.values() if job.failure]
        if len(causes) == len(self.jobs) > 0:
            raise InputError(f"{self.name}: every method failed on it ({causes[0]})")
        raise InputError(f"{self.results.folder}: does not record how {self.name} was shown. Repeat the run.")


def dataset_names(results: Results, dataset: str | None) -> list[str]:
    """Check a choice of dataset.

    Args:
        results: The run.
        dataset: One of its datasets, or None for all.

    Returns:
        The chosen names.
    """
    if dataset is None:
        return list(results.run.datasets)
    if dataset not in results.run.datasets:
        raise unknown("dataset", dataset, results.run.datasets)
    return [dataset]


def exposure_name(stops: float) -> str:
    """Write an exposure for a label.

    Args:
        stops: The exposure.

    Returns:
        Its sign, number and unit.

    Example:
        >>> [exposure_name(stops) for stops in (0, 1, -2.5)]
        ['0 stops', '+1 stop', '−2.5 stops']
    """
    number = f"{stops:+g}".replace("-", "−") if stops else "0"
    return f"{number} stop" if abs(stops) == 1 else f"{number} stops"
