from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video

import hdrbench
from hdrbench import Clip, InputError, Results, metrics, open_clip
from hdrbench.datasets.demo import render_grid
from hdrbench.io import write_exr
from hdrbench.methods.mosaics import arrange, by_mosaics

VIEWS = lamp_video() * np.float32([1, 1, 2, 1, 5, 1])[:, None, None, None]


@pytest.fixture
def grids(tmp_path):
    (tmp_path / "grids/lamp").mkdir(parents=True)
    for view, (row, column) in zip(VIEWS, np.ndindex(2, 3), strict=True):
        write_exr(tmp_path / f"grids/lamp/r{row}_c{column}.exr", view)
    return tmp_path / "grids"


def test_a_folder_of_views_is_metered_once_and_has_no_time(grids, cli):
    outcome = cli("run", "--dataset", grids, "--grid", "2x3", "--frames", 1)
    results, luminance = Results.load("runs/grids"), VIEWS @ [0.212656, 0.715158, 0.072186]
    sdr, white = results.clip("lamp"), max(4 * luminance.mean(), np.quantile(luminance, 0.9))
    assert (outcome.status, sdr.grid) == (0, (2, 3))
    np.testing.assert_allclose(list(sdr), 255 * (VIEWS / white).clip(max=1) ** (1 / 2.2), atol=0.51)
    undefined = set(results.scores.metric[results.scores.status == "undefined"])
    assert undefined == {
        "flicker",
        "smoothness",
        "view_sad",
        "view_ncc",
        "view_sad_reference",
        "view_ncc_reference",
    }
    assert "6 view(s), where a 4×4 grid" in cli("run", "--dataset", grids, "--grid", "4x4").err


def test_views_go_out_and_come_back_by_name(grids):
    hdrbench.render(grids, "inputs", grid="2x3")
    output = hdrbench.expand("inputs/lamp", "outputs/lamp", "boost", grid="2x3")
    scores = hdrbench.run(["boost", "mine=outputs"], grids, ["pu21_psnr", "view_spread"], grid="2x3", jobs=1)
    np.testing.assert_allclose(
        *(scores.value[scores.method == name] for name in ("mine", "boost")), atol=1e-3
    )
    alone = hdrbench.score(output, grids / "lamp", input="inputs/lamp", grid=(2, 3))
    assert "view_spread" in set(alone.metric) - {"flicker"}


def test_multi_view_exr_is_a_row_from_left_to_right(shared):
    root = shared / "data/openexr-multiview"
    hdrbench.run("linear", "openexr-multiview", "view_ncc_literal", root=root, out="out", jobs=1)
    assert [Results.load("out").clip(name).grid for name in ("Adjuster", "Fog")] == [(1, 3), (1, 2)]
    for view, name in zip(
        open_clip(root / "Adjuster.exr", grid="1x3"), ("left", "center", "right"), strict=True
    ):
        np.testing.assert_array_equal(view, open_clip(root / "Adjuster.exr", view=name)[0])
    parts = open_clip(shared / "data/formats/exr_structure/multipart.0001.exr", grid="1x2")
    assert parts[0][:, :688].sum() == 0 < parts[1][:, :688].sum()


def test_arrangements():
    assert arrange("2x2", (4, 4))[1].tolist() == [[2, 3], [6, 7]]
    assert arrange("2x2", (1, 3)).tolist() == [[[0, 1]], [[2, 2]]]
    assert arrange([[1, 6, 11, 16]], (4, 4))[:2].tolist() == [[[0, 5], [10, 15]], [[1, 2], [3, 4]]]
    for wrong in ([[1, 17]], [[1, 2], [2]]):
        with pytest.raises(InputError, match="at most once, from 1 to 16"):
            arrange(wrong, (4, 4))


@given(
    st.integers(1, 5),
    st.integers(1, 5),
    st.sampled_from(["1x1", "2x2", "3x2", "9x9", ((1,),)]),
    st.booleans(),
)
def test_every_view_comes_back_to_its_place(rows, columns, mosaic, lazily):
    views = np.random.default_rng(0).integers(256, size=(rows * columns, 3, 4, 3), dtype=np.uint8)

    def method(sdr, reference):
        return sdr.map(np.float32) if lazily else map(np.float32, sdr)

    np.testing.assert_array_equal(
        list(by_mosaics(method, mosaic, Clip.of(views, grid=(rows, columns)))), views
    )


def test_any_method_runs_either_way(grids):
    Path("plugin.py").write_text(
        "import hdrbench\n@hdrbench.per_frame\ndef wide(f):\n    return f * 0 + f.shape[1]"
    )
    for mosaic, width in (("1x1", 53), ("2x2", 106), ([[1, 2, 3, 4, 5]], 159)):
        scores = hdrbench.run(
            "plugin.py:wide", grids, "psnr", grid="2x3", overrides={"wide.mosaic": mosaic}, jobs=1
        )
        assert (Results.load("runs/grids").clip("lamp", scores.method[1])[5] == width).all()


def test_registered_views_of_a_plane_agree_exactly():
    wall = np.random.default_rng(0).uniform(5, 500, (40, 50, 3))
    views = np.stack(
        [wall[3 * row : 30 + 3 * row, 3 * column : 40 + 3 * column] for row, column in np.ndindex(2, 3)]
    )
    layout = {"grid": (2, 3), "disparity": np.full((6, 30, 40), 3.0)}
    assert (metrics.view_sad(views, **layout), metrics.view_ncc(views, **layout)) == pytest.approx(
        (0, 1), abs=1e-9
    )
    pairs = [(views[a].ravel(), views[b].ravel()) for a in range(6) for b in range(a)]
    assert metrics.view_sad_literal(views, grid=(2, 3)) == pytest.approx(
        np.mean([abs(a - b).sum() for a, b in pairs])
    )
    assert metrics.view_ncc_literal(views, grid=(2, 3)) == pytest.approx(
        np.mean([np.corrcoef(p)[0, 1] for p in pairs])
    )
    gains = np.array([1, 2, 1, 1, 4, 1])
    spread = metrics.view_spread(views * gains[:, None, None, None], views, grid=(2, 3))
    assert spread == pytest.approx(np.log2(gains).std(ddof=1))


def test_the_demo_grid_has_true_disparity_and_brightening_a_view_shows():
    grid = render_grid("window", (2, 2))
    views, disparity = (np.stack([read(view) for view in range(4)]) for read in (grid.read, grid.disparity))
    views *= 100 / views.mean()
    brighter = views.copy()
    brighter[1] *= 1.5
    brighter[1] += (views[1] > 200) * views[1]

    def score(metric, test, shifts=disparity):
        return metric(test, views, grid=(2, 2), disparity=shifts)

    assert np.ptp(disparity) > 10
    assert 4 * score(metrics.view_sad, views) < score(metrics.view_sad, views, 0 * disparity)
    for metric in (metrics.view_sad, metrics.view_sad_literal, metrics.view_spread):
        assert score(metric, brighter) > 1.1 * score(metric, views)
    assert score(metrics.view_ncc, brighter) < score(metrics.view_ncc, views)
    assert score(metrics.view_sad_reference, brighter) == score(metrics.view_sad, views)


@pytest.mark.slow
def test_a_run_of_the_demo_grid_has_the_references_values_beside_its_own(cli):
    out = cli("run", "--dataset", "demo-grid", "--scene", "street", "--method", "oracle").out
    values = Results.load("runs/demo-grid").scores.set_index(["method", "metric"]).value["oracle"]
    assert values["view_sad"] == pytest.approx(values["view_sad_reference"], rel=0.3)
    assert "view_ncc_literal_reference" in out
