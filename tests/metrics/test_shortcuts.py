"""The compiled loops for large frames against the torch expressions that define the metrics."""

import numpy as np
import pytest
import torch
from material import formula_pair
from scipy.ndimage import gaussian_filter

from hdrbench.imaging.tensors import quantile
from hdrbench.metrics import METRICS, pu21, shortcuts
from hdrbench.metrics.dynamic_range import _tails
from hdrbench.metrics.gaussian import local_moments


def test_the_table_is_pu21_over_its_whole_range_and_beyond():
    light = torch.cat([torch.logspace(-4, 6, 100_000), torch.tensor([-3, 0, 0.005, 10000, 3e38])])
    assert (shortcuts.encoded(light) - pu21(light.double())).abs().max() < 2e-4


@pytest.mark.parametrize("shape", [(259, 271), (3, 22000), (22000, 3)])
def test_local_moments_are_scipys(shape):
    plane = 500 + np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert shortcuts.applies(torch.from_numpy(plane))
    mean, variance = map(torch.cat, zip(*local_moments(torch.from_numpy(plane), 1.5, 5, 48), strict=True))
    first, second = (gaussian_filter(np.float64(plane) ** n, 1.5, mode="nearest", radius=5) for n in (1, 2))
    np.testing.assert_allclose(mean, first, atol=1e-4)
    np.testing.assert_allclose(variance, second - first**2, atol=1e-4)


@pytest.mark.parametrize(
    "name", ["pu21_psnr", "pu21_psnr_y", "pu21_psnr_clipped", "pu21_ssim", "pu21_pique", "dr_error", "ssim"]
)
@pytest.mark.parametrize("kind", ["clip", "ripple"])
def test_large_float32_frames_score_as_float64_does(name, kind):
    test, reference = (np.tile(picture, (2, 2, 1)).astype(np.float32) for picture in formula_pair(kind))
    metric, mask = METRICS[name], reference[..., 0] > 120
    exact = metric(np.float64(test), np.float64(reference), clipped=mask)
    assert metric(test, reference, clipped=mask) == pytest.approx(exact, abs=metric.precision)


@pytest.mark.parametrize("size", [1, 2, 999, 50_000])
@pytest.mark.parametrize("kind", ["smooth", "tied", "in step with the sample"])
def test_the_tails_are_exact_quantiles(size, kind):
    values = np.random.default_rng(size).lognormal(size=size)
    if kind == "tied":
        values = values.clip(0.5, 2)
    if kind == "in step with the sample":
        values[::37] *= 1e6
    assert _tails(values) == tuple(quantile(torch.from_numpy(values), share) for share in (0.001, 0.999))
