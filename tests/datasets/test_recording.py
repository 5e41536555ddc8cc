"""Gain-map photos as a dataset, colours outside Rec.709, and the notes on a scene."""

import shutil
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from material import lamp_video, sdr_codes, write_frames, write_pngs
from PIL import Image

import hdrbench
from hdrbench import InputError, Results, open_clip
from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.opening import open_input, open_scene
from hdrbench.datasets.recording import Recording, open_reference
from hdrbench.io import write_exr
from hdrbench.protocol.definitions import PROTOCOLS


def first_scene(spec):
    return find_dataset(spec, None, [], None).scenes[0]


def notes(spec, protocol):
    recording = Recording(first_scene(spec), PROTOCOLS[protocol])
    list(recording.frames(lambda *shot: None))
    return " ".join(recording.notes)


@pytest.fixture
def photos():
    """Two photos that libultrahdr made, numbered as a phone would."""
    Path("photos").mkdir()
    for number in (0, 1):
        light = lamp_video(number, height=48, width=64)[0]
        rgba = np.dstack([light, np.ones(light.shape[:2])]).astype(np.float16)
        Path(f"photos/IMG_410{number}.jpg").write_bytes(imagecodecs.ultrahdr_encode(rgba))


def write_pair(reference):
    write_frames(Path("pair/hdr/scene"), [reference])
    write_pngs("pair/sdr/scene", sdr_codes(reference[None] / reference.max()))
    Path("pair.toml").write_text("layout = 'paired'\nroot = 'pair'\nreferences = 'hdr'\ninputs = 'sdr'")


def test_a_folder_of_gain_map_photos_is_scored_against_their_own_hdr(photos):
    scores = hdrbench.run("ceiling", "photos", "pu21_psnr", jobs=1).set_index(["method", "scene"]).value
    results = Results.load("runs/photos")
    assert results.run.datasets["photos"].protocol.name == "absolute"
    np.testing.assert_array_equal(results.clip("IMG_4100")[0], open_clip("photos/IMG_4100.jpg")[0])
    assert (scores["ceiling"] > scores["linear"] + 10).all()


def test_a_camera_films_the_hdr_side_of_a_photo(photos):
    dataset = find_dataset("photos", None, [], None).under(PROTOCOLS["wild"])
    recording = Recording(dataset.scenes[0], PROTOCOLS["wild"])
    assert recording.given is None
    assert recording.scene[0].max() > 4 * 203


def test_a_photo_without_a_gain_map_is_named(photos):
    Image.new("RGB", (8, 8)).save("photos/plain.jpg")
    with pytest.raises(InputError, match=r"1 scene.* no gain map.*: plain\."):
        hdrbench.run("linear", "photos", protocol="absolute")


@pytest.mark.slow
def test_a_real_photo_keeps_its_light_when_it_is_reduced(shared, tmp_path):
    shutil.copy(shared / "data/phone-photos-train/lamps.jpg", tmp_path)
    scene = find_dataset("phone-photos-train", tmp_path, [], None).scenes[0]
    small, whole = open_scene(scene), open_clip("lamps.jpg", hdr=True)
    assert small.shape == open_input(scene).shape == (1, 768, 1020)
    means = [clip[0].mean((0, 1), dtype=np.float64) for clip in (small, whole)]
    np.testing.assert_allclose(*means, rtol=1e-5)


def test_absolute_keeps_colours_outside_rec709_and_gives_credit_for_them():
    reference = np.full((16, 16, 3), [200, -8, -3], np.float32)
    write_pair(reference)
    scene = first_scene("pair.toml")
    np.testing.assert_array_equal(open_reference(scene, PROTOCOLS["absolute"])[0], reference)
    assert open_reference(scene, PROTOCOLS["paired"])[0].min() == 0
    for name, output in (("wide", reference), ("narrow", reference.clip(min=0))):
        Path(name).mkdir()
        write_exr(f"{name}/scene.exr", output)
    scores = hdrbench.run(["wide=wide", "narrow=narrow"], "pair.toml", protocol="absolute", jobs=1)
    delta_e = scores.query("metric == 'delta_e_itp'").set_index("method").value
    assert delta_e["wide"] < 0.01 < 10 < delta_e["narrow"]


@pytest.mark.parametrize(("peak", "noted"), [(1.2, True), (600, False)])
def test_an_implausibly_dim_absolute_reference_gets_a_note(peak, noted):
    write_pair(lamp_video()[0] * np.float32(peak / lamp_video()[0].max()))
    assert ("peaks at only 1.2 cd/m²" in notes("pair.toml", "absolute")) == noted


def test_a_scene_in_which_nothing_clips_gets_a_note():
    write_frames(Path("flat/wall"), np.full((2, 8, 8, 3), 0.3))
    write_frames(Path("lit/lamp"), lamp_video(frames=2))
    assert "nothing clips" in notes("flat", "default")
    assert "nothing clips" not in notes("lit", "default")
