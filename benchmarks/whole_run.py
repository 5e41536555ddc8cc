"""The time, disk and memory of a whole run on one HDR clip or still, and its cost on a busy machine.

python benchmarks/whole_run.py HDR_FILE [time] [disk] [busy]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import measured

from hdrbench import open_clip

SOURCE = Path(sys.argv[1]).resolve()
BUSY_PROCESSES = 6
DENSE_FRAMES = 4
# It changes every pixel, by its neighbours, as a network does.
DENSE = """
import cv2, hdrbench

@hdrbench.per_frame
def dense(frame):
    return cv2.GaussianBlur(frame, (0, 0), 0.7) * (1 + 4 * cv2.GaussianBlur(frame, (0, 0), 5) ** 4)
"""


def cpu_seconds(*arguments):
    """The CPU time of a command that starts no workers."""

    def of_children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = of_children()
    measured(*arguments)
    return of_children() - before


def size(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def time_against_ffmpeg():
    def decode():
        started = time.perf_counter()
        subprocess.run(["ffmpeg", "-v", "error", "-i", SOURCE, "-an", "-f", "null", "-"], check=True)
        return time.perf_counter() - started

    measured(
        "run", "--dataset", SOURCE, "--frames", 2, "--method", "boost", "--out", "warm"
    )  # Numba compiles
    decoding = min(decode() for _ in range(3))
    seconds, peak = measured("run", "--dataset", SOURCE, "--method", "boost", "--out", "timed")
    print(f"linear and boost: {seconds:.1f} s, {peak:.2f} GB. FFmpeg decodes it in {decoding:.2f} s.")
    print(f"That is {seconds / decoding:.1f} times the decoding.")


def disk():
    seconds, peak = measured(
        "run", "--dataset", SOURCE, "--method", "boost", "--method", "fusion", "--out", "kept"
    )
    print(f"With fusion too: {seconds:.1f} s, {peak:.2f} GB, and {size('kept') / 1e6:.0f} MB are left.")
    Path("dense.py").write_text(DENSE)
    options = "--frames", DENSE_FRAMES, "--metric", "pu21_psnr", "--out", "dense"
    measured("run", "--dataset", SOURCE, "--method", "dense.py:dense", *options)
    length, height, width = open_clip(SOURCE).head(DENSE_FRAMES).shape
    pixels = length * height * width
    print(f"A dense output takes {size('dense/store/predictions') / pixels:.2f} bytes a pixel.")


def busy():
    small = "run", "--frames", 6, "--method", "boost", "--method", "landis", "--method", "fusion", "--jobs", 1
    measured(*small, "--out", "compiled")
    alone = cpu_seconds(*small, "--out", "alone")
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(BUSY_PROCESSES)]
    try:
        beside = cpu_seconds(*small, "--out", "beside")
    finally:
        for process in others:
            process.kill()
            process.wait()
    print(f"A small run takes {alone:.1f} s of CPU alone, and {beside / alone:.2f} times that when busy.")


if __name__ == "__main__":
    os.environ.pop("OMP_WAIT_POLICY", None)  # the default is what is being measured
    parts = {"time": time_against_ffmpeg, "disk": disk, "busy": busy}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or parts:
            parts[name]()
