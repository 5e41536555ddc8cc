import os
import shutil
from pathlib import Path

import colour
import numpy as np
import plain_networks as plain
import pytest
import torch
from checkpoints import install, save_pickled
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, sdr_codes
from torch.nn.functional import conv2d, interpolate

import hdrbench
from hdrbench import Clip, InputError, Job
from hdrbench.methods.lookup import find_method, find_methods
from hdrbench.methods.published import deep_recursive, drtmo, hdrcnn, hdrtvnet, hdrtvnet_plus, maskhdr
from hdrbench.methods.published.checkpoint import Checkpoint, read_tensorlayer
from hdrbench.methods.published.expandnet import ExpandNet, stretched
from hdrbench.methods.published.layers import Conv, Doubling
from hdrbench.methods.tiles import in_tiles, padded


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield
    shutil.rmtree(os.environ["HDRBENCH_WEIGHTS"], ignore_errors=True)


@pytest.fixture
def expected(shared):
    return lambda name: np.load(shared / f"expected/baselines/{name}.npy")


@pytest.fixture
def codes(shared):
    return hdrbench.open_clip(shared / "expected/baselines/input.png")[0]


def signal_of(codes):
    return torch.from_numpy(codes).permute(2, 0, 1)[None] / 255


def built(kind, tensors, *arguments):
    return kind(Checkpoint(Path(), dict(tensors)), *arguments)


def expand(method, codes, **overrides):
    (chosen,) = find_methods([method], {f"{method}.{key}": value for key, value in overrides.items()})
    return chosen.load()(Clip.of([codes]), job=Job())[0]


def same(ours, theirs, relative=0):
    ours, theirs = (x[0].permute(1, 2, 0).numpy() if torch.is_tensor(x) else x for x in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=relative)


def odd_sizes_work(method):
    for size in ((1, 1), (37, 53)):
        output = expand(method, sdr_codes(lamp_video()[0] * 3)[: size[0], : size[1]])
        assert output.shape == (*size, 3)
        assert np.isfinite(output).all()


def as_light(signal):
    light = colour.models.eotf_ST2084((signal.clip(0, 1) * 65535).round() / 65535)
    return colour.RGB_to_RGB(light, "ITU-R BT.2020", "ITU-R BT.709")


def close_as_light(ours, signal):
    """One step of 16-bit PQ is up to 0.02% of a pixel's light."""
    theirs = as_light(signal)
    assert (abs(ours - theirs) <= 1e-3 * abs(theirs).max(-1, keepdims=True) + 1e-4).all()


def test_expandnet(shared, expected, codes):
    (tensors,), x = install(shared, "expandnet"), signal_of(codes)
    same(built(ExpandNet, tensors)(stretched(x)), expected("exp_real_raw"))
    same(plain.expandnet(tensors, x), expected("exp_real_raw"))
    same(expand("expandnet", codes, anchored=False), expected("exp_real"))
    for size in ((1, 9), (177, 411)):
        x = stretched(torch.rand(1, 3, *size, generator=torch.manual_seed(0)))
        same(built(ExpandNet, tensors)(x), plain.expandnet(tensors, x))
    odd_sizes_work("expandnet")


def test_hdrcnn(shared, expected, codes):
    (tensors,), x = install(shared, "hdrcnn"), signal_of(codes)
    network = built(hdrcnn.HdrCnn, read_tensorlayer(find_method("hdrcnn").weights[0]))
    same(network(x), expected("eil_synth_raw"))
    same(plain.hdrcnn(tensors, x), expected("eil_synth_raw"))
    same(expand("hdrcnn", codes), expected("eil_synth"))
    long = x[..., :32, :].repeat(1, 1, 1, 4)
    same(in_tiles(network, long, 320, hdrcnn.REACH, hdrcnn.STRIDE), network(long))
    odd_sizes_work("hdrcnn")
    assert read_tensorlayer(shared / "expected/baselines/eil_format_sample.npz")["0"].shape == (1, 1, 6, 4)


def test_maskhdr(shared, expected, codes):
    (tensors,), x = install(shared, "maskhdr"), padded(signal_of(codes), 128)
    same(built(maskhdr.MaskHdr, tensors)(x)[..., :160], expected("san_synth_raw"))
    same(plain.maskhdr(tensors, x)[..., :160], expected("san_synth_raw"))
    same(expand("maskhdr", codes), expected("san_synth"), relative=1e-5)
    odd_sizes_work("maskhdr")


