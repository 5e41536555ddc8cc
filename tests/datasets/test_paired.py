"""Datasets that come with their inputs, and outputs that were made elsewhere."""

import shutil
from pathlib import Path

import colour
import numpy as np
import pytest
from material import lamp_video, sdr_codes, write_frames, write_pngs, write_tagged_png
from PIL import Image

import hdrbench
from hdrbench import InputError, JobsFailed, Results, metrics
from hdrbench.io import write_exr

SCENES = {name: lamp_video(seed)[0] for seed, name in enumerate(("001", "007", "195"))}


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture
def sihdr(tmp_path):
    root = tmp_path / "data/sihdr/sihdr"
    for name, scene in SCENES.items():
        write_exr(made(root / f"reference/{name}.exr"), 40 * scene)
        for clip, exposure in (("clip_95", 1), ("clip_97", 0.5)):
            Image.fromarray(sdr_codes(exposure * scene)).save(made(root / f"input/{clip}/{name}.png"))
            for method, top in (("hdrcnn", 4), ("drtmo", 2)):
                write_exr(made(root / f"reconstructions/{method}/{clip}/{name}.exr"), scene.clip(max=top) / 9)
    return root


def values(scores, method):
    return scores.value[scores.method == method].to_numpy()


def test_sihdr_scores_its_own_inputs_and_released_outputs(sihdr, cli):
    outcome = cli("run", "--dataset", "sihdr", "--method", "released", "--metric", "pu21_psnr")
    results = Results.load("runs/sihdr")
    assert "protocol paired" in outcome.out
    assert "3 of its 181" in outcome.out
    np.testing.assert_array_equal(results.clip("007")[0], sdr_codes(SCENES["007"]))
    linear, drtmo, hdrcnn = (
        values(results.scores, m) for m in ("linear", "drtmo-released", "hdrcnn-released")
    )
    assert ((linear < drtmo) & (drtmo < hdrcnn)).all()
    files = [sihdr / f"{folder}/007.exr" for folder in ("reconstructions/hdrcnn/clip_95", "reference")]
    alone = hdrbench.score(*files, input=sihdr / "input/clip_95/007.png", metrics="pu21_psnr")
    assert hdrcnn[1] == pytest.approx(alone.value.item(), abs=1e-3)


def test_the_other_inputs_of_sihdr_lie_in_the_same_folder(sihdr):
    scores = hdrbench.run(["released:drtmo", "oracle"], "sihdr-clip97", "pu21_psnr", jobs=1)
    assert set(scores.method) == {"linear", "drtmo-released", "oracle"}
    assert (values(scores, "oracle") > 50).all()
    np.testing.assert_array_equal(
        Results.load("runs/sihdr-clip97").clip("001")[0], sdr_codes(SCENES["001"] / 2)
    )


def test_a_camera_needs_only_the_references(sihdr, cli):
    with pytest.raises(InputError, match="not a camera's"):
        hdrbench.run("released", "sihdr", protocol="hanji2022")
    assert "own inputs are not used" in cli("run", "--dataset", "sihdr", "--protocol", "default").out
    shutil.rmtree(sihdr / "input")
    assert cli("run", "--dataset", "sihdr", "--protocol", "hanji2022").status == 0
    assert "input.zip" in cli("run", "--dataset", "sihdr").err


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda root: (root / "input/clip_95/007.png").unlink(), "no input named like 1 .*007"),
        (
            lambda root: Image.new("RGB", (9, 9)).save(root / "input/clip_95/007.png"),
            "007.png .* 9×9.*007.exr",
        ),
        (lambda root: (root / "reconstructions/drtmo/clip_95/195.exr").unlink(), "drtmo.*no output.*195"),
        (
            lambda root: write_exr(root / "reconstructions/drtmo/clip_95/195.exr", np.ones((9, 9, 3))),
            "195.exr .* 9×9",
        ),
        (lambda root: shutil.copytree(root, root.with_name("copy")), "twice"),
    ],
)
def test_broken_pairs_are_refused(sihdr, spoil, words):
    spoil(sihdr)
    with pytest.raises(InputError, match=words):
        hdrbench.run("released", "sihdr", jobs=1)


