"""Times PU21-PSNR and PU21-SSIM on one core, beside plain NumPy and scikit-image in float64.

python benchmarks/metrics.py
"""

import time
from functools import partial
from timeit import repeat

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from hdrbench import metrics
from hdrbench.metrics.picture import PU21


def pu21(light):
    p1, p2, p3, p4, p5, p6, p7 = PU21
    z = light.astype(np.float64).clip(0.005, 10000) ** p4
    return np.maximum(p7 * (((p1 + p2 * z) / (1 + p3 * z)) ** p5 - p6), 0)


def plain_psnr(test, reference):
    return peak_signal_noise_ratio(pu21(reference), pu21(test), data_range=256)


def plain_ssim(test, reference):
    planes = [pu21(np.einsum("hwc,c", image, [0.212656, 0.715158, 0.072186])) for image in (test, reference)]
    return structural_similarity(*planes, data_range=256, gaussian_weights=True, use_sample_covariance=False)


def main():
    torch.set_num_threads(1)
    for height, width in ((256, 256), (1080, 1920), (2160, 3840)):
        pair = np.random.default_rng(0).lognormal(3, 1.5, (2, height, width, 3)).astype(np.float32)
        for metric, peer in ((metrics.pu21_psnr, plain_psnr), (metrics.pu21_ssim, plain_ssim)):
            ours, plain = (
                min(repeat(partial(f, *pair), timer=time.process_time, number=1, repeat=7))
                for f in (metric, peer)
            )
            times = f"{ours * 1e3:.1f} ms against {plain * 1e3:.1f} ms"
            print(f"{width}×{height} {metric.name}: {times}, {plain / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
