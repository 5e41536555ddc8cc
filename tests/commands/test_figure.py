import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, sdr_codes, write_frames, write_pngs
from PIL import Image

import hdrbench
from hdrbench import InputError
from hdrbench.commands.pictures.crops import Crop, best_crops, telling_crops
from hdrbench.commands.pictures.scene import Scene
from hdrbench.io.video.sdr_video import write_sdr_video

CROP = (10, 8, 12, 10)


@hdrbench.per_frame
def bright(frame):
    """The linearised input on a scale of its own, which alignment must undo."""
    return 50 * frame


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figure")
    for seed, name in enumerate(("one", "two")):
        write_frames(folder / "scenes" / name, lamp_video(seed, frames=3))
    methods, metrics = ["boost", "oracle", bright], ["pu21_psnr", "delta_e_itp"]
    hdrbench.run(methods, folder / "scenes", metrics, out=folder / "run", jobs=1)
    return hdrbench.Results.load(folder / "run")


def pictures(drawing):
    return [np.asarray(image.get_array()) for axes in drawing.figure.axes for image in axes.images]


def texts(drawing):
    return [text.get_text() for text in drawing.figure.texts]


def test_the_pdf_holds_the_exact_pixels_and_plain_text(results, cli, program):
    options = ["--method", "oracle=$x^2$ 5%", "--crop", "10,8,12,10", "--out", "f.pdf"]
    assert cli("figure", results.folder, "--scene", "one", "--stops", "0,-3", *options).status == 0
    subprocess.run([program("pdfimages"), "-png", "f.pdf", "page"], check=True)
    held = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(Path().glob("page-*.png"))]
    codes, reference = results.clip("one")[1], results.clip("one", "reference")[1]
    assert len(held) == 3 * 2 * 2
    assert np.array_equal(held[0], codes)
    assert np.array_equal(held[1], codes[8:18, 10:22])
    assert np.abs(held[-2].astype(int) - sdr_codes(reference / 8)).max() <= 1
    assert np.array_equal(held[-1], held[-2][8:18, 10:22])
    assert "$x^2$ 5%" in subprocess.check_output([program("pdftotext"), "f.pdf", "-"], text=True)


def test_outputs_are_aligned_and_scores_are_the_runs_own(results):
    methods = {"bright": "Ours", "oracle": "", "boost": "", "reference": "Truth"}
    drawing = hdrbench.figure(results, "two", stops=-1, methods=methods, insets=0, out="f.png", dpi=60)
    of_input, of_bright, *_ = pictures(drawing)
    assert np.abs(of_input.astype(int) - of_bright).max() <= 1
    titles = ["Input", "Ours", "oracle", "boost", "Truth"]
    assert [text for text in texts(drawing) if text in titles] == titles

    scores = results.scores.query("scene == 'two'").set_index(["metric", "method"]).value
    assert f"{scores['pu21_psnr', 'oracle']:.2f}" in texts(drawing)
    bold = [text.get_text() for text in drawing.figure.texts if text.get_weight() == "bold"]
    rivals = scores.loc[:, ["bright", "boost"]]
    assert set(bold) == {f"{rivals['pu21_psnr'].max():.2f}", f"{rivals['delta_e_itp'].min():.2f}"}
    assert "oracle sees the reference" in drawing.caption
    assert Image.open("f.png").width == 7 * 60


def test_the_scan_line_is_the_luminance_through_the_lamp(results):
    drawing = hdrbench.figure(
        results.folder, "one", methods="boost", frame=0, insets=1, stops=-3, out="f.svg"
    )
    x, y, width, height = drawing.crops[0]
    assert x <= 15 < x + width and y <= 15 < y + height
    chart = drawing.figure.axes[-1]
    white = results.run.datasets["scenes"].scenes["one"].shown.gain
    expected = results.clip("one", "reference")[0][15] @ [0.2126, 0.7152, 0.0722] * white
    assert chart.get_yscale() == "log"
    assert chart.lines[2].get_ydata() == pytest.approx(expected, rel=1e-3)
    assert drawing._repr_png_().startswith(b"\x89PNG")


def test_a_reduced_frame_averages_the_light_that_is_shown(results):
    speck = np.zeros((2, 2, 3), np.float32)
    speck[0, 0] = 1000
    assert Scene.find(results, "one", None).exposed(speck, -3, reduction=2).max() == round(
        255 * 0.25 ** (1 / 2.2)
    )


def tiles(frame, height=37, width=53):
    """The first and the last of three tiles in a row, each centred in its cell under its label."""
    cell = frame.shape[1] // 3
    left, top = 56, frame.shape[0] - 38
    return [frame[top : top + height, x : x + width] for x in (left, left + 2 * cell)]


def test_the_sdr_video_shows_each_frame_at_the_exposure(results):
    hdrbench.figure(results, "one", methods="boost", stops=-2, out="v.mp4")
    video, reference = hdrbench.open_clip("v.mp4"), results.clip("one", "reference")
    assert (len(video), video.curve) == (3, "gamma2.2")
    luma = [0.2126, 0.7152, 0.0722]
    for frame, truth in zip(video, reference, strict=True):
        assert np.abs(tiles(frame)[1] @ luma - sdr_codes(truth / 4) @ luma).mean() < 2.5
        assert frame[:16].max() > 200  # the labels


