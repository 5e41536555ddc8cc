import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from material import lamp_video, write_frames
from PIL import Image

import hdrbench
from hdrbench import JobsFailed, Results
from hdrbench.io import write_exr
from hdrbench.reporting.text import tables
from hdrbench.results.history import everything_scored

COUNTING_PLUGIN = """
import hdrbench

def mine(sdr, power=1.0):
    with open("calls", "a") as calls:
        calls.write("" if sdr.name == "probe" else "x")
    return sdr.linearised().map(lambda frame: frame + 1.0 * frame ** (8 * power))
"""


def calls_of(metrics="pu21_psnr", **options):
    """How many scenes the counting plugin is run on."""
    Path("calls").write_text("")
    hdrbench.run("plugin.py:mine", "scenes", metrics, out="out", jobs=1, **options)
    return len(Path("calls").read_text())


@pytest.fixture
def finished_run():
    return Path(__file__).parents[1] / "format1"


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_run_prints_its_table_and_fills_its_folder(scenes, cli):
    outcome = cli("run", "--dataset", scenes)
    scores, record = (
        pd.read_csv("runs/scenes/scores.csv"),
        json.loads(Path("runs/scenes/run.json").read_text()),
    )
    assert outcome.status == 0
    assert list(scores)[:5] == ["dataset", "scene", "method", "metric", "value"]
    assert len(scores) == 3 * 3 * 7
    mean = scores.query("method == 'boost' and metric == 'pu21_psnr'").value.mean()
    assert f"{mean:.2f}" in outcome.out.split("| boost")[1].split("|")[1]
    assert "F(1, 2)" in outcome.out
    assert record["datasets"]["scenes"]["protocol"]["hash"] in outcome.out
    assert tables(Results.load("runs/scenes")) + "\n" == outcome.out


def test_only_what_changed_is_done_again(scenes):
    Path("plugin.py").write_text(COUNTING_PLUGIN)
    assert calls_of("pu21_psnr") == 3
    first = Path("out/scores.csv").read_text()
    assert calls_of("pu21_psnr") == 0
    assert Path("out/scores.csv").read_text() == first
    assert calls_of("pu21_ssim") == 0
    write_exr(scenes / "one/f3.exr", lamp_video(9)[3])
    assert calls_of() == 1
    assert calls_of(overrides={"mine.power": 2}) == 3
    assert calls_of(seed=1) == calls_of(frames=3) == 3
    Path("plugin.py").write_text(COUNTING_PLUGIN.replace("1.0 *", "2.0 *"))
    assert calls_of("pu21_psnr") == 3
    assert Path("out/scores.csv").read_text() != first


def test_damaged_stored_files_are_made_again(scenes):
    Path("plugin.py").write_text(COUNTING_PLUGIN)
    calls_of()
    first = Path("out/scores.csv").read_text()
    for damaged in (
        next(Path("out/store/predictions").rglob("*.safetensors")),
        next(Path("out/store/inputs").rglob("*.safetensors")),
        *(path for path in Path("out/store/scores").iterdir() if "-" not in path.name),
    ):
        damaged.write_bytes(damaged.read_bytes()[:9])
    assert calls_of() == 1
    assert Path("out/scores.csv").read_text() == first


def test_stored_outputs_are_exact(scenes):
    Path("plugin.py").write_text(COUNTING_PLUGIN)
    calls_of()
    results = Results.load("out")
    linear = results.clip("two").linearised()[2]
    np.testing.assert_array_equal(results.clip("two", "mine")[2], linear + linear**8.0)


@pytest.mark.slow
def test_two_jobs_give_the_scores_of_one(scenes):
    options = {"overrides": {"zeroshot.epochs": 10}}
    one, two = (hdrbench.run(["zeroshot", "oracle"], scenes, out=f"{n}", jobs=n, **options) for n in (1, 2))
    np.testing.assert_allclose(one.value, two.value, atol=1e-3)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("[frame * float('nan') for frame in frames]", "NaN"),
        ("[frame[1:] for frame in frames]", "shape"),
        ("frames[1:]", "gave 5 frames"),
        ("frames * 2", "more than"),
        ("sdr", "uint8"),
        ("1 / 0", "ZeroDivisionError"),
        ("exit(0)", "SystemExit"),
    ],
)
def test_a_failing_method_is_shown_and_the_others_go_on(scenes, cli, body, cause):
    source = "def bad(sdr):\n    frames = list(sdr.linearised())\n    print('chatter')\n"
    Path("plugin.py").write_text(f"{source}    return {body} if sdr.name.endswith('two') else frames\n")
    outcome = cli(
        "run", "--dataset", scenes, "--method", "plugin.py:bad", "--method", "boost", "--out", "out"
    )
    assert outcome.status == 1
    assert "failed" in outcome.out.split("| bad")[1].split("|")[1]
    assert cause in outcome.out.split("bad failed on two")[1]
    assert "chatter" not in outcome.out
    assert Results.load("out").scores.status.value_counts()["failed"] == 7
    with pytest.raises(JobsFailed, match=cause):
        hdrbench.run("plugin.py:bad", scenes, out="out", jobs=1)


