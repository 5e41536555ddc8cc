"""A real run as a process, and ways to harm it. benchmarks/survival.py does so at length."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from material import until

SLOW = """
import os, time
from pathlib import Path

def slow(sdr, pause=0.05):
    for frame in sdr.linearised():
        time.sleep(pause)
        Path(f"worker-{os.getpid()}").touch()
        yield frame + (frame == 1)
"""
METRICS = "--metric", "pu21_psnr", "--metric", "flicker"


def start(out, *options):
    Path("slow.py").write_text(SLOW)
    command = [sys.executable, "-m", "hdrbench", "run", "--dataset", "scenes", "--method", "slow.py:slow"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*command, *METRICS, "--out", out, *map(str, options)], start_new_session=True, **pipes
    )


def finish(process):
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    return errors


def workers():
    return [int(path.name.partition("-")[2]) for path in Path().glob("worker-*")]


def survivors(process):
    found = []
    for other in psutil.process_iter(["status"]):
        try:
            if os.getsid(other.pid) == process.pid and other.info["status"] != "zombie":
                found.append(other)
        except ProcessLookupError:
            continue
    return found


def finished_work(out):
    """Each finished input and prediction, with the identity of its folder."""
    return {
        path: path.stat().st_ino
        for kind in ("inputs", "predictions")
        for path in Path(out, "store", kind).glob("*")
    }


def kill_and_repeat(out, random, kills, longest, *options):
    """Kills the main process alone, at random moments after its work begins. Gives how many kills landed."""
    done, landed = {}, 0
    for _ in range(kills):
        process, before = start(out, *options), set(Path(out).glob("store/unfinished-*"))
        until(lambda: process.poll() is not None or set(Path(out).glob("store/unfinished-*")) - before)  # noqa: B023
        time.sleep(random.uniform(0, longest))
        process.kill()
        landed += process.wait() == -signal.SIGKILL
        until(lambda: not survivors(process))  # noqa: B023
        process.communicate()
        done = finished_work(out) | done
    finish(start(out, *options))
    assert done.items() <= finished_work(out).items()
    assert not [*Path(out).rglob("*.partial"), *Path(out).glob("store/unfinished-*")]
    return landed
