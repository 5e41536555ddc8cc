"""Times the methods that come trained beside ExpandNet, on frames of a video at 1080p.

python benchmarks/trained.py SDR_VIDEO

The frames are brightened so that a tenth of their pixels clip.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import plain_networks as plain

from hdrbench import Clip, Job, open_clip
from hdrbench.methods.lookup import standalone


def seconds_a_frame(frames):
    started = time.perf_counter()
    count = sum(1 for _ in frames)
    return (time.perf_counter() - started) / count


if __name__ == "__main__":
    frames = [cv2.resize(frame, (1920, 1080)) for frame in open_clip(sys.argv[1]).head(40)]
    gain = 255 / np.quantile(frames[0].max(-1), 0.9)
    sdr = Clip.of([cv2.convertScaleAbs(frame, alpha=gain) for frame in frames])
    expandnet = standalone("expandnet", {})
    tensors, signal = torch.load(expandnet.weights[0], "cpu"), torch.from_numpy(sdr[0]).permute(2, 0, 1)[None]
    peers = {
        "expandnet": seconds_a_frame(expandnet.load()(sdr.head(2), job=Job())),
        "its plain layers": seconds_a_frame(plain.expandnet(tensors, x.contiguous() / 255) for x in [signal]),
    }
    for name in ("multiview", "fusion"):
        ours = seconds_a_frame(standalone(name, {}).load()(sdr, job=Job()))
        ratios = (
            f"{theirs / ours:.0f} times as fast as {peer} ({theirs:.1f} s)" for peer, theirs in peers.items()
        )
        print(f"{name}: {ours:.3f} s, {', and '.join(ratios)}")