@pytest.mark.slow
def test_a_killed_worker_gets_a_message(scenes, cli):
    Path("plugin.py").write_text("import os\ndef die(sdr):\n    os._exit(9)\n")
    outcome = cli("run", "--dataset", scenes, "--method", "plugin.py:die", "--jobs", 2)
    assert outcome.status == 1
    assert "worker was killed" in outcome.err
    assert not list(Path("runs").rglob("*.partial"))


def test_a_per_frame_plugin_takes_parameters(scenes):
    source = "import hdrbench\n@hdrbench.per_frame\ndef lift(frame, top=1.0):\n"
    Path("plugin.py").write_text(source + "    return frame * (1 + (top - 1) * (frame == 1))\n")
    scores = hdrbench.run(["plugin.py:lift", "boost"], scenes, overrides={"lift.top": 2}, jobs=1)
    assert list(scores.value[scores.method == "lift(top=2)"]) == list(scores.value[scores.method == "boost"])


def test_a_method_cannot_ask_for_the_reference(scenes, cli):
    Path("plugin.py").write_text("def cheat(sdr, reference):\n    return reference\n")
    outcome = cli("run", "--dataset", scenes, "--method", "plugin.py:cheat")
    assert outcome.status == 2
    assert "reference" in outcome.err


def test_too_few_scenes_are_said(scenes, cli):
    out = cli("run", "--dataset", scenes, "--scene", "t*").out
    assert "Too few scenes for statistics" in out
    assert "2 of its 3 scenes: three, two" in out
    assert "ANOVA" not in out


def test_a_black_scene_is_undefined_and_the_table_says_so(scenes, cli):
    write_frames(scenes / "black", np.zeros((3, 8, 8, 3)))
    out = cli("run", "--dataset", scenes, "--out", "out").out
    assert "undefined for black" in out
    assert set(Results.load("out").scores.query("scene == 'black' and metric == 'pu21_psnr'").status) == {
        "undefined"
    }


def test_sdr_scenes_are_scored_without_a_reference(tmp_path, cli):
    Image.fromarray((lamp_video()[0].clip(0, 1) * 255).astype(np.uint8)).save("photo.png")
    assert cli("run", "--dataset", "photo.png", "--out", "out").status == 0
    scored = Results.load("out").scores.dropna()
    assert set(zip(scored.method, scored.metric, strict=True)) == {
        ("linear", "pu21_pique"),
        ("boost", "pu21_pique"),
    }


def test_scene_names_stay_text(tmp_path, cli):
    names = ["=1+1", "'x", "007", "NA", "[bold]<b>|é"]
    for name in names:
        write_frames(tmp_path / "odd" / name, -lamp_video(frames=1))
    write_frames(tmp_path / "odd/plain", lamp_video(frames=1))
    outcome = cli("run", "--dataset", "odd", "--out", "out")
    with Path("out/scores.csv").open(encoding="utf-8") as file:
        assert not any(row["scene"].startswith("=") for row in csv.DictReader(file))
    assert set(Results.load("out").scores.scene) == {*names, "plain"}
    assert r"\[bold\]\<b\>\|é" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--method", "zerosot"], "Did you mean 'zeroshot'"),
        (["--metric", "pu21psnr"], "Did you mean 'pu21_psnr'"),
        (["--protocol", "banterle"], "Did you mean 'banterle2024'"),
        (["--dataset", "polyhavn"], "Did you mean 'polyhaven'"),
        (["--dataset", "stu"], "hdm-stuttgart.de"),
        (["--scene", "one", "--scene", "tow"], "tow matches no scene"),
        (["--scene", "on"], "Did you mean 'one'"),
        (["--method", "zeroshot", "--set", "zeroshot.epoch=1"], "Did you mean 'epochs'"),
        (["--method", "zeroshot", "--set", "zeroshot.epochs=-1"], "epochs"),
        (["--set", "boost.levle=3"], "levle"),
        (["--set", "boost.level=high"], "level"),
        (["--set", "level=3"], "METHOD.PARAMETER"),
        (["--set", "camera.cliped=0.1"], "Did you mean 'clipped'"),
        (["--set", "camera.clipped=5"], "clipped = 5"),
        (["--protocol", "paired"], "no inputs of its own"),
        (["--method", "released"], "comes with outputs"),
        (["--method", "mine=nowhere"], "nowhere: no such"),
        (["--metric", "pu21_pique_crf"], "needs a reference"),
        (["--transfer", "pg"], "'pq'"),
        (["--method", "missing.py:f"], "missing.py"),
        (["--method", "missing.toml"], "missing.toml"),
        (["--device", "cuda:99", "--seed", "1"], "cuda:99"),
        (["--device", "abacus"], "abacus"),
        (["--frames", "0"], "--frames"),
    ],
)
def test_bad_usage_is_named_and_harms_nothing(scenes, cli, finished_run, arguments, words):
    shutil.copytree(finished_run, "out")
    before = files_in("out")
    outcome = cli("run", "--dataset", scenes, "--out", "out", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err
    assert files_in("out") == before


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_damaged_frame_stops_the_run_before_any_method(scenes, cli, jobs):
    cli("run", "--dataset", scenes, "--out", "out")
    before = files_in("out")
    Path("plugin.py").write_text(COUNTING_PLUGIN)
    for frame in (scenes / "two/f4.exr", scenes / "one/f4.exr"):
        frame.write_bytes(frame.read_bytes()[:-500])
    outcome = cli("run", "--dataset", scenes, "--out", "out", "--method", "plugin.py:mine", "--jobs", jobs)
    assert outcome.status == 2
    assert "f4.exr: damaged" in outcome.err
    assert "Traceback" not in outcome.err
    assert files_in("out") == before
    assert not Path("calls").exists()


@pytest.mark.parametrize("out", ["scenes", "scenes/results", "mine", "mine/scores.csv"])
def test_folders_that_are_not_ours_are_refused(scenes, cli, out):
    Path("mine").mkdir()
    Path("mine/scores.csv").write_text("precious")
    before = set(Path().rglob("*"))
    assert cli("run", "--dataset", scenes, "--out", out).status == 2
    assert set(Path().rglob("*")) == before
    assert Path("mine/scores.csv").read_text() == "precious"


def test_a_run_folder_of_format_1_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "format1", tmp_path / "old")
    results = Results.load(folder)
    assert all(mean in tables(results) for mean in ("32.61", "29.53", "2.873", "1.364"))
    assert results.clip("a", "mine")[1].max() == 2
    assert results.clip("a", "linear")[1].max() == 1
    assert len(results.frames)
    assert hdrbench.stored(folder, prune="unused").set_index("kind").used["predictions"] > 0


