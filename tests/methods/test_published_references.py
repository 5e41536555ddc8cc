"""The published networks against the outputs of their authors' own code."""

import hashlib

import numpy as np
import plain_guo_networks as plain_guo
import plain_networks as plain
import pytest
from checkpoints import NETWORKS, install
from network_checks import built, expand, same, same_light, signal_of
from network_checks import no_weights_left as no_weights_left

import hdrbench
from hdrbench.methods.lookup import find_method
from hdrbench.methods.published import deep_recursive, drtmo, hdrcnn, hdrtvnet, hdrtvnet_plus, maskhdr
from hdrbench.methods.published.checkpoint import read_tensorlayer
from hdrbench.methods.published.expandnet import ExpandNet, stretched
from hdrbench.methods.tiles import in_tiles, padded

pytestmark = pytest.mark.slow


@pytest.fixture
def expected(shared):
    return lambda name: np.load(shared / f"expected/baselines/{name}.npy")


@pytest.fixture
def codes(shared):
    return hdrbench.open_clip(shared / "expected/baselines/input.png")[0]


def test_expandnet(shared, expected, codes):
    (tensors,), x = install(shared, "expandnet"), signal_of(codes)
    same(built(ExpandNet, tensors)(stretched(x)), expected("exp_real_raw"))
    same(plain.expandnet(tensors, x), expected("exp_real_raw"))
    same(expand("expandnet", codes, anchored=False), expected("exp_real"))


def test_hdrcnn(shared, expected, codes):
    (tensors,), x = install(shared, "hdrcnn"), signal_of(codes)
    network = built(hdrcnn.HdrCnn, read_tensorlayer(find_method("hdrcnn").weights[0]))
    same(network(x), expected("eil_synth_raw"))
    same(plain.hdrcnn(tensors, x), expected("eil_synth_raw"))
    same(expand("hdrcnn", codes), expected("eil_synth"))
    long = x[..., :32, :].repeat(1, 1, 1, 4)
    same(in_tiles(network, long, 320, hdrcnn.REACH, hdrcnn.STRIDE), network(long))
    assert read_tensorlayer(shared / "expected/baselines/eil_format_sample.npz")["0"].shape == (1, 1, 6, 4)


def test_maskhdr(shared, expected, codes):
    (tensors,), x = install(shared, "maskhdr"), padded(signal_of(codes), 128)
    same(built(maskhdr.MaskHdr, tensors)(x)[..., :160], expected("san_synth_raw"))
    same(plain.maskhdr(tensors, x)[..., :160], expected("san_synth_raw"))
    same(expand("maskhdr", codes), expected("san_synth"), relative=1e-5)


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
        same_light(expand(method, codes), signal)


@pytest.mark.parametrize(("method", "name"), [("hdrtvnet-plus", "ensemble"), ("hdrtvnet-plus-hr", "hr")])
def test_hdrtvnet_plus(shared, expected, codes, method, name):
    (tensors,), x, raw = install(shared, method), signal_of(codes), expected(f"joupp_{name}_real_raw")
    network, long = built(hdrtvnet_plus.HdrTvNetPlus, tensors), x[..., :32, :].repeat(1, 1, 1, 4)
    same(network(x), raw)
    same(plain.hdrtvnet_plus(tensors, x, hdrtvnet.condition(x)), raw)
    same_light(expand(method, codes), raw)
    same(in_tiles(network.enhancement, long, 160, hdrtvnet_plus.REACH, 8), network.enhancement(long))


def test_deep_recursive(shared, expected, codes):
    (tensors, _), x = install(shared, "deep-recursive"), signal_of(codes)
    for sign, name in ((1, "up"), (-1, "down")):
        same(built(deep_recursive.NextExposure, tensors, sign)(2 * x - 1), expected(f"dh_{name}_synth_raw"))
        same(plain.deep_recursive(tensors, x, sign), expected(f"dh_{name}_synth_raw"))


def test_drtmo(shared, expected, codes):
    (tensors, _), x = install(shared, "drtmo"), padded(signal_of(codes), 512)
    for exposures in (built(drtmo.Exposures, tensors)(x.flip(1)).flip(1), plain.drtmo(tensors, x)):
        same(exposures[..., ::8, ::8].permute(0, 2, 3, 1).numpy(), expected("drt_synth_raw"))


@pytest.mark.parametrize(
    "method", ["lhdr", "hdrtvdm", "hdrtvdm-3dm", "hdrtvdm-davinci", "itmlut", "itmlut-tv1k"]
)
def test_the_networks_of_guo_et_al(shared, expected, codes, method):
    (tensors,), x, family = install(shared, method), signal_of(codes), method.partition("-")[0]
    same(built(*NETWORKS[family], tensors)(x), expected(method))
    same(getattr(plain_guo, family)(tensors, x), expected(method))
    if method == "lhdr":
        same(expand(method, codes, anchored=False) ** 0.45, expected(method))
    else:
        same_light(expand(method, codes), expected(method))
    (download,) = find_method(method).card.downloads
    assert hashlib.sha256(find_method(method).weights[0].read_bytes()).hexdigest() == download.sha256
