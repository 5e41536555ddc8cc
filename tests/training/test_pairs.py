import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes, write_frames, write_pngs
from torch.utils.data import DataLoader

from hdrbench import InputError
from hdrbench.io import write_exr
from hdrbench.training import Pairs

LUMINANCE = torch.tensor([0.212656, 0.715158, 0.072186])


def test_an_item_is_what_the_default_camera_and_display_would_give(scenes):
    for item in Pairs(scenes, "default", 24, length=8):
        hdr, luminance = item["hdr"], torch.einsum("c,chw->hw", LUMINANCE, item["hdr"]).flatten()
        white = max(4 * luminance.mean(), luminance.kthvalue(round(0.9 * 24**2)).values)
        highlight = hdr.amax(0).flatten().kthvalue(round(0.999 * 24**2)).values
        assert float(white) == pytest.approx(1, rel=1e-4)
        assert (item["sdr"] - hdr.clamp(max=1) ** (1 / 2.2)).abs().max() < 0.501 / 255
        assert item["mask"][0].bool().equal((item["sdr"] == 1).any(0))
        assert float(item["gain"]) == pytest.approx(1400 / max(float(highlight), 4))


def test_items_depend_only_on_seed_epoch_and_index(scenes):
    pairs = Pairs(scenes, size=16)
    first, second = pairs[0], pairs[1]
    copied = pickle.loads(pickle.dumps(pairs))
    torch.testing.assert_close([copied[1], copied[0]], [second, first], rtol=0, atol=0)
    pairs.set_epoch(1)
    for other in (second, pairs[0], Pairs(scenes, size=16, seed=1)[0]):
        assert not other["hdr"].equal(first["hdr"])


def test_each_wild_item_has_a_curve_of_its_own(scenes):
    pairs = Pairs(scenes, size=32, length=12)
    ratios = [float((item["sdr"] ** 2.2 / item["hdr"]).median().log2()) for item in pairs]
    assert np.std(ratios) > 0.2


def test_a_protocols_video_compression_is_applied(scenes):
    plain, rough = (Pairs(scenes, "default", 32, overrides=o)[0] for o in ({}, {"camera.h264_crf": 40}))
    assert plain["hdr"].equal(rough["hdr"])
    assert 0 < (plain["sdr"] - rough["sdr"]).abs().mean() < 0.1


def test_a_panorama_is_seen_upright_through_a_pinhole():
    latitude = np.linspace(np.pi / 2, -np.pi / 2, 257)
    heights = np.float32(2 + np.sin((latitude[1:] + latitude[:-1]) / 2))
    Path("sky").mkdir()
    write_exr(Path("sky/dome.exr"), np.tile(heights[:, None, None], (1, 512, 3)))
    Path("sky.toml").write_text('root = "sky"\nlayout = "pans"')
    crops, horizons = Pairs("sky.toml").crops, 0
    for seed in range(6):
        view = crops.draw(0, (48, 48), (0.9, 1), np.random.default_rng(seed))[..., 0]
        assert view[0].mean() > view[-1].mean()
        if (view[0] > 2).all() and (view[-1] < 2).all():  # a pinhole keeps the horizon straight
            rows = [np.interp(-2, -column, np.arange(48)) for column in view.T]
            assert abs(np.diff(rows, 2)).max() < 0.05
            horizons += 1
    assert horizons


@pytest.mark.parametrize(("protocol", "white"), [("absolute", 3.0), ("paired", 1.0)])
def test_a_datasets_own_inputs_stay_registered_with_its_references(protocol, white):
    light = lamp_video()[:1].clip(0, 1)
    write_frames(Path("set/hdr/a"), light * np.float32(3 * 203))
    write_pngs("set/sdr/a", sdr_codes(light))
    Path("own.toml").write_text('root = "set"\nlayout = "paired"\ninputs = "sdr/*"\nreferences = "hdr/*"')
    for item in Pairs("own.toml", protocol, 16, length=3):
        torch.testing.assert_close(item["hdr"], white * item["sdr"] ** 2.2, rtol=0.08, atol=0.005)


def test_a_test_set_is_refused_unless_allowed(scenes):
    Path("held.toml").write_text('root = "scenes"\nsplit = "test"')
    with pytest.raises(InputError, match="held is a test set"):
        Pairs("held.toml")
    assert len(Pairs("held.toml", allow_test=True, length=5)) == 5
    with pytest.raises(InputError, match="size = 0"):
        Pairs(scenes, size=0)


@pytest.mark.slow
def test_spawned_workers_give_the_same_batches(scenes):
    pairs = Pairs(scenes, size=16, length=4)
    spawned = DataLoader(pairs, 2, num_workers=1, multiprocessing_context="spawn")
    torch.testing.assert_close(list(spawned), list(DataLoader(pairs, 2)), rtol=0, atol=0)


def test_the_package_does_not_import_torch_until_it_is_needed():
    code = "import sys, hdrbench.training.trained_file as _; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
