"""Every published network against its layers written plainly, on seeded weights and with no outside file."""

import numpy as np
import plain_guo_networks as plain_guo
import plain_networks as plain
import pytest
import torch
from checkpoints import install_seeded
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, sdr_codes
from network_checks import built, expand, same, same_light, signal_of
from network_checks import no_weights_left as no_weights_left
from torch.nn.functional import conv2d, interpolate

from hdrbench import InputError
from hdrbench.methods.published import (
    deep_recursive,
    drtmo,
    hdrcnn,
    hdrtvdm,
    hdrtvnet,
    hdrtvnet_plus,
    lhdr,
    maskhdr,
)
from hdrbench.methods.published.expandnet import ExpandNet, stretched
from hdrbench.methods.published.layers import Conv, Doubling
from hdrbench.methods.tiles import in_tiles, padded


def lamp(height, width):
    """Part of it clips."""
    return sdr_codes(lamp_video(height=height, width=width, frames=1)[0] * 3)


@pytest.fixture
def narrow(monkeypatch):
    """The largest networks, with all their layers but fewer channels."""
    monkeypatch.setattr(hdrcnn, "VGG16", ((4, 4), (6, 6), (8, 8, 8), (10, 10, 10), (12, 12, 12)))
    monkeypatch.setattr(maskhdr, "WIDTHS", (3, 4, 6, 8, 10, 12, 14, 16))
    monkeypatch.setattr(deep_recursive, "WIDTHS", (4, 6, 8, 10, 12))
    monkeypatch.setattr(drtmo, "WIDTHS", (3, 4, 4, 5, 6, 7, 8, 9, 10, 11))


def test_expandnet():
    (tensors,), codes = install_seeded("expandnet"), lamp(9, 211)
    same(expand("expandnet", codes, anchored=False), stretched(plain.expandnet(tensors, signal_of(codes))))
    x = stretched(torch.rand(1, 3, 1, 9))
    same(built(ExpandNet, tensors)(x), plain.expandnet(tensors, x))


def test_hdrcnn(narrow):
    (tensors,), codes = install_seeded("hdrcnn"), lamp(27, 53)
    x = padded(signal_of(codes), 32)
    share = ((x.amax(1) - 0.95) / 0.05).clamp(0, 1)
    theirs = (1 - share) * x**2 + share * (plain.hdrcnn(tensors, x).exp() - 1 / 255)
    assert share.any()
    same(expand("hdrcnn", codes), theirs.clamp(min=0)[..., :27, :53], relative=1e-5)


def test_maskhdr(narrow):
    (tensors,), codes = install_seeded("maskhdr"), lamp(37, 53)
    x = padded(signal_of(codes), 128)
    share = ((x - 0.95) / 0.05).clamp(0, 1)
    theirs = (1 - share) * x**2 + share * (plain.maskhdr(tensors, x).exp() - 1)
    assert share.any()
    same(expand("maskhdr", codes), theirs[..., :37, :53])
    same(built(maskhdr.MaskHdr, tensors)(x), plain.maskhdr(tensors, x))


def test_hdrtvnet():
    (first, second, third), codes = install_seeded("hdrtvnet"), lamp(68, 96)
    x = signal_of(codes)
    share = ((x.amax(1) - 0.95) / 0.05).clamp(0, 1)

    def sixteen_bits(signal):
        return (signal.clamp(0, 1) * 65535).round() / 65535

    mapped = built(hdrtvnet.ColourMapping, first)(x)
    wide = signal_of(lamp(68, 320))  # the summary of a smaller picture does not depend on its content
    same(built(hdrtvnet.ColourMapping, first)(wide), plain.agcm(first, wide, hdrtvnet.condition(wide)))
    enhanced = sixteen_bits(plain.le(second, sixteen_bits(mapped)))
    same_light(expand("hdrtvnet-le", codes), enhanced)
    same_light(
        expand("hdrtvnet", codes), enhanced + share * plain.hg(third, padded(enhanced, 32))[..., :68, :]
    )


