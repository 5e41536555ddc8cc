"""Which methods differ: repeated-measures ANOVA, then paired t-tests with Bonferroni's correction."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
from scipy.special import fdtrc, nctdtrinc, stdtr, stdtrit

ALPHA = 0.05
POWER = 0.8  # the chance that a test finds a difference which is called detectable
MIN_SCENES = 3
MOST_GROUPS = 200  # their number can grow exponentially with that of the methods


@dataclass(frozen=True)
class Anova:
    """A one-way repeated-measures ANOVA, with scenes as the subjects.

    Attributes:
        f: The F statistic.
        df: The degrees of freedom of the methods and of the error.
        p: The p-value if the differences of all pairs are taken to have one variance (sphericity).
        epsilon: Greenhouse and Geisser's factor on both degrees of freedom.
        p_corrected: The p-value with that factor.
    """

    f: float
    df: tuple[int, int]
    p: float
    epsilon: float
    p_corrected: float


@dataclass(frozen=True)
class Detectable:
    """The smallest true difference of two methods that a paired t-test finds with the chance `POWER`.

    Attributes:
        spread: The standard deviation over scenes of a pair's differences, as the median of all pairs.
        single: The difference that one test at the level `ALPHA` detects.
        corrected: The difference that is detected once the level is corrected for all pairs.
    """

    spread: float
    single: float
    corrected: float


@dataclass(frozen=True)
class Comparison:
    """The tests of several methods on one metric.

    Attributes:
        anova: The test of whether any of them differ.
        pairs: The corrected p-value of each pair, with the better method first.
        groups: The largest sets in which no pair differs significantly, the best first. They may
            overlap, and may skip a method that lies between two members. Empty if there are more than
            `MOST_GROUPS`.
        ranks: The best and the worst rank that the tests allow for each method, from 1. The methods are
            in the order of their means, the best first.
        detectable: What the tests can detect, or None if no two methods differ by more than rounding.
    """

    anova: Anova
    pairs: dict[tuple[str, str], float]
    groups: list[list[str]]
    ranks: dict[str, tuple[int, int]]
    detectable: Detectable | None


def compare(scores: Mapping[str, np.ndarray], higher_is_better: bool, rounding: float = 0.0) -> Comparison:
    """Test which methods differ.

    Args:
        scores: Each method's finite scores, on the same scenes in the same order. There are at least
            two methods and two scenes.
        higher_is_better: The metric's direction.
        rounding: The largest difference of means that is only rounding, and so is never significant.

    Returns:
        The ANOVA, the corrected tests of all pairs, and the groups and ranks that follow from them.

    Example:
        >>> scores = {"a": np.array([30.0, 35, 41]), "b": np.array([20.0, 26, 31])}
        >>> compare(scores, higher_is_better=True).ranks
        {'a': (1, 1), 'b': (2, 2)}
    """
    order = sorted(scores, key=lambda method: scores[method].mean(), reverse=higher_is_better)
    differences = {(a, b): scores[a] - scores[b] for a, b in combinations(order, 2)}
    corrected = {
        pair: min(1.0, paired_p(values, rounding) * len(differences)) for pair, values in differences.items()
    }
    different = [pair for pair, p in corrected.items() if p < ALPHA]
    return Comparison(
        anova=_anova(np.stack([scores[method] for method in order], axis=1), rounding),
        pairs=corrected,
        groups=undivided_groups(order, different),
        ranks=_rank_ranges(order, different),
        detectable=_detectable(list(differences.values()), rounding),
    )


def paired_p(differences: np.ndarray, rounding: float = 0.0) -> float:
    """Test whether two methods differ, by a two-sided paired t-test with no correction.

    Args:
        differences: One method's score minus the other's, for each of at least two scenes.
        rounding: The largest mean difference that is only rounding. Such a difference can be steady
            enough to pass a t-test, so it is not tested.

    Returns:
        The p-value. It is 1 for a difference within rounding, and 0 for any other constant one.
    """
    if abs(differences.mean()) <= rounding:
        return 1.0
    if np.ptp(differences) == 0:
        return 0.0
    t = differences.mean() / differences.std(ddof=1) * math.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(t)))


def half_interval(values: np.ndarray) -> float:
    """Measure the 95% confidence interval of a mean, by Student's t.

    Args:
        values: A score, or a paired difference, for each scene.

    Returns:
        Half of the interval's width, or NaN if there are too few scenes or a value is infinite.
    """
    count = len(values)
    if count < MIN_SCENES or not np.isfinite(values).all():
        return math.nan
    return float(stdtrit(count - 1, 1 - ALPHA / 2) * values.std(ddof=1) / math.sqrt(count))


def undivided_groups(methods: Sequence[str], different: Sequence[tuple[str, str]]) -> list[list[str]]:
    """Find the largest sets of methods that hold no pair which differs.

    Args:
        methods: All methods, the best first.
        different: The pairs that differ significantly.

    Returns:
        The sets, in the order of their best members, each in the order of `methods`. Empty if there are
        more than `MOST_GROUPS`.
    """
    rivals: dict[str, set[str]] = {method: set() for method in methods}
    for better, worse in different:
        rivals[better].add(worse)
        rivals[worse].add(better)

    def extend(group: list[str], candidates: set[str], tried: set[str]) -> Iterator[list[int]]:
        """Bron and Kerbosch's search with a pivot, on the graph of the pairs that do not differ."""
        if not candidates and not tried:
            yield sorted(map(methods.index, group))
            return
        pivot = min(candidates | tried, key=lambda method: len(candidates & rivals[method]))
        for method in candidates & (rivals[pivot] | {pivot}):
            candidates = candidates - {method}
            yield from extend([*group, method], candidates - rivals[method], tried - rivals[method])
            tried = tried | {method}

    groups = list(islice(extend([], set(methods), set()), MOST_GROUPS + 1))
    if len(groups) > MOST_GROUPS:
        return []
    return [[methods[index] for index in group] for group in sorted(groups)]