def test_sdr_video_keeps_saturated_colours(ffmpeg):
    clip = hdrbench.Clip.of(np.full((2, 16, 16, 3), (20, 200, 40), np.uint8))
    write_sdr_video(Path("v.mp4"), clip, clip, 12)
    decoded = np.frombuffer(ffmpeg("-i v.mp4 -f rawvideo -pix_fmt rgb24 -"), np.uint8).reshape(-1, 3)
    assert np.abs(decoded - np.array([20, 200, 40])).max() <= 3


@pytest.mark.slow
def test_the_hdr10_video_has_the_light_that_was_scored(results):
    hdrbench.figure(results, "one", methods="boost", hdr10=True, out="v.mp4")
    with av.open("v.mp4") as container:
        assert container.streams.video[0].codec_context.color_trc == 16
    luminance = [0.2126, 0.7152, 0.0722]
    for tile, method in zip(tiles(hdrbench.open_clip("v.mp4")[1]), (None, "reference"), strict=True):
        ratio = (tile @ luminance) / (results.clip("one", method, as_scored=True)[1] @ luminance)
        assert np.abs(np.log2(ratio)).mean() < 0.1


def test_an_input_with_no_reference_gets_no_such_panel():
    write_pngs("sdr/clip", sdr_codes(lamp_video(frames=2)))
    scores = hdrbench.run(["boost", "oracle"], "sdr", "pu21_psnr", out="run", jobs=1)
    drawing = hdrbench.figure("run", stops=0, insets=0, scan_line=False, out="f.pdf")
    assert texts(drawing) == ["Input", "0 stops", "boost"]
    with pytest.raises(InputError, match="no scene has both a reference"):
        hdrbench.diagnose("run", "boost")
    with pytest.raises(InputError, match="the folder of a run"):
        hdrbench.figure(scores, out="g.pdf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scene": "on"}, "Did you mean 'one'"),
        ({"dataset": "other"}, "unknown dataset"),
        ({"methods": "bost"}, "Did you mean 'boost'"),
        ({"metrics": "psnr"}, "unknown metric"),
        ({"stops": "0,dark"}, "stops.1 = 'dark'"),
        ({"stops": float("nan")}, "finite"),
        ({"stops": []}, "at least 1"),
        ({"frame": 3}, "are 0 to 2"),
        ({"scan_row": 37}, "are 0 to 36"),
        ({"crops": ["1,2,3"]}, "X,Y,WIDTH,HEIGHT"),
        ({"crops": CROP}, "X,Y,WIDTH,HEIGHT"),
        ({"crops": [(50, 0, 4, 4)]}, "beyond the frame of 53×37"),
        ({"out": "f.jpg"}, "must end in .pdf"),
        ({"hdr10": True}, "must end in .mp4"),
        ({"out": "v.mp4", "frame": 0}, "a video takes"),
        ({"out": "f.png", "dpi": 10_000, "stops": 0, "insets": 0}, "Lower --dpi"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(results, options, message):
    with pytest.raises(InputError, match=message):
        hdrbench.figure(results, **{"out": "f.pdf"} | options)
    assert not list(Path().glob("[fv].*"))


def test_no_file_is_lost_and_no_dataset_grows(results):
    Path("f.pdf").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        hdrbench.figure(results, out="f.pdf")
    assert Path("f.pdf").read_text() == "mine"
    with pytest.raises(InputError, match="mix with"):
        hdrbench.figure(results, out=results.folder.parent / "scenes" / "f.png")


def test_a_row_of_the_leaderboard_says_how_to_get_pictures(results):
    run = results.run.model_copy(deep=True)
    run.methods["hdrcnn"] = run.methods["boost"].model_copy(update={"from_leaderboard": True})
    with pytest.raises(InputError, match=r"no pictures.*--method hdrcnn"):
        hdrbench.figure(replace(results, run=run), methods="hdrcnn", out="f.pdf")
    with pytest.raises(InputError, match=r"no pictures.*--method hdrcnn"):
        hdrbench.diagnose(replace(results, run=run), "hdrcnn")


def test_a_run_of_the_first_release_asks_to_be_repeated():
    shutil.copytree(Path(__file__).parents[1] / "format1", "old")
    with pytest.raises(InputError, match="Repeat the run"):
        hdrbench.figure("old", out="f.pdf")


def test_telling_crops_find_a_difference_whatever_the_order():
    plain = np.random.default_rng(0).integers(90, 110, (120, 200, 3), np.uint8)
    marked = plain.copy()
    marked[80:88, 150:158] = 255
    (crop,) = telling_crops([[plain, plain, marked]], 200, 120, 1)
    assert crop.of(marked).max() == 255
    assert telling_crops([[marked, plain, plain]], 200, 120, 1) == [crop]


@given(
    st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 9]), st.integers(0, 99)
)
def test_crops_lie_within_the_frame_and_never_overlap(height, width, side, apart, seed):
    side, merit = min(side, height, width), np.random.default_rng(seed).random((height, width))
    crops = best_crops(merit, side, side, 5, apart)
    assert crops and all(Crop.parse(crop, width, height) == crop for crop in crops)
    assert all(abs(a.x - b.x) >= side or abs(a.y - b.y) >= side for a, b in combinations(crops, 2))


@pytest.mark.slow
def test_the_examples_in_the_docs_run(cli):
    page = (Path(__file__).parents[2] / "docs" / "figures.md").read_text("utf-8")
    for line in re.findall(r"^hdrbench (.*)", page, re.MULTILINE):
        assert cli(*shlex.split(line)).status == 0, line
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert all(Path(name).exists() for name in ("f.pdf", "g.pdf", "sdr.mp4", "hdr.mp4"))
