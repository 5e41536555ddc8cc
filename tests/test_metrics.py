import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video
from scipy.ndimage import gaussian_filter1d
from skimage.metrics import structural_similarity

from hdrbench import InputError, metrics, open_clip
from hdrbench.metrics import METRICS
from hdrbench.metrics.picture import pu21

TOLERANCES = {
    np.float64: {
        "pu21_psnr": 1e-6,
        "pu21_ssim": 1e-7,
        "pu21_pique": 1e-3,
        "dr_error": 1e-6,
        "smoothness": 1e-6,
    },
    np.float32: {
        "pu21_psnr": 0.002,
        "pu21_ssim": 1e-4,
        "pu21_pique": 0.2,
        "dr_error": 1e-4,
        "smoothness": 1e-4,
    },
}
# PU21-PSNR by the authors' code, SSIM as in MATLAB, and PIQUE by pypiqe.
FORMULA_SCORES = {
    "clip": {"pu21_psnr": 25.61921913, "pu21_ssim": 0.97910219, "pu21_pique": 58.76694192},
    "ripple": {"pu21_psnr": 42.77327593, "pu21_ssim": 0.99330956, "pu21_pique": 74.88836382},
    "tone": {"pu21_psnr": 28.75912142, "pu21_ssim": 0.99174938, "pu21_pique": 59.17979593},
}
precisions = pytest.mark.parametrize("dtype", TOLERANCES)


def formula_pair(name):
    v, u, c = np.mgrid[:141, :203, :3]
    waves = 2.2 * np.sin(0.045 * u + 0.3 * c) * np.cos(0.06 * v - 0.2 * c) + 0.4 * np.sin(0.0031 * u * v + c)
    reference = np.exp(2.5 + waves + 5 * np.exp(-((u - 140) ** 2 + (v - 50) ** 2) / 300)).clip(0.02, 1400)
    tests = {
        "clip": reference.clip(max=120),
        "tone": (1.6 * reference**0.88 * (1.05 - 0.05 * c)).clip(0.02, 1400),
        "ripple": reference * (1 + 0.05 * np.sin(0.9 * u + 1.7 * v + 2 * c)),
    }
    return tests[name], reference


def pu_luminance(rgb):
    return pu21(torch.from_numpy(rgb @ [0.212656, 0.715158, 0.072186])).numpy()


@precisions
def test_the_correction_of_the_camera_response(dtype):
    for pair, expected in {"clip": 26.94047543, "ripple": 42.84569928, "tone": 49.88923319}.items():
        value = metrics.pu21_psnr.crf(*(image.astype(dtype) for image in formula_pair(pair)))
        assert value == pytest.approx(expected, abs=TOLERANCES[dtype]["pu21_psnr"])


def test_pu21_gives_the_authors_values():
    values = pu21(torch.tensor([1, 100, 1400], dtype=torch.float64))
    assert values.tolist() == pytest.approx([36.54391114, 256.38389731, 445.96381879], abs=1e-7)


@precisions
@pytest.mark.parametrize("pair", FORMULA_SCORES)
def test_formula_pairs(pair, dtype):
    test, reference = (image.astype(dtype) for image in formula_pair(pair))
    for name, expected in FORMULA_SCORES[pair].items():
        assert METRICS[name](test, reference) == pytest.approx(expected, abs=TOLERANCES[dtype][name])


@precisions
def test_real_pairs(shared, dtype):
    folder = shared / "expected"
    rows = pd.concat([pd.read_csv(folder / name) for name in ("metrics.csv", "metrics_extra.csv")])
    rows = rows[rows.metric.isin(METRICS) & ~rows.pair.str.startswith("pan")]
    assert len(rows) >= 13 * 4 + 3 * 3
    for pair, metric, expected in rows[["pair", "metric", "value"]].to_numpy():
        name, _, tiles = pair.partition("@")
        files = (name, name.split("_")[0])
        images = [
            np.tile(open_clip(folder / f"pairs/{f}.exr")[0], (int(tiles or 1),) * 2 + (1,)) for f in files
        ]
        value = METRICS[metric](*(image.astype(dtype) for image in images))
        assert value == pytest.approx(expected, abs=TOLERANCES[dtype][metric]), (pair, metric)


