"""What the benchmarks of whole commands share."""

import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from hdrbench import open_clip
from hdrbench.io import write_exr


def measured(*arguments):
    """The wall time of a command, and the peak memory in GB of it and its workers together."""
    command, peak, started = [sys.executable, "-m", "hdrbench", *map(str, arguments)], 0, time.perf_counter()
    with Path("messages.log").open("w") as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            try:
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
                )
            except psutil.Error:
                continue
            time.sleep(0.03)
    if process.returncode:
        sys.exit(Path("messages.log").read_text())
    return time.perf_counter() - started, peak / 1e9


def sliding(picture, folder, scenes, frames, width, height):
    """A dataset of EXR frames that slide across an HDR picture. Each scene has a colour of its own."""
    whole = cv2.resize(open_clip(picture)[0], (width + 2 * frames, height)).clip(0, 6e4)
    for scene in range(scenes):
        Path(folder, f"scene{scene}").mkdir(parents=True)
        tinted = whole * np.float32([1, 1, 1 - scene / 200])
        for frame in range(frames):
            write_exr(Path(folder, f"scene{scene}/{frame}.exr"), tinted[:, 2 * frame :][:, :width])
    return folder
