import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, write_frames
from scipy import ndimage

import hdrbench
from hdrbench import InputError
from hdrbench.commands import diagnose
from hdrbench.commands.diagnosis.errors import class_sums, classify, error_table, pixel_errors

LUMINANCE = np.array([0.212656, 0.715158, 0.072186])


@hdrbench.per_frame
def stained(frame):
    """The linearised input, with a bright stain in its lower right."""
    light = frame.copy()
    light[26:32, 42:48] = 100
    return light


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnose")
    write_frames(folder / "scenes" / "=one", lamp_video(0, frames=3))
    write_frames(folder / "scenes" / "two", lamp_video(5, frames=3, height=48, width=64))
    metrics = ["pu21_psnr", "pu21_psnr_y", "pu21_psnr_clipped"]
    hdrbench.run(["boost", stained], folder / "scenes", metrics, out=folder / "run", jobs=1)
    return hdrbench.Results.load(folder / "run")


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr(diagnose, "_figures", lambda surveys: {})


def squared_error(decibels):
    return 256**2 / 10 ** (decibels / 10)


def test_the_errors_are_those_that_the_metrics_scored(results, no_figures):
    errors = hdrbench.diagnose(results, "boost", out="d").errors
    for method in ("boost", "linear"):
        own, frames = errors[errors.method == method], results.frames[results.frames.method == method]
        whole = own[own.group == "all"].iloc[0]
        for column, metric in (("error", "pu21_psnr"), ("luminance_error", "pu21_psnr_y")):
            expected = squared_error(frames.value[frames.metric == metric]).mean()
            assert whole[column] ** 2 == pytest.approx(expected, rel=2e-3)
        for parts in (own[own.breakdown == "region"].iloc[1:], own[own.breakdown.str.startswith("stops")]):
            assert (parts.pixel_share.sum(), parts.error_share.sum()) == pytest.approx((1, 1))
        clipped = own[own.group == "clipped"].error_share.item()
        assert own[own.breakdown == "clipped area"].error_share.sum() == pytest.approx(clipped)


def test_the_command_writes_tables_and_figures_and_finds_the_stain(results, cli):
    outcome = cli("diagnose", results.folder, "--method", "stained", "--crops", 2, "--max-frames", 2)
    folder = results.folder / "diagnosis" / "stained"
    assert outcome.status == 0
    assert "(2 scenes, 4 of 6 frames)" in outcome.out and outcome.out == (folder / "table.md").read_text(
        "utf-8"
    )
    for name in ("errors-scenes", "crops-scenes"):
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF") and (folder / f"{name}.png").exists()
    crops = pd.read_csv(folder / "crops.csv").query("method == 'stained'")
    assert sorted(crops.scene) == ["'=one", "two"]
    for crop in crops.itertuples():
        assert crop.x <= 45 < crop.x + crop.width and crop.y <= 29 < crop.y + crop.height


def test_a_failed_scene_is_left_out_for_both_methods_and_named(results, no_figures):
    run = results.run.model_copy(deep=True)
    next(job for job in run.jobs if (job.scene, job.method) == ("two", "boost")).failure = "out of memory"
    found = hdrbench.diagnose(replace(results, run=run), "boost", out="d")
    assert set(found.errors.scenes) == {1}
    assert "Left out, since boost failed: two." in repr(found)


def test_only_its_own_files_are_replaced(results, monkeypatch):
    Path("mine").mkdir()
    Path("mine/errors.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        hdrbench.diagnose(results, "boost", out="mine")
    for name in ("errors-old.pdf", "errors-new.pdf"):
        monkeypatch.setattr(diagnose, "_figures", lambda surveys, name=name: {name: b""})
        hdrbench.diagnose(results, "linear", max_frames=1, out="d")
        Path("d/errors-edited.pdf").touch()
    assert {path.name for path in Path("d").glob("*.pdf")} == {"errors-new.pdf", "errors-edited.pdf"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bost"}, "Did you mean"),
        ({"versus": "none"}, "unknown method"),
        ({"max_frames": 0}, "than 0"),
    ],
)
def test_bad_options_are_refused(results, options, message):
    with pytest.raises(InputError, match=message):
        hdrbench.diagnose(results, **{"method": "boost"} | options)


def test_pixels_fall_into_the_right_groups():
    random = np.random.default_rng(0)
    reference = np.full((60, 80, 3), 0.3, np.float32)
    reference[:20, :30], reference[50:, :10] = 5, 0.0005
    reference[:, 40:][random.random((60, 40)) < 0.3] = 1.5
    codes = (reference.clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8)
    sums = class_sums(classify(codes, reference), pixel_errors(reference.clip(0, 1) * 100, reference * 100))
    table = error_table("d", {"m": [sums]}).set_index(["breakdown", "group"])
    pixels = (table.pixel_share * 60 * 80).round()
    assert pixels["region", "shadows"] == pixels["stops below white", "over 10"] == 100
    assert pixels["stops above white", "2 to 3"] == 600
    assert table.bias_stops["stops above white", "2 to 3"] == pytest.approx(-math.log2(5))
    sizes = np.bincount(ndimage.label(codes[..., 0] == 255, np.ones((3, 3)))[0].ravel())[1:]
    for name, low in (("1 to 9", 1), ("10 to 99", 10), ("100 to 999", 100)):
        assert pixels["clipped area", name] == sizes[(sizes >= low) & (sizes < 10 * low)].sum()


@given(st.integers(0, 999), st.floats(0.25, 4))
def test_luminance_and_colour_are_told_apart(seed, gain):
    truth, other = np.random.default_rng(seed).uniform(1, 500, (2, 4, 4, 3))
    tinted = other * (truth @ LUMINANCE / (other @ LUMINANCE))[..., None]
    _, _, colour, stops = pixel_errors(np.float32(gain * truth), np.float32(truth)).mean((0, 1))
    assert colour < 1e-4 and stops == pytest.approx(math.log2(gain), abs=1e-5)
    whole, luminance, colour, _ = pixel_errors(np.float32(tinted), np.float32(truth)).mean((0, 1))
    assert luminance < 1e-4 and colour == pytest.approx(whole, rel=1e-3)
