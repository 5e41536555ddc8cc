import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from material import lamp_video, sdr_codes, until, write_pngs

import hdrbench
from hdrbench.methods.lookup import find_method

PROGRAM = """
import os, subprocess, sys, time
from pathlib import Path
import numpy as np
from PIL import Image

source, target, mode = map(Path, sys.argv[1:4])
print("started in", os.getcwd(), os.environ.get("GREETING"), sys.argv[3:], flush=True)
if mode.name == "hang":
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
    Path("pids").write_text(f"{os.getpid()} {child.pid}")
    time.sleep(99)
files = sorted(source.iterdir())
for number, file in enumerate({"few": files[1:], "many": files * 2}.get(mode.name, files), 1):
    light = (np.array(Image.open(file)) / 255) ** 2.2 * 7 + (np.nan if mode.name == "nan" else 0)
    light = light[1:] if mode.name == "size" else light
    data = f"PF\\n{light.shape[1]} {len(light)}\\n-1.0\\n".encode() + light[::-1].astype("<f4").tobytes()
    (target / f"img_{number:03}.pfm").write_bytes(data[:99] if mode.name == "cut" else data)
(target / "img_gamma_1.pfm").touch()
sys.exit("out of memory" if mode.name == "crash" else 0)
"""


@pytest.fixture
def card(tmp_path):
    folder = tmp_path / "my {cards}"
    folder.mkdir()
    (folder / "program.py").write_text(PROGRAM)
    (folder / "theirs.toml").write_text(
        f"""parameters = {{ mode = "fine" }}
        [command]
        arguments = [{json.dumps(sys.executable)}, "program.py",
                     "{{input}}", "{{output}}", "{{mode}}", "{{width}}"]
        environment = {{ GREETING = "seed {{seed}}" }}
        outputs = "img_{{number:03}}.pfm"
        failure = "untrained"
        """
    )
    return folder / "theirs.toml"


def run(cli, scenes, card, *options):
    return cli(
        "run", "--dataset", scenes, "--scene", "one", "--metric", "pu21_psnr", "--method", card, *options
    )


def all_gone(pids):
    wanted = set(map(int, pids.read_text().split()))
    return not any(p.pid in wanted and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))


def test_a_program_is_a_method_and_its_arguments_stay_text(cli, scenes, card):
    words = "a b; touch ran $(touch ran) {input}"
    assert run(cli, scenes, card, "--set", f"theirs.mode={words}").status == 0
    ours, theirs = hdrbench.Results.load("runs/scenes").scores.value
    assert theirs == pytest.approx(ours, abs=1e-3)
    (log,) = Path("runs/scenes/store/logs").iterdir()
    assert f"{card.parent} seed 0 {[words, '53']}" in log.read_text()
    assert not [*Path().rglob("ran"), *Path("runs").rglob("*.png")]


@pytest.mark.parametrize(
    ("device", "visible", "gpu"),
    [("cpu", "2", ""), ("cuda", "", "0"), ("cuda:1", "", "1"), ("cuda:1", "4,6", "6")],
)
def test_a_program_is_told_its_gpu_among_those_that_a_scheduler_gave(card, monkeypatch, device, visible, gpu):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    card.write_text("multiple = 32\n" + card.read_text().replace('"{width}"', '"{width}", "{gpu}"'))
    codes, job = sdr_codes(lamp_video(frames=1)), hdrbench.Job(device=device, log=Path("log").resolve())
    (made,) = find_method(str(card)).load()(hdrbench.Clip.of(codes), job=job)
    assert str(["fine", "64", gpu]) in job.log.read_text()
    np.testing.assert_allclose(made, 7 * (codes[0] / 255) ** 2.2, rtol=1e-5)


def test_a_cards_own_gpu_parameter_is_kept(card):
    text = card.read_text().replace('"{width}"', '"{gpu}"')
    card.write_text(text.replace('mode = "fine"', 'mode = "fine", gpu = 3'))
    job = hdrbench.Job(log=Path("log").resolve())
    find_method(str(card)).load()(hdrbench.Clip.of(sdr_codes(lamp_video(frames=1))), job=job)
    assert str(["fine", "3"]) in job.log.read_text()


def test_an_edited_script_is_run_again(cli, scenes, card):
    run(cli, scenes, card)
    assert "2 of 2" in run(cli, scenes, card).err
    card.with_name("program.py").write_text(PROGRAM.replace("2.2", "2"))
    assert "1 of 2" in run(cli, scenes, card).err


