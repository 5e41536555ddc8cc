"""Times the metrics on one core, as CPU time a pair, without decoding.

python benchmarks/metrics.py HDR_PICTURE [WIDTHxHEIGHT...]

The picture is tiled to each size, and compared with a clipped and noisy copy. The yardstick is PU21-PSNR plus
PU21-SSIM in plain NumPy and scikit-image. pyiqa, if installed, is timed on pictures that are already encoded.
"""

import sys
import time
from functools import partial
from importlib.util import find_spec
from timeit import repeat

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from hdrbench import Clip, open_clip
from hdrbench.metrics.encoding import PU21
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.lookup import find_metrics
from hdrbench.protocol.display import Shown

OURS = "pu21_psnr+pu21_ssim pu21_psnr_crf pu21_msssim pu21_fsim delta_e_itp hdrvdp2 hdrvdp3"
PYIQA = {
    "pu21_pique": ("piqe", 1, 1),
    "pu21_vsi": ("vsi", 2, 3),
    "pu21_ssim": ("ssim", 2, 1),
}  # pictures, planes


def pu21(light):
    p1, p2, p3, p4, p5, p6, p7 = PU21
    z = light.astype(np.float64).clip(0.005, 10000) ** p4
    return np.maximum(p7 * (((p1 + p2 * z) / (1 + p3 * z)) ** p5 - p6), 0)


def plain_psnr(test, reference):
    return peak_signal_noise_ratio(pu21(reference), pu21(test), data_range=256)


def plain_ssim(test, reference):
    planes = [pu21(np.einsum("hwc,c", image, [0.212656, 0.715158, 0.072186])) for image in (test, reference)]
    return structural_similarity(*planes, data_range=256, gaussian_weights=True, use_sample_covariance=False)


def seconds(*works):
    """Taken in turns, so that a busy spell of the machine hits all alike."""
    return np.min(
        [[repeat(w, timer=time.process_time, number=1, repeat=1)[0] for w in works] for _ in range(5)], 0
    )


def scorer(names, test, reference, methods=1):
    """As a run scores one frame."""
    outputs = dict.fromkeys(
        map(str, range(methods)), (Shown(Clip.of([test])), find_metrics(names.split("+"), {})[0])
    )
    truth = Clip.of([reference])
    return partial(evaluate, outputs, Shown(truth), truth, 30, "cpu", lambda _: None)


def compare(picture, width, height):
    reference = np.pad(picture, [(0, height), (0, width), (0, 0)], "symmetric")[:height, :width]
    reference = (reference * (1400 / np.quantile(reference, 0.999))).clip(0.02, 1400)
    test = reference.clip(max=300) * np.random.default_rng(0).normal(1, 0.02, reference.shape).astype(
        np.float32
    )
    for names in OURS.split():
        yardstick, one, two = seconds(
            lambda: (plain_psnr(test, reference), plain_ssim(test, reference)),
            *(scorer(names, test, reference, methods) for methods in (1, 2)),
        )
        shares = f"{one / yardstick:.2f} yardsticks of {yardstick:.2f} s"
        shares += f"; a further method, {(two - one) / yardstick:.2f}"
        print(f"{width}×{height} {names}: {one * 1e3:.0f} ms, or {shares}", flush=True)
    if find_spec("pyiqa"):
        import pyiqa

        encoded = [
            torch.from_numpy(pu21(image) / 600).float().permute(2, 0, 1)[None] for image in (test, reference)
        ]
        for name, (theirs, pictures, planes) in PYIQA.items():
            given = [image[:, :planes].contiguous() for image in encoded[:pictures]]
            ours, peer = seconds(
                scorer(name, test, reference), partial(pyiqa.create_metric(theirs, device="cpu"), *given)
            )
            times = f"{ours * 1e3:.0f} ms against pyiqa's {peer * 1e3:.0f}"
            print(f"{width}×{height} {name}: {times}, {peer / ours:.1f} times as fast")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for size in sys.argv[2:] or ["1920x1080"]:
        compare(open_clip(sys.argv[1])[0], *map(int, size.split("x")))
