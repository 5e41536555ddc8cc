"""Times the published networks beside the same layers written plainly, and measures their memory at 4K.

python benchmarks/published.py HDR_PICTURE [--memory]

It needs HDRBENCH_TEST_FILES, and makes synthetic weights where the real ones are not among those files.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from timeit import repeat

import numpy as np
import torch

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import plain_networks as plain
from checkpoints import install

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
}
PEAK = """
import numpy, resource, sys, time, hdrbench
from hdrbench.methods.lookup import find_method
codes = numpy.random.default_rng(0).integers(256, size=(int(sys.argv[3]), int(sys.argv[2]), 3), dtype="u1")
output, started = find_method(sys.argv[1]).load()(hdrbench.Clip.of([codes]), job=hdrbench.Job()), time.time()
output[0]
peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
print(*sys.argv[1:], f"{time.time() - started:.0f} s, {int(peak) / 1e6:.1f} GB")
"""


def best(work):
    return min(repeat(work, timer=time.process_time, number=1, repeat=2))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    ((frame, white),) = meter(frame_scene(open_clip(sys.argv[1]), 512, Mended()), Camera())
    codes, ratios = capture(frame, white, Camera()), []
    signal = torch.from_numpy(codes).permute(2, 0, 1)[None].contiguous() / 255
    for name, peer in PLAIN.items():
        with tempfile.TemporaryDirectory() as os.environ["HDRBENCH_WEIGHTS"]:
            tensors = install(Path(os.environ["HDRBENCH_TEST_FILES"]), name)
            output = find_method(name).load()(Clip.of([codes]), job=Job())
            ours, theirs = best(lambda: output[0]), best(lambda: peer(tensors, signal))  # noqa: B023
            ratios.append(theirs / ours)
            print(f"{name}: {ours:.2f} s against {theirs:.2f} s, {ratios[-1]:.2f} times as fast", flush=True)
            if "--memory" in sys.argv:
                size = ["2048", "1536"] if name == "drtmo" else ["3840", "2160"]
                subprocess.run([sys.executable, "-c", PEAK, name, *size], check=True)
    print(f"Mean: {np.mean(ratios):.2f} times as fast")