def test_expand_uses_it_and_leaves_nothing(card, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    codes = sdr_codes(lamp_video())
    made = hdrbench.expand(write_pngs("in", codes), "out", card)
    np.testing.assert_allclose(made[5], 203 * (codes[5] / 255) ** 2.2, rtol=2e-3)
    assert not list(tmp_path.glob("hdrbench-*"))


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("crash", "out of memory"),
        ("few", "did not write 1 of 6 outputs, such as img_006.pfm"),
        ("many", "wrote 12 outputs for 6 frames"),
        ("size", "53×36"),
        ("nan", "NaN"),
        ("cut", "img_001.pfm"),
        ("untrained", "takes as a failure"),
        pytest.param("hang", "time limit of 2 s", marks=pytest.mark.slow),
    ],
)
def test_a_failing_program_fails_only_its_job(cli, scenes, card, mode, words):
    if mode == "hang":
        card.write_text(card.read_text() + "timeout = 2")
    outcome = run(cli, scenes, card, "--set", f"theirs.mode={mode}")
    assert outcome.status == 1
    assert words in outcome.out.replace("\\", "")
    assert hdrbench.Results.load("runs/scenes").scores.status.tolist() == ["ok", "failed"]
    if mode == "hang":
        until(lambda: all_gone(card.with_name("pids")))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_hdrbench_stops_the_program(scenes, card, number):
    options = ["--dataset", scenes, "--scene", "one", "--method", card, "--set", "theirs.mode=hang"]
    process = subprocess.Popen([sys.executable, "-m", "hdrbench", "run", *options], start_new_session=True)
    pids = card.with_name("pids")
    until(lambda: pids.exists() and pids.read_text())
    os.killpg(process.pid, number)
    process.wait()
    until(lambda: all_gone(pids))
    assert number == signal.SIGKILL or not list(Path("runs").rglob("*.png"))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('arguments = "python run.py"', "no shell"),
        ('arguments = ["sh", "{inptu}"]', "Did you mean 'input'"),
        ('arguments = ["./absent"]', "no program"),
        ('arguments = ["sh"]\noutputs = "../{stem}.exr"', "within the output folder"),
    ],
)
def test_a_bad_card_is_refused_before_any_work(cli, scenes, table, words):
    Path("bad.toml").write_text(f"[command]\n{table}")
    outcome = run(cli, scenes, "bad.toml")
    assert outcome.status == 2
    assert words in outcome.err


STAND_IN = """
import argparse, pathlib, numpy, imagecodecs, OpenEXR
parser = argparse.ArgumentParser()
for flag in {flags}:
    parser.add_argument(flag, required=True)
source, target = map(pathlib.Path, list(vars(parser.parse_args()).values())[-2:])
for file in source.iterdir():
    light, path = numpy.float32(imagecodecs.imread(file) / 255) ** 2.2, target / (file.stem + "{ending}")
    assert "--gpu" not in {flags} or not any(side % 32 for side in light.shape[:2])
    if path.suffix == ".hdr":
        path.write_bytes(imagecodecs.rgbe_encode(light))
    else:
        OpenEXR.File({{}}, {{"RGB": light}}).write(str(path))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files", "flags", "ending"),
    [
        (
            "singlehdr",
            ["test_real_refinement.py", "invemor.txt", "ckpt_deq_lin_hal_ref/model.ckpt.index"],
            "--ckpt_path --test_imgs --output_path",
            ".hdr",
        ),
        (
            "lanet",
            ["LANet/src/main.py", "LANet/checkpoint/a/m.index", "LANet/checkpoint/a/m.data-0"],
            "--phase --gpu --checkpoint_dir --test_dir --out_dir",
            "_out.exr",
        ),
    ],
)
def test_the_cards_of_tensorflow_methods_call_a_checkout(cli, scenes, name, files, flags, ending):
    home = Path(os.environ["HDRBENCH_WEIGHTS"], name)
    for file in (*files, "env/bin/python"):
        (home / file).parent.mkdir(parents=True, exist_ok=True)
        (home / file).write_text(STAND_IN.format(flags=flags.split(), ending=ending))
    (home / "env/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    (home / "env/bin/python").chmod(0o755)
    assert run(cli, scenes, name).status == 0
    ours, theirs = hdrbench.Results.load("runs/scenes").scores.value
    assert theirs == pytest.approx(ours, abs=0.1)
    (home / files[-1]).unlink()
    assert "no file matches" in run(cli, scenes, name).err
