from pathlib import Path

import numpy as np
import pytest

import hdrbench
from hdrbench import Clip, InputError
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.datasets.graphics import draw_graphics
from hdrbench.datasets.graphics.designs import DESIGNS
from hdrbench.io import write_exr

CARD = DatasetCard.load(DatasetCard.built_in()["graphics"])
SKY = np.random.default_rng(0).lognormal(0, 1, (1, 8, 16, 3)).astype(np.float32)
# The mean code of each scene over SKY. If one changes, raise GRAPHICS_VERSION and the suite's version.
MEAN_CODES = {
    "title_on_black": 12.34,
    "title_over_night": 78.07,
    "title_over_day": 246.62,
    "subtitles_over_night": 54.74,
    "subtitles_over_day": 199.25,
    "news_logos": 203.06,
    "cut": 139.49,
    "slide": 235.74,
    "screen": 158.66,
    "cartoon": 177.08,
    "fade_to_white": 170.98,
    "credits_fade": 8.94,
}


def test_the_card_has_every_design_and_a_panorama_for_each_that_needs_one():
    assert list(CARD.scenes) == list(DESIGNS) == list(CARD.tags) == list(MEAN_CODES)
    assert {name for name in DESIGNS if CARD.downloads_of(name)} == {n for n in DESIGNS if DESIGNS[n].shots}


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_the_scenes_are_frozen_and_their_reference_is_the_input_at_203(name):
    sdr, reference = draw_graphics(name, Clip.of(SKY))
    assert np.mean(list(sdr)) == pytest.approx(MEAN_CODES[name], abs=0.1)
    np.testing.assert_allclose(reference[-1], 203 * (sdr[-1] / 255) ** 2.2, rtol=1e-5)
    assert reference.region(0).all() == (not DESIGNS[name].shots)


def test_only_the_graphics_own_pixels_are_scored():
    Path("skies").mkdir()
    write_exr("skies/sky.exr", SKY[0])
    Path("mine.toml").write_text(
        "layout = 'graphics'\nroot = 'skies'\nscenes = ['subtitles_over_day']\n"
        "backdrops = {subtitles_over_day = 'sky.exr'}"
    )
    Path("mine.py").write_text(
        "def lifted(sdr, rows):\n"
        "    for frame in sdr.linearised():\n"
        "        frame[rows] *= 4\n"
        "        yield 203 * frame\n"
        "def top(sdr):\n    return lifted(sdr, slice(0, 150))\n"
        "def bottom(sdr):\n    return lifted(sdr, slice(150, None))\n"
    )
    methods = ["mine.py:top", "mine.py:bottom"]
    scores = hdrbench.run(methods, "mine.toml", "pu21_psnr", frames=2, jobs=1)
    psnr = scores.set_index("method").value
    assert psnr["linear"] == 100
    assert psnr["top"] > 90  # a stored output is rounded
    assert psnr["bottom"] < 20


def test_graphics_cannot_go_through_a_camera():
    with pytest.raises(InputError, match="graphics are not filmed"):
        hdrbench.run("linear", "graphics", scenes="slide", protocol="wild")


def test_an_overlay_without_a_panorama_is_refused():
    with pytest.raises(InputError, match="needs a panorama"):
        draw_graphics("cut", None)
