import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp, ttest_rel
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.power import TTestPower

from hdrbench.reporting.stats import compare, half_interval, paired_p, undivided_groups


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


@pytest.mark.slow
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


@pytest.mark.parametrize(("scenes", "methods"), [(3, 2), (4, 3), (12, 5), (50, 20)])
def test_a_detectable_difference_is_found_four_times_in_five(scenes, methods):
    table = np.random.default_rng(0).normal(size=(methods, scenes))
    found = compare(dict(enumerate(table)), True)
    spreads = [np.std(a - b, ddof=1) for a, b in combinations(table, 2)]
    assert found.detectable.spread == pytest.approx(np.median(spreads))
    for difference, alpha in [
        (found.detectable.single, 0.05),
        (found.detectable.corrected, 0.05 / len(spreads)),
    ]:
        # The far tail of the two-sided test is negligible, and statsmodels cannot always compute it.
        power = TTestPower().power(difference / np.median(spreads), scenes, alpha / 2, alternative="larger")
        assert power == pytest.approx(0.8, abs=1e-4)


@given(st.integers(3, 12), st.integers(2, 7), st.integers(0, 99))
def test_a_range_of_ranks_excludes_only_what_a_test_rules_out(scenes, methods, seed):
    table = np.random.default_rng(seed).normal(np.arange(methods), 0.7, (scenes, methods)).T
    found = compare(dict(enumerate(table)), True)
    for place, (method, ranks) in enumerate(found.ranks.items(), start=1):
        others = [row for index, row in enumerate(table) if index != method]
        tests = [ttest_rel(table[method], other) for other in others]
        signs = [np.sign(test.statistic) for test in tests if test.pvalue * len(found.pairs) < 0.05]
        assert ranks == (1 + signs.count(-1), methods - signs.count(1))
        assert ranks[0] <= place <= ranks[1]


def test_a_steady_difference_within_rounding_is_not_tested():
    differences = np.array([1.0, 1.1, 0.9, 1.05]) * 1e-7
    assert paired_p(differences) < 0.001
    assert paired_p(differences, rounding=1e-5) == 1


def test_groups_beyond_counting_are_not_searched_for():
    methods = list(range(100))  # fifty pairs that differ make 2**50 groups
    assert undivided_groups(methods, list(zip(methods[::2], methods[1::2], strict=True))) == []
