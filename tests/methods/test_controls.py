import numpy as np
import pytest
from material import lamp_video, sdr_codes

from hdrbench import Clip, InputError
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.job import Job
from hdrbench.methods.controls import KNOTS, ceiling, curve, linear, oracle
from hdrbench.methods.lookup import find_method
from hdrbench.metrics import pu21
from hdrbench.protocol.camera import capture, look_of_scene
from hdrbench.protocol.definitions import Camera
from hdrbench.protocol.tones import FAMILIES

CARD = find_method("curve").card


def error(output, truth):
    return np.square(pu21(200 * output[0]) - pu21(200 * truth)).mean()


@pytest.mark.parametrize("task", ["known-camera", "unknown-camera", "rendition"])
def test_curve_interpolates_the_stops_of_its_task(task):
    codes = np.random.default_rng(0).integers(0, 256, (1, 30, 40, 3), np.uint8)
    fitted = CARD.parameters[task.replace("-", "_")]
    of_pixel = (codes @ [0.212656, 0.715158, 0.072186] + codes.max(-1))[..., None] / 2
    level = (1 - fitted["shared"]) * codes + fitted["shared"] * of_pixel
    expected = (codes / 255) ** 2.2 * 2 ** np.interp(level, KNOTS, fitted["stops"])
    found = curve(Clip.of(codes), Job(task=task), **CARD.parameters)
    np.testing.assert_allclose(list(found), expected, rtol=1e-4)


def test_curve_refuses_the_wrong_number_of_stops():
    parameters = CARD.parameters | {"known_camera": {"stops": [0, 1], "shared": 0}}
    with pytest.raises(InputError, match="17 stops"):
        curve(Clip.of(sdr_codes(lamp_video())), Job(), **parameters)


def test_curve_was_fitted_on_training_sets_only():
    assert {DatasetCard.load(DatasetCard.built_in()[name]).split for name in CARD.trained_on} == {"train"}


@pytest.mark.parametrize("tone", [None, *FAMILIES])
def test_ceiling_beats_the_other_controls_under_every_camera(tone):
    truth, camera = lamp_video()[0], Camera(tone=tone)
    sdr, reference = (
        Clip.of([capture(truth, 1, camera, look=look_of_scene(camera, "lamp"))]),
        Clip.of([truth]),
    )
    others = [linear(sdr), oracle(sdr, reference), curve(sdr, Job(task="unknown-camera"), **CARD.parameters)]
    margin = 5 if tone else 1  # with a known camera, oracle has only rounding left
    assert error(ceiling(sdr, reference), truth) * margin < min(error(other, truth) for other in others)


def test_ceiling_is_exact_where_the_input_is_and_keeps_wide_colours():
    sdr = Clip.of(sdr_codes(lamp_video()))
    np.testing.assert_allclose(ceiling(sdr, sdr.linearised())[0], sdr.linearised()[0], rtol=1e-5)
    red = np.full((1, 8, 8, 3), [0.6, -0.02, -0.01], np.float32)
    np.testing.assert_allclose(ceiling(Clip.of(sdr_codes(red)), Clip.of(red))[0], red[0], rtol=1e-5)