def test_hdrtvnet(shared, expected, codes):
    (first, second, third), x = install(shared, "hdrtvnet"), signal_of(codes)
    condition, long = hdrtvnet.condition(x), x[..., :32, :].repeat(1, 1, 1, 4)
    share = ((x.amax(1) - 0.95) / 0.05).clamp(0, 1)
    same(condition, expected("jou_cond"))
    same(built(hdrtvnet.ColourMapping, first)(x), expected("jou_agcm_real_raw"))
    for kind, tensors, name in ((hdrtvnet.Enhancement, second, "le"), (hdrtvnet.Highlights, third, "hg")):
        network = built(kind, tensors)
        for made in (network(x), getattr(plain, name)(tensors, x)):
            same(x + share * made if name == "hg" else made, expected(f"jou_{name}_synth_raw"))
        same(in_tiles(network, long, 320, *kind.TILING[1:]), network(long))

    enhanced = plain.le(second, plain.agcm(first, x, condition).clamp(0, 1)).clamp(0, 1)
    whole = enhanced + share * plain.hg(third, enhanced)
    for method, signal in (("hdrtvnet-le", enhanced), ("hdrtvnet", whole)):
        close_as_light(expand(method, codes), signal[0].permute(1, 2, 0).numpy())
    odd_sizes_work("hdrtvnet")


@pytest.mark.parametrize(("method", "name"), [("hdrtvnet-plus", "ensemble"), ("hdrtvnet-plus-hr", "hr")])
def test_hdrtvnet_plus(shared, expected, codes, method, name):
    (tensors,), x, raw = install(shared, method), signal_of(codes), expected(f"joupp_{name}_real_raw")
    network, long = built(hdrtvnet_plus.HdrTvNetPlus, tensors), x[..., :32, :].repeat(1, 1, 1, 4)
    same(network(x), raw)
    same(plain.hdrtvnet_plus(tensors, x, hdrtvnet.condition(x)), raw)
    close_as_light(expand(method, codes), raw)
    same(in_tiles(network.enhancement, long, 160, hdrtvnet_plus.REACH, 8), network.enhancement(long))
    odd_sizes_work(method)


def test_deep_recursive(shared, expected, codes):
    (tensors, _), x = install(shared, "deep-recursive"), signal_of(codes)
    for sign, name in ((1, "up"), (-1, "down")):
        same(built(deep_recursive.NextExposure, tensors, sign)(2 * x - 1), expected(f"dh_{name}_synth_raw"))
        same(plain.deep_recursive(tensors, x, sign), expected(f"dh_{name}_synth_raw"))
    odd_sizes_work("deep-recursive")


def test_perfect_exposures_merge_to_the_scene(shared, monkeypatch):
    install(shared, "deep-recursive")
    scene = lamp_video(height=32, width=64)[0] * 0.8
    stacks = {sign: iter([sdr_codes(scene * 2.0 ** (sign * s)) for s in (1, 2, 3)]) for sign in (1, -1)}

    def perfect(self, _):
        return (signal_of(next(stacks[self.encoder[0][1].direction])) + 0.5 / 255) * 2 - 1

    monkeypatch.setattr(deep_recursive.NextExposure, "forward", perfect)
    np.testing.assert_allclose(expand("deep-recursive", sdr_codes(scene)), scene, rtol=0.03)


def test_drtmo(shared, expected, codes, monkeypatch):
    (tensors, _), x = install(shared, "drtmo"), padded(signal_of(codes), 512)
    for exposures in (built(drtmo.Exposures, tensors)(x.flip(1)).flip(1), plain.drtmo(tensors, x)):
        same(exposures[..., ::8, ::8].permute(0, 2, 3, 1).numpy(), expected("drt_synth_raw"))

    scene = lamp_video()[0] * 0.8
    stacks = (
        torch.cat(
            [signal_of(sdr_codes(scene * 2 ** (sign * s / 2))).flip(1) + 0.5 / 255 for s in range(1, 9)]
        )
        for sign in (-1, 1)
    )
    monkeypatch.setattr(drtmo.Exposures, "forward", lambda *_: next(stacks))
    assert np.median(abs(expand("drtmo", sdr_codes(scene), linearise=True) / scene - 1)) < 0.01
    with pytest.raises(InputError, match="limit of 2048×1536"):
        expand("drtmo", np.zeros((2160, 3840, 3), np.uint8))


