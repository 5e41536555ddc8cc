"""Every place in which a still can state its colours, and which of them wins."""

import struct
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import colour
import cv2
import imagecodecs
import numpy as np
import OpenEXR
import PyOpenColorIO as ocio
import pytest
import tifffile
from material import write_tagged_png
from photo_files import P3_PRIMARIES, display_p3_profile, in_rec709, jpeg_bytes, smooth_photo, srgb_light
from PIL import Image, ImageCms

from hdrbench import InputError, open_clip

CODES = smooth_photo(8, 8)
FLOATS = np.float32([[[0.8, 0.2, 0.05], [0.3, 0.6, 0.9], [1, 1, 1]]])
REC2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290)
CHRM_REC2020 = struct.pack(">8I", *(round(value * 1e5) for value in REC2020[6:] + REC2020[:6]))


def write_exr_with(samples, **attributes):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **attributes}, {"RGB": samples}).write("a.exr")
    return "a.exr"


def tabulated_profile(curve):
    table = curve(np.linspace(0, 1, 1024)).astype(np.float32)
    return imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329, 1], primaries=P3_PRIMARIES, transferfunction=table
    )


def through_littlecms(codes, profile):
    source, intent = ImageCms.ImageCmsProfile(BytesIO(profile)), ImageCms.Intent.RELATIVE_COLORIMETRIC
    target = ImageCms.createProfile("sRGB")
    return np.array(ImageCms.profileToProfile(Image.fromarray(codes), source, target, intent, "RGB"), int)


@pytest.fixture(scope="module")
def studio():
    return ocio.Config.CreateFromBuiltinConfig("studio-config-latest")


@pytest.mark.parametrize(
    "name",
    [
        "lin_ap0",
        "lin_ap1",
        "lin_rec709",
        "lin_p3d65",
        "lin_rec2020",
        "lin_adobergb",
        "lin_ciexyzd65",
        "srgb_rec709",
        "srgb_p3d65",
        "srgb_ap1",
        "g18_rec709",
        "g22_rec709",
        "g22_ap1",
        "g22_adobergb",
    ],
)
def test_exr_interop_ids_match_opencolorio_and_come_before_chromaticities(studio, name):
    expected = FLOATS.copy()
    studio.getProcessor(f"{name}_scene", "lin_rec709_scene").getDefaultCPUProcessor().applyRGB(expected)
    clip = open_clip(write_exr_with(FLOATS, colorInteropID=f"{name}_scene", chromaticities=REC2020))
    np.testing.assert_allclose(clip[0], expected, atol=1e-3)


def test_exr_in_pq_is_absolute():
    clip = open_clip(write_exr_with(FLOATS, colorInteropID="pq_rec2020_display"))
    np.testing.assert_allclose(
        clip[0], in_rec709(colour.models.eotf_ST2084(FLOATS), "ITU-R BT.2020"), 1e-3, 0.1
    )
    assert clip.absolute


def test_exr_ids_that_we_do_not_know():
    for name in ("ocio:acescct_ap1_scene", "ocio:lin_sgamut3_scene"):
        with pytest.raises(InputError, match=rf"a\.exr.*{name}"):
            open_clip(write_exr_with(FLOATS, colorInteropID=name))
        np.testing.assert_array_equal(open_clip("a.exr", transfer="linear", primaries="rec709")[0], FLOATS)
    for name in ("ocio:lin_sgamut3_scene", "unknown"):
        clip = open_clip(write_exr_with(FLOATS, colorInteropID=name, chromaticities=REC2020))
        np.testing.assert_allclose(clip[0], in_rec709(FLOATS, "ITU-R BT.2020"), atol=1e-5)


@pytest.mark.parametrize("gamut", ["aces-ap0", "aces-ap1"])
def test_the_white_of_aces_stays_white(gamut):
    np.testing.assert_allclose(open_clip(write_exr_with(FLOATS), primaries=gamut)[0][0, 2], 1, atol=1e-5)


def test_exr_flagged_as_an_aces_container():
    clip = open_clip(write_exr_with(FLOATS, acesImageContainerFlag=1, colorInteropID="lin_rec709_scene"))
    np.testing.assert_allclose(clip[0], in_rec709(FLOATS, "ACES2065-1"), atol=1e-4)


