import colour
import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes

import hdrbench
from hdrbench import Clip, Job
from hdrbench.methods.classic import bilateral
from hdrbench.methods.lookup import find_methods

CODES = sdr_codes(lamp_video()[0])
LINEAR = (CODES / 255) ** 2.2
L = LINEAR @ [0.212656, 0.715158, 0.072186]
G = np.exp(np.log(L + 1e-6).mean())


def exact_bilateral(values, guide, spatial, tonal):
    y, x = (axis.ravel() for axis in np.indices(guide.shape))
    distances = ((y - y[:, None]) ** 2 + (x - x[:, None]) ** 2) / spatial**2
    weights = np.exp(-0.5 * (distances + (guide.ravel() - guide.reshape(-1, 1)) ** 2 / tonal**2))
    return (weights @ values.ravel() / weights.sum(1)).reshape(guide.shape)


def masia():
    low, high = np.log(np.quantile(L, [0.01, 0.99]))
    key, share = (np.log(G) - low) / (high - low), 100 * (L >= 254 / 255).mean()
    return 1400 * L ** (2.4379 + 0.2319 * np.log(G) - 1.1228 * key + 0.0085 * share)


def huo():
    once = exact_bilateral(L, L, 16, 0.3)
    return L / L.max() * 1400 * (exact_bilateral(once, once, 10, 0.1) ** 0.86 + G**0.86) ** (1 / 0.86)


def kovaleski():
    spread = exact_bilateral(1.0 * (CODES.max(-1) > 254), L, 150 * 53 / 1920, (25 / 255) ** 2.2)
    return (0.3 + 1199.7 * L) * (1 + 3 * spread) / 4


FORMULAS = {
    "akyuz": (lambda: 1400 * (L - L.min()) / np.ptp(L), 1e-4),
    "landis": (lambda: L + 5.9 * L * ((L - 0.5).clip(0) / (L.max() - 0.5)) ** 2, 1e-5),
    "masia": (masia, 2e-3),
    "huo": (huo, 0.02),
    "kovaleski": (kovaleski, 0.02),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_operators_follow_their_formulas(name):
    (method,), (formula, tolerance) = find_methods([name], {f"{name}.anchored": False}), FORMULAS[name]
    output, expected = method.load()(Clip.of([CODES]), job=Job())[0], LINEAR * (formula() / L)[..., None]
    assert abs(output - expected).sum() < tolerance * expected.sum()


@pytest.mark.parametrize("name", [*FORMULAS, "bt2446a"])
def test_operators_pass_the_checks(name, monkeypatch):
    monkeypatch.setattr("hdrbench.commands.check_method.SIDE", 32)
    rows = hdrbench.check_method(name)
    assert rows.passed.all(), rows.detail.tolist()


def test_the_bilateral_filter_keeps_edges():
    step = torch.arange(40).repeat(30, 1).gt(17).float()
    torch.testing.assert_close(bilateral(step, step, 8, 0.1), step)


def bt2446a(codes, curve):
    (method,) = find_methods(["bt2446a"], {})
    return method.load()(Clip.of([codes], curve=curve), job=Job())[0]


def test_bt2446a_follows_the_reports_table_by_way_of_ycbcr():
    codes = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    codes[:16] //= 3
    coded = colour.RGB_to_RGB((codes / 255) ** 2.2, "ITU-R BT.709", "ITU-R BT.2020") ** (1 / 2.4)
    luma = coded @ [0.2627, 0.6780, 0.0593]
    y = 255 * luma
    low, high = np.polyval([1.8712e-5, -2.7334e-3, 1.3141], y), np.polyval([2.8305e-6, -7.4622e-4, 1.2528], y)
    new = y ** np.where(y <= 70, low, high)
    cb, cr = (1.075 * new / luma * (coded[..., i] - luma) / span for i, span in ((2, 1.8814), (0, 1.4746)))
    rgb = np.stack([new + 1.4746 * cr, new - 0.16455 * cb - 0.57135 * cr, new + 1.8814 * cb], -1)
    theirs = colour.RGB_to_RGB(1000 * (rgb.clip(0, 1000) / 1000) ** 2.4, "ITU-R BT.2020", "ITU-R BT.709")
    ours = bt2446a(codes, "gamma2.2")
    assert (abs(ours - theirs) <= 1e-4 * theirs.max(-1, keepdims=True)).all()
    assert ours.min() < 0


def test_bt2446a_takes_greys_steadily_from_black_to_1000():
    greys = bt2446a(np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3), "bt1886")[0]
    np.testing.assert_allclose(greys[[0, 255]], [[0] * 3, [1000] * 3], rtol=1e-3)
    assert (np.diff(greys, axis=0) > 0).all()
    assert greys[71, 0] / greys[70, 0] == pytest.approx(greys[70, 0] / greys[69, 0], abs=0.005)
