"""Choosing metrics, viewing conditions, maps, and users' own metrics."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from material import formula_pair, lamp_video, sdr_codes, write_frames
from PIL import Image

import hdrbench
from hdrbench import Clip, InputError, Results, metrics, open_clip
from hdrbench.io import write_exr
from hdrbench.metrics import lookup
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.hdrvdp import predict
from hdrbench.metrics.hdrvdp.eye import Eye
from hdrbench.protocol.display import Shown

PLUGIN = """
import hdrbench
print("chatter")

@hdrbench.metric(better="lower")
def gap(test, reference, power: float = 1.0):
    test -= reference
    return (abs(test) ** power).mean()

def peak(test):
    return test.max()

def broken(test, reference):
    return test[9999]
"""


@pytest.fixture
def pair():
    for name, picture in zip(("test", "reference"), formula_pair("clip"), strict=True):
        write_exr(f"{name}.exr", picture)
    return "test.exr", "reference.exr", "--absolute"


def test_pixels_per_degree_directly_or_from_the_display(pair, cli):
    def score(*options):
        return json.loads(cli("score", *pair, "--json", "--metric", "hdrvdp2", *options).out)["hdrvdp2"]

    # A 3-4-5 display 0.762 m high, from half its height, spans 90°.
    assert hdrbench.pixels_per_degree(50, (7200, 5400), 0.381) == pytest.approx(60)
    assert score() == pytest.approx(55.289, abs=0.03)
    assert score("--diagonal", 50, "--resolution", "7200x5400", "--distance", 0.381) == score("--ppd", 60)
    assert score("--ppd", 60) == pytest.approx(metrics.hdrvdp2(*formula_pair("clip"), ppd=60), abs=0.03)
    assert abs(score("--ppd", 60) - score()) > 1


@pytest.mark.slow
def test_a_run_states_its_viewing_conditions_and_scores_again_when_they_change(scenes, cli):
    first, second = (
        cli("run", "--dataset", scenes, "--metric", "hdrvdp3", *o).out for o in ([], ["--ppd", 60])
    )
    assert "3.0.7, task quality, rgb-bt.709, at 30 pixels" in first
    assert "default(display.ppd=60.0)" in second
    assert "at 60 pixels" in second
    assert first.split("| boost")[1][:20] != second.split("| boost")[1][:20]


def test_maps_show_where_a_difference_is_visible(pair, cli):
    assert cli("score", *pair, "--metric", "hdrvdp2", "--metric", "hdrvdp3", "--maps", "maps").status == 0
    for version in (2, 3):
        written = open_clip(f"maps/hdrvdp{version}/000000.exr")[0][..., 0]
        np.testing.assert_allclose(written, predict(*formula_pair("clip"), version).p_map, atol=0.01)
        assert written[50, 140] > 0.9
        assert np.argmax(Image.open(f"maps/hdrvdp{version}/000000.png").getpixel((140, 50))) == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--ppd", "4"], "ppd"),
        (["--diagonal", "27"], "--resolution"),
        (["--diagonal", "27", "--resolution", "9x9", "--distance", "0"], "positive"),
        (["--maps", "maps"], "needs --metric hdrvdp"),
        (["--metric", "hdrvdp"], "Did you mean 'hdrvdp"),
        (["--metric", "pu21_psnr_crf_crf"], "unknown metric"),
        (["--metric", "plugin.py:gap", "--set", "gap.powr=2"], "powr"),
        (["--metric", "plugin.py:gap", "--set", "gap.power=high"], "not of type float"),
        (["--metric", "plugin.py:absent"], "unknown function 'absent'. Known: "),
        (["--metric", "psnr.toml"], "rename"),
        (["--set", "gap.power=2"], "gap.power"),
    ],
)
def test_bad_options_are_named(pair, cli, arguments, words):
    Path("plugin.py").write_text(PLUGIN)
    Path("psnr.toml").write_text("entry = 'plugin.py:gap'")
    outcome = cli("score", *pair, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_relative_files_are_not_scored_as_absolute(pair, cli):
    write_exr("test.exr", formula_pair("clip")[0] / 1400)
    assert "test.exr never exceeds 0.0857" in cli("score", *pair).err


@pytest.mark.slow
def test_small_pictures_are_refused_by_name_or_undefined_in_a_run(tmp_path, cli):
    folder = write_frames(tmp_path / "scenes/small", lamp_video(height=16))
    with pytest.raises(InputError, match="53×16, and hdrvdp3 needs 17"):
        hdrbench.score(folder, folder, metrics="hdrvdp3")
    out = cli("run", "--dataset", "scenes", "--metric", "all").out
    assert "Undefined for every scene here: pu21_psnr_dark, hdrvdp2, hdrvdp3, hdrvdp3_q, view_sad" in out
    assert "pu21_fsimc ↑" in out


@pytest.mark.parametrize(("name", "extra"), [("cvvdp_jod", "cvvdp"), ("pyiqa:lpips", "pyiqa")])
def test_a_missing_extra_gives_the_command_before_any_work(scenes, cli, monkeypatch, name, extra):
    monkeypatch.setattr(lookup, "installed_version", lambda _: None)
    outcome = cli("run", "--dataset", scenes, "--metric", name)
    assert outcome.status == 2
    assert f"pip install {extra}" in outcome.err
    assert not Path("runs").exists()


def test_a_metric_of_ones_own(pair, cli):
    Path("plugin.py").write_text(PLUGIN)
    names = ["plugin.py:gap", "plugin.py:peak", "plugin.py:gap_crf", "pu21_psnr"]
    outcome = cli(
        "score", *pair, "--json", "--set", "gap.power=2", *(w for n in names for w in ("--metric", n))
    )
    values, (test, reference) = json.loads(outcome.out), formula_pair("clip")
    assert values["gap(power=2)"] == pytest.approx(((test - reference) ** 2).mean(), rel=1e-5)
    assert values["gap(power=2)_crf"] < values["gap(power=2)"]
    assert (values["peak"], values["pu21_psnr"]) == pytest.approx((120, 25.619), abs=1e-3)
    outcome = cli("score", *pair, "--metric", "plugin.py:broken")
    assert outcome.status == 1
    assert "metric broken failed" in outcome.err


@pytest.mark.slow
def test_ones_own_metric_is_ranked_and_never_served_stale(scenes, cli):
    def run():
        out = cli(
            "run", "--dataset", scenes, "--metric", "squared.toml", "--metric", "plugin.py:peak", "--jobs", 2
        ).out
        return out, Results.load("runs/scenes").scores.query("metric == 'squared'").value.to_numpy()

    Path("plugin.py").write_text(PLUGIN)
    Path("squared.toml").write_text("entry = 'plugin.py:gap'\n[parameters]\npower = 2.0")
    out, first = run()
    assert "squared ↓" in out
    assert "peak: not ranked" in out
    Path("plugin.py").write_text(PLUGIN.replace(".mean()", ".mean() * 3"))
    np.testing.assert_allclose(run()[1], 3 * first, rtol=1e-6)


def test_frames_and_the_references_work_are_shared(monkeypatch):
    video, reads, perceived, respond = 100 * lamp_video(), Counter(), [], Eye.response
    monkeypatch.setattr(Eye, "response", lambda *arguments: perceived.append(1) or respond(*arguments))

    def counted(name):
        return Shown(Clip(name, 6, 37, 53, lambda index: reads.update([(name, index)]) or video[index]))

    outputs = {name: (counted(name), lookup.find_metrics(["all"], {})[0]) for name in "abc"}
    evaluate(outputs, counted("reference"), Clip.of(sdr_codes(video / 100)), 30, "cpu", lambda _: None)
    assert list(reads.values()) == [1] * 4 * 6
    assert len(perceived) == 2 * 4 * 6


def test_functions_and_objects_in_memory_are_metrics():
    class Gap:
        def __call__(self, test, reference):
            return abs(test - reference).mean()

    gap, (test, reference) = Gap(), formula_pair("clip")
    specs = [gap, gap, lambda test: test.max(), metrics.pu21_psnr.crf, "pu21_psnr_crf"]
    first, second = (lookup.find_metrics(specs, {})[0] for _ in range(2))
    assert [metric.name for metric in first] == ["Gap", "lambda", "pu21_psnr_crf"]
    assert [first[0](test, reference), first[1](test)] == pytest.approx([gap(test, reference), 120])
    assert [a.version == b.version for a, b in zip(first, second, strict=True)] == [False, False, True]
    assert json.dumps(first[0].facts())
    with pytest.raises(InputError, match="two different metrics are called 'Gap'"):
        lookup.find_metrics([gap, Gap()], {})


def test_every_metric_can_be_printed():
    titles = [metric.title for metric in metrics.METRICS.values()]
    assert all(titles)
    assert len(set(titles)) == len(titles)
    assert all(getattr(metrics, name) is metric for name, metric in metrics.METRICS.items())