def test_floats_go_through_their_profile_also_above_white():
    samples = FLOATS * 1.5
    tifffile.imwrite("a.tif", samples, photometric="rgb", iccprofile=display_p3_profile())
    expected = in_rec709(colour.models.eotf_sRGB(samples), "Display P3")
    np.testing.assert_allclose(open_clip("a.tif")[0], expected, atol=1e-4)
    np.testing.assert_allclose(
        open_clip("a.tif", transfer="linear")[0], in_rec709(samples, "Display P3"), atol=1e-4
    )
    tifffile.imwrite("a.tif", samples, photometric="rgb", iccprofile=tabulated_profile(lambda x: x))
    np.testing.assert_allclose(open_clip("a.tif")[0], in_rec709(samples, "Display P3"), atol=1e-4)
    tifffile.imwrite(
        "a.tif", samples, photometric="rgb", iccprofile=tabulated_profile(lambda x: (x + x**4) / 2)
    )
    with pytest.raises(InputError, match=r"a\.tif.*ICC profile"):
        open_clip("a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize(
    "profile",
    [
        imagecodecs.cms_profile("adobergb"),
        tabulated_profile(lambda x: x**1.8),
        tabulated_profile(lambda x: (x + x**4) / 2),
        tabulated_profile(lambda x: x),
    ],
    ids=["Adobe RGB", "gamma 1.8", "a curve of its own", "linear"],
)
def test_profiles_give_what_littlecms_gives(name, profile):
    Image.fromarray(CODES).save(name, icc_profile=profile, lossless=True)
    assert open_clip(name).curve == "srgb"
    np.testing.assert_allclose(open_clip(name)[0], through_littlecms(CODES, profile), atol=1)


def test_a_grey_profile():
    profile = imagecodecs.cms_profile("gray", gamma=1.8)
    Image.fromarray(CODES[..., 0]).save("a.png", icc_profile=profile)
    np.testing.assert_allclose(open_clip("a.png")[0], through_littlecms(CODES[..., 0], profile), atol=1)


@pytest.mark.parametrize(
    ("space", "rule", "profile", "expected"),
    [
        (1, "R98", None, [60, 160, 70]),
        (0xFFFF, "R03", None, [0, 161, 60]),
        (2, None, None, [0, 161, 60]),
        (0xFFFF, "R03", imagecodecs.cms_profile("srgb"), [60, 160, 70]),
    ],
    ids=["sRGB", "Adobe RGB by DCF", "Adobe RGB by its number", "the profile wins"],
)
def test_a_cameras_exif_states_the_colour_space(space, rule, profile, expected):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: space, 0xA005: {1: rule}} if rule else {0xA001: space}
    Path("a.jpg").write_bytes(
        jpeg_bytes(np.full((8, 8, 3), [60, 160, 70], np.uint8), exif=exif, icc_profile=profile)
    )
    clip = open_clip("a.jpg")
    assert (clip[0][0, 0].tolist(), clip.curve, clip.notes) == (expected, "srgb", ())


@pytest.mark.parametrize(
    ("chunks", "gamma", "space"),
    [
        ({"cHRM": CHRM_REC2020, "gAMA": (45455).to_bytes(4)}, 2.2, "ITU-R BT.2020"),
        ({"cHRM": CHRM_REC2020}, 2.2, "ITU-R BT.2020"),
        ({"gAMA": (55556).to_bytes(4)}, 1.8, "ITU-R BT.709"),
        ({"cHRM": CHRM_REC2020, "sRGB": b"\0"}, None, "ITU-R BT.709"),
        ({"cHRM": CHRM_REC2020, "sRGB": b"\0", "cICP": bytes([12, 13, 0, 1])}, None, "Display P3"),
    ],
)
def test_png_chunks_by_their_precedence(chunks, gamma, space):
    light = (CODES / 255) ** gamma if gamma else srgb_light(CODES)
    clip = open_clip(write_tagged_png("a.png", CODES, **chunks))
    np.testing.assert_allclose(clip.light(0), in_rec709(light, space), atol=1e-4)


def test_a_deep_png_with_only_a_gamma_is_refused_for_that_reason():
    write_tagged_png("a.png", CODES * np.uint16(257), gAMA=(45455).to_bytes(4))
    with pytest.raises(InputError, match=r"gAMA.*--transfer"):
        open_clip("a.png")
    assert open_clip("a.png", transfer="pq").absolute


def test_png_orientation_may_follow_the_pixels():
    exif = Image.Exif()
    exif[0x0112] = 3
    data = Path(write_tagged_png("a.png", CODES, eXIf=exif.tobytes()[6:])).read_bytes()
    end = 33 + 12 + int.from_bytes(data[33:37])
    Path("a.png").write_bytes(data[:33] + data[end:-12] + data[33:end] + data[-12:])
    np.testing.assert_array_equal(open_clip("a.png")[0], CODES[::-1, ::-1])


