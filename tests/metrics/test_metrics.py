import math

import colour
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import formula_pair, lamp_video
from scipy.ndimage import gaussian_filter1d
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from hdrbench import InputError, metrics
from hdrbench.metrics import METRICS, pu21
from hdrbench.metrics.lookup import find_metrics


def pu_luminance(rgb):
    return pu21(torch.from_numpy(rgb @ [0.212656, 0.715158, 0.072186])).numpy()


def test_pu21_gives_the_authors_values():
    values = pu21(torch.tensor([1, 100, 1400], dtype=torch.float64))
    assert values.tolist() == pytest.approx([36.54391114, 256.38389731, 445.96381879], abs=1e-7)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_ssim_equals_scikit_images_on_padded_pictures(height, width, seed):
    test, reference = np.random.default_rng(seed).lognormal(3, 1, (2, height, width, 3))
    padded = [np.pad(pu_luminance(image), 5, "edge") for image in (test, reference)]
    expected = structural_similarity(
        *padded, data_range=256, gaussian_weights=True, use_sample_covariance=False
    )
    assert metrics.pu21_ssim(test, reference) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["smoothness", "smoothness_unmasked"])
@given(st.integers(2, 45), st.sampled_from([5.0, 24.0, 30.0, 59.94]), st.integers(0, 99))
def test_smoothness_equals_a_filter_over_the_whole_clip(name, length, fps, seed):
    random = np.random.default_rng(seed)
    test, reference = random.lognormal(3, 1, (2, length, 4, 5, 3))
    mask = random.random((length, 4, 5)) < 0.4
    counted = mask | name.endswith("unmasked")
    energy = [((v - gaussian_filter1d(v, 0.15 * fps, 0))[counted] ** 2).sum() for v in (reference, test)]
    value = METRICS[name](test, reference, clipped=mask, fps=fps)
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
    assert metrics.pu21_psnr_dark(test, reference, dark=mask) == pytest.approx(expected)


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
        (np.full((8, 8, 3), 0.58), "encoded or relative"),
        (np.full((8, 9, 3), 9.0), "but the reference"),
        (np.full((8, 8, 3), np.nan), "NaN"),
    ],
)
def test_wrong_arrays_are_refused(test, cause):
    with pytest.raises(InputError, match=cause):
        metrics.pu21_psnr(test, np.full((8, 8, 3), 9.0))


def test_tensors_and_flipped_arrays_score_alike():
    test, reference = formula_pair("tone")
    expected = metrics.pu21_ssim(torch.from_numpy(test), torch.from_numpy(reference))
    assert metrics.pu21_ssim(test[::-1], reference[::-1]) == pytest.approx(expected)


OWN = [metric for metric in find_metrics(["all"], {})[0] if not metric.of_grids]
DIFFERENTIABLE = [metric for metric in OWN if metric.differentiable] + [metrics.pu21_psnr.crf]
each = {"ids": lambda metric: metric.name}


def random_pair(height, width, seed):
    random = np.random.default_rng(seed)
    reference = random.lognormal(3, 1, (height, width, 3)).clip(2, 5000)
    return reference * random.uniform(0.7, 1.3, reference.shape), reference


@given(st.integers(11, 40), st.integers(11, 40), st.integers(0, 99))
def test_plain_psnr_and_ssim_are_scikit_images(height, width, seed):
    test, reference = random_pair(height, width, seed)
    peak = {"data_range": reference.max()}
    padded = [np.pad(image @ [0.212656, 0.715158, 0.072186], 5, "edge") for image in (test, reference)]
    expected = structural_similarity(*padded, **peak, gaussian_weights=True, use_sample_covariance=False)
    assert metrics.ssim(test, reference) == pytest.approx(expected, abs=1e-9)
    assert metrics.psnr(test, reference) == pytest.approx(peak_signal_noise_ratio(reference, test, **peak))


@given(st.integers(0, 99))
def test_delta_e_itp_is_colour_sciences(seed):
    pair = random_pair(5, 7, seed)
    coded = [colour.RGB_to_ICtCp(colour.RGB_to_RGB(i, "ITU-R BT.709", "ITU-R BT.2020", None)) for i in pair]
    assert metrics.delta_e_itp(*pair) == pytest.approx(colour.delta_E(*coded, "ITP").mean(), rel=1e-6)


