import json
import math
from dataclasses import replace

import colour
import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes, write_frames
from PIL import Image

import hdrbench
from hdrbench import Clip, InputError, Results, metrics
from hdrbench.io import write_exr

REFERENCE = lamp_video(frames=8)
OUTPUT = REFERENCE.clip(max=2) ** 0.95


def scores(test, reference=REFERENCE, **options):
    table = hdrbench.score(Clip.of(np.float32(test)), Clip.of(reference), **options)
    return dict(table.to_numpy())


def by_frame(gains):
    return np.asarray(gains)[:, None, None, None]


def test_the_scale_of_an_output_does_not_matter():
    assert scores(7 * OUTPUT) == pytest.approx(scores(OUTPUT), rel=1e-3)


def test_a_hot_pixel_does_not_move_the_alignment():
    hot = OUTPUT.copy()
    hot[0, 30, 50] = 1e9
    assert scores(hot)["pu21_psnr_clipped"] == pytest.approx(scores(OUTPUT)["pu21_psnr_clipped"], abs=1e-3)


def test_alternating_gains_show_as_flicker():
    steady, flashing = scores(OUTPUT), scores(OUTPUT * by_frame([1, 1.2] * 4))
    assert flashing["flicker"] > 5 * steady["flicker"]
    assert flashing["smoothness"] < steady["smoothness"]


def test_drifting_exposure_names_the_options():
    with pytest.raises(InputError, match=r"drifts by 1\.0 stops.*--input.*--absolute"):
        scores(REFERENCE * by_frame(np.linspace(1, 2, 8)))


def test_absolute_scores_files_as_stored():
    assert scores(50 * OUTPUT, 100 * REFERENCE, absolute=True)["pu21_psnr"] == pytest.approx(
        metrics.pu21_psnr(50 * OUTPUT, 100 * REFERENCE)
    )


def test_with_the_input_it_agrees_with_a_run(tmp_path, cli):
    reference = write_frames(tmp_path / "scenes/lamp", REFERENCE * by_frame(2.0 ** np.arange(8) ** 0.3))
    run = hdrbench.run("linear", tmp_path / "scenes", "pu21_psnr", out="out", jobs=1)
    sdr = Results.load("out").clip("lamp")
    output = write_frames(tmp_path / "output", sdr.linearised())
    (tmp_path / "sdr").mkdir()
    for index, codes in enumerate(sdr):
        Image.fromarray(codes).save(tmp_path / f"sdr/{index}.png")
    printed = json.loads(cli("score", output, reference, "--input", "sdr", "--json").out)
    assert printed["pu21_psnr"] == pytest.approx(run.value.item(), abs=0.02)


def test_json_is_strict_and_keeps_infinity(cli):
    write_exr("a.exr", REFERENCE[0])
    outcome = cli("score", "a.exr", "a.exr", "--json", "--metric", "pu21_psnr", "--metric", "flicker")
    assert json.loads(outcome.out, parse_constant=pytest.fail) == {"pu21_psnr": math.inf, "flicker": None}


