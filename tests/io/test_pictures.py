import struct
from pathlib import Path

import colour
import imagecodecs
import numpy as np
import pytest
import tifffile
from material import lamp_video, sdr_codes, write_tagged_png
from PIL import Image, ImageOps

from hdrbench import InputError, open_clip
from hdrbench.io import write_png


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_png_modes(tmp_path, mode):
    Image.new("RGB", (5, 3), "red").convert(mode).save(tmp_path / "red.png")
    assert open_clip(tmp_path / "red.png")[0].tolist() == [[[76] * 3 if mode == "L" else [255, 0, 0]] * 5] * 3


def test_deep_png_keeps_every_bit(tmp_path):
    codes = np.array([[40000, 40001]], np.uint16)
    Image.fromarray(codes).save(tmp_path / "deep.png")
    with pytest.raises(InputError, match="--transfer"):
        open_clip(tmp_path / "deep.png")
    light = open_clip(tmp_path / "deep.png", transfer="pq")[0][..., 1]
    np.testing.assert_allclose(light, colour.models.eotf_ST2084(codes / 65535), rtol=1e-4)
    assert light[0, 1] > light[0, 0]


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif"])
def test_every_exif_orientation(name, tag):
    exif, picture = Image.Exif(), np.zeros((16, 32, 3), np.uint8)
    exif[0x0112], picture[:8, :8] = tag, 255
    Image.fromarray(picture).save(name, exif=exif)
    clip, expected = open_clip(name), np.array(ImageOps.exif_transpose(Image.open(name)))
    assert clip.shape == (1, *((32, 16) if tag > 4 else (16, 32)))
    np.testing.assert_array_equal(clip[0] > 128, expected > 128)


DEEP = np.random.default_rng(0).integers(65536, size=(5, 7, 4), dtype=np.uint16)


def pq_light(signal):
    return colour.RGB_to_RGB(colour.models.eotf_ST2084(signal), "ITU-R BT.2020", "ITU-R BT.709", None)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_deep_png_by_its_tag(channels):
    clip = open_clip(write_tagged_png("a.png", DEEP[..., :channels], cICP=bytes([9, 16, 0, 1])))
    codes = DEEP[..., :3] if channels > 2 else DEEP[..., :1].repeat(3, 2)
    np.testing.assert_allclose(clip[0], pq_light(codes / 65535), rtol=1e-5, atol=2e-3)
    assert clip.absolute


def test_deep_png_in_narrow_range():
    codes = np.uint16([[[16 * 256] * 3, [235 * 256] * 3]])
    light = open_clip(write_tagged_png("a.png", codes, cICP=bytes([9, 16, 0, 0])))[0]
    np.testing.assert_allclose(light[0, :, 1], [0, 10000], rtol=1e-5)


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"compression": "lzw", "predictor": True},
        {"byteorder": ">"},
        {"tile": (16, 16)},
        {"planarconfig": 2},
    ],
)
def test_deep_tiff_keeps_every_bit(how):
    tifffile.imwrite(
        "a.tif", DEEP.transpose(2, 0, 1) if "planarconfig" in how else DEEP, photometric="rgb", **how
    )
    with pytest.raises(InputError, match=r"a\.tif.*--transfer"):
        open_clip("a.tif")
    np.testing.assert_allclose(
        open_clip("a.tif", transfer="pq")[0], pq_light(DEEP[..., :3] / 65535), 1e-5, 2e-3
    )


def p3_profile():
    primaries = [0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1]
    return imagecodecs.cms_profile("rgb", whitepoint=[0.3127, 0.329, 1], primaries=primaries, gamma=2.2)


def test_deep_tiff_by_the_tag_in_its_profile():
    profile = bytearray(p3_profile())
    entry = profile.index(b"cprt")
    profile[entry : entry + 12] = b"cicp" + struct.pack(">2I", len(profile), 12)
    profile += b"cicp" + bytes([0, 0, 0, 0, 9, 16, 0, 1])
    profile[:4] = len(profile).to_bytes(4)
    tifffile.imwrite("a.tif", DEEP, photometric="rgb", iccprofile=bytes(profile))
    np.testing.assert_allclose(open_clip("a.tif")[0], pq_light(DEEP[..., :3] / 65535), 1e-5, 2e-3)
    tifffile.imwrite("a.tif", DEEP, photometric="rgb", iccprofile=p3_profile())
    expected = colour.RGB_to_RGB((DEEP[..., :3] / 65535) ** 2.2, "P3-D65", "ITU-R BT.709", None)
    np.testing.assert_allclose(open_clip("a.tif").light(0), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_wide_gamut_photograph_goes_through_its_profile(name):
    codes = np.uint8([[[200, 90, 60], [90, 160, 100], [255, 255, 255]]])
    Image.fromarray(codes).save(name, icc_profile=p3_profile())
    clip = open_clip(name)
    expected = colour.RGB_to_RGB((codes / 255) ** 2.2, "P3-D65", "ITU-R BT.709", None)
    np.testing.assert_allclose(clip.light(0), expected, atol=1e-5)
    np.testing.assert_allclose(clip.linearised()[0], expected, atol=4e-3)


@pytest.mark.parametrize(
    ("chunks", "curve"),
    [
        ({}, "gamma2.2"),
        ({"sRGB": b"\0"}, "srgb"),
        ({"gAMA": (45455).to_bytes(4)}, "gamma2.2"),
        ({"gAMA": (50994).to_bytes(4)}, "bt1886"),
        ({"cICP": bytes([1, 1, 0, 1]), "sRGB": b"\0"}, "bt1886"),
    ],
)
def test_the_curve_of_a_png_comes_from_its_tags(chunks, curve):
    codes = sdr_codes(lamp_video()[0])
    clip = open_clip(write_tagged_png("a.png", codes, **chunks))
    assert (clip.curve, open_clip("a.png", transfer="srgb").curve) == (curve, "srgb")
    np.testing.assert_array_equal(clip[0], codes)


@pytest.mark.parametrize("curve", ["gamma2.2", "bt1886", "srgb"])
def test_written_png_is_exact_and_carries_its_curve(curve):
    codes = sdr_codes(lamp_video()[0]).transpose(1, 0, 2)[::-1]
    write_png(Path("a.png"), codes, curve)
    np.testing.assert_array_equal(Image.open("a.png"), codes)
    assert (open_clip("a.png").curve, open_clip("a.png").notes) == (curve, ())


def test_what_would_be_misread_is_refused():
    codes = sdr_codes(lamp_video()[0])
    write_tagged_png("log.png", codes, cICP=bytes([1, 9, 0, 1]))
    tifffile.imwrite("stack.tif", np.stack([codes, codes]), photometric="rgb")
    Image.fromarray(codes).convert("CMYK").save("print.tif")
    for name in ("moving.png", "moving.avif"):
        Image.fromarray(codes).save(name, save_all=True, append_images=[Image.fromarray(255 - codes)])
    causes = {"log.png": "logarithmic", "stack.tif": "2 pictures", "print.tif": "SEPARATED"}
    for name, cause in (causes | {"moving.png": "animation", "moving.avif": "animation"}).items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            open_clip(name)
    with pytest.raises(InputError, match="8-bit SDR"):
        open_clip("log.png", transfer="pq")