@precisions
def test_smoothness_of_real_pans(shared, dtype):
    desk, lost = (
        open_clip(shared / f"expected/pairs/{name}.exr")[0].astype(dtype) for name in ("desk", "desk_clip")
    )
    reference, clip = (np.stack([np.roll(image, t, 1) for t in range(40)]) for image in (desk, lost))
    flashing = reference * (1 + 0.3 * (-1) ** np.arange(40)).astype(dtype)[:, None, None, None]
    for test, expected in ((clip, 3.42637705), (flashing, 0.77035536)):
        value = metrics.smoothness(test, reference, clipped=(clip == clip.max()).any(-1))
        assert value == pytest.approx(expected, abs=TOLERANCES[dtype]["smoothness"])


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_ssim_equals_scikit_images_on_padded_pictures(height, width, seed):
    test, reference = np.random.default_rng(seed).lognormal(3, 1, (2, height, width, 3))
    padded = [np.pad(pu_luminance(image), 5, "edge") for image in (test, reference)]
    expected = structural_similarity(
        *padded, data_range=256, gaussian_weights=True, use_sample_covariance=False
    )
    assert metrics.pu21_ssim(test, reference) == pytest.approx(expected, abs=1e-9)


@given(st.integers(2, 45), st.sampled_from([5.0, 24.0, 30.0, 59.94]), st.integers(0, 99))
def test_smoothness_equals_a_filter_over_the_whole_clip(length, fps, seed):
    random = np.random.default_rng(seed)
    test, reference = random.lognormal(3, 1, (2, length, 4, 5, 3))
    mask = random.random((length, 4, 5)) < 0.4
    energy = [((v - gaussian_filter1d(v, 0.15 * fps, 0))[mask] ** 2).sum() for v in (reference, test)]
    value = metrics.smoothness(test, reference, clipped=mask, fps=fps)
    assert value == pytest.approx(math.sqrt(energy[0] / energy[1]))


def test_flicker_is_the_second_difference_of_the_error():
    reference = np.full((5, 9, 7, 3), 100.0)
    test = reference * np.array([1, 2, 1, 2, 1])[:, None, None, None]
    step = pu_luminance(test[1]).mean() - pu_luminance(test[0]).mean()
    assert metrics.flicker(test, reference) == pytest.approx(2 * step)
    assert metrics.flicker(3 * reference, reference) == pytest.approx(0)


def test_clipped_psnr_pools_over_the_clip():
    reference = np.full((2, 2, 2, 3), 100.0)
    test = np.stack([reference[0] / 100, reference[1]])
    mask = np.array([[[1, 0], [0, 0]], [[1, 1], [1, 0]]], bool)
    expected = 10 * math.log10(256**2 / ((256.38389731 - 36.54391114) ** 2 / 4))
    assert metrics.pu21_psnr_clipped(test, reference, clipped=mask) == pytest.approx(expected)


def test_edge_cases_are_infinite_or_undefined_and_never_wrong():
    video, nothing = 100 * lamp_video(), np.zeros((37, 53), bool)
    assert metrics.pu21_psnr(video, video) == math.inf
    assert metrics.pu21_pique(np.zeros((20, 20, 3))) == metrics.pu21_pique(np.full((20, 20, 3), 50.0)) == 100
    assert math.isnan(metrics.pu21_psnr_clipped(video, video, clipped=nothing))
    assert math.isnan(metrics.flicker(video[:2], video[:2]))
    assert math.isnan(metrics.smoothness(np.full_like(video, 777.7), video, clipped=~nothing))


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (np.ones((8, 8, 3), np.uint8), "codes"),
        (np.ones((3, 8, 8)), "height × width × 3"),
        (np.ones((8, 9, 3)), "but the reference"),
        (np.full((8, 8, 3), np.nan), "NaN"),
    ],
)
def test_wrong_arrays_are_refused(test, cause):
    with pytest.raises(InputError, match=cause):
        metrics.pu21_psnr(test, np.ones((8, 8, 3)))


def test_tensors_and_flipped_arrays_score_alike():
    test, reference = formula_pair("tone")
    expected = metrics.pu21_ssim(torch.from_numpy(test), torch.from_numpy(reference))
    assert metrics.pu21_ssim(test[::-1], reference[::-1]) == pytest.approx(expected)
