import numpy as np
import pytest
from made_up import made_up

from hdrbench.reporting.summary import summaries
from hdrbench.reporting.text import full_report, tables

PSNR = {"linear": [20, 25, 30, 35], "mine": [24, 28, 29, 41], "best": [40, 46, 50, 56]}


def rows(text, name):
    """The cells of each table's row for one method."""
    lines = [line for line in text.splitlines() if line.startswith(f"| {name} ")]
    return [[" ".join(cell.split()) for cell in line.split("|")[2:-1]] for line in lines]


def test_the_leading_metric_is_laid_out_in_full():
    results = made_up({"d": {"pu21_psnr": PSNR, "dr_error": PSNR}}, tags={"s0": ["night"], "s2": ["night"]})
    text = tables(results)
    # The differences are 4, 3, -1 and 6, and Student's t for three degrees of freedom is 3.182.
    assert rows(text, "mine") == [
        ["30.50", "2–3", "+3.00 ± 4.68", "1/4", "-1.00 s2"],
        ["30.50 (1–2)"],
        ["+1.50"],
    ]
    assert "night (2)" in text
    assert "F(2, 6)" in text
    assert "Groups: {best} {mine, linear}" in text
    assert "Smallest detectable difference in pu21_psnr" in text
    assert rows(tables(results, versus="best"), "mine")[0][2].startswith("-17.50 ±")


def test_a_suite_starts_with_all_of_its_tracks():
    suite = {"suite": {"name": "open", "version": 1, "hash": "abc", "quick": True}}
    wild = {"linear": PSNR["linear"], "mine": PSNR["best"]}
    tracks = {"clean": {"pu21_psnr": PSNR}, "wild": {"pu21_psnr": wild}}
    text = tables(
        made_up(tracks, about=dict.fromkeys(tracks, suite), methods={"mine": {"trained_on": ["wild"]}})
    )
    assert text.startswith("## Suite open, version 1 (abc), quick subset")
    assert rows(text, "mine")[0] == ["30.50 +3.00 (2–3)", "48.00 † +20.50 (1)"]
    assert rows(text, "best")[0] == ["48.00 +20.50 (1)", "–"]
    assert rows(text, "Scenes") == [["4", "4"]]
    assert all(float(cell) > 0 for cell in rows(text, "Smallest detectable")[0])


@pytest.mark.parametrize("width", [80, 120])
def test_twenty_methods_and_ten_metrics_fit_a_terminal(width):
    random = np.random.default_rng(0)
    scores = {
        f"metric_{m}": {f"method-{k}": random.normal(k / 4, 1, 50) for k in range(20)} for m in range(10)
    }
    results = made_up({"d": scores})
    lines = tables(results, width, "method-0").splitlines()
    assert max(map(len, lines)) <= width
    assert len(lines) < 220
    assert all(any(f"metric_{m} ↑" in line for line in lines) for m in range(10))
    assert full_report(results.run, summaries(results)).count("Groups: {") == 10


def test_a_cameras_sweep_is_one_table():
    datasets = {f"d{value}": {"pu21_psnr": {"linear": [value, value + 2]}} for value in (30, 10)}
    about = {f"d{value}": {"name": "d", "swept": {"camera.clipped": value / 100}} for value in (30, 10)}
    text = tables(made_up(datasets, about=about))
    assert text.startswith("## d: scores against camera.clipped")
    assert (rows(text, "method")[0], rows(text, "linear")[0]) == (["0.1", "0.3"], ["11.00", "31.00"])


def test_a_methods_sweep_is_one_table():
    scores = {"linear": [1, 3], "boost(level=2)": [3, 5], "boost(level=4)": [5, 7]}
    methods = {
        f"boost(level={level})": {"name": "boost", "swept": {"boost.level": level}} for level in (2, 4)
    }
    text = tables(made_up({"d": {"pu21_psnr": scores}}, methods=methods))
    assert (rows(text, "boost")[0], rows(text, "linear")[0]) == (["4.00", "6.00"], ["2.00", "2.00"])
