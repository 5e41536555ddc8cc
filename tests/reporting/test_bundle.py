import hashlib
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from made_up import made_up
from material import lamp_video, write_frames

import hdrbench
from hdrbench import InputError
from hdrbench.reporting.bundling.anonymity import Anonymiser

PLUGIN = """# Written by Kwame (kwame@example.org)
import sys

import numpy as np

sys.path.insert(0, {library!r})
from kwame_tools import scaled


def lift(sdr):
    gain = np.load({checkpoint!r})
    return [scaled(frame, gain) for frame in sdr.linearised()]
"""


@pytest.fixture(autouse=True)
def user(monkeypatch):
    monkeypatch.setenv("LOGNAME", "kwame")


def members(path="b.zip"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run_with(files, **method):
    """A made-up run of a method that read these files."""
    hashes = {}
    for name, content in files.items():
        Path(name).write_bytes(content)
        hashes[str(Path(name).absolute())] = hashlib.sha256(content).hexdigest()
    results = made_up(
        {"demo": {"pu21_psnr": {"linear": [1, 2], "mine": [2, 3]}}},
        methods={"mine": {"files": hashes} | method},
        settings={"methods": ["mine"]},
    )
    results.run.working_directory = str(Path.cwd())
    results.save("")
    return results.folder


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('load("/home/ada/my project/best.pt")', 'load("best.pt")'),
        ('"/home/ada/my project/" + name', '"./" + name'),
        ('"/home/ada/shared/tools.py"', '"../shared/tools.py"'),
        ("/scratch/lab/clips/a.exr", "../elsewhere/1/clips/a.exr"),
        ("failed at /mnt/lab/env/torch.py:12", "failed at ../elsewhere/torch.py:12"),
        (r"C:\Users\someone\best.pt", "../elsewhere/best.pt"),
        ("by Ada, ada@example.org; ada_net", "by anonymous, anonymous; anonymous_net"),
        *((same, same) for same in ["adaptive", "a /b/c", 'root + "/sub/x.pt"', 'f"{home}/home/x/y"']),
        *((same, same) for same in ["https://example.org/home/x/y", "#!/usr/bin/env python", r'"X:\n\t"']),
    ],
)
def test_paths_and_names_are_rewritten_and_nothing_else(text, expected):
    used = [
        Path("/home/ada/my project/mine.py"),
        Path("/home/ada/shared/tools.py"),
        Path("/scratch/lab/clips"),
    ]
    assert Anonymiser(Path("/home/ada/my project"), used).text(text) == expected


def test_a_binary_file_that_gives_the_author_away_is_left_out(cli):
    run = run_with({"clean.pt": b"\0\xff weights", "telling.pt": b"\0\xff" + bytes(Path.cwd())})
    outcome = cli("bundle", run, "--out", "b.zip")
    files = members()
    assert (files["code/clean.pt"], "code/telling.pt" in files) == (b"\0\xff weights", False)
    assert "needed at code/telling.pt" in outcome.err
    assert "needed at code/telling.pt" in files["README.md"].decode()
    assert not any(bytes(Path.cwd()) in content for content in files.values())


def test_published_weights_are_not_passed_on():
    pinned = {"file": "theirs.pth", "sha256": hashlib.sha256(b"\0theirs").hexdigest()}
    hdrbench.bundle(run_with({"theirs.pth": b"\0theirs", "mine.toml": b""}, downloads=[pinned]), "b.zip")
    assert [name for name in members() if name.startswith("code/")] == ["code/mine.toml"]


def test_secrets_stay_at_home():
    results = hdrbench.Results.load(run_with({".env": b"TOKEN=hunter2"}))
    results.run.settings.overrides = {"slurm.account": "famous-lab", "mine.gain": 2}
    results.save("")
    everything = b"".join(members(hdrbench.bundle("run", "b.zip")).values())
    assert b"mine.gain=2" in everything
    assert not any(secret in everything for secret in (b"hunter2", b"famous-lab"))


def test_code_that_did_not_give_the_scores_is_refused():
    run = run_with({"mine.py": b"gain = 2"})
    Path("mine.py").write_text("gain = 3")
    with pytest.raises(InputError, match="has changed since the run"):
        hdrbench.bundle(run, "b.zip")
    assert not Path("b.zip").exists()


def test_only_a_bundle_is_replaced_and_it_is_the_same_each_time():
    run = run_with({"mine.py": b"gain = 2"})
    first = hdrbench.bundle(run, "b.zip").read_bytes()
    assert hdrbench.bundle(run, "b.zip").read_bytes() == first
    zipfile.ZipFile("thesis.zip", "w").close()
    for name, words in [("thesis.zip", "is not a bundle"), ("mine.py", "must end in .zip")]:
        with pytest.raises(InputError, match=words):
            hdrbench.bundle(run, name)


def test_a_live_method_is_said_to_be_unchecked():
    hdrbench.bundle(run_with({}, live=True), "b.zip")
    files = members()
    plan, baseline = json.loads(files["check.json"]), json.loads(files["baselines/1.json"])
    assert (plan["unchecked"], plan["runs"][0]["arguments"]) == (["mine"], ["run", "--method", "linear"])
    assert {row[2] for row in baseline["scores"]} == {"linear"}
    assert b"mine" in files["scores.csv"]


@pytest.mark.slow
def test_a_reviewer_can_check_a_bundle_elsewhere(tmp_path, monkeypatch, cli):
    home = tmp_path / "kwame"
    project, library = home / "my project", home / "library"
    write_frames(home / "clips" / "one", lamp_video(0))
    library.mkdir()
    (library / "kwame_tools.py").write_text("def scaled(frame, gain):\n    return frame ** float(gain)\n")
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setattr(sys, "path", list(sys.path))
    np.save("gain.npy", 1.2)
    Path("mine.py").write_text(PLUGIN.format(library=str(library), checkpoint=str(project / "gain.npy")))
    Path("ours.toml").write_text(f'entry = "{project}/mine.py:lift"')
    options = ["--method", project / "ours.toml", "--dataset", "../clips", "--metric", "pu21_psnr"]
    assert cli("run", *options, "--out", "run").status == 0

    files = members(hdrbench.bundle("run", tmp_path / "b.zip"))
    for name, content in files.items():
        assert not any(
            trace in name.encode() + content.lower() for trace in (b"kwame", bytes(tmp_path).lower())
        )
    reviewer = tmp_path / "reviewer"
    zipfile.ZipFile(tmp_path / "b.zip").extractall(reviewer)
    monkeypatch.chdir(tmp_path)
    home = home.rename(tmp_path / "gone")

    def check():
        return subprocess.run(
            [sys.executable, reviewer / "check.py", "--jobs", "1"], capture_output=True, text=True
        )

    outcome = check()
    assert (outcome.returncode, outcome.stderr.split(".")[0]) == (2, "Not in the bundle: code/clips")
    (home / "clips").rename(reviewer / "code/clips")
    outcome = check()
    assert (outcome.returncode, "2 within tolerance" in outcome.stdout) == (0, True), outcome.stderr
    np.save(reviewer / "code/my project/gain.npy", 1.3)
    assert check().returncode == 1
    assert set(hdrbench.report(reviewer).method) == {"linear", "ours"}
