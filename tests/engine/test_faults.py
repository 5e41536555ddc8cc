import errno
import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from faults import METRICS, SLOW, finish, finished_work, kill_and_repeat, start, survivors, workers
from material import lamp_video, until

import hdrbench
from hdrbench.core.store import NewFolder
from hdrbench.engine import backends, pool


@pytest.fixture
def run(scenes, cli):
    Path("slow.py").write_text(SLOW)
    Path("slow.toml").write_text('entry = "slow.py:slow"\nparameters = { pause = 0.0 }')
    return lambda out, *options: cli(
        "run", "--dataset", "scenes", "--method", "slow.toml", *METRICS, "--out", out, *options
    )


@pytest.fixture
def as_clean(run):
    run("clean")

    def compare(out):
        ours, clean = (pd.read_csv(f"{folder}/scores.csv").value for folder in (out, "clean"))
        np.testing.assert_allclose(ours, clean, atol=1e-4)

    for path in Path().glob("worker-*"):
        path.unlink()
    return compare


@pytest.mark.slow
@pytest.mark.parametrize(("jobs", "kills", "longest"), [(1, 3, 0.5), (2, 1, 3)])
def test_a_killed_run_goes_on_where_it_was(as_clean, jobs, kills, longest):
    assert kill_and_repeat("out", np.random.default_rng(0), kills, longest, "--jobs", jobs)
    as_clean("out")


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_leaves_no_process_even_within_a_long_call(scenes, jobs):
    Path("stuck.py").write_text(
        "import hashlib\ndef stuck(sdr):\n    open('began', 'w')\n"
        "    hashlib.pbkdf2_hmac('sha1', b'', b'', 2**31 - 1)"
    )
    process = start("out", "--method", "stuck.py:stuck", "--jobs", jobs)
    until(Path("began").exists)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Traceback" not in errors
    until(lambda: not survivors(process), 10)


@pytest.mark.slow
def test_a_lost_worker_costs_only_its_job(as_clean):
    process = start("out", "--jobs", 2)
    until(workers)
    os.kill(workers()[0], signal.SIGKILL)
    _, errors = process.communicate()
    assert (process.returncode, "a worker was killed" in errors) == (1, True)
    finish(start("out", "--jobs", 1))
    as_clean("out")


@pytest.mark.slow
def test_two_runs_on_one_folder_take_turns(as_clean):
    messages = "".join(map(finish, [start("out", "--jobs", 1) for _ in range(2)]))
    assert "Reusing the stored scores of 6 of 6" in messages
    as_clean("out")


@pytest.mark.parametrize("writes", [0, 9, 25])
def test_a_full_disk_stops_the_run_and_loses_nothing(run, as_clean, monkeypatch, writes):
    left = iter(range(writes))

    def filling(save):
        def write(*arguments, **arrays):
            checksum = save(*arguments, **arrays)
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            return checksum

        return write

    with monkeypatch.context() as patch:
        patch.setattr(NewFolder, "write", filling(NewFolder.write))
        outcome = run("out")
    assert (outcome.status, "the disk is full" in outcome.err) == (1, True)
    done = finished_work("out")
    assert run("out").status == 0
    assert done.items() <= finished_work("out").items()
    as_clean("out")