def test_a_changed_input_or_output_is_scored_again(sihdr):
    def run():
        return hdrbench.run("released:drtmo", "sihdr", "pu21_psnr", jobs=1).value.to_numpy()

    first = run()
    write_exr(sihdr / "reconstructions/drtmo/clip_95/001.exr", SCENES["001"].clip(max=3))
    Image.fromarray(sdr_codes(3 * SCENES["195"])).save(sihdr / "input/clip_95/195.png")
    assert (run() != first).tolist() == [False, True, False, False, True, True]


def test_a_paired_video_follows_the_exposure_of_each_input_frame(tmp_path):
    video = lamp_video()
    write_frames(tmp_path / "mine/hdr/lamp", video, first=5)
    write_pngs("mine/sdr/lamp", sdr_codes(video * np.linspace(0.5, 2, 6)[:, None, None, None]), first=5)
    Path("mine.toml").write_text("layout = 'paired'\nroot = 'mine'\nreferences = 'hdr'\ninputs = 'sdr'")
    assert values(hdrbench.run("oracle", "mine.toml", "pu21_psnr", jobs=1), "oracle") > 50
    Path("mine/sdr/lamp/f5.png").rename("mine/sdr/lamp/f11.png")
    with pytest.raises(InputError, match="frames 6–11, but the scene's are numbered 5–10"):
        hdrbench.run("oracle", "mine.toml")


@pytest.fixture
def hdrtv1k(tmp_path):
    root = tmp_path / "data/hdrtv1k/test_set"
    for name, scene in SCENES.items():
        wide = colour.RGB_to_RGB(150 * scene, "ITU-R BT.709", "ITU-R BT.2020", None)
        codes = (colour.models.eotf_inverse_ST2084(wide) * 65535).round().astype(np.uint16)
        write_tagged_png(made(root / f"test_hdr/{name}.png"), codes)
        Image.fromarray(sdr_codes(scene)).save(made(root / f"test_sdr/{name}.png"))
    return root


def test_absolute_scores_judge_brightness(hdrtv1k):
    Path("plugin.py").write_text("def nits(sdr):\n    return sdr.linearised().map(lambda frame: 150 * frame)")
    specs = ["plugin.py:nits", f"same={hdrtv1k}/test_hdr"]
    scores = hdrbench.run(specs, "hdrtv1k", "pu21_psnr", overrides={"same.transfer": "pq"}, jobs=1)
    for method, white in (("linear", 203), ("nits", 150)):
        expected = [metrics.pu21_psnr(white * (sdr_codes(s) / 255) ** 2.4, 150 * s) for s in SCENES.values()]
        np.testing.assert_allclose(values(scores, method), expected, atol=0.002)
    assert (values(scores, "same(transfer=pq)") == 100).all()  # the cap of a run
    with pytest.raises(InputError, match=r"--set same\.transfer"):
        hdrbench.run(specs, "hdrtv1k", jobs=1)


def test_relative_light_is_not_scored_as_absolute(hdrtv1k):
    Path("plugin.py").write_text("def relative(sdr):\n    return sdr.linearised()")
    with pytest.raises(JobsFailed, match="not in cd/m²"):
        hdrbench.run("plugin.py:relative", "hdrtv1k", jobs=1)


def test_a_bad_output_from_elsewhere_fails_alone(sihdr, cli):
    write_exr(sihdr / "reconstructions/drtmo/clip_95/001.exr", SCENES["001"] * np.nan)
    outcome = cli("run", "--dataset", "sihdr", "--method", "released")
    assert outcome.status == 1
    assert [job["method"] for job in Results.load("runs/sihdr").failures] == ["drtmo-released"]