def test_a_run_into_a_folder_of_format_1_keeps_its_rows(scenes, finished_run):
    before = Results.load(shutil.copytree(finished_run, "out")).scores
    hdrbench.run("boost", scenes, "pu21_psnr", out="out", jobs=1)
    pd.testing.assert_frame_equal(everything_scored("out")[1].scores, before)


@pytest.mark.slow
def test_light_commands_and_finished_runs_leave_torch_alone(scenes):
    hdrbench.run("boost", scenes, jobs=1)
    for arguments in (["--help"], ["list"], ["run", "--method", "boost", "--dataset", scenes]):
        command = [sys.executable, "-X", "importtime", "-m", "hdrbench", *arguments]
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
        assert "torch" not in imported
        assert ("pandas" in imported) == (arguments[0] == "run")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fusion", "multiview"])
def test_a_brief_run_loads_neither_a_compiler_nor_workers(scenes, method):
    command = [sys.executable, "-X", "importtime", "-m", "hdrbench", "run", "--method", method, "--dataset"]
    cores = {key: value for key, value in os.environ.items() if key != "LOKY_MAX_CPU_COUNT"}
    done = subprocess.run([*command, scenes], capture_output=True, text=True, check=True, env=cores)
    assert "torch._dynamo" not in done.stderr.split()
    assert done.stderr.split().count("torch") == 1  # a worker would report its own imports


def test_a_run_goes_on_after_its_store_is_deleted(scenes, cli):
    cli("run", "--dataset", scenes, "--out", "out")
    first = Path("out/scores.csv").read_text()
    shutil.rmtree("out/store")
    assert cli("run", "--dataset", scenes, "--out", "out").status == 0
    assert Path("out/scores.csv").read_text() == first


@pytest.mark.parametrize("text", ['{"format": 1}', '{"versions": 3}', "[1]", "not JSON"])
def test_another_programs_run_json_does_not_make_a_folder_ours(scenes, cli, text):
    Path("theirs").mkdir()
    Path("theirs/run.json").write_text(text)
    assert cli("run", "--dataset", scenes, "--out", "theirs").status == 2
    assert files_in("theirs") == {Path("theirs/run.json"): text.encode()}


@pytest.mark.slow
@pytest.mark.parametrize("size", [(1080, 1920), (2160, 3840)])
def test_large_frames_keep_their_size(size):
    write_exr("large.exr", np.tile(lamp_video()[0], (59, 73, 1))[: size[0], : size[1]])
    scores = hdrbench.run("zeroshot", "large.exr", "pu21_psnr", overrides={"zeroshot.epochs": 1}, jobs=1)
    assert Results.load("runs/large").clip("large", "zeroshot(epochs=1)").shape == (1, *size)
    assert np.isfinite(scores.value).all()
