from contextlib import suppress
from pathlib import Path

import colour
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import (
    av1_item,
    box,
    clap_box,
    display_p3_profile,
    in_rec709,
    jpeg_bytes,
    nclx_box,
    size_box,
    smooth_photo,
    srgb_light,
    write_heif,
)
from PIL import Image

from hdrbench import InputError, open_clip

CODES = smooth_photo(24, 32)
ORANGE = np.full((16, 16, 3), [200, 110, 60], np.uint8)


def tiled(name, height=21, width=30, tiles=(2, 3, 4, 5)):
    grid = "grid", bytes([0, 0, 1, 1, 0, width, 0, height]), [size_box(height, width)], {"dimg": tiles}
    parts = [av1_item(CODES[top : top + 12, left : left + 16]) for top in (0, 12) for left in (0, 16)]
    return write_heif(name, grid, *parts)


def test_tiles_are_joined_and_cut_to_size():
    np.testing.assert_array_equal(open_clip(tiled("a.avif"))[0], CODES[:21, :30])
    with pytest.raises(InputError, match=r"a\.avif.*tiles do not cover"):
        open_clip(tiled("a.avif", tiles=(2, 3, 4)))[0]


@given(st.integers(0, 3), st.integers(0, 1), st.permutations(["clap", "irot", "imir"]))
def test_crop_turn_and_mirror_apply_in_the_files_order(turns, axis, order):
    expected, boxes = CODES, []
    for step in order:
        height, width = expected.shape[:2]
        if step == "clap":
            expected = expected[1 : height - 5, 6 : width - 2]
            boxes.append(clap_box(height - 6, width - 8, down=-2, across=2))
        else:
            expected = np.rot90(expected, turns) if step == "irot" else np.flip(expected, axis)
            boxes.append(box(step, bytes([turns if step == "irot" else axis])))
    clip = open_clip(write_heif("a.avif", av1_item(CODES, *boxes)))
    assert clip.shape == (1, *expected.shape[:2])
    np.testing.assert_array_equal(clip[0], expected)


def test_a_profile_comes_before_nclx_and_nclx_before_the_stream():
    profile = box("colr", b"prof", display_p3_profile())
    write_heif("profile.avif", av1_item(ORANGE, nclx_box(9, 1), profile))
    write_heif("nclx.avif", av1_item(ORANGE, nclx_box(12, 13)))
    for name in ("profile.avif", "nclx.avif"):
        clip = open_clip(name)
        np.testing.assert_allclose(clip.light(0), in_rec709(srgb_light(ORANGE), "Display P3"), atol=1e-4)
        assert (clip[0][0, 0].tolist(), clip.notes) == ([214, 104, 45], ())


def test_the_stream_speaks_where_the_container_is_silent():
    file = bytes(imagecodecs.avif_encode(ORANGE, 100, primaries=12, transfer=13))
    Path("a.avif").write_bytes(file.replace(b"colr", b"free"))
    assert open_clip("a.avif")[0][0, 0].tolist() == [214, 104, 45]


@pytest.mark.parametrize("layout", ["yuv444", "yuv422", "yuv420"])
@pytest.mark.parametrize(("bits", "matrix"), [(10, 9), (10, 1), (12, 12)])
def test_pq_avif_by_its_matrix(bits, matrix, layout):
    signal = np.full((9, 15, 3), [0.6, 0.45, 0.3])
    codes = (signal * (2**bits - 1)).round().astype(np.uint16)
    options = {
        "bitspersample": bits,
        "pixelformat": layout,
        "primaries": 12,
        "transfer": 16,
        "matrix": matrix,
    }
    Path("a.avif").write_bytes(imagecodecs.avif_encode(codes, 99, speed=10, **options))
    by_libavif = imagecodecs.avif_decode(Path("a.avif").read_bytes()) / (2**bits - 1)
    expected = in_rec709(colour.models.eotf_ST2084(by_libavif), "P3-D65")
    np.testing.assert_allclose(open_clip("a.avif")[0], expected, atol=0.01 * expected.max())


def test_grey_avif():
    write_heif("a.avif", av1_item(CODES[..., 0]))
    np.testing.assert_array_equal(open_clip("a.avif")[0], CODES[..., :1].repeat(3, 2))


@pytest.mark.parametrize("tag", [1, 2, 5, 6])
def test_heic_of_an_odd_size_matches_libheif(tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    heic = pillow_heif.from_bytes("RGB", (53, 37), smooth_photo(37, 53).tobytes())
    heic.save("a.HEIC", quality=90, chroma=444, exif=exif.tobytes())
    np.testing.assert_allclose(open_clip("a.HEIC")[0], np.array(pillow_heif.open_heif("a.HEIC"), int), atol=1)


def test_pq_heic():
    signal = np.full((64, 64, 3), [0.6, 0.45, 0.3])
    heic = pillow_heif.from_bytes("RGB;16", (64, 64), (signal * 65535).astype(np.uint16).tobytes())
    heic.save("a.hif", quality=-1, color_primaries=9, transfer_characteristics=16, matrix_coefficients=9)
    clip, expected = open_clip("a.hif"), in_rec709(colour.models.eotf_ST2084(signal), "ITU-R BT.2020")
    np.testing.assert_allclose(clip[0], expected, atol=0.02 * expected.max())
    assert clip.absolute


def test_the_format_goes_by_the_content():
    Path("shared.heic").write_bytes(jpeg_bytes(ORANGE))
    write_heif("exported.jpg", av1_item(ORANGE))
    for name in ("shared.heic", "exported.jpg"):
        np.testing.assert_allclose(open_clip(name)[0], ORANGE.astype(int), atol=1)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (("vvc1", b"x", [size_box(8, 8)], {}), "'vvc1'"),
        (("av01", b"x", [size_box(30000, 30000)], {}), "limit"),
        (av1_item(CODES, clap_box(24, 40)), "crop"),
        (av1_item(CODES, nclx_box(1, 17)), "transfer 17"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(item, cause):
    with pytest.raises(InputError, match=rf"a\.avif.*{cause}"):
        open_clip(write_heif("a.avif", item))


def test_damage_gives_a_plain_error():
    whole, rng = tiled("a.avif").read_bytes(), np.random.default_rng(0)
    for length in range(20, len(whole), 400):
        Path("a.avif").write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            open_clip("a.avif")
    for position in rng.integers(whole.index(b"idat"), size=150):
        Path("a.avif").write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        with suppress(InputError):
            clip = open_clip("a.avif")
            assert clip[0].shape == (clip.height, clip.width, 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["phone-photos/iphone_13_pro_max.HEIC", "formats/gain_map/aux_YCbCr.heic"])
def test_phones_heic_matches_libheif(shared, name):
    ours = open_clip(shared / "data" / name, primaries="rec709")[0]
    theirs = np.array(pillow_heif.open_heif(shared / "data" / name), np.int16)
    assert abs(ours - theirs).mean() < 0.5
