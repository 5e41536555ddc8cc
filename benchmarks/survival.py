"""Kills runs at 50 random moments, times Ctrl-C, and fuzzes our own header parsers under a cap on memory.

python benchmarks/survival.py
"""

import os
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import numpy as np

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS / "support"))
from faults import finish, kill_and_repeat, start, survivors, workers  # noqa: E402
from material import lamp_video, until, write_frames, write_pfm  # noqa: E402

from hdrbench import InputError, open_clip  # noqa: E402

random = np.random.default_rng(1)


def kills():
    finish(start("clean", "--jobs", 1))
    landed = runs = 0
    while landed < 50:
        runs += 1
        landed += kill_and_repeat(f"out{runs}", random, 9, 0.6, "--jobs", 1)
        assert Path(f"out{runs}/scores.csv").read_text() == Path("clean/scores.csv").read_text()
    print(f"{landed} kills in {runs} runs: each ended with a clean run's scores, and redid no finished job")


def ctrl_c():
    for jobs in (1, 2):
        before, process = len(workers()), start(f"stopped{jobs}", "--jobs", jobs)
        until(lambda: len(workers()) > before)  # noqa: B023
        started = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        process.wait()
        until(lambda: not survivors(process))  # noqa: B023
        print(f"Ctrl-C with {jobs} job(s): no process is left after {time.perf_counter() - started:.2f} s")


def fuzz():
    picture, slowest, refused = lamp_video()[0], 0, 0
    seeds = {
        "a.pfm": write_pfm(Path("a.pfm"), picture).read_bytes(),
        "a.hdr": imagecodecs.rgbe_encode(picture),
    }
    words = [
        b"",
        b"-",
        b"9" * 5,
        b"9" * 5000,
        b"nan",
        b"inf",
        b"0",
        b"\n",
        b"\xff",
        b"EXPOSURE=0\n",
        b"PRIMARIES=1\n",
    ]
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    for turn in range(20000):
        name = list(seeds)[turn % 2]
        data = bytearray(seeds[name])
        for at in random.integers(60 if turn % 2 else 16, size=random.integers(1, 4)):
            data[at : at + random.integers(3)] = words[random.integers(len(words))]
        Path(name).write_bytes(data)
        started = time.perf_counter()
        try:
            open_clip(name)[0]
        except InputError:
            refused += 1
        slowest = max(slowest, time.perf_counter() - started)
    print(f"Of 20,000 damaged headers, {refused} were refused and the rest read; slowest: {slowest:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for seed in range(4):
            write_frames(Path("scenes", str(seed)), lamp_video(seed))
        for part in (kills, ctrl_c, fuzz):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
