"""What must not decide a ranking: blank frames, collapsed outputs, failed metrics and unscored pixels."""

import math
from dataclasses import replace
from pathlib import Path

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from material import formula_pair, lamp_video, sdr_codes
from PIL import Image

import hdrbench
from hdrbench import Clip, metrics
from hdrbench.io import write_exr
from hdrbench.metrics import DEFAULT_METRICS, METRICS
from hdrbench.metrics.evaluation import evaluate
from hdrbench.metrics.lookup import find_metrics
from hdrbench.protocol.definitions import Display
from hdrbench.protocol.display import Probes, Shown

SCENE = lamp_video(frames=5)
NOISE = np.random.default_rng(0).lognormal(0, 0.1, SCENE.shape).astype(np.float32)
OUTPUT = SCENE.clip(max=1) * NOISE
OF_VIDEO = [name for name, metric in METRICS.items() if not metric.of_grids and name != "cvvdp_jod"]
RANKED = [name for name in OF_VIDEO if METRICS[name].better] + ["pu21_psnr_crf"]


def scores(outputs, reference=SCENE, names=DEFAULT_METRICS, region=None, aligned=False, **options):
    """As a run scores a scene, by output and metric."""
    sdr, chosen = Clip.of(sdr_codes(reference)), find_metrics(names, {})[0]
    truth = Clip.of(reference, region=region)
    clips = {label: clip if isinstance(clip, Clip) else Clip.of(clip) for label, clip in outputs.items()}
    probes = Probes(sdr, truth, Display())
    shown = {label: (probes.aligned(c) if aligned else Shown(c, 203), chosen) for label, c in clips.items()}
    on_display = probes.shown(truth) if aligned else Shown(truth, 203)
    return evaluate(shown, on_display, sdr, 30, "cpu", lambda _: None, **options)


def values(output, *arguments, **options):
    return {name: score.value for name, score in scores({"": output}, *arguments, **options)[""].items()}


@pytest.mark.parametrize(("place", "level"), [(0, 0), (5, 0), (5, 1e-6), (0, 0.3)])
def test_a_blank_frame_moves_no_ranked_score(place, level):
    expected = values(OUTPUT, names=RANKED)
    for shown in (level, 0.5):  # an exact match, and a bad one
        longer = np.insert(OUTPUT, place, shown, 0), np.insert(SCENE, place, level, 0)
        assert values(*longer, names=RANKED) == pytest.approx(expected, rel=1e-9, nan_ok=True)


def test_flicker_is_not_taken_across_a_black_frame():
    steady = np.repeat(SCENE[:1], 7, 0) * np.float32([1, 1, 1, 0, 1, 1, 1])[:, None, None, None]
    found = scores({"": 2 * steady}, steady, ["flicker", "pu21_psnr"])[""]
    assert found["flicker"].value == pytest.approx(0, abs=1e-4)
    assert np.isnan(found["pu21_psnr"].frames).tolist() == [False] * 3 + [True] + [False] * 3


def test_without_a_reference_the_input_tells_the_blank_frames():
    def pique(output, scene):
        shown = {"": (Shown(Clip.of(output), 203), [metrics.pu21_pique])}
        return evaluate(shown, None, Clip.of(sdr_codes(scene)), 30, "cpu", lambda _: None)[""]["pu21_pique"]

    assert pique(np.insert(OUTPUT, 2, 0, 0), np.insert(SCENE, 2, 0, 0)).value == pique(OUTPUT, SCENE).value


def test_a_black_scene_ranks_nobody_and_a_grey_one_is_scored():
    black, grey = np.zeros_like(SCENE), np.full_like(SCENE, 0.5)
    assert np.isnan(list(values(black, black).values())).all()
    assert values(2 * grey, grey)["pu21_psnr"] == pytest.approx(metrics.pu21_psnr(406 * grey, 203 * grey))


def test_exact_frames_count_as_100_db():
    assert values(SCENE)["pu21_psnr"] == values(SCENE)["pu21_psnr_clipped"] == 100
    one_exact = 100 * np.stack([SCENE[0], OUTPUT[1]])
    other = metrics.pu21_psnr(one_exact[1], 100 * SCENE[1])
    assert metrics.pu21_psnr(one_exact, 100 * SCENE[:2]) == pytest.approx((100 + other) / 2)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("level", [0, 1e-44, 1e-38, 1e-31])
def test_a_collapsed_output_gets_a_bad_score_and_never_an_undefined_one(level, aligned):
    found = scores(
        {"sound": OUTPUT, "collapsed": OUTPUT * np.float32(level)}, names=OF_VIDEO, aligned=aligned
    )
    for name, sound in found["sound"].items():
        assert math.isfinite(found["collapsed"][name].value) == math.isfinite(sound.value), name
    assert found["collapsed"]["pu21_psnr"].value < found["sound"]["pu21_psnr"].value - 10


