import json
import math
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up import FAILED, saved

import hdrbench
from hdrbench import InputError
from hdrbench.metrics import encoding
from hdrbench.protocol import camera

SCORES = {"linear": [20, 25, math.inf], "mine": [24, 28, math.nan]}


def run_of(scores, **options):
    return saved({"d": {"pu21_psnr": scores}}, **options)


@pytest.fixture
def check(cli):
    """Checks made-up scores against a baseline of SCORES."""
    assert cli("check", run_of(SCORES), "--baseline", "baseline.json", "--update").status == 0
    return lambda scores, **options: cli("check", run_of(scores, **options), "--baseline", "baseline.json")


@pytest.fixture
def check_afresh(scenes, cli):
    """Checks a real run against a baseline of the same."""

    def afresh(*options, update=()):
        out = f"run{len(list(Path().glob('run*')))}"
        cli("run", "--dataset", scenes, "--out", out, *options)
        return cli("check", out, "--baseline", "baseline.json", *update)

    assert afresh(update=["--update"]).status == 0
    return afresh


def test_the_same_scores_pass_and_more_methods_do_no_harm(check):
    outcome = check(SCORES | {"more": [1, 2, 3]})
    assert outcome.status == 0
    assert "6 within tolerance, 3 not in the baseline" in outcome.out
    assert ElementTree.parse("run/check.xml").getroot().attrib == {
        "name": "hdrbench",
        "tests": "6",
        "failures": "0",
    }


@pytest.mark.parametrize(
    ("change", "status"),
    [(0.001, "ok"), (0.003, "drifted"), (-0.003, "drifted"), ("inf", "drifted"), ("nan", "drifted")],
)
def test_drift_counts_in_either_direction(check, change, status):
    baseline = json.loads(Path("baseline.json").read_text())
    baseline["scores"][0][4] = str(float(baseline["scores"][0][4]) + float(change))
    baseline["facts"]["version.hdrbench"] = "0.1"
    Path("baseline.json").write_text(json.dumps(baseline), "utf-8-sig")
    verdict = hdrbench.check("run", "baseline.json")
    assert (verdict.rows.status[0], verdict.passed) == (status, status == "ok")
    assert verdict.differences == ["version.hdrbench: 0.1 → 0.4.0"]


def test_a_missing_row_fails(check):
    outcome = check({"linear": SCORES["linear"]})
    assert outcome.status == 1
    assert "3 missing" in outcome.out


@pytest.mark.parametrize("method", ["mine", "new"])
def test_a_failed_job_fails_whether_or_not_the_baseline_has_it(check, cli, method):
    outcome = check(SCORES | {method: [24, FAILED, math.nan]})
    assert outcome.status == 1
    assert "No drift" not in outcome.out
    assert f"failed for {method} on s1: it broke" in outcome.out
    assert ElementTree.parse("run/check.xml").getroot().get("failures") == "1"
    assert "cannot be a baseline" in cli("check", "run", "--baseline", "other.json", "--update").err


@pytest.mark.parametrize("scores", [[], [["d", "s2", "mine", "pu21_psnr", "nan"]]])
def test_a_baseline_with_no_scores_is_refused(check, scores):
    baseline = json.loads(Path("baseline.json").read_text())
    Path("baseline.json").write_text(json.dumps(baseline | {"scores": scores}))
    outcome = check(SCORES)
    assert (outcome.status, outcome.out) == (2, "")
    assert "baseline.json: has no scores" in outcome.err
    with pytest.raises(InputError, match="has no scores"):
        hdrbench.check(run_of({"linear": [math.nan]}), "new.json", update=True)
    assert not Path("new.json").exists()


def test_stored_rows_cannot_stand_in_for_measured_ones(check):
    assert "3 missing" in check(SCORES, methods={"mine": {"from_leaderboard": True}}).out


def test_an_update_keeps_edited_tolerances_and_spares_other_files(check, cli):
    Path("baseline.json").write_text(Path("baseline.json").read_text().replace("0.002", "0.5"))
    hdrbench.check("run", "baseline.json", update=True)
    assert json.loads(Path("baseline.json").read_text())["tolerances"]["pu21_psnr"][0] == 0.5
    Path("notes.txt").write_text("mine")
    assert cli("check", "run", "--baseline", "notes.txt", "--update").status == 2
    assert Path("notes.txt").read_text() == "mine"
    assert "--update writes it" in cli("check", "run", "--baseline", "absent.json").err


@pytest.mark.slow
def test_a_fresh_run_passes_and_a_changed_pu21_constant_is_caught(check_afresh, monkeypatch):
    assert "63 within tolerance" in check_afresh().out
    monkeypatch.setattr(encoding, "PU21", (*encoding.PU21[:6], encoding.PU21[6] * 1.001))
    outcome = check_afresh()
    assert outcome.status == 1
    assert "pu21_psnr" in outcome.out
    assert "-0.00868" in outcome.out  # 20·log10(1.001)
    assert "drifted" in ElementTree.parse("run2/check.xml").find(".//failure").get("message")


@pytest.mark.slow
def test_a_changed_exposure_filter_is_caught(check_afresh, monkeypatch):
    meter = camera.meter
    monkeypatch.setattr(
        "hdrbench.datasets.recording.meter",
        lambda scene, own, *more: meter(scene, own.model_copy(update={"inertia": 2}), *more),
    )
    assert "drifted" in check_afresh().out
    monkeypatch.setattr("hdrbench.datasets.recording.meter", meter)
    outcome = check_afresh("--set", "camera.inertia=14")
    assert outcome.status == 1
    assert "63 under a changed protocol" in outcome.out
    assert "camera.inertia: 15 → 14" in outcome.out
