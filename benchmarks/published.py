"""Times the published networks beside the same layers written plainly, and measures their memory at 4K.

python benchmarks/published.py HDR_PICTURE [METHOD...] [--side 512] [--memory]

Times are CPU time on one thread. They do not depend on the weights, which are seeded. Memory needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from timeit import repeat

import numpy as np
import torch

sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
import plain_guo_networks as plain_guo
import plain_networks as plain
from checkpoints import install_seeded

from hdrbench import Clip, Job, open_clip
from hdrbench.methods.lookup import find_method
from hdrbench.methods.published.hdrtvnet import condition
from hdrbench.protocol.camera import capture, meter
from hdrbench.protocol.definitions import Camera
from hdrbench.protocol.framing import Mended, frame_scene


def three_stages(w, x):
    return plain.hg(w[2], plain.le(w[1], plain.agcm(w[0], x, condition(x)).clamp(0, 1)).clamp(0, 1))


# The networks alone: ours is timed with its pre- and post-processing as well.
PLAIN = {
    "expandnet": lambda w, x: plain.expandnet(w[0], x),
    "hdrcnn": lambda w, x: plain.hdrcnn(w[0], x),
    "maskhdr": lambda w, x: plain.maskhdr(w[0], x),
    "hdrtvnet": three_stages,
    "hdrtvnet-plus": lambda w, x: plain.hdrtvnet_plus(w[0], x, condition(x)),
    "deep-recursive": lambda w, x: [plain.deep_recursive(w[0], x, sign) for sign in (1, -1) * 3],
    "drtmo": lambda w, x: [plain.drtmo(tensors, x) for tensors in w],
    "lhdr": lambda w, x: plain_guo.lhdr(w[0], x),
    "hdrtvdm": lambda w, x: plain_guo.hdrtvdm(w[0], x),
    "itmlut": lambda w, x: plain_guo.itmlut(w[0], x),
}
PEAK = """
import numpy, sys, time, hdrbench
from hdrbench.methods.lookup import find_method
codes = numpy.random.default_rng(0).integers(256, size=(int(sys.argv[3]), int(sys.argv[2]), 3), dtype="u1")
output = find_method(sys.argv[1]).load()(hdrbench.Clip.of([codes]), job=hdrbench.Job())
started = time.process_time()
output[0]
peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
print(*sys.argv[1:], f"{time.process_time() - started:.0f} s, {int(peak) / 1e6:.1f} GB")
"""


def best(work):
    return min(repeat(work, timer=time.process_time, number=1, repeat=3))


def compare(name, codes):
    """Print both times, and return their ratio."""
    tensors = install_seeded(name)
    output = find_method(name).load()(Clip.of([codes]), job=Job())
    signal = torch.from_numpy(codes).permute(2, 0, 1)[None].contiguous() / 255
    ours, theirs = best(lambda: output[0]), best(lambda: PLAIN[name](tensors, signal))
    print(f"{name}: {ours:.3f} s against {theirs:.3f} s, {theirs / ours:.2f} times as fast", flush=True)
    return theirs / ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("methods", nargs="*", default=list(PLAIN))
    parser.add_argument("--side", type=int, default=512, help="a multiple of 512 for drtmo")
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    ((frame, white),) = meter(frame_scene(open_clip(options.picture), options.side, Mended()), Camera())
    ratios = []
    for name in options.methods:
        with tempfile.TemporaryDirectory() as os.environ["HDRBENCH_WEIGHTS"]:
            ratios.append(compare(name, capture(frame, white, Camera())))
            if options.memory:
                size = ["2048", "1536"] if name == "drtmo" else ["3840", "2160"]
                one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
                subprocess.run([sys.executable, "-c", PEAK, name, *size], check=True, env=one_thread)
    print(f"Mean: {np.mean(ratios):.2f} times as fast")
