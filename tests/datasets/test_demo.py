import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.datasets.demo import WORLDS, render_clip
from hdrbench.datasets.demo.renderer import FOCAL
from hdrbench.protocol.camera import capture, clipped, meter
from hdrbench.protocol.definitions import Camera

NAMES = DatasetCard.load(DatasetCard.built_in()["demo"]).scenes


@pytest.mark.parametrize("name", NAMES)
def test_scenes_have_range_textured_highlights_and_motion(name):
    clip = render_clip(name)
    for frame, white in meter([clip[0], clip[-1]], Camera()):
        y = frame @ [0.2126, 0.7152, 0.0722]
        lost = clipped(capture(frame, white, Camera()))
        assert np.log2(np.quantile(y, 0.999) / np.quantile(y, 0.001)) >= 12
        assert 0.02 < lost.mean() < 0.2
        assert np.log2(y[lost]).std() > 0.4
    assert not np.allclose(clip[0], clip[1], rtol=0.05)
    np.testing.assert_array_equal(clip[1], render_clip(name)[1])


@pytest.mark.parametrize("name", ["window", "street"])
def test_a_shifted_view_has_the_parallax_of_its_depth(name):
    world, baseline = WORLDS[name](), 0.3
    (left, depth), (right, _) = world.view(0.5), world.view(0.5, (baseline, 0))
    left, right = (view.sum(-1).log().numpy() for view in (left, right))
    rows, columns = np.indices(left.shape)

    def mismatch(disparity):
        errors = abs(map_coordinates(right, [rows, columns - disparity], order=1) - left)
        return np.quantile(errors[:, 60:], 0.8)  # the rest includes what only one view sees

    disparity = FOCAL * baseline / depth.numpy()
    assert mismatch(disparity) < 0.5 * min(map(mismatch, range(30)))
