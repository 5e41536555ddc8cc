from pathlib import Path

import numpy as np
import pytest
from made_up import made_up

from hdrbench.reporting import figures
from hdrbench.reporting.summary import summaries
from hdrbench.reporting.sweeps import sweeps

SCORES = {"linear": [3, 4, 5, 6], "good": [1, 2, 3, 4.1]}


@pytest.fixture
def drawn(monkeypatch):
    """The figures that would have been saved."""
    found = []
    monkeypatch.setattr(figures, "_save", lambda figure, path: found.append(figure))
    return found


def test_a_groups_line_passes_only_through_its_members(drawn):
    # The steady methods differ from one another, and the erratic one at the top differs from neither.
    scores = {"erratic": [20, -10, 25, -15], "high": [4, 4.1, 4, 4.1], "low": [3, 3, 3, 3]}
    [summary] = summaries(made_up({"d": {"pu21_psnr": scores}}))
    assert summary.leading.comparison.groups == [["erratic", "high"], ["erratic", "low"]]
    figures.ranking(Path(), "", summary.columns, summary.labels)
    beside = drawn[0].axes[1]
    assert [list(dots.get_ydata()) for dots in beside.lines] == [[0, 1], [0, 2]]
    assert [[list(line[:, 1]) for line in lines.get_segments()] for lines in beside.collections] == [
        [[0, 1]],
        [],
    ]


def test_only_metrics_with_a_direction_are_ranked_and_the_best_is_on_top(drawn):
    [summary] = summaries(made_up({"d": {"smoothness": SCORES, "dr_error": SCORES}}))
    figures.ranking(Path(), "", summary.columns, summary.labels)
    means, _ = drawn[0].axes
    assert means.get_xlabel().startswith("DR error (stops)")
    assert means.yaxis_inverted()
    assert [label.get_text() for label in means.get_yticklabels()] == ["good", "linear"]


@pytest.mark.parametrize(("metric", "inverted"), [("dr_error", True), ("pu21_psnr", False)])
def test_better_is_up_against_time(drawn, metric, inverted):
    figures.quality_and_time(Path(), summaries(made_up({"d": {metric: SCORES}}))[0])
    assert drawn[0].axes[0].yaxis_inverted() == inverted


def test_a_sweep_draws_score_against_value(drawn):
    values = 0.1, 0.01, 0.03
    datasets = {f"d{v}": {"pu21_psnr": {"linear": [100 * v, 300 * v]}} for v in values}
    results = made_up(
        datasets, about={f"d{v}": {"name": "d", "swept": {"camera.clipped": v}} for v in values}
    )
    [sweep] = sweeps(results.run, summaries(results))
    figures.sweep(Path(), sweep)
    [axes] = drawn[0].axes
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[0.01, 2], [0.03, 6], [0.1, 20]]))
    assert (axes.get_xlabel(), axes.get_xscale()) == ("camera.clipped", "log")
