import re
import tracemalloc
import weakref
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, sdr_codes

import hdrbench
from hdrbench import Clip, Job
from hdrbench.methods.fusion.prior import block_means
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.registration import find_link
from hdrbench.methods.fusion.smoothing import Belief, Smoother
from hdrbench.methods.lookup import find_method, find_methods
from hdrbench.training.trained_file import description

SHIPPED = find_method("fusion")
WINDOW = np.s_[30:60, 50:80]


TASKS = ("known-camera", "unknown-camera", "rendition")


def expand(light, reach=16, task="known-camera", **fields):
    (method,) = find_methods(["fusion"], {"fusion.reach": reach})
    return method.load()(Clip.of(sdr_codes(np.array(light)), **fields), job=Job(task=task))


def texture(seed, height=96, width=200):
    noise = np.random.default_rng(seed).normal(size=(height, width, 3)).astype(np.float32)
    return 0.2 * np.exp(3 * cv2.GaussianBlur(noise + noise[..., :1], (0, 0), 2.5))


def room(seed=0):
    """A wall with a window, in which is a pattern that no prior could guess."""
    wall = texture(seed)
    wall[WINDOW] = 2 + np.sin(np.arange(30) / 2)[:, None, None] * 0.8
    return wall


def panning(scene, stops):
    return [scene[:, 3 * t : 3 * t + 128] * np.float32(2.0**-stop) for t, stop in enumerate(stops)]


def error(output, truth):
    return abs(np.log2(output / truth))[truth > 1].mean()


@given(st.integers(-6, 6), st.integers(-6, 6), st.floats(-0.7, 0.7))
def test_motion_and_exposure_are_found(across, down, stops):
    scene = texture(0, 120, 160)
    moved = np.roll(scene, (down, across), (0, 1)) * 2**-stops
    there = find_link(*(sdr_codes(frame[10:-10, 10:-10]) / np.float32(255) for frame in (scene, moved)))
    places = np.dstack(np.meshgrid(np.arange(140), np.arange(100))).astype(np.float32)
    for link, sign in ((there, 1), (there.reversed(), -1)):
        assert link.stops == pytest.approx(sign * stops, abs=0.02)
        motion = places - link.carried(places)
        assert abs(motion[10:-10, 10:-10] - sign * np.array([across, down])).mean() < 0.1


def test_shadows_that_change_on_their_own_are_not_taken_for_exposure():
    signal = sdr_codes(texture(0)) / np.float32(255)
    lifted = np.maximum(signal, signal + 0.1 * (np.quantile(signal, 0.7) - signal)).astype(np.float32)
    assert find_link(signal, lifted).stops == pytest.approx(0, abs=0.002)


@given(st.integers(0, 99), st.integers(1, 9), st.floats(0.01, 3))
def test_within_one_block_the_smoother_is_the_least_squares_fit_of_a_random_walk(seed, length, drift):
    random = np.random.default_rng(seed)
    seen, variance = random.normal(size=length), random.uniform(0.1, 3, length)
    smoother = Smoother(
        length,
        9,
        lambda index: Belief(seen[index], variance[index]),
        lambda *_: lambda belief: Belief(belief.mean, belief.variance + drift),
    )
    steps = np.diff(np.eye(length), axis=0)
    expected = np.linalg.solve(np.diag(1 / variance) + steps.T @ steps / drift, seen / variance)
    np.testing.assert_allclose([smoother[index] for index in range(length)], expected, atol=1e-9)


def test_the_smoother_leaves_no_seam_between_blocks():
    seen = np.random.default_rng(0).normal(size=160)
    smoother = Smoother(160, 16, lambda index: Belief(seen[index], 1.0), lambda *_: lambda belief: belief)
    steps = abs(np.diff([smoother[index] for index in range(160)]))
    assert steps[15::16].max() <= np.delete(steps, np.s_[15::16]).max() < 0.05


def test_a_darker_frame_gives_back_what_clipped():
    video = panning(room(), np.linspace(0, 1.8, 10))
    assert error(expand(video)[0], video[0]) < 0.1 < 0.2 < error(expand(video, reach=0)[0], video[0])


@pytest.mark.parametrize("task", TASKS)
def test_nothing_crosses_a_cut(task):
    first, second = panning(room(0), [0] * 3), panning(room(1) * np.float32(1.3), [2] * 3)
    np.testing.assert_array_equal(
        list(expand([*first, *second], task=task))[:3], list(expand(first, task=task))
    )


def test_a_moving_light_leaves_no_ghost():
    video = panning(room(), np.linspace(0, 1.8, 10))
    clean = expand(video)[0]
    for t, frame in enumerate(video):  # it crosses the wall, and then the window
        frame[40:50, 115 - 9 * t : 125 - 9 * t] = 30
    change = abs(np.log2(expand(video)[0] / clean))[WINDOW]
    assert change.max() < 0.75  # the light is over four stops brighter than the window
    assert change.mean() < 0.1


def test_a_light_that_flickers_in_size_stays_smooth():
    y, x = np.mgrid[:96, :128]
    lamps = [
        20 * np.exp(-((x - 60) ** 2 + (y - 50) ** 2) / size)[..., None] for size in (60, 20, 45, 12, 30, 8)
    ]
    video = [np.float32(texture(0)[:, :128] + lamp) for lamp in lamps]
    fused, alone = (np.log2(expand(video, reach)[0][45:55, 55:65]) for reach in (16, 0))
    assert abs(np.diff(fused - alone, axis=0)).max() < 0.4


