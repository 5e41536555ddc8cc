from collections import Counter
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, write_frames
from PIL import Image

import hdrbench
from hdrbench import InputError, Results
from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.recording import Recording
from hdrbench.io import write_exr
from hdrbench.protocol.camera import capture, look_of_scene, meter
from hdrbench.protocol.definitions import PROTOCOLS, Camera
from hdrbench.protocol.tones import FAMILIES, draw_tone, filmic_tone, local_tone

WILD = PROTOCOLS["wild"]
SEEDS = st.integers(0, 2**32)


def recorded(path, protocol=WILD):
    recording = Recording(find_dataset(str(path), None, [], None).scenes[0], protocol)
    return np.stack(list(recording.frames(lambda *shot: None)))


@given(st.floats(1, 1.7), st.floats(0.09, 0.24), st.floats(1, 4.5), st.floats(0, 1))
def test_the_filmic_shoulder_follows_its_formula(contrast, grey, stops, keeping):
    def shoulder(x):
        return x**contrast / (x**contrast + 0.18**contrast * (1 / grey - 1))

    light = np.random.default_rng(0).lognormal(-1, 2, (8, 8, 3))
    largest = light.max(-1, keepdims=True)
    each, of_largest = ((shoulder(x) / shoulder(2**stops)).clip(max=1) for x in (light, largest))
    expected = ((1 - keeping) * each + keeping * of_largest * light / largest) ** (1 / 2.2)
    found = filmic_tone(torch.from_numpy(light).float(), contrast, grey, stops, keeping)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_local_tone_compresses_a_step_and_keeps_its_texture():
    texture = 2 ** np.random.default_rng(0).normal(0, 0.1, (96, 192, 1))
    light = (texture * np.where(np.arange(192) < 96, 0.18, 0.18 * 64)[:, None]).repeat(3, -1)
    stops = local_tone(torch.from_numpy(light).float(), 0.5, 3, 0.7, torch.clone)[..., 0].log2()
    dark, bright = stops[:, :60], stops[:, -60:]
    assert float(bright.mean() - dark.mean()) == pytest.approx(3, abs=0.02)
    assert [float(dark.std()), float(bright.std())] == pytest.approx([0.1, 0.1], abs=0.005)


@given(st.sampled_from(FAMILIES), SEEDS, st.integers(1, 70), st.integers(1, 70))
def test_every_tone_gives_a_signal_for_any_light_and_size(family, seed, height, width):
    random = np.random.default_rng(seed)
    light = torch.from_numpy(random.choice(np.float32([-1e-3, 0, 0.2, 5, 1e30]), (height, width, 3)))
    signal = draw_tone(family, random)(light)
    assert signal.shape == light.shape
    assert 0 <= signal.min() <= signal.max() <= 1 + 1e-6


@given(st.sampled_from(["sigmoid", "filmic"]), SEEDS)
def test_global_tones_rise_from_black_to_white(family, seed):
    greys = torch.logspace(-6, 2, 200)[None, :, None].expand(1, -1, 3)
    signal = draw_tone(family, np.random.default_rng(seed))(greys)[0, :, 0]
    assert (signal.diff() >= -1e-6).all()
    assert (float(signal[0]), float(signal[-1])) == pytest.approx((0, 1), abs=0.005)


def test_looks_cover_their_ranges():
    looks = [look_of_scene(WILD.camera, f"scene {number}") for number in range(600)]
    stops = np.log2([look.exposure for look in looks])
    assert (stops.min(), stops.max()) == pytest.approx((-0.7, 1), abs=0.03)
    assert {look.h264_crf for look in looks} == set(range(18, 29))
    assert {look.jpeg_quality for look in looks} == set(range(80, 99))
    assert min(Counter(look.family for look in looks)[family] for family in FAMILIES) > 160


def test_fixing_the_family_changes_nothing_else():
    drawn, fixed = (look_of_scene(Camera(tone=tone), "lamp") for tone in ("any", "local"))
    assert (fixed.family, fixed.exposure, fixed.h264_crf) == ("local", drawn.exposure, drawn.h264_crf)


def test_the_wild_camera_is_frozen():
    """If this fails, stored scores no longer hold: raise WILD_VERSION and the suite's version."""
    means = {}
    for family in FAMILIES:
        camera = WILD.changed({"camera.tone": family}).camera
        look = look_of_scene(camera, "lamp")
        frame, white = next(meter(lamp_video(), camera, look))
        means[family] = capture(frame, white, camera, 0, look).mean()
    assert (WILD.hash, look.h264_crf, look.jpeg_quality) == ("ca3ac97f4a00", 24, 98)
    assert means == pytest.approx({"sigmoid": 108.718, "filmic": 126.788, "local": 120.608}, abs=0.01)


def test_a_scene_keeps_its_camera_in_any_dataset_and_changes_it_with_the_seed(tmp_path):
    for dataset in ("here", "there"):
        write_frames(tmp_path / dataset / "lamp", lamp_video(frames=2))
    np.testing.assert_array_equal(recorded("here"), recorded("there"))
    assert (recorded("here") != recorded("here", WILD.changed({"camera.seed": 1}))).mean() > 0.5


def test_a_still_goes_through_jpeg():
    frame, look = lamp_video()[0], look_of_scene(WILD.camera, "still")
    write_exr("still.exr", frame)
    frame = hdrbench.open_clip("still.exr")[0]
    _, white = next(meter([frame], Camera()))
    stored = BytesIO()
    codes = capture(frame, white / look.exposure, WILD.camera, 0, look)
    Image.fromarray(codes).save(stored, "JPEG", quality=look.jpeg_quality)
    np.testing.assert_array_equal(recorded("still.exr")[0], Image.open(stored))


def test_equal_files_under_two_names_get_two_cameras_and_methods_are_told_the_task(tmp_path):
    for name in ("one", "two"):
        write_frames(tmp_path / "twins" / name, lamp_video(frames=2))
    Path("mine.py").write_text(
        "def asks(sdr, job):\n    assert job.task == 'unknown-camera'\n    return sdr.linearised()\n"
    )
    hdrbench.run("mine.py:asks", "twins", "pu21_psnr", protocol="wild", jobs=1)
    results = Results.load("runs/twins")
    assert (results.clip("one")[0] != results.clip("two")[0]).mean() > 0.5


def test_each_protocol_sets_its_task():
    assert {name: protocol.task for name, protocol in PROTOCOLS.items()} == {
        "default": "known-camera",
        "banterle2024": "known-camera",
        "hanji2022": "unknown-camera",
        "wild": "unknown-camera",
        "paired": "unknown-camera",
        "absolute": "rendition",
    }


def test_a_response_cannot_be_set_for_a_camera_that_draws_its_own():
    with pytest.raises(InputError, match="`response` cannot be set"):
        WILD.changed({"camera.response": "sigmoid"})
