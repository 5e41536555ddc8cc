"""The file of scores that `check` holds a run to."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import NonNegativeFloat

from hdrbench.catalog.method_card import Spread
from hdrbench.core.errors import InputError, reading
from hdrbench.core.settings import Settings
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import RunRecord

FORMAT = 1
Tolerances = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]  # one for each kind of Spread
# By the start of a metric's name.
TOLERANCES: dict[str, Tolerances] = {
    "pu21_psnr": (0.002, 0.05, 1.5),
    "psnr": (0.002, 0.05, 1.5),
    "pu21_pique": (0.2, 0.5, 2.0),
    "hdrvdp2": (0.03, 0.1, 1.5),
    "hdrvdp3": (0.001, 0.01, 0.15),
    "smoothness": (0.01, 0.05, 1.0),
    "flicker": (0.001, 0.005, 0.1),
    "dr_error": (0.005, 0.02, 0.3),
}
LAST_DIGITS = 1, 3, 50  # for any other metric, in units of the last digit that tables print


class Baseline(Settings):
    """A run's scores, with what is needed to judge and explain a change in them.

    Attributes:
        format: The version of the file's format.
        protocols: The hash of each dataset's protocol.
        tolerances: For each metric, how far a score may move under each kind of spread.
        spreads: For each method, which of those it is allowed.
        facts: The versions and settings that could explain a drift.
        scores: Each dataset, scene, method and metric, with the value as text, which can be inf or nan.
    """

    format: int
    protocols: dict[str, str]
    tolerances: dict[str, Tolerances]
    spreads: dict[str, Spread]
    facts: dict[str, Any]
    scores: list[tuple[str, str, str, str, str]]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a baseline.

        Args:
            path: Its JSON file.

        Returns:
            The baseline.

        Raises:
            InputError: If the file is not a whole baseline, or comes from a later release.
        """
        with reading(path, ValueError, KeyError, TypeError, problem="is not a baseline"):
            values = json.loads(path.read_bytes())
            if values["format"] > FORMAT:
                raise InputError(f"{path}: has format {values['format']}, from a later hdrbench. Upgrade it.")
            baseline = cls.parse(values, path)
            metrics = {metric for *_, metric in baseline.values}
        if lacking := sorted(metrics - baseline.tolerances.keys()):
            raise InputError(f"{path}: has no tolerances for {', '.join(lacking)}")
        return baseline

    @classmethod
    def of(cls, results: Results) -> Self:
        """Make a baseline with the default tolerances.

        Args:
            results: A run.

        Returns:
            The scores that it measured. Failed scores, and the leaderboard's stored ones, are left out.
        """
        run, scores = results.run, results.scores
        measured = {name: method for name, method in run.methods.items() if not method.from_leaderboard}
        done = scores[(scores.status != "failed") & scores.method.isin(list(measured))]
        rows = done[NAMES].assign(value=done.value.map("{:.9g}".format))
        return cls(
            format=FORMAT,
            protocols={name: dataset.protocol.hash for name, dataset in run.datasets.items()},
            tolerances={name: _tolerances(name, metric.decimals) for name, metric in run.metrics.items()},
            spreads={name: method.spread for name, method in measured.items()},  # type: ignore[misc]
            facts=dict(_facts(run)),
            scores=list(rows.itertuples(index=False, name=None)),
        )

    @property
    def values(self) -> dict[tuple[str, str, str, str], float]:
        """Each score by its dataset, scene, method and metric."""
        return {row[:4]: float(row[4]) for row in self.scores}

    @property
    def is_empty(self) -> bool:
        """Whether it has no defined score, so that any run would pass."""
        return all(map(math.isnan, self.values.values()))

    def tolerance(self, method: str, metric: str) -> float:
        """Look up how far a score may move.

        Args:
            method: The method's name.
            metric: The metric's name.

        Returns:
            The largest change in either direction, in the metric's unit.
        """
        return self.tolerances[metric][get_args(Spread).index(self.spreads.get(method, "rounding"))]

    def text(self) -> str:
        """Write the file's content, with a score on each line so that its diff can be read."""
        head = json.dumps(self.model_dump(exclude={"scores"}), indent=1, ensure_ascii=False)
        left_open = head.removesuffix("\n}")
        rows = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in self.scores)
        return f'{left_open},\n "scores": [\n{rows}\n ]\n}}\n'


def _tolerances(metric: str, decimals: int) -> Tolerances:
    for start, tolerances in TOLERANCES.items():
        if metric.startswith(start):
            return tolerances
    rounding, thresholds, training = (digits / 10**decimals for digits in LAST_DIGITS)
    return rounding, thresholds, training


def _facts(run: RunRecord) -> Iterator[tuple[str, Any]]:
    yield from _flattened("version", run.versions)
    yield from {"platform": run.platform, "seed": run.settings.seed, "frames": run.settings.frames}.items()
    yield "device", sorted({job.device for job in run.jobs if job.device})
    yield "threads", sorted({job.threads for job in run.jobs if job.threads})
    for name, dataset in run.datasets.items():
        protocol = dataset.protocol.model_dump(mode="json", include={"name", "camera", "display"})
        yield from _flattened(f"protocol.{name}", protocol)
    for name, method in run.methods.items():
        if not method.from_leaderboard:
            identity = method.model_dump(mode="json", include={"fingerprint", "parameters"})
            yield from _flattened(f"method.{name}", identity)
    for name, metric in run.metrics.items():
        yield f"metric.{name}.version", metric.version


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The values within nested dictionaries, by their dotted keys."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(f"{key}.{name}", item)
    else:
        yield key, value
