"""`fusion` with one part taken out, or the zero-shot method put in. Each function is a method.

python benchmarks/ablation.py DATASET...
"""

import sys
from unittest.mock import patch

import numpy as np

import hdrbench
from hdrbench.methods.fusion import registration
from hdrbench.methods.lookup import standalone


def _fusion(sdr, job, reach=20):
    return standalone("fusion", {"fusion.reach": reach}).load()(sdr, job=job)


def _without(part, stand_in, sdr, job):
    with patch.object(registration, part, stand_in):
        yield from _fusion(sdr, job)


def prior_alone(sdr, job):
    return _fusion(sdr, job, 0)


def no_exposure(sdr, job):
    return _without("_stops", lambda *_: 0.0, sdr, job)


def no_homography(sdr, job):
    return _without("_camera_motion", lambda *_: np.eye(3), sdr, job)


def no_flow(sdr, job):
    return _without("_flow", lambda first, _: np.zeros((*first.shape, 2), np.float32), sdr, job)


def with_zeroshot(sdr, job):
    """A quarter of the way to it, in stops."""
    other = standalone("zeroshot", {}).load()(sdr, job=job)
    return (ours**0.75 * theirs**0.25 for ours, theirs in zip(_fusion(sdr, job), other, strict=True))


if __name__ == "__main__":
    parts = prior_alone, no_exposure, no_homography, no_flow, with_zeroshot
    methods = ["fusion", *(f"{__file__}:{part.__name__}" for part in parts)]
    scores = hdrbench.run(methods, sys.argv[1:], ["pu21_psnr", "flicker"], out="runs/ablation")
    print(scores.pivot_table("value", "method", ["dataset", "metric"]).round(3))
