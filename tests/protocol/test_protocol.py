import colour
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, write_frames

import hdrbench
from hdrbench import Clip, InputError
from hdrbench.io.video.h264 import through_h264
from hdrbench.protocol.camera import capture, clipped, meter, well_exposed
from hdrbench.protocol.definitions import PROTOCOLS, Camera
from hdrbench.protocol.framing import Mended, area_average, frame_scene, reduced


def whites(video):
    return [white for _, white in meter(video, Camera())]


def test_exposure_is_filtered_over_time():
    video = np.ones((3, 4, 5, 3), np.float32) * np.float32([1, 16, 16])[:, None, None, None]
    assert whites(video) == pytest.approx([4, (14 * 4 + 64) / 15, (14 * 8 + 64) / 15])


def test_a_large_highlight_sets_the_exposure():
    frame = np.zeros((10, 10, 3), np.float32)
    frame[:2] = 7
    assert whites([frame]) == pytest.approx([7])


def test_black_frames_leave_the_meter_alone():
    grey, black = np.ones((4, 4, 3), np.float32), np.zeros((4, 4, 3), np.float32)
    assert whites([black, grey, black, grey]) == pytest.approx([1, 4, 4, 4])


def test_codes_follow_gamma_and_masks_follow_codes():
    codes = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
    np.testing.assert_array_equal(capture(np.float32(3 * (codes / 255) ** 2.2), 3, Camera()), codes)
    np.testing.assert_array_equal(well_exposed(codes), (abs(codes / 255 - 0.5) <= 0.45).all(-1))


@given(st.integers(1, 24), st.integers(1, 12))
def test_area_average_equals_repeating_then_averaging_blocks(size, side):
    frame = np.random.default_rng(size).random((size, size, 3))
    expected = frame.repeat(side, 0).repeat(side, 1).reshape(side, size, side, size, 3).mean((1, 3))
    np.testing.assert_allclose(area_average(torch.from_numpy(frame), side), expected)


@given(st.integers(8, 40), st.integers(8, 40), st.integers(5, 40))
def test_reducing_averages_blocks_of_linear_light(height, width, longest):
    codes = np.random.default_rng(height).integers(0, 256, (1, height, width, 3), np.uint8)
    light, factor = (codes[0] / 255) ** 2.2, -(-max(height, width) // longest)
    rows, columns = height // factor, width // factor
    expected = (
        light[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor, 3).mean((1, 3))
    )
    np.testing.assert_allclose(reduced(Clip.of(codes).linearised(), longest)[0], expected, atol=1e-5)
    np.testing.assert_allclose(reduced(Clip.of(codes), longest)[0], 255 * expected ** (1 / 2.2), atol=0.501)


def test_bad_reference_pixels_are_mended_and_counted():
    frame, mended = np.full((10, 10, 3), 2, np.float32), Mended()
    frame[0, 0, 0], frame[5, 5, 1], frame[9, 9] = np.nan, np.inf, -1
    clip = frame_scene(Clip.of([frame]), None, mended)
    assert clip[0][0, 0].tolist() == clip[0][5, 5].tolist() == [2, 2, 2]
    assert clip[0][9, 9].tolist() == [0, 0, 0]
    assert [note.split()[:2] for note in mended.notes()] == [["2", "NaN"], ["3", "negative"]]
    with pytest.raises(InputError, match="too many"):
        frame_scene(Clip.of([frame * np.nan]), None, Mended())[0]


@pytest.mark.parametrize("level", [1e-20, 1, 1e30])
def test_flat_clips_get_scores_or_are_called_undefined(tmp_path, level):
    write_frames(tmp_path / "flat/scene", np.full((3, 20, 20, 3), level))
    scores = hdrbench.run("boost", tmp_path / "flat", jobs=1).set_index("metric")
    assert set(scores.index[scores.status == "undefined"]) == {"pu21_psnr_clipped", "smoothness"}
    assert (scores.value["pu21_psnr"] > 60).all()


def test_a_black_clip_is_undefined_for_every_metric(tmp_path):
    write_frames(tmp_path / "flat/scene", np.zeros((3, 20, 20, 3)))
    assert set(hdrbench.run("boost", tmp_path / "flat", jobs=1).status) == {"undefined"}


def test_the_scale_of_a_scene_does_not_matter(tmp_path):
    write_frames(tmp_path / "scenes/dim", lamp_video())
    write_frames(tmp_path / "scenes/bright", lamp_video() * 4096)
    scores = hdrbench.run("boost", tmp_path / "scenes", jobs=1)
    np.testing.assert_allclose(scores.value[scores.scene == "dim"], scores.value[scores.scene == "bright"])


@pytest.mark.slow
def test_controls_match_an_independent_implementation(shared, tmp_path):
    (tmp_path / "plugin.py").write_text(
        "def square(sdr):\n    return ((codes / 255) ** 2 for codes in sdr)\n"
    )
    methods, metrics = ["boost", "oracle", "plugin.py:square"], ["pu21_psnr", "pu21_psnr_clipped", "flicker"]
    scores = hdrbench.run(methods, "polyhaven", metrics, root=shared / "data/polyhaven", leaderboard=False)
    found = scores.pivot(index=["scene", "method"], columns="metric", values="value")
    expected = pd.read_csv(shared / "expected/polyhaven.csv", index_col=["scene", "method"]).sort_index()
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found[metrics[:2]], expected[metrics[:2]], atol=0.05)
    np.testing.assert_allclose(found.flicker, expected.flicker, rtol=0.01)


