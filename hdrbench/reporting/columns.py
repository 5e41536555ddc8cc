"""What one metric's scores on one dataset come to: means, ranks and differences from a baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from hdrbench.metrics import METRICS
from hdrbench.metrics.base import CRF
from hdrbench.reporting.stats import MIN_SCENES, Comparison, compare, half_interval
from hdrbench.results.record import MetricRecord

DEFAULT_VERSUS = "linear"
ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
NO_VALUE = "–"
# Two scores are tied if they differ by no more than the metric's precision, plus this share of their median.
RELATIVE_ROUNDING = 1e-6


class Gap(StrEnum):
    """Why a method has no mean in a column. The value is what its cell shows."""

    FAILED = "failed"  # the method, or this metric on its output, failed on some scene
    UNDEFINED = "undefined"  # it has no usable score on a scene where another method has one
    PARTIAL = "partial"  # it was run on only some of the scenes


@dataclass(frozen=True)
class Difference:
    """A method's scores minus the baseline's, scene by scene, in the metric's unit.

    Attributes:
        mean: The mean difference. It is positive for a higher score, whichever direction is better.
        interval: Half of its 95% confidence interval, with no correction. NaN with too few scenes.
        wins: The number of scenes on which the method is better.
        ties: The number on which the two differ only by rounding.
        losses: The number on which the method is worse: the scenes that it harms.
        worst_scene: The scene on which it loses the most, or gains the least.
        worst: The difference on that scene.
    """

    mean: float
    interval: float
    wins: int
    ties: int
    losses: int
    worst_scene: str
    worst: float


@dataclass
class Standing:
    """One method's result in one column.

    Attributes:
        mean: Its mean over the column's scenes.
        interval: Half of the mean's 95% confidence interval. NaN with too few scenes.
        place: 1 for the best mean as printed, 2 for the next, and so on. 0 if it is not ranked.
        ranks: The best and the worst rank that the corrected tests allow, or None if it was not tested.
        difference: Its difference from the baseline. None for the baseline itself, for a metric with no
            direction, and where either of them has no finite mean.
    """

    mean: float
    interval: float
    place: int = 0
    ranks: tuple[int, int] | None = None
    difference: Difference | None = None

    @property
    def rank_range(self) -> str:
        """The ranks as tables print them, such as "1" or "2–4". Empty if the method was not tested."""
        if self.ranks is None:
            return ""
        best, worst = self.ranks
        return str(best) if best == worst else f"{best}–{worst}"


@dataclass
class Column:
    """All methods' results for one metric on one dataset.

    Attributes:
        metric: The metric's name in the results.
        about: Its direction, decimals, title and unit.
        values: The scores that count, as scenes by methods. It has no NaN, so that every mean and test
            is over the same scenes.
        rounding: The largest difference of two scores that is only rounding.
        standings: The result of each method in `values`.
        gaps: Why each other method has no result. One that was never given this metric is in neither.
        comparison: The tests, or None if the metric has no direction, or scenes or methods are too few.
        notes: What a reader must know about this column.
    """

    metric: str
    about: MetricRecord
    values: pd.DataFrame
    rounding: float
    standings: dict[str, Standing]
    gaps: dict[str, Gap]
    comparison: Comparison | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        """The number of scenes in the means."""
        return len(self.values)

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is, and 0 for a metric with no direction."""
        return {"higher": 1, "lower": -1, None: 0}[self.about.better]

    @property
    def heading(self) -> str:
        """The name that users type, with its direction, such as "pu21_psnr ↑"."""
        return self.metric + ARROWS[self.about.better]

    @property
    def quantity(self) -> str:
        """The metric as a paper names it, with its unit, such as "PU21-PSNR (dB)"."""
        name = self.metric
        if self.about.title and name.startswith(self.about.name):
            # Merging tells two versions of a metric apart by what follows the name.
            name = self.about.title + name.removeprefix(self.about.name)
        return f"{name} ({self.about.unit})" if self.about.unit else name

    @property
    def title(self) -> str:
        """The heading for a paper, such as "PU21-PSNR (dB) ↑"."""
        return self.quantity + ARROWS[self.about.better]

    @property
    def test(self) -> str:
        """The ANOVA in one line. Empty if nothing was tested."""
        if self.comparison is None:
            return ""
        anova = self.comparison.anova
        return (
            f"{self.metric}: F({anova.df[0]}, {anova.df[1]}) = {anova.f:.2f}, p = {anova.p:.2g}; "
            f"ε = {anova.epsilon:.2f}, corrected p = {anova.p_corrected:.2g}"
        )

    def number(self, value: float, signed: bool = False) -> str:
        """Print a value to the metric's decimals.

        Args:
            value: A score or a difference.
            signed: Whether to write a plus sign, as for a difference.

        Returns:
            The digits, or a dash for NaN.
        """
        if math.isnan(value):
            return NO_VALUE
        return f"{value:{'+' if signed else ''}z.{self.about.decimals}f}"

    def difference(self, method: str) -> Difference | None:
        """Look up a method's difference from the baseline.

        Args:
            method: Its name in the results.

        Returns:
            The difference, or None if it has none here.
        """
        return self.standings[method].difference if method in self.standings else None

    def place(self, method: str) -> int:
        """Look up a method's place among the means.

        Args:
            method: Its name in the results.

        Returns:
            1 for the best, or 0 if it is not ranked here.
        """
        return self.standings[method].place if method in self.standings else 0

    def shown(self, method: str) -> str:
        """Print a method's mean.

        Args:
            method: Its name in the results.

        Returns:
            The mean, or the word for its gap, or a dash if it was never given this metric.
        """
        if method in self.standings:
            return self.number(self.standings[method].mean)
        return str(self.gaps.get(method, NO_VALUE))


