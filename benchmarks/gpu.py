"""Everything that needs a GPU: its tests, three timings, and `zeroshot-paper` trained in full on three pans.

python benchmarks/gpu.py SDR_VIDEO [--quick]

--quick leaves out the last, which is long. With no GPU it runs a token amount on the CPU,
which shows only that the script works.
"""

import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch

import hdrbench
from hdrbench import Clip, Job
from hdrbench.imaging.tensors import pick_device
from hdrbench.methods.lookup import standalone
from hdrbench.metrics import hdrvdp3

DEVICE = pick_device("auto")
REAL = DEVICE != "cpu"


def seconds(work):
    """After a first call, in which the libraries set themselves up."""
    for _ in range(2):
        started = time.perf_counter()
        work()
        if REAL:
            torch.accelerator.synchronize()
    return time.perf_counter() - started


def clip(width, height):
    frames = hdrbench.open_clip(sys.argv[1]).head(128 if REAL else 2)
    return Clip.of([cv2.resize(frame, (width, height)) for frame in frames])


if __name__ == "__main__":
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else DEVICE)
    tests = Path(__file__).parent.parent / "tests"
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-k", "gpu", tests], check=True)
    job, shrink = Job(device=DEVICE), 1 if REAL else 16
    square, wide = clip(512 // shrink, 512 // shrink), clip(1920 // shrink, 1080 // shrink)

    one, three = (standalone("zeroshot-paper", {"zeroshot-paper.epochs": n}).load() for n in (1, 3))
    epoch = (seconds(lambda: three(square, job=job)) - seconds(lambda: one(square, job=job))) / 2
    print(f"An epoch of zeroshot-paper: {epoch:.2f} s (the aim on an H100 is 1)")
    fusion = standalone("fusion", {}).load()
    rate = len(wide) / seconds(lambda: [frame.shape for frame in fusion(wide, job=job)])
    print(f"fusion: {rate:.1f} frames a second (60)")
    reference = torch.from_numpy(200 * wide.linearised()[0] + np.float32(0.1)).to(DEVICE)
    print(
        f"hdrvdp3: {1000 * seconds(lambda: hdrvdp3(reference.clamp(max=120), reference)):.0f} ms a pair (30)"
    )

    if REAL and "--quick" not in sys.argv:
        scenes = ["circus*", "kiara*", "lebombo*"]
        scores = hdrbench.run(
            ["zeroshot-paper", "zeroshot"], "polyhaven", "pu21_psnr", scenes=scenes, out="runs/gpu"
        )
        print(scores.pivot(index="scene", columns="method", values="value").round(2))
