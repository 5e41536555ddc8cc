"""Fusion's other two tasks: an unknown camera, and the HDR rendition with its graphics."""

import cv2
import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes

import hdrbench
from hdrbench import Clip, Job, open_clip
from hdrbench.methods.fusion.networks import load_networks
from hdrbench.methods.fusion.regrading import Regrading
from hdrbench.methods.fusion.tone import glance
from hdrbench.methods.fusion.training import tones
from hdrbench.methods.lookup import find_method, find_methods

THIRD_OF_A_STOP = 2 ** (1 / 3)


def expand(sdr, task="rendition", reach=16):
    (method,) = find_methods(["fusion"], {"fusion.reach": reach})
    return method.load()(sdr if isinstance(sdr, Clip) else Clip.of(sdr), job=Job(task=task))


def gains(sdr):
    sdr = sdr if isinstance(sdr, Clip) else Clip.of(sdr)
    return (np.array(list(expand(sdr))) + 1e-9) / (np.array(list(sdr.linearised())) + 1e-9)


def street(height=120, width=200):
    """A textured wall with a lamp, whose light is far above white."""
    noise = np.random.default_rng(0).normal(size=(height, width, 3)).astype(np.float32)
    wall = 0.05 * np.exp(3 * cv2.GaussianBlur(0.3 * noise + noise[..., :1], (0, 0), 1.5))
    y, x = np.mgrid[:height, :width]
    return np.float32(
        wall + (40 / (1 + ((x - 60) ** 2 + (y - 30) ** 2) / 5) ** 1.5)[..., None] * [1, 0.8, 0.5]
    )


@pytest.mark.parametrize("is_rendition", [False, True])
def test_whole_frames_get_the_formula_that_was_trained(is_rendition):
    network, codes = load_networks(find_method("fusion").weights[0]).tone, sdr_codes(street(128, 128))
    with torch.no_grad():
        tone = network(*(torch.from_numpy(part)[None] for part in glance(codes)))[is_rendition]
        trained = tones.apply_tone(
            tone, torch.from_numpy(codes[tones.SCORED].reshape(-1, 3).T)[None], is_rendition
        )
    frame = Regrading(Clip.of([codes]), network, None, is_rendition, 0, "cpu").frame(0)
    np.testing.assert_allclose(frame[tones.SCORED].reshape(-1, 3).T, trained[0], rtol=1e-4)


def test_a_rendition_lifts_highlights_and_keeps_shadows_and_colours():
    codes = sdr_codes(street())
    (gain,) = gains([codes])
    assert 2 < np.median(gain[codes.min(-1) == 255]) < 10
    assert gain[codes.max(-1) < 64].max() < 1.2
    coloured = gain[codes.min(-1) > 8]
    np.testing.assert_allclose(coloured[:, 0], coloured[:, 2], rtol=1e-4)


@pytest.mark.parametrize("task", ["rendition", "unknown-camera"])
def test_a_dark_gradient_gets_no_larger_steps_than_it_had(task):
    codes = sdr_codes(street())
    codes[80:] = np.linspace(10, 60, 200).astype(np.uint8)[:, None]
    ours, theirs = (
        np.diff(np.log2(c[0][100, :, 1])) for c in (expand([codes], task), Clip.of([codes]).linearised())
    )
    assert (abs(ours) < 1.15 * theirs + 0.01).all()


def test_white_text_stays_white_beside_a_lamp_and_across_a_cut():
    text = np.zeros((120, 200), np.uint8)
    cv2.putText(text, "Not at all", (30, 100), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2, cv2.LINE_AA)
    frames = np.array(
        [sdr_codes(street())] * 2 + [sdr_codes(3 * street()[::-1, ::-1][np.r_[60:120, :60]])] * 2
    )
    frames = np.uint8(frames + (255 - frames) * (text[..., None] / 255))
    gain = gains(frames)
    assert np.quantile(gain[:, text == 255], 0.99) < THIRD_OF_A_STOP
    assert gain[0, 30, 60, 0] > 2


def test_a_fade_to_white_has_no_jump():
    start = sdr_codes(street()).astype(np.float32)
    frames = [np.uint8(start + share * (255 - start) + 0.5) for share in np.linspace(0, 1, 16)]
    output = np.array(list(expand(frames)))
    assert abs(np.diff(np.log2(output[:, 30, 60, 1]))).max() < 0.5
    np.testing.assert_allclose(output[-1], 1)


@pytest.mark.parametrize("task", ["rendition", "unknown-camera"])
def test_the_curve_does_not_pump(task):
    frames = [sdr_codes(street()[:64, :96]) for _ in range(20)]
    for frame, level in zip(frames, np.random.default_rng(0).integers(40, 255, 20), strict=True):
        frame[:6, :12] = level  # a light that flickers, far from the lamp

    def unsteadiness(reach):
        return np.diff(
            [np.log2(frame[26:34, 56:64].mean()) for frame in expand(frames, task, reach)], 2
        ).std()

    assert unsteadiness(16) < 0.2 * unsteadiness(0)


def test_a_tone_curve_is_undone_in_part():
    light = lamp_video(frames=2, height=96, width=128)
    light = light / np.float32(4 * light.mean())
    codes = sdr_codes(light**1.5 / (light**1.5 + 0.4))

    def spread(output):
        return np.log2(np.array(list(output)) / light)[codes > 10].std()

    assert spread(expand(codes, "unknown-camera")) < 0.8 * spread(Clip.of(codes).linearised())


@pytest.mark.parametrize("name", ["title.png", "slide.png"])
def test_real_titles_and_slides_stay_as_they_are(shared, name):
    path = shared / "faults/graphics" / name
    written, linear = hdrbench.expand(path, "out.exr")[0], open_clip(path).linearised()[0]
    np.testing.assert_allclose(written, 203 * linear, rtol=0.03, atol=0.01)


@pytest.mark.slow
def test_real_subtitles_and_logos_stay_white_across_a_cut(shared):
    sdr = open_clip(shared / "faults/graphics/subs.mp4")
    always_white = np.array(list(sdr)).min((0, 3)) > 235
    assert always_white.sum() > 1500
    assert np.quantile(gains(sdr)[:, always_white], 0.99, axis=(1, 2)).max() < THIRD_OF_A_STOP