def test_released_protocols_keep_their_hashes():
    released = {
        "default": "1e7e26f1dbad",
        "banterle2024": "c8d69f45cb07",
        "hanji2022": "c29e37b1c9c8",
        "paired": "93da626e859a",
        "absolute": "18c79d9057b7",
    }
    assert {name: PROTOCOLS[name].hash for name in released} == released
    assert PROTOCOLS["default"].changed({"camera.shot_noise": 0}) == PROTOCOLS["default"]
    assert len({protocol.hash for protocol in PROTOCOLS.values()}) == len(PROTOCOLS)


@given(st.floats(0.01, 0.6))
def test_the_clipped_share_is_met(share):
    frame, camera = (
        np.random.default_rng(0).lognormal(0, 2, (60, 60, 3)).astype(np.float32),
        Camera(clipped=share),
    )
    ((_, white),) = meter([frame], camera)
    assert clipped(capture(frame, white, camera)).mean() == pytest.approx(share, abs=0.003)


@pytest.mark.parametrize(
    ("response", "formula"),
    [
        ("sigmoid", lambda x: 1.6 * x**0.9 / (x**0.9 + 0.6)),
        ((1.2, 0.3), lambda x: 1.3 * x**1.2 / (x**1.2 + 0.3)),
        ("srgb", colour.models.eotf_inverse_sRGB),
    ],
)
def test_response_curves(response, formula):
    light = np.linspace(0, 2, 3000, dtype=np.float32).reshape(1, -1, 3)
    codes = capture(light, 1, Camera(response=response))
    np.testing.assert_allclose(codes, 255 * formula(light.clip(max=1)), atol=0.501)


@pytest.mark.parametrize("level", [0.2, 0.6])
def test_noise_has_its_variance_and_repeats(level):
    frame, camera = np.full((200, 300, 3), 5 * level, np.float32), Camera(shot_noise=2e-3, read_noise=4e-4)
    first = capture(frame, 5, camera, 0)
    light = (first / 255) ** 2.2
    assert (light.mean(), light.var()) == pytest.approx((level, 2e-3 * level + 4e-4), rel=0.02)
    np.testing.assert_array_equal(capture(frame, 5, camera, 0), first)
    assert abs(np.corrcoef(capture(frame, 5, camera, 1).ravel(), first.ravel())[0, 1]) < 0.02


def test_h264_harms_more_as_crf_rises_and_keeps_size_order_and_colour():
    y, x = np.mgrid[:37, :53]
    frames = [
        np.uint8(np.stack([120 + 90 * np.sin((x + 3 * t) / 6), 2 * y + 20, 0 * x + 40], -1)) for t in range(9)
    ]
    back = [np.array(list(through_h264(frames, Clip.of(frames), crf)), float) for crf in (0, 23, 45)]
    errors = [abs(codes - frames).mean() for codes in back]
    assert errors == sorted(errors)
    assert errors[0] < 1 < 3 < errors[2]


def test_camera_parameters_show_in_the_table_and_are_never_served_stale(scenes, cli):
    plain = cli("run", "--dataset", scenes, "--out", "out")
    first = pd.read_csv("out/scores.csv").query("metric == 'pu21_psnr'").value
    noisy = cli("run", "--dataset", scenes, "--out", "out", "--set", "camera.h264_crf=30")
    assert "default (1e7e26f1dbad)" in plain.out
    assert "default(camera.h264_crf=30)" in noisy.out
    assert "1e7e26f1dbad" not in noisy.out
    assert (pd.read_csv("out/scores.csv").query("metric == 'pu21_psnr'").value < first).all()


def test_hanji2022_hides_its_curve_and_corrects_for_it(tmp_path):
    write_frames(tmp_path / "stills", lamp_video(frames=3, height=60, width=80))
    means = (
        hdrbench.run("oracle", "stills", protocol="hanji2022", jobs=1)
        .groupby(["method", "metric"])
        .value.mean()
    )
    scene = hdrbench.Results.load("runs/stills").record["datasets"]["stills"]["scenes"]["f0"]
    assert (scene["curve"], scene["clipped"]) == ("gamma2.2", pytest.approx(0.05, abs=0.005))
    assert means["oracle", "pu21_psnr_crf"] > means["oracle", "pu21_psnr"] + 3
