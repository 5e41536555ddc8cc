import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, write_frames

import hdrbench
from hdrbench import Clip, InputError
from hdrbench.camera import capture, meter, well_exposed
from hdrbench.framing import Mended, area_average, frame_scene
from hdrbench.protocol import Camera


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


def test_bad_reference_pixels_are_mended_and_counted():
    frame, mended = np.full((10, 10, 3), 2, np.float32), Mended()
    frame[0, 0, 0], frame[5, 5, 1], frame[9, 9] = np.nan, np.inf, -1
    clip = frame_scene(Clip.of([frame]), None, mended)
    assert clip[0][0, 0].tolist() == clip[0][5, 5].tolist() == [2, 2, 2]
    assert clip[0][9, 9].tolist() == [0, 0, 0]
    assert [note.split()[:2] for note in mended.notes()] == [["2", "NaN"], ["3", "negative"]]
    with pytest.raises(InputError, match="too many"):
        frame_scene(Clip.of([frame * np.nan]), None, Mended())[0]


@pytest.mark.parametrize("level", [0, 1e-20, 1, 1e30])
def test_flat_clips_get_scores_or_are_called_undefined(tmp_path, level):
    write_frames(tmp_path / "flat/scene", np.full((3, 20, 20, 3), level))
    scores = hdrbench.run("boost", tmp_path / "flat", jobs=1).set_index("metric")
    assert set(scores.index[scores.status == "undefined"]) == {"pu21_psnr_clipped", "smoothness"}
    assert (scores.value["pu21_psnr"] > 60).all()


def test_the_scale_of_a_scene_does_not_matter(tmp_path):
    write_frames(tmp_path / "scenes/dim", lamp_video())
    write_frames(tmp_path / "scenes/bright", lamp_video() * 4096)
    scores = hdrbench.run("boost", tmp_path / "scenes", jobs=1)
    np.testing.assert_allclose(scores.value[scores.scene == "dim"], scores.value[scores.scene == "bright"])


def test_controls_match_an_independent_implementation(shared, tmp_path):
    (tmp_path / "plugin.py").write_text(
        "def square(sdr):\n    return ((codes / 255) ** 2 for codes in sdr)\n"
    )
    methods, metrics = ["boost", "oracle", "plugin.py:square"], ["pu21_psnr", "pu21_psnr_clipped", "flicker"]
    scores = hdrbench.run(methods, "polyhaven", metrics, root=shared / "data/polyhaven")
    found = scores.pivot(index=["scene", "method"], columns="metric", values="value")
    expected = pd.read_csv(shared / "expected/polyhaven.csv", index_col=["scene", "method"]).sort_index()
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found[metrics[:2]], expected[metrics[:2]], atol=0.05)
    np.testing.assert_allclose(found.flicker, expected.flicker, rtol=0.01)
