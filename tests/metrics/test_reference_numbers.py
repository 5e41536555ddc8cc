"""Every metric against numbers from other implementations, most of them the authors' own."""

import numpy as np
import pandas as pd
import pytest
from material import formula_pair, real_pair

from hdrbench.metrics.hdrvdp import predict
from hdrbench.metrics.lookup import find_metrics

# By a part of the name: in float32, and in float64.
TOLERANCES = {
    "psnr": (0.002, 1e-6),
    "pique": (0.01, 1e-3),
    "delta_e": (1e-3, 1e-5),
    "hdrvdp2": (0.03, 2e-6),
    "hdrvdp3": (2e-4, 2e-6),
    "pu21": (1e-4, 1e-7),
    "": (1e-4, 1e-6),
}
FORMULA_PAIRS = ("clip", "ripple", "tone")
FORMULA_SCORES = {
    "delta_e_itp": (2.69792007, 3.05051342, 10.41130859),
    "hdrvdp2": (55.28918798, 82.26357935, 74.09449366),
    "hdrvdp3": (8.9202714, 9.66076418, 9.80507103),
    "pu21_msssim": (0.98226564, 0.99937385, 0.99488724),
    "pu21_pique": (58.76694192, 74.88836382, 59.17979593),
    "pu21_psnr": (25.61921913, 42.77327593, 28.75912142),
    "pu21_psnr_crf": (26.94047543, 42.84569928, 49.88923319),
    "pu21_ssim": (0.97910219, 0.99330956, 0.99174938),
    "pu21_vsi": (0.94699533, 0.99863138, 0.99872209),
}
precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def near(expected, name, dtype):
    tolerances = next(pair for part, pair in TOLERANCES.items() if part in name)
    return pytest.approx(expected, abs=tolerances[dtype == np.float64])


def metric(name):
    return find_metrics([name], {})[0][0]


@precisions
@pytest.mark.parametrize("name", FORMULA_SCORES)
def test_formula_pairs(name, dtype):
    values = [metric(name)(*(image.astype(dtype) for image in formula_pair(pair))) for pair in FORMULA_PAIRS]
    assert values == near(FORMULA_SCORES[name], name, dtype)


@precisions
@pytest.mark.slow
def test_real_pairs(shared, dtype):
    rows = pd.concat(
        [pd.read_csv(shared / "expected" / name) for name in ("metrics.csv", "metrics_extra.csv")]
    )
    rows = rows[(rows.metric != "cvvdp_jod") & ~rows.pair.str.startswith("pan")]
    assert len(rows) == 234
    for pair, name, expected in rows[["pair", "metric", "value"]].to_numpy():
        assert metric(name)(*real_pair(shared, pair, dtype)) == near(expected, name, dtype), (pair, name)


@precisions
@pytest.mark.slow
def test_real_pans(shared, dtype):
    clip, reference = (
        np.stack([np.roll(i, t, 1) for t in range(40)]) for i in real_pair(shared, "desk_clip", dtype)
    )
    flashing = reference * (1 + 0.3 * (-1) ** np.arange(40)).astype(dtype)[:, None, None, None]
    rows = pd.read_csv(shared / "expected/metrics_extra.csv").query("pair.str.startswith('pan')")
    assert len(rows) == 6
    for pair, name, expected in rows[["pair", "metric", "value"]].to_numpy():
        value = metric(name)(
            clip if pair == "pan_clip" else flashing, reference, clipped=(clip == clip.max()).any(-1)
        )
        assert value == near(expected, name, dtype), (pair, name)


@precisions
@pytest.mark.slow
def test_every_output_of_hdr_vdp(shared, dtype):
    rows = pd.read_csv(shared / "expected/hdrvdp.csv")
    assert len(rows) == 186
    for (pair, release, ppd, native), group in rows.groupby(
        ["pair", "version", "ppd", rows.metric.str.startswith("native")]
    ):
        found = predict(*real_pair(shared, pair, dtype), int(release[0]), ppd, native=native)
        outputs = {"Q": found.q, "Q_JOD": found.q_jod, "P_det": found.p_det, "P_map_mean": found.p_map.mean()}
        for name, expected in zip(group.metric, group.value, strict=True):
            probability = pytest.approx(expected, abs=1e-7 if dtype == np.float64 else 5e-4)
            wanted = near(expected, f"hdrvdp{release[0]}", dtype) if "Q" in name else probability
            assert outputs[name.removeprefix("native_")] == wanted, (pair, release, ppd, name)
