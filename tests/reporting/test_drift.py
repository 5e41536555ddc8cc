import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import hdrbench
from hdrbench.metrics import encoding
from hdrbench.protocol import camera


@pytest.fixture
def check(scenes, cli):
    def afresh(*options, update=()):
        out = f"run{len(list(Path().glob('run*')))}"
        cli("run", "--dataset", scenes, "--out", out, *options)
        return cli("check", out, "--baseline", "baseline.json", *update)

    assert afresh(update=["--update"]).status == 0
    return afresh


def test_a_fresh_run_passes_and_more_methods_do_no_harm(check):
    outcome = check("--method", "boost", "--method", "oracle", "--method", "landis")
    assert outcome.status == 0
    assert "21 not in the baseline" in outcome.out
    assert ElementTree.parse("run1/check.xml").getroot().attrib == {
        "name": "hdrbench",
        "tests": "63",
        "failures": "0",
    }


def test_a_changed_pu21_constant_is_caught(check, monkeypatch):
    monkeypatch.setattr(encoding, "PU21", (*encoding.PU21[:6], encoding.PU21[6] * 1.001))
    outcome = check()
    assert outcome.status == 1
    assert "pu21_psnr" in outcome.out
    assert "-0.00868" in outcome.out  # 20·log10(1.001)
    assert "drifted" in ElementTree.parse("run1/check.xml").find(".//failure").get("message")


def test_a_changed_exposure_filter_is_caught(check, monkeypatch):
    meter = camera.meter
    monkeypatch.setattr(
        "hdrbench.datasets.recording.meter", lambda s, c: meter(s, c.model_copy(update={"inertia": 2}))
    )
    assert "drifted" in check().out
    monkeypatch.setattr("hdrbench.datasets.recording.meter", meter)
    outcome = check("--set", "camera.inertia=14")
    assert outcome.status == 1
    assert "63 under a changed protocol" in outcome.out
    assert "camera.inertia: 15 → 14" in outcome.out


@pytest.mark.parametrize(
    ("value", "status"),
    [(0.001, "ok"), (0.003, "drifted"), (-0.003, "drifted"), ("inf", "drifted"), ("nan", "drifted")],
)
def test_drift_counts_in_either_direction(check, value, status):
    baseline = json.loads(Path("baseline.json").read_text())
    baseline["scores"][0][4] = str(float(baseline["scores"][0][4]) + float(value))
    baseline["facts"]["version.torch"] = "1.0"
    Path("baseline.json").write_text(json.dumps(baseline), "utf-8-sig")
    verdict = hdrbench.check("run0", "baseline.json")
    assert (verdict.rows.status[0], verdict.passed) == (status, status == "ok")
    assert verdict.differences[0].startswith("version.torch: 1.0 → 2")


def test_a_missing_row_fails(check):
    outcome = check("--scene", "t*")
    assert outcome.status == 1
    assert "21 missing" in outcome.out


def test_an_update_keeps_edited_tolerances_and_spares_other_files(check, cli):
    Path("baseline.json").write_text(Path("baseline.json").read_text().replace("0.002", "0.5"))
    check(update=["--update"])
    assert json.loads(Path("baseline.json").read_text())["tolerances"]["pu21_psnr"][0] == 0.5
    Path("notes.txt").write_text("mine")
    assert cli("check", "run0", "--baseline", "notes.txt", "--update").status == 2
    assert Path("notes.txt").read_text() == "mine"
    assert "--update writes it" in cli("check", "run0", "--baseline", "absent.json").err
