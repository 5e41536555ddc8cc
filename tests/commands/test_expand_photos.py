from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from photo_files import av1_item, display_p3_profile, in_rec709, smooth_photo, srgb_light, write_heif
from PIL import Image

import hdrbench
from hdrbench import open_clip
from hdrbench.io import has_gain_map

LINEAR = "--method", "linear"


def photos(*names):
    Path("photos").mkdir(exist_ok=True)
    for seed, name in enumerate(names):
        Image.fromarray(smooth_photo(32, 48, seed)).save(Path("photos", name))
    return "photos"


def written(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir() if path.name != "hdrbench.json")


def test_a_photo_gets_the_hdr_that_exr_gets(cli):
    Image.fromarray(smooth_photo()).save("photo.jpg", quality=92)
    for out in ("hdr.exr", "hdr.jpg"):
        outcome = cli("expand", "photo.jpg", out, "--method", "boost")
        assert (outcome.status, "already has a gain map" in outcome.err) == (0, False)
    theirs = imagecodecs.ultrahdr_decode(Path("hdr.jpg").read_bytes())[..., :3].astype(float) * 203
    assert np.median(abs(np.log2(theirs.clip(1) / open_clip("hdr.exr")[0].clip(1)))) < 0.1
    assert "already has a gain map" in cli("expand", "hdr.jpg", "again.jpg", *LINEAR).err


@pytest.mark.parametrize("out", ["a.jpg", "a.avif", "a.png", "a.exr"])
def test_p3_is_carried_through_expand(out):
    codes = np.full((16, 16, 3), [20, 240, 30], np.uint8)
    Image.fromarray(codes).save("p3.jpg", quality=100, icc_profile=display_p3_profile())
    expected = 203 * in_rec709(srgb_light(Image.open("p3.jpg")), "Display P3")
    np.testing.assert_allclose(hdrbench.expand("p3.jpg", out, "linear")[0], expected, atol=2)


@pytest.mark.parametrize("format", ["jpg", "avif", "png", "exr"])
def test_a_folder_keeps_its_names(cli, format):
    photos("IMG_4100.JPG", "IMG_4107.jpeg", "café 1.5.png")
    Image.fromarray(smooth_photo(20, 16)).save("photos/portrait.jpg")
    outcome = cli("expand", "photos", "out", "--format", format, *LINEAR)
    assert (outcome.status, "[4/4]" in outcome.err) == (0, True)
    assert written() == [f"{stem}.{format}" for stem in ("IMG_4100", "IMG_4107", "café 1.5", "portrait")]
    assert open_clip(f"out/portrait.{format}", hdr=True).require_hdr().shape == (1, 20, 16)


def test_a_bad_file_stops_only_itself_and_the_rest_can_follow(cli):
    photos("a.jpg", "b.jpg", "d.jpg")
    Path("photos/b.jpg").write_bytes(Path("photos/b.jpg").read_bytes()[:700])
    Path("photos/c.heic").write_text("not a picture")
    Path("photos/e.mov").write_text("a live photo's video")
    outcome = cli("expand", "photos", "out", "--format", "jpg", *LINEAR)
    assert (outcome.status, written()) == (1, ["a.jpg", "d.jpg"])
    assert "2 of 4 photo(s) were not converted: b.jpg, c.heic" in outcome.err
    assert "left out: e.mov" in outcome.err

    photos("b.jpg")
    write_heif("photos/c.heic", av1_item(smooth_photo(16, 16)))
    stamp = Path("out/a.jpg").stat().st_mtime_ns
    assert cli("expand", "photos", "out", "--format", "jpg", *LINEAR).status == 0
    assert all(map(has_gain_map, Path("out").glob("*.jpg"))) and len(written()) == 4
    assert Path("out/a.jpg").stat().st_mtime_ns == stamp
    assert "--overwrite" in cli("expand", "photos", "out", "--format", "jpg", *LINEAR).err
    assert cli("expand", "photos", "out", "--format", "jpg", "--overwrite", *LINEAR).status == 0
    assert Path("out/a.jpg").stat().st_mtime_ns != stamp


def test_photos_that_share_a_stem_are_both_kept():
    files = hdrbench.expand(photos("a.jpg", "a.png"), "out", "linear", format="jpg")
    assert [file.name for file in files] == written() == ["a.jpg.jpg", "a.png.jpg"]


def test_the_users_files_are_never_replaced(cli):
    photos("a.jpg")
    assert cli("expand", "photos", "out", "--format", "jpg", *LINEAR).status == 0
    photos("b.jpg")
    Path("theirs").mkdir()
    for folder in ("theirs", "out"):
        Path(folder, "b.jpg").write_text("mine")
    for out in ("photos", "photos/hdr", "theirs", "out", "one.jpg"):
        assert cli("expand", "photos", out, "--format", "jpg", "--overwrite", *LINEAR).status == 2
    assert Path("theirs/b.jpg").read_text() == Path("out/b.jpg").read_text() == "mine"
    assert written("photos") == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("names", "assumed", "choice"),
    [
        (["IMG_4100.jpg", "IMG_4101.jpg"], "separate photos, and", "--fps"),
        (["DSCF0012.JPG", "DSCF0020.JPG"], "separate photos, and", "--fps"),
        (["beach.jpg", "sunset.jpg"], "separate photos, and", "--fps"),
        (["frame1.jpg", "frame2.jpg"], "taken for the frames of a video", "--format"),
        (["0001.png", "0002.png"], "taken for the frames of a video", "--format"),
    ],
)
def test_what_a_folder_is_taken_for_is_said(cli, names, assumed, choice):
    outcome = cli("expand", photos(*names), "out", *LINEAR)
    assert outcome.status == 0 and assumed in outcome.err and choice in outcome.err
    assert written() == [f"{Path(name).stem}.exr" for name in names]


def test_a_gap_in_frames_is_still_refused_with_the_other_reading(cli):
    outcome = cli("expand", photos("f1.png", "f3.png"), "out", *LINEAR)
    assert outcome.status == 2 and "gap in the frames" in outcome.err and "--format" in outcome.err


def test_the_example_in_the_docs(capfd):
    page = (Path(__file__).parents[2] / "docs/photos.md").read_text("utf-8")
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    assert capfd.readouterr().out == "255 203\n"
