"""The public test files of the formats, against the results that come with them."""

import colour
import numpy as np
import OpenEXR
import pytest
import tifffile

from hdrbench import open_clip
from hdrbench.protocol.framing import Mended, frame_scene

LUMINANCE = [0.2126, 0.7152, 0.0722]


@pytest.fixture
def sample(shared):
    return lambda name, **options: open_clip(next(shared.glob(f"data/**/{name}")), **options)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("Rec709.exr", [0.3653, 0.2778, 0.1153]),
        ("XYZ.exr", [0.3653, 0.2778, 0.1153]),
        ("Rec709_YC.exr", [0.3660, 0.2777, 0.1149]),
        ("image1.hdr", [0.4535, 0.4487, 0.4147]),
        ("old-rle.hdr", [0.1874, 0.2500, 0.3126]),
    ],
)
def test_means(sample, name, mean):
    assert sample(name)[0].mean((0, 1), np.float64) == pytest.approx(mean, abs=2e-4)


@pytest.mark.parametrize(("name", "share"), [("XYZ.exr", 0.0005), ("Rec709_YC.exr", 0.033)])
def test_one_picture_in_three_encodings(sample, name, share):
    plain = sample("Rec709.exr")[0]
    assert abs(sample(name)[0] - plain).mean() < share * plain.mean()


def test_aces_primaries(sample):
    stored = sample("Carrots.exr", primaries="rec709")[0]
    expected = colour.RGB_to_RGB(stored, "ACES2065-1", "ITU-R BT.709", "Bradford")
    np.testing.assert_allclose(sample("Carrots.exr")[0], expected, atol=1e-4)


def test_luminance_and_chroma(sample):
    flowers, garden = sample("Flowers.exr")[0], sample("Garden.exr")[0]
    assert flowers.shape == (734, 784, 3)
    assert flowers[..., 2].mean() > 2 * flowers[..., 1].mean()
    assert garden.std() > 0
    assert not np.ptp(garden, axis=2).any()


@pytest.mark.parametrize(
    ("number", "width", "height", "left", "top"),
    [
        (2, 400, 300, -1, -1),
        (3, 370, 280, -30, -20),
        (4, 370, 280, 0, 0),
        (5, 340, 260, -30, -20),
        (6, 402, 302, 1, 1),
        (7, 481, 371, 40, 40),
        (9, 200, 300, 999, 999),
        (10, 100, 300, 999, 999),
        (11, 400, 200, 999, 999),
        (12, 400, 100, 999, 999),
        (13, 101, 101, -399, -299),
        (14, 101, 101, 100, 100),
        (15, 481, 371, 40, 40),
        (16, 481, 371, 40, 40),
    ],
)
def test_display_windows(sample, number, width, height, left, top):
    canvas = np.zeros((1800, 1800, 3), np.float32)
    canvas[400 + top : 700 + top, 400 + left : 800 + left] = sample("t01.exr")[0]
    clip = sample(f"t{number:02d}.exr")
    np.testing.assert_array_equal(clip[0], canvas[400 : 400 + height, 400 : 400 + width])
    assert any("aspect" in note for note in clip.notes) == (number >= 15)


@pytest.mark.parametrize(
    ("name", "counts", "pixels"),
    [("AllHalfValues.exr", [6138, 3, 3], 2048), ("BrightRingsNanInf.exr", [6, 6, 6], 12)],
)
def test_values_that_are_not_finite_are_kept_then_repaired(sample, name, counts, pixels):
    clip, mended = sample(name), Mended()
    assert [kind(clip[0]).sum() for kind in (np.isnan, np.isposinf, np.isneginf)] == counts
    assert np.isfinite(frame_scene(clip, None, mended)[0]).all()
    assert mended.repaired.total() == pixels


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("BrightRings.exr", 0.5, 1025),
        ("WideFloatRange.exr", -1.7e38, 1.7e38),
        ("WideColorGamut.exr", -1.303, 21.44),
    ],
)
def test_ranges(sample, name, low, high):
    frame = sample(name)[0]
    assert [frame.min(), frame.max()] == pytest.approx([low, high], rel=1e-3)


