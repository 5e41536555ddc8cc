"""Which methods differ: repeated-measures ANOVA, then paired t-tests with Bonferroni's correction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

ALPHA = 0.05
MIN_SCENES = 3


@dataclass(frozen=True)
class Anova:
    f: float
    df: tuple[int, int]
    p: float
    epsilon: float  # Greenhouse–Geisser
    p_corrected: float


@dataclass(frozen=True)
class Comparison:
    anova: Anova
    pairs: dict[tuple[str, str], float]  # corrected p, with the better method first
    groups: list[list[str]]  # best first


def anova(scores: np.ndarray) -> Anova:
    """Of a complete, finite table of scenes by methods."""
    scenes, methods = scores.shape
    within = scores - scores.mean(1, keepdims=True)
    effects = within.mean(0)
    residuals = within - effects
    df = methods - 1, (methods - 1) * (scenes - 1)
    between, error = scenes * (effects**2).sum(), (residuals**2).sum()
    if not (scores - scores[:, :1]).any():
        return Anova(0.0, df, 1.0, 1.0, 1.0)
    if error <= 1e-18 * between:  # constant differences, but for rounding
        return Anova(np.inf, df, 0.0, 1.0, 0.0)
    f = (scenes - 1) * between / error
    epsilon = error**2 / (df[0] * ((residuals.T @ residuals) ** 2).sum())
    return Anova(f, df, fdtrc(*df, f), epsilon, fdtrc(df[0] * epsilon, df[1] * epsilon, f))


def paired_p(differences: np.ndarray) -> float:
    """Two-sided and uncorrected."""
    if not np.ptp(differences):
        return 0.0 if differences[0] else 1.0
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(t)))


def half_interval(scores: np.ndarray) -> float:
    """Of the mean's confidence interval, by Student's t; NaN with too few scenes or an infinite score."""
    if len(scores) < MIN_SCENES or not np.isfinite(scores).all():
        return np.nan
    return float(stdtrit(len(scores) - 1, 1 - ALPHA / 2) * scores.std(ddof=1) / np.sqrt(len(scores)))


def undivided_groups(methods: Sequence[str], different: Sequence[tuple[str, str]]) -> list[list[str]]:
    """The maximal sets that hold no `different` pair, in the order of `methods`. They may overlap."""
    groups = {frozenset(methods)}
    for pair in different:
        whole = {group for group in groups if not group.issuperset(pair)}
        split = {group - {member} for group in groups - whole for member in pair}
        groups = whole | {group for group in split if not any(group < other for other in whole | split)}
    ranks = sorted(sorted(map(methods.index, group)) for group in groups)
    return [[methods[rank] for rank in group] for group in ranks]


def compare(scores: Mapping[str, np.ndarray], higher_is_better: bool) -> Comparison:
    """Compare methods that have one finite score for each of the same scenes."""
    order = sorted(scores, key=lambda method: scores[method].mean(), reverse=higher_is_better)
    pairs = list(combinations(order, 2))
    corrected = {(a, b): min(1.0, paired_p(scores[a] - scores[b]) * len(pairs)) for a, b in pairs}
    groups = undivided_groups(order, [pair for pair, p in corrected.items() if p < ALPHA])
    return Comparison(anova(np.stack([scores[method] for method in order], 1)), corrected, groups)