@pytest.mark.parametrize("big", [False, True])
def test_tiffs_own_colorimetry_tags(big):
    fractions = [part for value in REC2020 for part in (round(value * 1e4), 10**4)]
    curve = (np.linspace(0, 1, 256) ** 1.8 * 65535).round().astype(int).tolist()
    tags = [(301, "H", 256, curve), (318, "2I", 2, fractions[12:]), (319, "2I", 6, fractions[:12])]
    tifffile.imwrite("a.tif", CODES, photometric="rgb", extratags=tags, bigtiff=big, byteorder=">")
    expected = in_rec709((CODES / 255) ** 1.8, "ITU-R BT.2020")
    np.testing.assert_allclose(open_clip("a.tif").light(0), expected, atol=1e-3)


def test_logluv_as_opencv_writes_it():
    light = FLOATS * 40
    cv2.imwrite(
        "a.tif", light[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_SGILOG]
    )
    np.testing.assert_allclose(open_clip("a.tif")[0], light, atol=0.02 * light.max())


def test_jpeg_within_tiff():
    flat = np.full((16, 16, 3), [200, 110, 60], np.uint8)
    tifffile.imwrite("a.tif", flat, photometric="rgb", compression="jpeg")
    np.testing.assert_allclose(open_clip("a.tif")[0], flat.astype(int), atol=2)


def test_radiance_colour_corrections_divide():
    pixel = bytes([128, 128, 128, 129])
    Path("a.hdr").write_bytes(b"#?RADIANCE\nCOLORCORR=1 2 4\nEXPOSURE=2\n\n-Y 1 +X 1\n" + pixel)
    assert open_clip("a.hdr")[0].tolist() == [[[0.5, 0.25, 0.125]]]


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("interop_acescg.exr", [0.8, 0.2, 0.05], 1e-3),
        ("aces_white.exr", [1, 1, 1], 1e-3),
        ("float_srgb_profile.tif", [0.8, 0.2, 0.05], 1e-3),
        ("logluv.tif", [0.804, 0.199, 0.05], 1e-3),
        ("chrm_rec2020.png", [197, 112, 58], 0),
        ("exif_adobe_rgb.jpg", [0, 161, 60], 0),
        ("icc_p3.avif", [214, 104, 45], 0),
        ("colr_p3.avif", [214, 104, 45], 3),  # it is lossy, and its blue is two codes lower
    ],
)
def test_files_that_other_programs_wrote(shared, name, expected, tolerance):
    np.testing.assert_allclose(open_clip(shared / "faults/colour" / name)[0][0, 0], expected, atol=tolerance)


def test_avif_that_other_programs_wrote(shared):
    assert open_clip(shared / "faults/streams/clap_still.avif")[0].shape == (32, 64, 3)
    path = shared / "faults/colour/matrix_12.avif"
    codes = imagecodecs.avif_decode(path.read_bytes())
    expected = in_rec709(colour.models.eotf_ST2084(codes / 1023), "P3-D65")
    assert np.median(abs(open_clip(path)[0] - expected) / expected.max(2, keepdims=True)) < 0.01


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_damaged_metadata_gives_a_picture_or_a_plain_error(name):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[0x8769] = {0xA001: 0xFFFF, 0xA500: 2.2, 0xA005: {1: "R03"}}
    exif[0x013F], exif[0x0112] = REC2020[:6], 6
    Image.fromarray(CODES).save(name, exif=exif.tobytes(), icc_profile=imagecodecs.cms_profile("adobergb"))
    whole = Path(name).read_bytes()
    for position in rng.integers(min(900, len(whole)), size=100):
        Path(name).write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        with suppress(InputError):
            assert open_clip(name)[0].dtype == np.uint8


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_deep_samples_under_a_linear_profile_are_hdr(name):
    codes, profile = CODES * np.uint16(257), tabulated_profile(lambda x: x)
    write_tagged_png("a.png", codes, iCCP=b"linear\0\0" + zlib.compress(profile))
    tifffile.imwrite("a.tif", codes, photometric="rgb", iccprofile=profile)
    np.testing.assert_allclose(open_clip(name).require_hdr()[0], in_rec709(CODES / 255, "P3-D65"), atol=1e-5)