def test_an_unsteady_guess_does_not_flicker():
    video = [room() for _ in range(24)]
    for frame, rim in zip(video, np.random.default_rng(0).uniform(0.5, 0.9, 24), strict=True):
        frame[29, 50:80] = frame[60, 50:80] = rim  # from which the prior guesses

    def unsteadiness(reach):
        return np.diff([np.log2(frame[WINDOW]).mean() for frame in expand(video, reach)], 2).std()

    assert unsteadiness(16) < 0.12 * unsteadiness(0)


@pytest.mark.parametrize("task", TASKS)
def test_frames_do_not_depend_on_the_order_of_reading(task):
    video = panning(room(), np.linspace(0, 1, 12))
    forwards, output = list(expand(video, 2, task)), expand(video, 2, task)
    for index in (11, 3, 7, 0):
        np.testing.assert_array_equal(output[index], forwards[index])


@pytest.mark.parametrize("task", TASKS)
def test_each_frame_is_decoded_once_and_in_order(task):
    codes, read = sdr_codes(room()[:32, :32]), []
    sdr = Clip("counted", 11, 32, 32, lambda index: read.append(index) or codes, "gamma2.2")
    (method,) = find_methods(["fusion"], {"fusion.reach": 3})
    list(method.load()(sdr, job=Job(task=task)))
    assert read == list(range(11))


def test_the_views_of_a_grid_agree_better_than_alone():
    views = [room()[2 * row :, 5 * column :][:90, :128] for row in range(2) for column in range(3)]

    def disagreement(reach):
        output = expand(views, reach, grid=(2, 3))
        windows = [view[30 - 2 * (i // 3) :, 50 - 5 * (i % 3) :][:30, :30] for i, view in enumerate(output)]
        return np.log2(windows).std(0).mean()

    assert disagreement(16) < 0.5 * disagreement(0)


@pytest.mark.slow
def test_memory_does_not_grow_with_length():
    peaks = []
    for length in (8, 80):
        output = expand([room()] * length, reach=2)
        tracemalloc.start()
        sum(frame.sum() for frame in output)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.15 * peaks[0]


@pytest.mark.parametrize("task", TASKS)
def test_the_frames_within_reach_go_with_their_clip(task):
    output = expand([room()] * 3, task=task)
    output[0]
    held = weakref.ref(output.read.__self__._footage)
    del output
    assert held() is None


@pytest.mark.parametrize("level", [0, 0.9, 9])
@pytest.mark.parametrize(
    "size", [(1, 1), (24, 300), (37, 53), (1, 700), pytest.param((721, 1283), marks=pytest.mark.slow)]
)
def test_any_size_and_level_is_finite_and_no_darker(size, level):
    light = np.full((2, *size, 3), level, np.float32)
    linear = Clip.of(sdr_codes(light)).linearised()[1]
    for task in TASKS:
        output = expand(light, task=task)[1]
        assert np.isfinite(output).all()
        assert (output >= (0 if task == "unknown-camera" else linear)).all()


@pytest.mark.parametrize("curve", ["gamma2.2", "srgb", "bt1886"])
def test_only_highlights_change(curve):
    video = lamp_video()
    output, linear = (
        np.array(list(c))
        for c in (expand(video, curve=curve), Clip.of(sdr_codes(video), curve=curve).linearised())
    )
    np.testing.assert_array_equal(output[video.max(-1) < 0.7], linear[video.max(-1) < 0.7])
    assert error(output, video) < 0.6 * error(linear, video)


@pytest.mark.parametrize("factor", [1, 3])
def test_large_frames_are_reduced_to_the_means_of_blocks(factor):
    codes = sdr_codes(room()[:, :198])
    blocks = np.dstack([codes / 255, codes == 255]).reshape(96 // factor, factor, -1, factor, 6)
    reduced = block_means(codes, np.linspace(0, 1, 256, dtype=np.float32), factor)
    np.testing.assert_allclose(reduced, blocks.mean((1, 3)), atol=1e-5)


def test_the_shipped_weights_are_those_of_the_card():
    about = description(SHIPPED.weights[0])
    assert about["trained_on"] == list(SHIPPED.card.trained_on)
    changes = dict(re.findall(r"--set fusion\.(\w+)=(\S+)", SHIPPED.card.made_by))
    assert Recipe(**about["recipe"]) == Recipe(**SHIPPED.card.training | changes)
    assert SHIPPED.weights[0].stat().st_size < 10e6
    assert hdrbench.expand.__defaults__ == ("fusion",)


@pytest.mark.parametrize("task", TASKS)
def test_weights_of_format_1_give_what_they_gave(task):
    stored = find_method(str(Path(__file__).parents[1] / "format1-fusion.safetensors"))
    frame = stored.load()(Clip.of(sdr_codes(lamp_video()[:1])), job=Job(task=task))[0]
    assert (frame.max(), frame.sum()) == pytest.approx((2.5169, 1895.33), rel=2e-4)


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["fusion", "multiview"])
def test_a_gpu_gives_the_scores_of_the_cpu(scenes, method):
    cpu, gpu = (
        hdrbench.run(method, scenes, "pu21_psnr", out=device, device=device) for device in ("cpu", "auto")
    )
    np.testing.assert_allclose(gpu.value, cpu.value, atol=0.002)
