"""No failure, interruption or later command costs more than it must."""

import json
import signal
from pathlib import Path

import pytest
from faults import finish, start
from material import until

import hdrbench
from hdrbench import Results
from hdrbench.core.progress import Effort, Forecast, Reporter, jobs_bar
from hdrbench.results.history import everything_scored

PICKY = """
import os

def picky(test, reference):
    if test.max() > 1.5 * test[test < test.max()].max() and not os.environ.get("MENDED"):
        raise ValueError("too bright")
    return 1.0
"""
STOPPING = """
import os

def mine(sdr):
    if os.environ.get("STOP") and len(list(os.scandir("out/store/predictions"))) == 2:
        raise KeyboardInterrupt
    return sdr.linearised()
"""


def run(methods, metrics="pu21_psnr", **options):
    return hdrbench.run(methods, "scenes", metrics, out="out", jobs=1, **options)


def rows(results):
    return set(zip(results.scores.method, results.scores.metric, strict=True))


def test_a_metric_that_raises_fails_only_its_own_cell(scenes, monkeypatch):
    Path("picky.py").write_text(PICKY)
    with pytest.raises(hdrbench.JobsFailed, match="too bright"):
        run("boost", ["pu21_psnr", "picky.py:picky"])
    results = Results.load("out")
    failed = results.scores.query("status == 'failed'")
    assert set(zip(failed.method, failed.metric, strict=True)) == {("boost", "picky")}
    assert {(job["method"], job["failure"], *job["metric_failures"]) for job in results.failures} == {
        ("boost", None, "picky")
    }
    assert "failed" in repr(results)
    monkeypatch.setenv("MENDED", "1")
    assert set(run("boost", ["pu21_psnr", "picky.py:picky"]).status) == {"ok"}


def test_pruning_spares_what_an_interrupted_run_has_finished(scenes):
    Path("mine.py").write_text(STOPPING)
    run("boost", frames=2)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("STOP", "1")
        run("mine.py:mine")
    finished = {path: path.stat().st_ino for path in Path("out/store/predictions").iterdir()}
    run("boost", frames=2)
    hdrbench.stored("out", prune="unused")
    run("mine.py:mine")
    assert len(finished) == 2
    assert {path: path.stat().st_ino for path in finished} == finished


def test_a_later_run_keeps_the_earlier_rows_and_says_so(scenes, capfd):
    run(["boost", "landis"], ["pu21_psnr", "psnr"])
    first = Results.load("out")
    run("oracle")
    assert "15 earlier score(s) in this folder, of linear, boost, landis" in capfd.readouterr().err
    run("landis", "psnr")
    hdrbench.stored("out", prune="unused")
    latest, second, earliest = everything_scored("out")
    assert rows(latest) == {("linear", "psnr"), ("landis", "psnr")}
    assert rows(second) == {("linear", "pu21_psnr"), ("oracle", "pu21_psnr")}
    assert rows(earliest) == {("boost", "psnr"), ("boost", "pu21_psnr"), ("landis", "pu21_psnr")}
    assert len(earliest.scores.merge(first.scores)) == len(earliest.scores) == 9
    assert all(earliest.preview(job).exists() for job in earliest.run.jobs)
    capfd.readouterr()
    run(["boost", "landis", "oracle"], ["pu21_psnr", "psnr"])
    assert "earlier score" not in capfd.readouterr().err
    assert len(everything_scored("out")) == 1


def test_earlier_rows_of_a_method_that_has_changed_are_not_shown(scenes, capfd):
    for top, metric in ((1, "psnr"), (2, "pu21_psnr")):
        Path("mine.py").write_text(
            f"def mine(sdr):\n    return sdr.linearised().map(lambda f: f + {top} * f**8)"
        )
        run("mine.py:mine", metric)
    assert rows(everything_scored("out")[1]) == {("linear", "psnr")}
    assert "3 earlier score(s) are dropped" in capfd.readouterr().err


@pytest.mark.slow
def test_sigterm_while_scoring_is_no_failure_and_leaves_the_table(scenes):
    finish(start("out", "--jobs", 1))
    table = Path("out/table.md").read_text()
    waiting = "    if test.shape[0] == 37:\n        open('began', 'w')\n        time.sleep(60)\n    return 1"
    Path("waits.py").write_text(f"import time\ndef waits(test, reference):\n{waiting}")
    process = start("out", "--jobs", 1, "--scene", "one", "--metric", "waits.py:waits")
    until(Path("began").exists)
    process.terminate()
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (128 + signal.SIGTERM, False)
    assert Path("out/table.md").read_text() == table


def test_a_torn_line_does_not_end_the_progress_bar(tmp_path, capfd):
    events, forecast = tmp_path / "events", Forecast([Effort("one", 1)])
    with jobs_bar("Working", forecast, events):
        events.write_bytes(json.dumps([0, 0.5, 1.0]).encode()[:7] + b"\xff\0\0")
        reporter = Reporter(events, 0)
        reporter.start()
        reporter.say("still here")
        reporter.progress(1)
    done, total = forecast.seconds()
    assert done == total > 0
    assert "still here" in capfd.readouterr().err


def test_a_plugins_time_is_measured_and_not_guessed(scenes, capfd):
    Path("mine.py").write_text("def mine(sdr):\n    return sdr.linearised()")
    run("mine.py:mine", scenes="one")
    assert "plus the time of mine, which the first job will measure" in capfd.readouterr().err
    run("mine.py:mine")
    assert "plus the time" not in capfd.readouterr().err