def test_without_a_reference_only_pique_applies(cli):
    write_exr("a.exr", REFERENCE[0])
    assert list(json.loads(cli("score", "a.exr", "--json").out)) == ["pu21_pique"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.exr", "small.exr"], ["a.exr", "53×37", "small.exr", "53×20"]),
        (["clip", "a.exr"], ["8 frame", "1 frame"]),
        (["a.png", "a.exr"], ["a.png", "SDR"]),
        (["a.exr", "a.exr", "--input", "a.exr"], ["a.exr", "holds HDR"]),
        (["nan.exr", "a.exr"], ["nan.exr", "NaN"]),
        (["a.exr", "--metric", "pu21_psnr"], ["needs a reference"]),
        (["a.exr", "missing.exr"], ["missing.exr", "no such"]),
        (["a.exr", "a.exr", "--transfer", "pq"], ["a.exr", "linear"]),
        (["a.exr", "a.exr", "--fps", "0"], ["fps"]),
    ],
)
def test_bad_pairs_are_refused(tmp_path, cli, arguments, words):
    write_exr("a.exr", REFERENCE[0])
    write_exr("small.exr", REFERENCE[0, :20])
    write_exr("nan.exr", REFERENCE[0] * np.nan)
    write_frames(tmp_path / "clip", REFERENCE)
    Image.new("RGB", (53, 37)).save("a.png")
    outcome = cli("score", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert all(word in outcome.err for word in words), outcome.err


@pytest.mark.parametrize("with_input", [False, True])
def test_a_short_clip_is_decoded_once(with_input):
    video, reads = lamp_video(), []

    def counted(name, frames):
        clip = Clip.of(frames)
        return replace(clip, read=lambda index: reads.append((name, index)) or frames[index])

    sdr = counted("input", sdr_codes(video)) if with_input else None
    hdrbench.score(counted("test", video.clip(max=2)), counted("reference", video), input=sdr)
    assert len(reads) == len(set(reads)) == len(video) * (2 + with_input)


@pytest.mark.parametrize("place", [0, 8])
def test_a_black_frame_changes_no_ranked_score(place):
    faded, plain = scores(np.insert(OUTPUT, place, 0, 0), np.insert(REFERENCE, place, 0, 0)), scores(OUTPUT)
    del faded["smoothness"], plain["smoothness"]
    assert faded == pytest.approx(plain, rel=1e-9)


def test_folders_are_paired_by_position_only_on_request(tmp_path, cli):
    for folder, first in (("test", 1), ("ref", 0)):
        (tmp_path / folder).mkdir()
        for index in range(4):
            write_exr(f"{folder}/take{first + 5}_frame{first + index}.exr", REFERENCE[index])
    outcome = cli("score", "test", "ref")
    assert outcome.status == 2
    assert all(
        words in outcome.err for words in ("test has frames 1–4", "ref has frames 0–3", "--by-position")
    )
    assert json.loads(cli("score", "test", "ref", "--by-position", "--json").out)["pu21_psnr"] == math.inf


@pytest.mark.parametrize("option", ["--transfer", "--reference-transfer"])
def test_a_stated_curve_reaches_the_side_that_needs_it(shared, cli, option):
    files = shared / "faults/score/output.exr", shared / "faults/score/reference.png"
    outcome = cli("score", *files, "--absolute", option, "pq", "--json")
    assert json.loads(outcome.out)["pu21_psnr"] == pytest.approx(97.05, abs=0.1)


@pytest.mark.parametrize("absolute", [False, True])
def test_each_side_has_its_own_primaries_and_wide_colours_count(absolute):
    wide = 100 * REFERENCE[0] * np.float32([1, 0.1, 0.1])
    in_rec709 = colour.RGB_to_RGB(wide, "ITU-R BT.2020", "ITU-R BT.709", None)
    write_exr("wide.exr", wide)
    options = {"metrics": metrics.delta_e_itp, "reference_primaries": "rec2020", "absolute": absolute}
    assert hdrbench.score(in_rec709, "wide.exr", **options).value.item() < 0.1
    assert hdrbench.score(in_rec709.clip(min=0), "wide.exr", **options).value.item() > 5


@pytest.mark.slow
def test_a_photo_with_a_gain_map_is_hdr_and_its_own_input(shared):
    photo = min((shared / "data/phone-photos-train").rglob("*.jpg"), key=lambda path: path.stat().st_size)
    sdr = 203 * hdrbench.open_clip(photo).light(0)
    assert 5 < hdrbench.score(sdr, photo, input=photo, absolute=True, metrics="pu21_psnr").value.item() < 40


@pytest.mark.parametrize(
    "convert",
    [
        np.float64,
        list,
        torch.from_numpy,
        lambda video: torch.tensor(video, requires_grad=True).movedim(-1, 1),
    ],
)
def test_arrays_and_tensors_score_as_clips_do(convert):
    assert dict(hdrbench.score(convert(OUTPUT), REFERENCE).to_numpy()) == scores(OUTPUT)


def test_an_input_and_a_metric_in_memory():
    def gap(test, reference, power=1):
        return (abs(test - reference) ** power).mean()

    options = {"input": sdr_codes(REFERENCE), "absolute": True, "overrides": {"gap.power": 2}}
    table = hdrbench.score(100 * OUTPUT, 100 * REFERENCE, metrics=[gap], **options)
    assert dict(table.to_numpy()) == {
        "gap(power=2)": pytest.approx(gap(100 * OUTPUT, 100 * REFERENCE, 2), 1e-5)
    }


@pytest.mark.parametrize(
    ("test", "options", "words"),
    [
        (OUTPUT[0, ..., 0], {}, r"the test needs frames of .*\(37, 53\)"),
        ([], {}, "has none"),
        (OUTPUT.astype(np.uint16), {}, "uint16"),
        (sdr_codes(OUTPUT), {}, "the test: holds SDR"),
        (OUTPUT, {"transfer": "pq"}, "cannot be read as pq"),
        (OUTPUT, {"test_primaries": "p3"}, "are Rec.709"),
    ],
)
def test_bad_arrays_are_refused(test, options, words):
    with pytest.raises(InputError, match=words):
        hdrbench.score(test, REFERENCE, **options)


def test_paths_may_start_at_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, first in (("test", 0), ("late", 1)):
        (tmp_path / name).mkdir()
        for index in range(2):
            write_exr(tmp_path / name / f"{first + index}.exr", REFERENCE[index])
    assert hdrbench.score("~/test", "~/test", metrics="pu21_ssim").value.item() == pytest.approx(1)
    with pytest.raises(InputError, match="the numbers differ"):
        hdrbench.score("~/test", "~/late")