@pytest.mark.parametrize("metric", OWN, **each)
def test_every_metric_keeps_to_its_direction_and_range(metric):
    reference = 100 * lamp_video()
    noise, mask = np.random.default_rng(0).normal(size=reference.shape), reference[..., 0] > 30
    tests = (reference * np.exp(level * noise) for level in (0.02, 0.4))
    slight, strong = (metric(test, reference, clipped=mask, dark=~mask) for test in tests)
    low, high = (
        bound if bound is not None else sign * math.inf
        for sign, bound in zip((-1, 1), metric.range, strict=True)
    )
    assert low <= min(slight, strong) < max(slight, strong) <= high
    assert metric.citation
    if metric.better and metric.needs_reference:
        assert (slight > strong) == (metric.better == "higher")


@pytest.mark.parametrize("metric", [m for m in OWN if m.needs_reference and m.min_frames == 1], **each)
@pytest.mark.parametrize("level", [0, 50, 1e7])
def test_flat_pictures_are_perfect_or_undefined(metric, level):
    flat, mask = np.full((20, 33, 3), level, np.float32), np.ones((20, 33), bool)
    best = {"higher": metric.range[1] or math.inf, "lower": 0}[metric.better]
    value = metric(flat, flat, clipped=mask, dark=mask)
    assert math.isnan(value) or value == pytest.approx(best, abs=1e-5)
    assert not math.isnan(value) or metric.name in (
        "psnr",
        "ssim",
        "pu21_vsi",
        "pu21_fsim",
        "pu21_fsimc",
        "dr_error_literal",
    )
    assert metrics.pu21_psnr.crf(flat, flat) > 50


@pytest.mark.parametrize("metric", DIFFERENTIABLE, **each)
def test_gradients_are_right_and_finite(metric):
    reference = torch.from_numpy(100 * lamp_video(frames=3)).double()
    noise, direction = torch.randn(2, *reference.shape, dtype=torch.float64, generator=torch.manual_seed(0))
    masks = {"clipped": reference[..., 0] > 30, "dark": reference[..., 0] < 30}
    with torch.inference_mode():  # what a run leaves in the caches must not get in the way
        metric(reference * 1.1, reference, **masks)
    test = (reference * (0.2 * noise).exp()).requires_grad_()
    (gradient,) = torch.autograd.grad(metric(test, reference, **masks), test)
    assert gradient.abs().sum() > 0
    if not metric.corrected and metric.needs_reference:  # those hold a fit or a rounding still
        up, down = (metric(test.detach() + step * direction, reference, **masks) for step in (1e-5, -1e-5))
        assert float((gradient * direction).sum()) == pytest.approx((up - down) / 2e-5, rel=1e-3)
    flat = reference.float().clamp(max=20) * (reference > 9)
    flat[:, :20] = 20
    (gradient,) = torch.autograd.grad(metric(flat.requires_grad_(), reference.float(), **masks), flat)
    assert gradient.isfinite().all()


@pytest.mark.slow
def test_a_loss_trains_at_any_size_and_precision():
    reference = torch.from_numpy(np.tile(100 * lamp_video()[0], (8, 8, 1)))
    log_gain = torch.tensor(1.0, requires_grad=True)
    optimiser = torch.optim.Adam([log_gain], 0.1)
    for _ in range(12):
        optimiser.zero_grad()
        with torch.autocast("cpu"):
            test = reference * log_gain.exp()
            similarity = metrics.pu21_ssim(test, reference)
            (
                metrics.delta_e_itp(test, reference) - similarity - metrics.pu21_psnr_y(test, reference)
            ).backward()
        optimiser.step()
    assert abs(log_gain) < 0.2
    assert similarity.item() == pytest.approx(metrics.pu21_ssim(test.detach(), reference), abs=1e-6)


def test_a_dark_scene_can_be_vouched_for():
    dim = lamp_video()[0] / 100
    assert 20 < metrics.pu21_psnr(dim, 1.1 * dim, check_units=False) < math.inf


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("metric", [*OWN, metrics.pu21_psnr.crf], **each)
def test_a_gpu_agrees_with_the_cpu(metric):
    reference = torch.from_numpy(100 * lamp_video(height=90, width=120))
    test, mask = reference.clamp(max=200) ** 0.98, reference[..., 0] > 30
    values = [metric(test.to(device), reference, clipped=mask, dark=~mask) for device in ("cpu", "cuda")]
    assert values[1] == pytest.approx(values[0], rel=1e-3)
