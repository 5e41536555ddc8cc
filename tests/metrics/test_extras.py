"""Run by `pytest -m extras`, where pyiqa and cvvdp are installed."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from material import formula_pair, lamp_video, real_pair

import hdrbench
from hdrbench import InputError, Results, metrics
from hdrbench.io import write_exr
from hdrbench.metrics.lookup import find_metrics
from hdrbench.metrics.picture import Picture

pytestmark = pytest.mark.extras


def test_cvvdp_gives_its_authors_numbers(shared):
    rows = pd.read_csv(shared / "expected/metrics.csv").query("metric == 'cvvdp_jod'")
    values = [metrics.cvvdp_jod(*real_pair(shared, pair)) for pair in rows.pair]
    assert len(values) == 13
    np.testing.assert_allclose(values, rows.value, atol=1e-3)


def test_cvvdp_sees_a_whole_video():
    import pycvvdp

    reference = 100 * lamp_video(frames=12, height=64, width=64)
    flashing = reference * np.float32([1, 1, 1.3, 1.3] * 3)[:, None, None, None]
    direct = pycvvdp.cvvdp("standard_hdr_linear", quiet=True).predict(flashing, reference, "FHWC", 24)[0]
    assert metrics.cvvdp_jod(flashing, reference, fps=24) == pytest.approx(float(direct), abs=1e-4)
    assert metrics.cvvdp_jod.crf(flashing, reference, fps=24) > float(direct) + 0.5


def test_our_pique_is_pyiqas(shared):
    """On whole blocks, since pyiqa fills a partial one differently from MATLAB."""
    import pyiqa

    theirs = pyiqa.create_metric("piqe", device="cpu")
    for pair in pd.read_csv(shared / "expected/pairs/pairs.csv").name:
        picture = real_pair(shared, pair)[0]
        picture = picture[: len(picture) // 16 * 16, : picture.shape[1] // 16 * 16]
        encoded = Picture(torch.from_numpy(picture).double()).pu_luminance / 600
        assert metrics.pu21_pique(picture) == pytest.approx(float(theirs(encoded[None, None])), abs=0.002), (
            pair
        )


def test_pyiqa_gets_pu21_with_its_highlights(cli):
    test, reference = formula_pair("clip")
    write_exr("test.exr", test)
    write_exr("reference.exr", reference)
    names = ["--metric", "pyiqa:psnr", "--metric", "pu21_psnr"]
    values = json.loads(cli("score", "test.exr", "reference.exr", "--absolute", "--json", *names).out)
    assert values["pyiqa:psnr"] == pytest.approx(values["pu21_psnr"] + 20 * np.log10(595.394 / 256), abs=1e-3)


def test_a_run_ranks_by_the_extras(scenes):
    names = ["cvvdp_jod", "pyiqa:gmsd", "pyiqa:psnr_crf", "pyiqa:piqe"]
    scores = hdrbench.run("oracle", scenes, names, out="out", jobs=2)
    means, about = scores.groupby(["metric", "method"]).value.mean(), Results.load("out").record["metrics"]
    assert [about[name]["better"] for name in names] == ["higher", "lower", "higher", "lower"]
    assert [means[name, "oracle"] > means[name, "linear"] for name in names[:3]] == [True, False, True]
    assert (about["pyiqa:piqe"]["range"], about["pyiqa:piqe"]["needs_reference"]) == ([0, 100], False)


def test_unknown_pyiqa_metrics_are_named():
    with pytest.raises(InputError, match="Did you mean 'lpips'"):
        find_metrics(["pyiqa:lpps"], {})
