"""Times the metrics on one core, as CPU time for a frame, without decoding.

python benchmarks/metrics.py HDR_PICTURE [WIDTHxHEIGHT...] [--quick]

The picture is tiled to each size, and compared with a clipped and noisy copy. The yardstick is PU21-PSNR plus
PU21-SSIM in plain NumPy and scikit-image; through `score` the target is 0.25 of it. pyiqa, if installed, is
timed on pictures that are already encoded. With --quick, only `score` and the default metrics are timed.
"""

import argparse
import os
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import hdrbench
from hdrbench import Clip, open_clip
from hdrbench.metrics import DEFAULT_METRICS
from hdrbench.metrics.encoding import PU21
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.lookup import find_metrics
from hdrbench.protocol.camera import capture
from hdrbench.protocol.definitions import Camera
from hdrbench.protocol.display import Shown

PAIR = ["pu21_psnr", "pu21_ssim"]
OTHERS = ["pu21_psnr_crf", "pu21_msssim", "pu21_fsim", "delta_e_itp", "hdrvdp2", "hdrvdp3"]
# For each of ours: pyiqa's name, the number of pictures that it takes, and their number of planes.
PYIQA = {"pu21_pique": ("piqe", 1, 1), "pu21_vsi": ("vsi", 2, 3), "pu21_ssim": ("ssim", 2, 1)}
WHITE = 300  # cd/m²; the test clips here
CLIP_FRAMES = 40  # enough for the whole window of `smoothness`


def plain_pu21(light):
    p1, p2, p3, p4, p5, p6, p7 = PU21
    z = light.astype(np.float64).clip(0.005, 10000) ** p4
    return np.maximum(p7 * (((p1 + p2 * z) / (1 + p3 * z)) ** p5 - p6), 0)


def yardstick(test, reference):
    peak_signal_noise_ratio(plain_pu21(reference), plain_pu21(test), data_range=256)
    weights = [0.212656, 0.715158, 0.072186]
    planes = [plain_pu21(np.einsum("hwc,c", image, weights)) for image in (test, reference)]
    structural_similarity(*planes, data_range=256, gaussian_weights=True, use_sample_covariance=False)


def seconds(*works, rounds=5):
    """The least CPU time of each. They take turns, so that a busy spell of the machine hits all alike."""
    best = [np.inf] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            started = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - started)
    return best


def as_in_a_run(names, test, reference, methods=1, frames=1):
    def shown(picture):
        return Shown(Clip.of([picture] * frames), limits=(0.02, 1400), wide_gamut=False)

    outputs = {str(method): (shown(test), find_metrics(names, {})[0]) for method in range(methods)}
    sdr = Clip.of([capture(reference, WHITE, Camera())] * frames)
    return partial(evaluate, outputs, shown(reference), sdr, 30, "cpu", lambda _: None)


def make_pair(picture, width, height):
    reference = np.pad(picture, [(0, height), (0, width), (0, 0)], "symmetric")[:height, :width]
    reference = (reference * (1400 / np.quantile(reference, 0.999))).clip(0.02, 1400)
    noise = np.random.default_rng(0).normal(1, 0.02, reference.shape).astype(np.float32)
    return reference.clip(max=WHITE) * noise, reference


def time_score(test, reference):
    scoring = partial(hdrbench.score, test, reference, metrics=PAIR, device="cpu")
    of_clip = partial(hdrbench.score, [test] * 4, [reference] * 4, metrics=PAIR, device="cpu")
    unit, aligned, absolute, clip = seconds(
        partial(yardstick, test, reference), scoring, partial(scoring, absolute=True), of_clip
    )
    print(f"  the yardstick: {unit * 1e3:.0f} ms")
    print(f"  PU21-PSNR and SSIM through score: {aligned * 1e3:.0f} ms, {aligned / unit:.2f} yardsticks")
    print(f"  the same with --absolute: {absolute * 1e3:.0f} ms, {absolute / unit:.2f} yardsticks")
    print(f"  in a clip of four: {clip / 4 * 1e3:.0f} ms a frame, {clip / 4 / unit:.2f} yardsticks")
    return unit


def time_defaults(test, reference):
    (whole,) = seconds(as_in_a_run(DEFAULT_METRICS, test, reference, 2, CLIP_FRAMES), rounds=1)
    print(f"  the seven default metrics of two methods: {whole / CLIP_FRAMES * 1e3:.0f} ms a frame")


def time_each(test, reference, unit):
    for names in [PAIR, *([name] for name in OTHERS)]:
        one, two = seconds(*(as_in_a_run(names, test, reference, count) for count in (1, 2)), rounds=3)
        shares = f"{one / unit:.2f} yardsticks; a further method, {(two - one) / unit:.2f}"
        print(f"  {' + '.join(names)}: {one * 1e3:.0f} ms, {shares}", flush=True)


def time_pyiqa(test, reference):
    import pyiqa

    encoded = [
        torch.from_numpy(plain_pu21(p) / 600).float().permute(2, 0, 1)[None] for p in (test, reference)
    ]
    for name, (theirs, pictures, planes) in PYIQA.items():
        given = [image[:, :planes].contiguous() for image in encoded[:pictures]]
        model = pyiqa.create_metric(theirs, device="cpu")
        ours, peer = seconds(as_in_a_run([name], test, reference), partial(model, *given))
        print(
            f"  {name}: {ours * 1e3:.0f} ms against pyiqa's {peer * 1e3:.0f}, {peer / ours:.1f} times as fast"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("sizes", nargs="*", default=["1920x1080"])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # `score` would otherwise take two frames at once
    for size in arguments.sizes:
        print(size)
        pair = make_pair(open_clip(arguments.picture)[0], *map(int, size.split("x")))
        yardstick_seconds = time_score(*pair)
        time_defaults(*pair)
        if not arguments.quick:
            time_each(*pair, yardstick_seconds)
            if find_spec("pyiqa"):
                time_pyiqa(*pair)