@settings(max_examples=8)
@given(st.floats(-20, 20))
def test_the_scale_of_an_output_moves_no_score_beyond_its_precision(stops):
    found = scores({"a": OUTPUT, "b": OUTPUT * np.float32(2**stops)}, aligned=True)
    for name in DEFAULT_METRICS:
        assert found["b"][name].value == pytest.approx(found["a"][name].value, abs=METRICS[name].precision)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failure_stays_in_its_own_cell(threads):
    def fussy(test, reference):
        return 1 / int(test.max() < 1e6)

    def contrast(test, reference):
        return test.std() / test.mean() if test.any() else math.nan

    def unreadable(index):
        return OUTPUT[index if index < 2 else 99]

    outputs = {"sound": OUTPUT, "hot": 1e6 * OUTPUT, "black": 0 * OUTPUT}
    outputs["torn"] = replace(Clip.of(OUTPUT), read=unreadable)
    found = scores(outputs, names=[fussy, contrast, "pu21_psnr"], threads=threads)
    failed = {(label, name) for label in found for name, score in found[label].items() if score.failure}
    assert failed == {("hot", "fussy"), ("black", "contrast"), *(("torn", name) for name in found["torn"])}
    assert "metric fussy failed: division by zero" in found["hot"]["fussy"].failure
    assert found["sound"]["pu21_psnr"].value == values(OUTPUT)["pu21_psnr"]


def test_threads_change_no_score():
    outputs = {"a": OUTPUT, "b": SCENE * NOISE}
    assert repr(scores(outputs, threads=3)) == repr(scores(outputs))


def test_only_the_region_is_scored():
    mask = np.zeros(SCENE.shape[1:3], bool)
    mask[5:30, 10:45] = True
    spoiled = np.where(mask[..., None], OUTPUT, 7 * NOISE)
    found = values(OUTPUT, names=OF_VIDEO, region=lambda _: mask)
    assert values(spoiled, names=OF_VIDEO, region=lambda _: mask) == pytest.approx(found, nan_ok=True)
    cropped = values(OUTPUT[:, 5:30, 10:45], SCENE[:, 5:30, 10:45], OF_VIDEO)
    for name in ("pu21_psnr", "pu21_psnr_y", "pu21_psnr_clipped", "psnr", "delta_e_itp", "dr_error"):
        assert found[name] == pytest.approx(cropped[name], rel=1e-5), name
    assert found["pu21_ssim"] == pytest.approx(cropped["pu21_ssim"], abs=0.02)
    assert found["flicker"] > 0
    assert np.isnan([found["pu21_pique"], found["smoothness"]]).all()


def test_a_region_of_everything_changes_nothing_and_an_empty_one_is_blank():
    names = [name for name in OF_VIDEO if METRICS[name].of_regions]
    shown = [np.full(SCENE.shape[1:3], index > 0) for index in range(5)]
    found = values(OUTPUT, names=names, region=shown.__getitem__)
    assert found == pytest.approx(values(OUTPUT[1:], SCENE[1:], names), rel=1e-5, nan_ok=True)
    assert np.isnan(list(values(OUTPUT, names=names, region=lambda _: shown[0]).values())).all()


@pytest.mark.parametrize("tiles", [1, 2])  # the larger takes the compiled loops
def test_colours_outside_rec709_earn_credit(tiles):
    wide = np.tile(formula_pair("clip")[1] * [1, 0.1, 0.1], (tiles, tiles, 1))  # in Rec.2020
    reference = colour.RGB_to_RGB(wide, "ITU-R BT.2020", "ITU-R BT.709", None).astype(np.float32)
    narrow = reference.clip(min=0)
    coded = [
        colour.RGB_to_ICtCp(colour.RGB_to_RGB(i, "ITU-R BT.709", "ITU-R BT.2020", None))
        for i in (narrow, reference)
    ]
    assert metrics.delta_e_itp(narrow, reference) == pytest.approx(
        colour.delta_E(*coded, "ITP").mean(), rel=1e-3
    )
    a, b = (metrics.pu21(image @ [0.212656, 0.715158, 0.072186]) for image in (narrow, reference))
    expected = 10 * np.log10(256**2 / np.mean((a - b) ** 2))
    assert metrics.pu21_psnr_y(narrow, reference) == pytest.approx(expected, abs=0.002)


def test_no_display_shows_negative_light():
    impossible = np.full((4, 4, 3), -50.0)
    assert metrics.delta_e_itp(impossible, 0 * impossible) == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_a_run_under_absolute_gives_credit_for_gamut():
    reference = np.float32([300, 100, -10]) * SCENE[0]
    for folder in ("pairs/hdr", "pairs/sdr"):
        Path(folder).mkdir(parents=True)
    write_exr("pairs/hdr/lamp.exr", reference)
    Image.fromarray(sdr_codes(SCENE[0])).save("pairs/sdr/lamp.png")
    keys = {"root": "pairs", "layout": "paired", "protocol": "absolute", "references": "hdr", "inputs": "sdr"}
    Path("pairs.toml").write_text("\n".join(f"{key} = '{value}'" for key, value in keys.items()))

    def wide(sdr):
        return [reference]

    def narrow(sdr):
        return [reference.clip(min=0)]

    found = hdrbench.run([wide, narrow], "pairs.toml", "delta_e_itp", jobs=1).set_index("method").value
    assert found["wide"] < 0.1
    assert found["narrow"] == pytest.approx(metrics.delta_e_itp(reference.clip(min=0), reference), abs=0.1)
    assert found["narrow"] > 5