def test_hdrtvnet_plus():
    (tensors,), codes = install_seeded("hdrtvnet-plus"), lamp(72, 80)
    x = signal_of(codes)
    theirs = plain.hdrtvnet_plus(tensors, x, hdrtvnet.condition(x))
    same(built(hdrtvnet_plus.HdrTvNetPlus, tensors)(x), theirs)
    same_light(expand("hdrtvnet-plus", codes), theirs)


def test_deep_recursive(narrow):
    x = signal_of(lamp(64, 96))
    for tensors, sign in zip(install_seeded("deep-recursive"), (1, -1), strict=True):
        same(
            built(deep_recursive.NextExposure, tensors, sign)(2 * x - 1),
            plain.deep_recursive(tensors, x, sign),
        )


def test_drtmo(narrow):
    (tensors, _), x = install_seeded("drtmo"), signal_of(lamp(512, 512))
    same(built(drtmo.Exposures, tensors)(x.flip(1)).flip(1).numpy(), plain.drtmo(tensors, x).numpy())


def test_lhdr_whole_and_in_tiles(monkeypatch):
    (tensors,), codes = install_seeded("lhdr"), lamp(24, 200)
    tensors["msnet.global_branch.mask_est_pconv.1.bias"] += 0.2  # so that the mask lets features through
    torch.save(tensors, "lhdr.pth")
    theirs = plain_guo.lhdr(tensors, signal_of(codes))
    same(expand("lhdr", codes, anchored=False, weights="lhdr.pth") ** 0.45, theirs)
    monkeypatch.setattr(lhdr, "FINE_TILE", 50)
    monkeypatch.setattr(lhdr, "COARSE_TILE", 50)
    same(built(lhdr.Lhdr, tensors)(signal_of(codes)), theirs)


def test_hdrtvdm_whole_and_in_bands(monkeypatch):
    (tensors,), codes = install_seeded("hdrtvdm"), lamp(68, 20)
    theirs = plain_guo.hdrtvdm(tensors, signal_of(codes))
    same_light(expand("hdrtvdm", codes), theirs)
    monkeypatch.setattr(hdrtvdm, "BAND_SAMPLES", 1)
    same(built(hdrtvdm.HdrTvDm, tensors)(signal_of(codes)), theirs)


def test_itmlut_at_every_code_keeps_colours_outside_rec709():
    (tensors,), random = install_seeded("itmlut"), np.random.default_rng(0)
    codes = (
        np.stack([random.permutation(17 * 31) % 256 for _ in range(3)], -1).astype("u1").reshape(17, 31, 3)
    )
    ours = expand("itmlut", codes)
    same_light(ours, plain_guo.itmlut(tensors, signal_of(codes)))
    assert ours.min() < 0


@pytest.mark.parametrize(
    "method",
    [
        *("expandnet", "hdrcnn", "maskhdr", "hdrtvnet-plus", "deep-recursive", "lhdr", "hdrtvdm", "itmlut"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("hdrtvnet", "drtmo")),
    ],
)
def test_any_size_is_kept(narrow, method):
    install_seeded(method)
    for codes in (np.full((1, 1, 3), 255, np.uint8), lamp(37, 53)):
        output = expand(method, codes)
        assert output.shape == codes.shape
        assert np.isfinite(output).all()


def test_perfect_exposures_merge_to_the_scene(narrow, monkeypatch):
    install_seeded("deep-recursive")
    scene = lamp_video(height=32, width=64)[0] * 0.8
    stacks = {sign: iter([sdr_codes(scene * 2.0 ** (sign * s)) for s in (1, 2, 3)]) for sign in (1, -1)}

    def perfect(self, _):
        return (signal_of(next(stacks[self.encoder[0][1].direction])) + 0.5 / 255) * 2 - 1

    monkeypatch.setattr(deep_recursive.NextExposure, "forward", perfect)
    np.testing.assert_allclose(expand("deep-recursive", sdr_codes(scene)), scene, rtol=0.03)


def test_drtmo_merges_perfect_exposures_to_the_scene(narrow, monkeypatch):
    install_seeded("drtmo")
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