def test_mip_maps_give_level_0(sample):
    assert sample("ColorCodedLevels.exr")[0].shape == (512, 512, 3)


@pytest.mark.parametrize(("view", "part", "left"), [(None, 0, 654), ("left", 4, 688), ("rgba_left", 4, 688)])
@pytest.mark.slow
def test_parts_lie_in_their_windows(sample, view, part, left):
    clip, expected = sample("multipart.0001.exr", view=view), np.zeros((1556, 2048, 3), np.float32)
    expected[245:1121, left : left + 877] = OpenEXR.File(clip.name).channels(part)["RGBA"].pixels[..., :3]
    np.testing.assert_array_equal(clip[0], expected)
    assert clip.notes == (() if view else ("rgba_right is read, and not rgba_left",))


def test_views_of_one_part(sample):
    clip = sample("Adjuster.exr")
    channels = OpenEXR.File(clip.name, separate_channels=True).channels()
    np.testing.assert_array_equal(clip[0][..., 0], channels["R"].pixels)
    np.testing.assert_array_equal(sample("Adjuster.exr", view="left")[0][..., 0], channels["left.R"].pixels)
    assert sample("Fog.exr").notes == ("left is read, and not right",)


@pytest.mark.parametrize("name", ["image1", "rgbr4x4", "scale", "old-rle"])
def test_radiance_equals_its_float_decoding(sample, name):
    decoded = sample(f"{name}.hdr.tiff")
    np.testing.assert_array_equal(decoded[0], tifffile.imread(decoded.name))
    np.testing.assert_array_equal(sample(f"{name}.hdr")[0], decoded[0])


def test_two_exposure_lines(sample):
    clip = sample("fisheye_two_exposure_lines.hdr", primaries="rec709")
    mantissas = np.frexp(clip[0].max(-1) * np.float64(1.27243))[0] * 256
    np.testing.assert_allclose(mantissas, mantissas.round(), atol=0.01)
    assert clip.shape == (1, 544, 544)


@pytest.mark.parametrize(("name", "median"), [("seine_hdr_rec2020.avif", 136), ("pigeon-pq.avif", 43)])
@pytest.mark.slow
def test_pq_stills(sample, ffmpeg, name, median):
    clip = sample(name)
    raw = ffmpeg(
        f"-i {clip.name} -vf zscale=t=linear:npl=1:agamma=0,format=gbrpf32le,zscale=p=bt709 -f rawvideo -"
    )
    assert np.median(clip[0] @ LUMINANCE) == pytest.approx(median, rel=0.01)
    expected = np.frombuffer(raw, "<f4").reshape(3, -1).mean(1, np.float64)[[2, 0, 1]]
    assert clip[0].mean((0, 1), np.float64) == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_the_hlg_png_is_not_taken_for_pq(sample, ffmpeg):
    clip = sample("hdr_room.png")
    signal = np.frombuffer(ffmpeg(f"-i {clip.name} -f rawvideo -"), ">u2").reshape(449, 676, 3) / 65535
    expected = colour.RGB_to_RGB(
        colour.eotf(signal, "ITU-R BT.2100 HLG"), "ITU-R BT.2020", "ITU-R BT.709", None
    )
    np.testing.assert_allclose(clip[0], expected, rtol=1e-4, atol=1e-3)


def test_the_bitstream_outranks_the_container(sample, ffmpeg):
    clip = sample("hdr10-video-with-sdr-container.mp4")
    listed = ffmpeg(f"-select_streams v -show_entries packet=pts_time -of csv=p=0 {clip.name}", "ffprobe")
    assert clip.absolute
    np.testing.assert_allclose(clip.times, sorted(map(float, listed.split())), atol=1e-6)