def test_a_run_that_cannot_fit_is_refused_first(run, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    outcome = run("out")
    assert (outcome.status, "cannot hold" in outcome.err) == (2, True)
    assert not finished_work("out")


@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
def test_damage_to_any_stored_file_is_mended(run, as_clean, harm):
    random = np.random.default_rng(0)
    run("out")
    for pattern in (
        "inputs/*/*.safetensors",
        "inputs/*/*.json",
        "predictions/*/*.safetensors",
        "predictions/*/*.json",
        "previews/*",
        "scores/*",
        "scores/*-facts.json",
        "hashes.json",
        "code.json",
    ):
        path = random.choice(sorted(Path("out/store").glob(pattern)))
        data = bytearray(path.read_bytes())
        data[
            next(
                i
                for i in range(len(data) // 3, len(data))
                if chr(data[i]).isdigit() or path.suffix != ".json"
            )
        ] ^= 1
        path.unlink() if harm == "delete" else path.write_bytes(
            data if harm == "flip" else data[: len(data) // 2]
        )
        if pattern.startswith(("inputs", "predictions")):
            for score in Path("out/store/scores").iterdir():
                if "-" not in score.name:  # so that the frames are needed again
                    score.unlink()
        assert run("out").status == 0
        as_clean("out")


def test_a_failed_job_names_its_log_and_is_tried_again(run, as_clean):
    Path("slow.py").write_text(SLOW.replace("    for frame", "    open('needed')\n    for frame"))
    outcome = run("out")
    assert outcome.status == 1
    assert (
        "Traceback"
        in Path(hdrbench.Results.load("out").failures[0]["failure"].rpartition("log: ")[2][:-1]).read_text()
    )
    Path("needed").touch()
    assert "3 of 6" in run("out").err
    as_clean("out")


def test_predictions_need_not_be_kept(run, as_clean):
    assert run("out", "--no-keep-predictions").status == 0
    as_clean("out")
    assert not list(Path("out/store/predictions").iterdir())
    assert hdrbench.Results.load("out").record["jobs"][1]["seconds"]
    assert "6 of 6" in run("out").err


def test_pruning_keeps_the_scores(run, cli):
    run("out", "--frames", 2)
    run("out")
    before = hdrbench.stored("out").set_index("kind")
    assert 0 < before.unused["inputs"] < before.used["inputs"]
    after = hdrbench.stored("out", prune="unused").set_index("kind")
    assert (after.used == before.used).all()
    assert not after.unused.any()
    assert "inputs" in cli("store", "out", "--prune", "frames").out
    assert not finished_work("out")
    assert "6 of 6" in run("out").err
    assert cli("store", "scenes", "--prune", "frames").status == 2


@pytest.mark.slow
def test_dask_survives_the_loss_of_a_worker(as_clean):
    def dask(*arguments):
        options = (
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            Path("scheduler.json").resolve(),
            "--no-dashboard",
        )
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *options, "--dashboard-address", "127.0.0.1:0"],
            cwd="clean",
        )

    processes = [dask("scheduler", "--port", "0")]
    try:
        until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        processes += [dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        address = json.loads(Path("scheduler.json").read_text())["address"]
        process = start("out", "--backend", "dask", "--set", f"dask.scheduler={address}")
        until(lambda: workers() or process.poll() is not None)
        assert workers()[0] in [worker.pid for worker in processes]
        os.kill(workers()[0], signal.SIGKILL)
        finish(process)
    finally:
        for started in processes:
            started.kill()
            started.wait()
    as_clean("out")


@pytest.mark.slow
def test_slurm_jobs_run_on_submitits_local_executor(run):
    one_scene = "--scene", "one"
    assert run("out", *one_scene, "--backend", "slurm", "--set", "slurm.cluster=local").status == 0
    assert workers()
    assert os.getpid() not in workers()
    run("clean", *one_scene)
    assert Path("out/scores.csv").read_text() == Path("clean/scores.csv").read_text()


def test_no_slurm_array_is_longer_than_slurm_allows(monkeypatch, tmp_path):
    lengths = []

    def map_array(executor, function, tasks):
        lengths.append(len(tasks))
        return [SimpleNamespace(result=task, done=lambda: True) for task in tasks]

    monkeypatch.setattr("submitit.AutoExecutor.map_array", map_array)
    with backends.engine("slurm", {"slurm.cluster": "local"}, None, tmp_path) as engine:
        assert engine([partial(int, number) for number in range(1086)]) == list(range(1086))
    assert lengths == [1000, 86]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--backend", "dask"], "dask.scheduler=tcp"),
        (["--backend", "slurm", "--set", "slurm.cluster=local", "--set", "slurm.partiton=a"], "partiton"),
        (["--set", "slurm.time=5"], "with --backend joblib"),
    ],
)
def test_a_backend_that_cannot_work_says_why(run, options, words):
    outcome = run("out", *options)
    assert (outcome.status, words in outcome.err) == (2, True)


def test_reading_ahead_changes_no_frame():
    clip = hdrbench.Clip.of(lamp_video()).reading_ahead()
    np.testing.assert_array_equal([clip[i] for i in (0, 1, 5, 2, 2, 4)], lamp_video()[[0, 1, 5, 2, 2, 4]])


def test_each_job_gets_a_gpu_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "pick_device", lambda name: "cuda")
    monkeypatch.setattr("torch.accelerator.device_count", lambda: 2)
    with pool._claimed("auto", tmp_path) as first, pool._claimed("auto", tmp_path) as second:
        assert (first, second) == ("cuda:0", "cuda:1")
    with pool._claimed("auto", tmp_path) as again:
        assert again == "cuda:0"
