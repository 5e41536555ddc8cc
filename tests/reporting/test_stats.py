import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp, ttest_rel
from statsmodels.stats.anova import AnovaRM

from hdrbench.reporting.stats import compare, half_interval, undivided_groups


def test_matches_pingouin(shared):
    scores = pd.read_csv(shared / "expected/anova_scores.csv", index_col="scene")
    expected = json.loads((shared / "expected/anova_expected.json").read_text())
    found = compare({method: scores[method].to_numpy() for method in scores}, higher_is_better=True)
    test = found.anova
    assert [test.f, test.p, test.epsilon, test.p_corrected] == pytest.approx(
        [expected[key] for key in ("F", "p", "gg_epsilon", "p_gg")], rel=1e-6, abs=0
    )
    assert found.groups == expected["groups"]
    assert {frozenset(pair): p for pair, p in found.pairs.items()} == pytest.approx(
        {frozenset((pair["a"], pair["b"])): pair["p_bonferroni"] for pair in expected["pairwise"]},
        rel=1e-6,
        abs=0,
    )


@given(st.integers(3, 12), st.integers(2, 5), st.integers(0, 99))
def test_matches_statsmodels_and_scipy(scenes, methods, seed):
    table = pd.DataFrame(
        np.random.default_rng(seed).normal(np.arange(methods), 1, (scenes, methods))
    ).add_prefix("m")
    found = compare({method: table[method].to_numpy() for method in table}, higher_is_better=False)
    expected = (
        AnovaRM(table.reset_index().melt("index"), "value", "index", ["variable"]).fit().anova_table.iloc[0]
    )
    assert (found.anova.f, found.anova.p) == pytest.approx((expected["F Value"], expected["Pr > F"]))
    for (better, worse), p in found.pairs.items():
        assert table[better].mean() < table[worse].mean()
        assert p == pytest.approx(min(1, ttest_rel(table[better], table[worse]).pvalue * len(found.pairs)))


@given(st.sets(st.sampled_from(list(combinations("abcdef", 2)))))
def test_groups_are_the_maximal_sets_without_a_different_pair(different):
    subsets = [set(s) for size in range(1, 7) for s in combinations("abcdef", size)]
    allowed = [s for s in subsets if not any(s.issuperset(pair) for pair in different)]
    expected = sorted(sorted(s) for s in allowed if not any(s < other for other in allowed))
    assert undivided_groups(list("abcdef"), sorted(different)) == expected


def test_constant_differences():
    scores = np.array([1.0, 5.0, 2.0])
    assert compare({"a": scores, "b": scores}, True).groups == [["a", "b"]]
    assert compare({"a": scores, "b": scores}, True).anova.p == 1
    assert compare({"a": scores, "b": scores + 1}, True).groups == [["b"], ["a"]]


@pytest.mark.parametrize(("scenes", "methods"), [(3, 3), (8, 2), (12, 9)])
@pytest.mark.parametrize("skewed", [False, True])
def test_equal_methods_are_seldom_called_different(scenes, methods, skewed):
    """With scenes of unequal difficulty, and methods of unequal spread unless their errors are skewed."""
    random, trials, alarms = np.random.default_rng(0), 1000, np.zeros(2)
    for _ in range(trials):
        noise = random.normal(size=(scenes, methods))
        table = random.normal(30, 5, (scenes, 1)) + (
            np.exp(noise) if skewed else noise * np.arange(1, methods + 1)
        )
        found = compare(dict(enumerate(table.T)), True)
        alarms += len(found.groups) > 1, found.anova.p_corrected < 0.05
    assert all(binomtest(int(count), trials, 0.05, "greater").pvalue > 0.01 for count in alarms)


@given(st.integers(3, 30), st.integers(0, 99))
def test_intervals_are_students(scenes, seed):
    scores = np.random.default_rng(seed).normal(size=scenes)
    assert half_interval(scores) == pytest.approx(np.ptp(ttest_1samp(scores, 0).confidence_interval()) / 2)
