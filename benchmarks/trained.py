"""Times the methods that come trained beside ExpandNet, on frames of a video at 1080p. Also times `Pairs`.

python benchmarks/trained.py SDR_VIDEO

The frames are brightened so that a tenth of their pixels clip. Times are CPU seconds on one thread.
"""

import sys
import time
from typing import get_args

import cv2
import numpy as np
import torch

from hdrbench import Clip, Job, open_clip
from hdrbench.core.job import Task
from hdrbench.methods.lookup import standalone
from hdrbench.training import Pairs

FRAMES = 48


def seconds_each(items):
    started = time.process_time()
    count = sum(1 for _ in items)
    return (time.process_time() - started) / count


if __name__ == "__main__":
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    frames = [cv2.resize(frame, (1920, 1080)) for frame in open_clip(sys.argv[1]).head(FRAMES)]
    gain = 255 / np.quantile(frames[0].max(-1), 0.9)
    sdr = Clip.of([cv2.convertScaleAbs(frame, alpha=gain) for frame in frames])
    peer = seconds_each(standalone("expandnet", {}).load()(sdr.head(1), job=Job()))
    print(f"expandnet: {peer:.3f} s a frame")
    for name, task in [("multiview", "known-camera"), *(("fusion", task) for task in get_args(Task))]:
        ours = seconds_each(standalone(name, {}).load()(sdr, job=Job(task=task)))
        print(f"{name}, {task}: {ours:.3f} s a frame, {peer / ours:.0f} times as fast")
    pairs = Pairs("polyhaven-train", size=128, length=600)
    pairs.crops.read_all()
    print(f"Pairs: {1 / seconds_each(pairs):.0f} of 128 pixels a second (the target is 150)")
