import inspect
import re

import pandas as pd
import pytest

import hdrbench
from hdrbench.cli.run import run as command
from hdrbench.engine.request import Request

QUICK = {"metrics": "pu21_psnr", "frames": 2, "jobs": 1}


def test_every_option_is_on_the_command_line_and_explained():
    explained = set(re.findall(r"^ {4}(\w+)(?: \(.*?\))?:", inspect.getdoc(hdrbench.run), re.MULTILINE))
    assert Request.model_fields.keys() <= explained & inspect.signature(command).parameters.keys()


def test_a_sweep_gives_the_scores_of_separate_runs(scenes, cli):
    sweeps = ["--sweep", "camera.clipped=0.01,0.1", "--sweep", "boost.level=2,3"]
    quick = ["--metric", "pu21_psnr", "--frames", 2]
    assert cli("run", "--method", "boost", "--dataset", scenes, *quick, *sweeps).status == 0
    swept = pd.read_csv("runs/scenes/scores.csv")
    assert swept[swept.method == "linear"]["boost.level"].isna().all()
    for clipped, level in [(0.01, 3), (0.1, 2)]:
        overrides = {"camera.clipped": clipped, "boost.level": level}
        alone = hdrbench.run("boost", scenes, overrides=overrides, out="alone", **QUICK)
        rows = swept[(swept["camera.clipped"] == clipped) & (swept["boost.level"] == level)]
        assert list(rows.value) == pytest.approx(list(alone[alone.method != "linear"].value), abs=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": {"bost.level": [2, 3]}}, "cannot sweep 'bost.level'"),
        ({"sweep": {"boost.level": [2, 2]}}, "same value twice"),
        ({"sweep": {"boost.level": []}}, "at least 1"),
        ({"sweep": {"boost.level": [2]}, "overrides": {"boost.level": 3}}, "both --set and --sweep"),
        ({"sweep": {"camera.clipped": [0.1, 2]}}, "clipped = 2"),
        ({"quick": True}, "give --suite"),
        ({"suite": "open", "protocol": "wild"}, "--protocol cannot be used with --suite"),
        ({"suite": "open", "tracks": "wlid"}, "Did you mean 'wild'"),
        ({"versus": "bost"}, "Did you mean 'boost'"),
        ({"frame": 2}, "Did you mean 'frames'"),
    ],
)
def test_options_that_cannot_be_right_are_refused_before_any_work(scenes, tmp_path, options, cause):
    with pytest.raises(hdrbench.InputError, match=cause):
        hdrbench.run("boost", scenes, **options)
    assert not (tmp_path / "runs").exists()


def test_a_run_says_when_it_outdates_the_report(scenes, tmp_path, capfd):
    hdrbench.run("boost", scenes, out="out", **QUICK)
    (tmp_path / "out/report").mkdir()
    hdrbench.run("boost", scenes, out="out", **QUICK)
    assert "Renew it" not in capfd.readouterr().err
    hdrbench.run("oracle", scenes, out="out", **QUICK)
    assert "Renew it with: hdrbench report out" in capfd.readouterr().err


def test_annotations_may_name_types_that_only_a_type_checker_imports(scenes):
    def plain(sdr: Unimported) -> Unimported:  # noqa: F821
        return sdr.linearised()

    def gap(test: Unimported, reference: Unimported) -> float:  # noqa: F821
        return float(abs(test - reference).mean())

    scores = hdrbench.run([plain], scenes, [gap], frames=2).set_index(["method", "scene"]).value
    assert scores["plain"].to_dict() == pytest.approx(scores["linear"].to_dict())