def test_drtmo_stops_at_an_exposure_that_moves_the_wrong_way():
    levels = [np.array([level], np.uint8) for level in (200, 136, 200, 135, 255)]
    assert len(list(drtmo.plausible(levels[0], levels[1:], 1))) == 2
    assert len(list(drtmo.plausible(levels[0], levels[1:], -1))) == 3


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_folded_layers_equal_their_parts(height, width, seed):
    torch.manual_seed(seed)
    x, first, second = (
        torch.randn(1, 4, height, width),
        Conv(torch.randn(5, 4, 3, 3), torch.randn(5)),
        Conv(torch.randn(2, 5, 1, 1)),
    )
    same(first.then(second)(x), second(first(x)))
    same(Doubling.after_nearest(first)(x), first(interpolate(x, scale_factor=2.0)))
    same(
        sum(part(piece) for part, piece in zip(first.split(1, 3), x.split([1, 3], 1), strict=True)), first(x)
    )
    same(
        padded(x, 8), np.pad(x[0].permute(1, 2, 0), [(0, -height % 8), (0, -width % 8), (0, 0)], "symmetric")
    )


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 50), st.floats(0, 1))
def test_tiles_give_the_whole_wherever_it_is_wanted(height, width, side, share):
    torch.manual_seed(side)
    x, kernel, wanted = (
        torch.rand(1, 3, height, width),
        torch.rand(3, 3, 5, 5),
        torch.rand(height, width) < share**4,
    )

    def network(tile):
        return conv2d(tile, kernel, padding=2)

    same(in_tiles(network, x, side, 2, 2, wanted) * wanted, network(x) * wanted)


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("method", ["expandnet", "hdrcnn", "maskhdr", "deep-recursive", "drtmo"])
@pytest.mark.parametrize("content", ["torch", "npz", "junk", "empty", "list"])
def test_a_file_that_is_no_checkpoint_is_named_and_never_run(scenes, cli, method, content):
    for path in find_method(method).weights:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"<html>Quota exceeded</html>" * (content == "junk"))
        if content == "npz":
            save_pickled(path, Payload())
        elif content in ("torch", "list"):
            torch.save({"model": Payload()} if content == "torch" else [1], path)
    outcome = cli("run", "--dataset", scenes, "--method", method)
    assert outcome.status == 2
    assert find_method(method).weights[0].name in outcome.err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.pop("mid_net.3.bias"), "lacks 'mid_net.3.bias'"),
        (lambda t: t.update(extra=torch.ones(1)), "also has extra"),
        (lambda t: t.update({"mid_net.3.bias": torch.ones(2)}), r"has shape \(2,\), not \(64,\)"),
        (lambda t: t["mid_net.3.bias"].fill_(np.nan), "NaN"),
    ],
)
def test_loading_is_strict(shared, codes, change, words):
    (tensors,) = install(shared, "expandnet")
    change(tensors)
    torch.save(tensors, "other.pth")
    with pytest.raises(InputError, match=words):
        expand("expandnet", codes, weights="other.pth")


@pytest.mark.parametrize(
    ("method", "words"), [("maskhdr", "drive.google"), ("lanet", "LWT3437"), ("singlehdr", "ce89648")]
)
def test_what_is_missing_is_explained_before_any_work(scenes, cli, method, words):
    outcome = cli("run", "--dataset", scenes, "--method", method)
    assert outcome.status == 2
    assert words in outcome.err
    assert str(Path(os.environ["HDRBENCH_WEIGHTS"], method)) in outcome.err
    assert not Path("runs/scenes/store/inputs").exists()


def test_weights_are_downloaded_once_and_other_ones_are_marked(shared, scenes, cli, server):
    content = (shared / "weights/expandnet/weights.pth").read_bytes()
    sha256 = find_method("expandnet").card.downloads[0].sha256
    (server.folder / "weights.pth").write_bytes(content)
    pinned = f'file = "weights.pth", url = "{server.url}/weights.pth", sha256 = "{sha256}"'
    Path("near.toml").write_text(f'base = "expandnet"\ntrained_on = ["scenes"]\ndownloads = [{{{pinned}}}]')
    command = "run", "--dataset", scenes, "--method", "near.toml", "--metric", "pu21_psnr"
    first = cli(*command).out
    assert "| near † " in first
    assert "not the published" not in first
    (server.folder / "weights.pth").unlink()
    (path,) = find_method("expandnet").weights
    torch.save({key: tensor * 1.1 for key, tensor in torch.load(path, "cpu").items()}, path)
    second = cli(*command)
    assert "not the published" in second.out
    assert "Reusing the stored scores of 3 of 6" in second.err


def test_all_ranks_what_is_ready_and_names_the_rest(shared, scenes, cli):
    install(shared, "expandnet")
    outcome = cli("run", "--dataset", scenes, "--method", "all", "--frames", 1, "--set", "zeroshot.epochs=2")
    assert outcome.status == 0, outcome.out
    assert {"expandnet", "huo", "multiview"} < set(hdrbench.Results.load("runs/scenes").scores.method)
    assert "hdrcnn (will download)" in outcome.out
    assert "maskhdr (no weights)" in outcome.out
    assert "checked with its real weights" in cli("list", "methods").out