def _anova(scores: np.ndarray, rounding: float) -> Anova:
    """The ANOVA of a complete, finite table of scenes by methods."""
    scenes, methods = scores.shape
    within = scores - scores.mean(axis=1, keepdims=True)
    effects = within.mean(axis=0)
    residuals = within - effects
    df = methods - 1, (methods - 1) * (scenes - 1)
    between, error = scenes * (effects**2).sum(), (residuals**2).sum()
    if np.ptp(effects) <= rounding:
        return Anova(f=0.0, df=df, p=1.0, epsilon=1.0, p_corrected=1.0)
    if error <= np.finfo(float).eps * between:  # the differences are the same in every scene
        return Anova(f=math.inf, df=df, p=0.0, epsilon=1.0, p_corrected=0.0)
    f = (scenes - 1) * between / error
    epsilon = error**2 / (df[0] * ((residuals.T @ residuals) ** 2).sum())
    return Anova(f, df, fdtrc(*df, f), epsilon, fdtrc(df[0] * epsilon, df[1] * epsilon, f))


def _rank_ranges(methods: Sequence[str], different: Sequence[tuple[str, str]]) -> dict[str, tuple[int, int]]:
    """A method ranks below all that are significantly better, and above all that are significantly worse."""
    winners = [better for better, _ in different]
    losers = [worse for _, worse in different]
    return {method: (1 + losers.count(method), len(methods) - winners.count(method)) for method in methods}


def _detectable(differences: Sequence[np.ndarray], rounding: float) -> Detectable | None:
    # Two methods that give the same scores say nothing about the spread of those that do not.
    spreads = [values.std(ddof=1) for values in differences if np.abs(values).max() > rounding]
    if not spreads:
        return None
    spread, scenes = float(np.median(spreads)), len(differences[0])

    def at_level(alpha: float) -> float:
        critical = stdtrit(scenes - 1, 1 - alpha / 2)
        noncentrality = nctdtrinc(scenes - 1, 1 - POWER, critical)
        return max(rounding, float(noncentrality) * spread / math.sqrt(scenes))

    return Detectable(spread, single=at_level(ALPHA), corrected=at_level(ALPHA / len(differences)))