def column(
    metric: str, about: MetricRecord, rows: pd.DataFrame, ranked: Sequence[str], versus: str = DEFAULT_VERSUS
) -> Column:
    """Average, rank and test one metric's scores.

    Args:
        metric: The metric's name in the results.
        about: Its record.
        rows: Its scores, with the columns scene, method, value and status.
        ranked: The methods that compete. Others get a mean and a difference, but no rank.
        versus: The baseline, from which differences are taken.

    Returns:
        The column. One method's missing score costs only that method its mean.
    """
    about = _completed(about)
    values, gaps, notes = _usable_scores(metric, about, rows)
    rivals = [method for method in ranked if method in values]
    values, perfect = _without_perfect_scenes(metric, values, rivals)
    standings = {
        method: Standing(float(values[method].mean()), half_interval(values[method].to_numpy()))
        for method in values
    }
    found = Column(metric, about, values, _rounding(about, values), standings, gaps, notes=notes + perfect)
    if found.sign:
        finite = [method for method in values if math.isfinite(standings[method].mean)]
        _rank(found, [method for method in rivals if method in finite])
        for method in finite:
            if versus in finite and method != versus:
                standings[method].difference = _difference(found, values[method] - values[versus])
    if found.count < MIN_SCENES <= rows.scene.nunique() and standings:
        found.notes.append(f"{metric}: too few scenes are left for statistics ({found.count}).")
    return found


def _completed(about: MetricRecord) -> MetricRecord:
    """A record written by 0.3.0 has no title, unit or precision, so it takes the built-in metric's."""
    built_in = METRICS.get(about.name.removesuffix(CRF))
    if built_in is None or "precision" in about.model_fields_set:
        return about
    if built_in.name != about.name:
        built_in = built_in.crf
    return about.model_copy(update={key: getattr(built_in, key) for key in ("title", "unit", "precision")})


def _usable_scores(
    metric: str, about: MetricRecord, rows: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, Gap], list[str]]:
    """The scores of the methods that have one for every scene, the gaps of the others, and notes."""
    values = rows.pivot(index="scene", columns="method", values="value")
    if about.better:  # an infinitely bad score is no measurement
        values = values.replace(-math.inf if about.better == "higher" else math.inf, math.nan)
    statuses = rows.pivot(index="scene", columns="method", values="status")
    defined = values.notna().any(axis=1)
    gaps, notes = {}, []
    for method in values:
        lacking = values.index[defined & values[method].isna()]
        if (statuses[method] == "failed").any():
            gaps[method] = Gap.FAILED
        elif statuses[method][lacking].isna().any():
            gaps[method] = Gap.PARTIAL
        elif len(lacking):
            gaps[method] = Gap.UNDEFINED
            notes.append(f"{method} has no {metric} on {', '.join(lacking)}, where others have one.")
    if not defined.any():
        return pd.DataFrame(), gaps, notes
    if not defined.all():
        left_out = ", ".join(values.index[~defined])
        notes.append(f"{metric} is undefined for {left_out}; its means leave those out.")
    return values[defined].drop(columns=list(gaps)), gaps, notes


def _without_perfect_scenes(
    metric: str, values: pd.DataFrame, rivals: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Leave out the scenes whose infinite score would decide a mean alone, unless that leaves none."""
    infinite = np.isinf(values[rivals].astype(float))
    scenes = infinite.any(axis=1)
    if not scenes.any():
        return values, []
    methods = ", ".join(infinite.columns[infinite.any()])
    if scenes.all():
        return values, [f"{metric} has infinite means, which are not ranked: {methods}."]
    left_out = ", ".join(values.index[scenes])
    return values[~scenes], [f"{metric} is infinite for {left_out} ({methods}); its means leave those out."]


def _rounding(about: MetricRecord, values: pd.DataFrame) -> float:
    sizes = np.abs(values.to_numpy(float))
    finite = sizes[np.isfinite(sizes)]
    typical = float(np.median(finite)) if finite.size else 0.0
    return about.precision + RELATIVE_ROUNDING * typical


def _rank(found: Column, rivals: list[str]) -> None:
    """Fill in the places, and with enough scenes the tests and the ranges of ranks."""
    if len(rivals) < 2:
        return
    printed = {
        method: found.sign * round(found.standings[method].mean, found.about.decimals) for method in rivals
    }
    best_first = sorted(set(printed.values()), reverse=True)
    for method in rivals:
        found.standings[method].place = 1 + best_first.index(printed[method])
    if found.count >= MIN_SCENES:
        scores = {method: found.values[method].to_numpy() for method in rivals}
        found.comparison = compare(scores, found.sign > 0, found.rounding)
        for method, ranks in found.comparison.ranks.items():
            found.standings[method].ranks = ranks


def _difference(found: Column, differences: pd.Series) -> Difference:
    gains = found.sign * differences.to_numpy()
    wins, losses = int((gains > found.rounding).sum()), int((gains < -found.rounding).sum())
    worst = int(gains.argmin())
    return Difference(
        mean=float(differences.mean()),
        interval=half_interval(differences.to_numpy()),
        wins=wins,
        ties=len(gains) - wins - losses,
        losses=losses,
        worst_scene=differences.index[worst],
        worst=float(differences.iloc[worst]),
    )
