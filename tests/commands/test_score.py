import json
import math
from dataclasses import replace

import numpy as np
import pytest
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
