import colour as science
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hdrbench.core.encoding import GAMUTS
from hdrbench.imaging import colour
from hdrbench.imaging.grading import rolled_off

SPACES = {"rec2020": "ITU-R BT.2020", "p3": "P3-D65", "aces-ap0": "ACES2065-1", "aces-ap1": "ACEScg"}


@pytest.mark.parametrize(("gamut", "space"), SPACES.items())
def test_conversions_are_those_of_colour_science(gamut, space):
    expected = science.matrix_RGB_to_RGB(space, "ITU-R BT.709", "Bradford")
    np.testing.assert_allclose(colour.conversion(GAMUTS[gamut], GAMUTS["rec709"]), expected, atol=1e-6)


def test_xyz_is_not_adapted():
    matrix = colour.conversion((1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3), GAMUTS["rec709"])
    np.testing.assert_allclose(matrix, science.RGB_COLOURSPACES["ITU-R BT.709"].matrix_XYZ_to_RGB, atol=1e-6)


@pytest.mark.parametrize("white", [1, 37.3])
@pytest.mark.parametrize("curve", ["gamma2.2", "bt1886", "srgb"])
def test_the_table_gives_the_formulas_codes_at_every_step(curve, white):
    steps = white * colour.decode((torch.arange(255, dtype=torch.float64) + 0.5) / 255, curve)
    near = (steps.float().numpy().view(np.int32)[:, None] + np.arange(-300, 300, dtype=np.int32)).view("f4")
    anywhere = np.random.default_rng(0).lognormal(-3, 4, 50000)
    light = np.float32(np.r_[near.ravel(), anywhere, -anywhere[:9], 0, 1e38])
    expected = colour.quantise(colour.encode((torch.from_numpy(light) / white).clamp(1e-30, 1), curve))
    np.testing.assert_array_equal(colour.to_codes(light, curve, white), expected)


@given(st.floats(100, 10000), st.floats(0.5, 1), st.tuples(*[st.floats(0, 1)] * 2))
def test_the_roll_off_never_falls_and_never_passes_the_peak(peak, share, channels):
    light = torch.logspace(-2, 30, 400)[:, None] * torch.tensor([1, *channels])
    largest = colour.largest_channel(colour.to_rec2020(rolled_off(light, share * peak, peak)))
    assert largest.max() <= peak * 1.00001
    assert (largest.diff() >= -1e-5 * peak).all()
