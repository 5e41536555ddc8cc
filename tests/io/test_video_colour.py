"""Every place in which a video can state its colours, and every layout of its pixels."""

import av
import colour
import numpy as np
import pytest
from material import write_video

from hdrbench import InputError, open_clip

SITINGS = {"left": 1, "center": 2, "topleft": 3, "top": 4, "bottomleft": 5, "bottom": 6}
SIGNAL = np.array([0.7, 0.3, 0.2])


def flat(codes, size=32):
    return [[np.full((size, size), codes[0]), *(np.full((size // 2,) * 2, code) for code in codes[1:])]]


def coded(weights, bits=8, full=False):
    """The codes of SIGNAL, and the signal that they stand for after rounding."""
    codes = colour.RGB_to_YCbCr(SIGNAL, weights, out_bits=bits, out_legal=not full, out_int=True)
    return codes, colour.YCbCr_to_RGB(codes, weights, in_bits=bits, in_legal=not full, in_int=True)


def retagged(source, target, **tags):
    """A copy whose container alone states these tags."""
    with av.open(str(source)) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0], opaque=True)
        for tag, code in tags.items():
            setattr(stream.codec_context, tag, code)
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    return target


def by_zimg(ffmpeg, path, filters, height, width):
    raw = ffmpeg(f"-i {path} -vf {filters} -f rawvideo -")
    return np.frombuffer(raw, "<f4").reshape(3, height, width)[[2, 0, 1]].transpose(1, 2, 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("codec", "options"),
    [("libx264", {"qp": "0"}), ("libx265", {"x265-params": "lossless=1:log-level=none"})],
)
def test_the_container_speaks_for_a_silent_bitstream(codec, options, full, name):
    codes, signal = coded(colour.WEIGHTS_YCBCR["ITU-R BT.2020"], 10, full)
    write_video("silent.mp4", flat(codes), "yuv420p10le", codec, options)
    tags = {"colorspace": 9, "color_primaries": 12, "color_trc": 16, "color_range": 1 + full}
    clip = open_clip(retagged("silent.mp4", name, **tags))
    expected = colour.RGB_to_RGB(colour.eotf(signal, "ITU-R BT.2100 PQ"), "P3-D65", "ITU-R BT.709", None)
    np.testing.assert_allclose(clip[0][0, 0], expected, rtol=1e-3, atol=0.02)
    assert clip.notes == ()


def test_each_tag_comes_from_the_first_place_that_states_it():
    codes, signal = coded(colour.WEIGHTS_YCBCR["ITU-R BT.709"])
    write_video("matrix.mp4", flat(codes), "yuv420p", "libx264", {"qp": "0"}, colorspace=1)
    clip = open_clip(retagged("matrix.mp4", "a.mp4", colorspace=6, color_primaries=1, color_trc=13))
    assert clip.curve == "srgb"
    np.testing.assert_allclose(clip[0][0, 0], 255 * signal, atol=0.501)


@pytest.mark.parametrize(
    ("layout", "siting"), [*(("420", name) for name in SITINGS), ("422", "left"), ("444", "left")]
)
def test_chroma_is_placed_as_zimg_places_it(ffmpeg, layout, siting):
    random, (down, across) = np.random.default_rng(0), {"420": (2, 2), "422": (1, 2), "444": (1, 1)}[layout]
    planes = [random.integers(110, 146, (18 // y, 140 // x)) for y, x in ((1, 1), *[(down, across)] * 2)]
    tags = {"colorspace": 1, "color_range": 1}
    write_video("plain.mp4", [planes], f"yuv{layout}p", "libx264", {"qp": "0"}, **tags)
    options = {"qp": "0", "x264-params": f"chromaloc={SITINGS[siting] - 1}"}
    write_video("a.mp4", [planes], f"yuv{layout}p", "libx264", options, **tags)
    expected = by_zimg(ffmpeg, "plain.mp4", f"zscale=f=bilinear:chromalin={siting},format=gbrpf32le", 18, 140)
    np.testing.assert_allclose(open_clip("a.mp4")[0], 255 * expected, atol=0.51)
    if siting in ("center", "topleft", "top"):  # those that Matroska can state
        retagged("plain.mp4", "a.mkv", chroma_sample_location=SITINGS[siting])
        np.testing.assert_allclose(open_clip("a.mkv")[0], 255 * expected, atol=0.51)


def test_the_fields_of_interlaced_video_keep_their_own_colours(ffmpeg):
    chroma = np.tile([[100], [150]], (8, 16))
    write_video("woven.mkv", [[np.full((32, 32), 128), chroma, chroma]], "yuv420p", colorspace=1)
    ffmpeg("-i woven.mkv -vf setfield=tff -flags +ildct -c:v libx264 -qp 1 a.mp4")
    red = open_clip("a.mp4")[0][..., 0].astype(int)
    np.testing.assert_allclose(red[0::2], 255 * (112 / 219 + 1.5748 * -28 / 224), atol=2)
    np.testing.assert_allclose(red[1::2], 255 * (112 / 219 + 1.5748 * 22 / 224), atol=2)


def test_a_matrix_derived_from_the_primaries():
    luminance = colour.RGB_COLOURSPACES["P3-D65"].matrix_RGB_to_XYZ[1]
    codes, signal = coded(luminance[[0, 2]], 10)
    write_video("a.mkv", flat(codes), "yuv420p10le", colorspace=12, color_primaries=12, color_trc=1)
    expected = colour.RGB_to_RGB(signal**2.4, "P3-D65", "ITU-R BT.709", None)
    np.testing.assert_allclose(open_clip("a.mkv").light(0)[0, 0], expected, atol=1e-4)


def test_ycgco(ffmpeg):
    write_video("a.mkv", flat([110, 115, 170]), "yuv420p", colorspace=8, color_range=2)
    np.testing.assert_array_equal(open_clip("a.mkv")[0][0, 0], [110 + 13 + 42, 110 - 13, 110 + 13 - 42])


@pytest.mark.parametrize(
    ("tag", "space"), [(4, "ITU-R BT.470 - 525"), (11, "DCI-P3"), (22, "ITU-T H.273 - 22 Unspecified")]
)
def test_other_primaries_and_whites(tag, space):
    codes, signal = coded(colour.WEIGHTS_YCBCR["ITU-R BT.709"])
    write_video("a.mkv", flat(codes), "yuv420p", colorspace=1, color_primaries=tag, color_trc=5)
    expected = colour.RGB_to_RGB(signal**2.8, space, "ITU-R BT.709", "Bradford")
    np.testing.assert_allclose(open_clip("a.mkv").light(0)[0, 0], expected, atol=2e-3)


@pytest.mark.parametrize(
    ("pixels", "colour_range", "code", "signal"),
    [("gray", 0, 60, 60 / 255), ("gray", 1, 60, 44 / 219), ("gray10le", 1, 300, 236 / 876)],
)
def test_grey_video_has_a_range_too(pixels, colour_range, code, signal):
    write_video("a.mkv", [[np.full((16, 18), code)]], pixels, color_range=colour_range, color_trc=1)
    np.testing.assert_allclose(open_clip("a.mkv")[0], 255 * signal, atol=0.501)


def test_planar_rgb_keeps_every_bit():
    planes = [np.full((16, 18), code) for code in (500, 301, 1023)]
    write_video("a.mkv", [planes], "gbrp10le", color_trc=1, color_primaries=1)
    np.testing.assert_allclose(open_clip("a.mkv").light(0)[0, 0], (np.r_[1023, 500, 301] / 1023) ** 2.4, 1e-6)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"colorspace": 14, "color_trc": 16}, "ICtCp"),
        ({"colorspace": 10, "color_trc": 1}, "constant luminance"),
        ({"color_trc": 17}, "ST 428.*--transfer"),
        ({"color_trc": 1, "color_primaries": 10}, "XYZ.*--primaries"),
        ({"color_primaries": 9}, "leave the transfer unspecified"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tags, words):
    write_video("a.mkv", flat([500] * 3), "yuv420p10le", **tags)
    with pytest.raises(InputError, match=words) as refusal:
        open_clip("a.mkv")
    assert "no tag" not in str(refusal.value)


def test_the_shared_faults(shared):
    folder = shared / "faults/colour"
    np.testing.assert_allclose(open_clip(folder / "hevc_8bit_709.mp4")[0][0, 0], [203, 63, 50], atol=1)
    np.testing.assert_allclose(open_clip(folder / "prores_pq.mov")[0][0, 0], [400, 100, 30], rtol=0.02)
    video, still = (open_clip(folder / f"chroma_top_left.{suffix}")[0] for suffix in ("mp4", "exr"))
    in_range = still.max(-1) < 9000  # zimg lets PQ signals exceed 1
    assert in_range.mean() > 0.99
    assert (abs(video - still).max(-1) <= 2e-3 * still.max(-1) + 1e-4)[in_range].all()
