"""How a run grows with frames, scenes, size and cores, and how long a large report takes.

python benchmarks/scaling.py HDR_PICTURE [length] [4k] [cores] [report]
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import measured, sliding

PICTURE = Path(sys.argv[1]).resolve()
QUICK = "--method", "boost", "--method", "landis"


def show(title, *arguments):
    seconds, peak = measured(*arguments)
    print(f"{title}: {seconds:.1f} s, {peak:.2f} GB", flush=True)
    return seconds


def length():
    for scenes, frames in ((2, 40), (2, 400), (20, 40)):
        data = sliding(PICTURE, f"{scenes}x{frames}", scenes, frames, 384, 216)
        show(f"{scenes} scenes of {frames} frames", "run", "--dataset", data, *QUICK, "--jobs", 1)
    show("The last again", "run", "--dataset", data, *QUICK, "--jobs", 1)
    for count, scenes in ((2, "scene[01]"), (20, "*")):
        options = "--method", "fusion", "--scene", scenes, "--out", f"fusion{count}", "--jobs", 1
        show(f"fusion on {count} scenes", "run", "--dataset", data, *options)


def uhd():
    data = sliding(PICTURE, "uhd", 1, 24, 3840, 2160)
    show("24 frames of 4K with fusion", "run", "--dataset", data, "--method", "fusion")


def cores():
    everywhere = os.sched_getaffinity(0)
    for frames in (40, 120):
        data = sliding(PICTURE, f"cores{frames}", 8, frames, 640, 360)
        os.sched_setaffinity(0, [min(everywhere)])
        one = show(f"8 scenes of {frames} frames, one core", "run", "--dataset", data, *QUICK)
        os.sched_setaffinity(0, everywhere)
        two = show("Two jobs", "run", "--dataset", data, *QUICK, "--out", f"two{frames}", "--jobs", 2)
        print(f"{one / two:.2f} times as fast")


def report():
    data, methods = sliding(PICTURE, "many", 50, 6, 640, 360), []
    for level in range(2, 13):
        Path(f"boost{level}.toml").write_text(f'base = "boost"\nparameters = {{ level = {level}.0 }}')
        methods += ["--method", f"boost{level}.toml"]
    measured("run", "--dataset", data, *methods, "--metric", "pu21_psnr", "--metric", "pu21_ssim")
    show("A report of 50 scenes by 12 methods", "report", "runs/many")
    print(f"Its page has {Path('runs/many/report/report.html').stat().st_size / 1e6:.0f} MB")
    show(
        "That run again", "run", "--dataset", data, *methods, "--metric", "pu21_psnr", "--metric", "pu21_ssim"
    )


if __name__ == "__main__":
    parts = {"length": length, "4k": uhd, "cores": cores, "report": report}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or parts:
            parts[name]()
