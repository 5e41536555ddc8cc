from pathlib import Path

import colour
import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import display_p3_profile, in_rec709, jpeg_bytes, smooth_photo, srgb_light

from hdrbench import InputError, open_clip

# Flat pictures of 10×6 pixels, as libjxl's cjxl wrote them. imagecodecs cannot tag what it encodes.
ORANGE, DEEP_ORANGE = np.array([200, 110, 60]), np.array([40000, 30000, 20000])
LOSSLESS_P3 = "ff0a28501090c98d080201005c004b188b15c2498361be40040087dcac0100000000000000"
LOSSLESS_PQ = (
    "0000000c4a584c200d0a870a00000014667479706a786c20000000006a786c20000000096a786c6c0a000000396a786c63"
    "ff0a2850013f0079f488c30100000020080201006c004b188b15428a06eec5178800e08038fb70faca0000000000000000"
)
LOSSY_PROPHOTO = (
    "ff0a2850902084cca890e12588bd66a16200706f0a5a9ac077046400842ca6820012880200dc005de5120000152aa3"
    "8c1bbc9cebf9f24387c5b48deb0c6db56d6149a2c838364927704812ab20ee764220028080988738662bc3a4559200"
)
TURNED_WITH_ALPHA = "ff0a28500b2c282e090808100064004b188b15c24943a2bd800400417eb611270000000000000000"
ANIMATION = (
    "ff0a2850410016149704080800000064004b188b15c24943a2bd800400417eb611270000"
    "00000000000008084000005c004b188b15c241c2e1052400c89d16190e00000000000000"
)


def opened(data, **options):
    Path("a.jxl").write_bytes(bytes.fromhex(data) if isinstance(data, str) else data)
    return open_clip("a.jxl", **options)


@given(st.integers(1, 600), st.integers(1, 48), st.sampled_from([1, 2, 3, 4]))
def test_any_size_and_number_of_channels(height, width, channels):
    codes = np.random.default_rng(0).integers(256, size=(height, width, channels), dtype=np.uint8)
    clip = opened(imagecodecs.jpegxl_encode(codes, effort=1, planar=False, usecontainer=width % 2))
    assert (clip.shape, clip.curve) == ((1, height, width), "srgb")
    np.testing.assert_array_equal(clip[0], codes[..., :3] if channels > 2 else codes[..., :1].repeat(3, 2))


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_floats_are_hdr(kind):
    light = (smooth_photo(16, 24) / 4).astype(kind)
    np.testing.assert_array_equal(opened(imagecodecs.jpegxl_encode(light, effort=1)).require_hdr()[0], light)


def test_colours_come_from_the_header():
    expected = in_rec709(srgb_light(ORANGE), "Display P3")
    np.testing.assert_allclose(opened(LOSSLESS_P3).light(0)[0, 0], expected, atol=1e-4)
    expected = in_rec709(colour.models.eotf_ST2084(DEEP_ORANGE / 65535), "ITU-R BT.2020")
    np.testing.assert_allclose(opened(LOSSLESS_PQ)[0][0, 0], expected, atol=0.01)
    expected = in_rec709((ORANGE / 255) ** 1.8, "ProPhoto RGB")
    np.testing.assert_allclose(opened(LOSSY_PROPHOTO).light(0)[0, 0], expected, atol=0.01)


def test_orientation():
    clip = opened(TURNED_WITH_ALPHA)
    assert (clip.shape, clip[0].shape) == ((1, 10, 6), (10, 6, 3))


def test_a_packed_jpeg_reads_as_the_jpeg_does():
    Path("a.jpg").write_bytes(jpeg_bytes(smooth_photo(16, 24), icc_profile=display_p3_profile()))
    clip = opened(imagecodecs.jpegxl_encode_jpeg(Path("a.jpg").read_bytes()))
    np.testing.assert_array_equal(clip.light(0), open_clip("a.jpg").light(0))


def test_what_cannot_be_read_is_refused_by_name():
    with pytest.raises(InputError, match=r"a\.jxl.*animation"):
        opened(ANIMATION)
    whole = imagecodecs.jpegxl_encode(smooth_photo(), effort=1)
    for length in (1, 4, len(whole) // 2):
        with pytest.raises(InputError, match=r"a\.jxl.*truncated"):
            opened(whole[:length])[0]


def test_a_hidden_profile_is_refused_until_the_user_states_the_colours():
    packed = imagecodecs.jpegxl_encode_jpeg(
        jpeg_bytes(smooth_photo(16, 24), icc_profile=display_p3_profile())
    )
    bare = bytes(packed).replace(b"jbrd", b"free")
    with pytest.raises(InputError, match=r"a\.jxl.*ICC profile"):
        opened(bare)
    assert opened(bare, transfer="srgb", primaries="p3")[0].shape == (16, 24, 3)
