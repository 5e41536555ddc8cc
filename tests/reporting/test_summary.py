import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import FAILED, made_up
from scipy.stats import ttest_rel

from hdrbench import InputError
from hdrbench.reporting.columns import Gap
from hdrbench.reporting.summary import summaries

INF, NAN = math.inf, math.nan
LINEAR = [20, 25, 30, 35]


def summary_of(metrics, versus="linear", **options):
    return summaries(made_up({"d": metrics}, **options), versus)[0]


def places(column):
    return {method: standing.place for method, standing in column.standings.items()}


@given(st.integers(3, 20), st.integers(0, 99), st.sampled_from(["pu21_psnr", "dr_error"]))
def test_differences_are_paired(scenes, seed, metric):
    linear, mine, other = np.random.default_rng(seed).normal(30, 3, (3, scenes))
    scores = {metric: {"linear": linear, "mine": mine, "other": other}}
    for versus, baseline in [("linear", linear), ("other", other)]:
        column = summary_of(scores, versus).leading
        found, losses = (
            column.difference("mine"),
            (baseline - mine if metric == "pu21_psnr" else mine - baseline),
        )
        interval = found.mean - found.interval, found.mean + found.interval
        assert interval == pytest.approx(tuple(ttest_rel(mine, baseline).confidence_interval()))
        assert (found.losses, found.worst_scene) == ((losses > 0).sum(), f"s{losses.argmax()}")
        assert found.worst == (mine - baseline)[losses.argmax()]
        assert column.difference(versus) is None


def test_an_unknown_baseline_is_refused():
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        summary_of({"pu21_psnr": {"linear": LINEAR, "mine": LINEAR}}, "mien")


def test_places_follow_the_printed_means_in_the_metrics_direction():
    scores = {"linear": [1, 2, 3], "a": [2, 2, 2.003], "b": [3, 4, 6], "c": [0, 0, 1]}
    higher, lower, neither = summary_of(
        dict.fromkeys(["pu21_psnr", "dr_error", "smoothness"], scores)
    ).columns
    assert places(higher) == {"b": 1, "linear": 2, "a": 2, "c": 3}
    assert places(lower) == {"c": 1, "linear": 2, "a": 2, "b": 3}
    assert (higher.difference("a").wins, higher.difference("a").ties, higher.difference("a").losses) == (
        1,
        1,
        1,
    )
    assert set(places(neither).values()) == {0}
    assert (neither.comparison, neither.difference("b")) == (None, None)


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_rounding_is_a_tie(level):
    linear = level * np.array([0.5, 1, 1.5, 2])
    column = summary_of(
        {"dr_error": {"linear": linear, "scaled": linear + 1e-7 * np.array([9, 10, 11, 10])}}
    ).leading
    assert column.comparison.groups == [["linear", "scaled"]]
    assert (column.comparison.anova.p, column.difference("scaled").ties) == (1, 4)


def test_a_failure_costs_one_method_one_column():
    mine = {"linear": LINEAR, "mine": [30, 36, 40, 46], "other": [22, 27, 33, 37]}
    summary = summary_of({"pu21_psnr": mine, "dr_error": mine | {"mine": [1, FAILED, 1, 1]}})
    whole, broken = summary.columns
    assert (whole.standings["mine"].place, summary.rows["mine"].failed) == (1, False)
    assert (broken.shown("mine"), broken.count, places(broken)) == ("failed", 4, {"linear": 1, "other": 2})
    assert "dr_error failed for mine on s1: it broke" in summary.notes


def test_a_column_in_which_everything_failed_is_shown():
    summary = summary_of({"pu21_psnr": {"linear": LINEAR}, "dr_error": {"linear": [FAILED] * 4}})
    assert [column.shown("linear") for column in summary.columns] == ["27.50", "failed"]
    assert summary_of({"pu21_psnr": {"linear": [FAILED] * 4}}).rows["linear"].failed


@pytest.mark.parametrize("bad", [NAN, -INF])
def test_one_method_cannot_take_a_scene_from_the_others(bad):
    column = summary_of(
        {"pu21_psnr": {"linear": LINEAR, "ok": LINEAR, "collapsed": [50, bad, 50, 50]}}
    ).leading
    assert (column.count, column.gaps) == (4, {"collapsed": Gap.UNDEFINED})
    assert column.standings["linear"].mean == 27.5


def test_a_scene_that_nobody_can_be_scored_on_is_left_out():
    summary = summary_of({"pu21_psnr": {"linear": [20, NAN, 30, 40], "mine": [21, NAN, 32, 43]}})
    assert (summary.leading.count, summary.leading.standings["mine"].mean) == (3, 32)
    assert "pu21_psnr is undefined for s1; its means leave those out." in summary.notes


def test_nothing_infinite_is_the_best():
    fade = {"linear": [20, 25, 30, INF], "flipped": [5, 6, 7, INF], "good": [30, 36, 40, 45]}
    column = summary_of({"pu21_psnr": fade}).leading
    assert (places(column), column.standings["linear"].mean) == ({"good": 1, "linear": 2, "flipped": 3}, 25)
    column = summary_of({"pu21_psnr": fade | {"flipped": [INF] * 4}}).leading
    assert column.standings["flipped"].place == 0


def test_a_method_on_fewer_scenes_is_not_ranked():
    summary = summary_of({"pu21_psnr": {"linear": LINEAR, "mine": [24, 27, None, None]}})
    assert (summary.leading.count, summary.leading.shown("mine")) == (4, "partial")
    assert "On those its pu21_psnr is 25.50, and that of linear is 22.50." in " ".join(summary.notes)


def test_stored_rows_are_ranked_and_marked_and_may_have_more_metrics():
    scores = {"linear": LINEAR, "mine": [24, 28, 33, 39], "rival": [30, 36, 40, 46], "ceiling": [90] * 4}
    methods = {
        "mine": {"trained_on": ["panoramas"]},
        "rival": {"from_leaderboard": True, "trained_under": ["wild"]},
        "ceiling": {"sees_reference": True},
    }
    track = {"sources": {"panoramas": ""}, "protocol": {"name": "wild(seed=1)", "hash": "0"}}
    metrics = {"pu21_psnr": scores, "hdrvdp3": {"linear": [7, 8, 7, 8], "rival": [9, 9, 9, 9]}}
    summary = summary_of(metrics, methods=methods, about={"d": track})
    assert list(summary.labels.values()) == ["rival ‡ (stored)", "mine †", "linear", "ceiling"]
    assert [s.rank_range for s in map(summary.leading.standings.get, summary.rows)] == ["1", "2", "3", ""]
    assert (summary.columns[1].shown("mine"), summary.columns[1].count) == ("–", 4)
    assert summary.rows["rival"].seconds is None
