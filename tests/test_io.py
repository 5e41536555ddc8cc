import struct

import av
import colour
import numpy as np
import OpenEXR
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, write_frames, write_video
from PIL import Image

from hdrbench import InputError, open_clip
from hdrbench.io import video, write_exr

BARS = np.array(
    [[[0.75, 0, 0], [0, 0.75, 0], [0, 0, 0.75], [0.75, 0.75, 0], [0.3, 0.5, 0.6], [0.6, 0.6, 0.6]]]
)
MATRICES = {1: "ITU-R BT.709", 6: "ITU-R BT.601", 9: "ITU-R BT.2020"}
NUMBERED = {"g": "8", "bf": "2", "crf": "5"}


def bars_video(path, bits, matrix, full, **tags):
    weights = colour.WEIGHTS_YCBCR[MATRICES[matrix]]
    codes = colour.RGB_to_YCbCr(BARS, weights, out_bits=bits, out_legal=not full, out_int=True)
    planes = np.kron(codes, np.ones((16, 16, 1))).transpose(2, 0, 1)
    pixel_format = "yuv420p" if bits == 8 else f"yuv420p{bits}le"
    frame = [planes[0], planes[1, ::2, ::2], planes[2, ::2, ::2]]
    write_video(path, [frame], pixel_format, colorspace=matrix, color_range=1 + full, **tags)
    return colour.YCbCr_to_RGB(codes, weights, in_bits=bits, in_legal=not full, in_int=True).clip(0, 1)


def numbered_video(path, options=NUMBERED):
    grey = np.full((16, 16), 128)
    planes = [[np.full((32, 32), 20 + 5 * index), grey, grey] for index in range(40)]
    return write_video(path, planes, "yuv420p", "libx264", options)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", MATRICES)
def test_sdr_bars(tmp_path, matrix, full):
    expected = bars_video(tmp_path / "bars.mkv", 8, matrix, full, color_trc=1, color_primaries=1)
    clip = open_clip(tmp_path / "bars.mkv")
    assert (clip.curve, clip.notes) == ("bt1886", ())
    np.testing.assert_allclose(clip[0][8:9, 8::16], 255 * expected, atol=0.501)


@pytest.mark.parametrize(("bits", "full"), [(10, False), (10, True), (12, False)])
@pytest.mark.parametrize(("tag", "eotf"), [(16, "ITU-R BT.2100 PQ"), (18, "ITU-R BT.2100 HLG")])
def test_hdr_bars(tmp_path, tag, eotf, bits, full):
    signal = bars_video(tmp_path / "bars.mkv", bits, 9, full, color_trc=tag, color_primaries=9)
    expected = colour.RGB_to_RGB(colour.eotf(signal, eotf), "ITU-R BT.2020", "ITU-R BT.709", None)
    clip = open_clip(tmp_path / "bars.mkv")
    assert clip.absolute
    np.testing.assert_allclose(clip[0][8:9, 8::16], expected, rtol=1e-3, atol=0.02)


def test_deep_video_without_a_transfer_tag_names_the_option(tmp_path):
    bars_video(tmp_path / "bars.mkv", 10, 9, False)
    with pytest.raises(InputError, match=r"bars\.mkv.*--transfer"):
        open_clip(tmp_path / "bars.mkv")
    assert open_clip(tmp_path / "bars.mkv", transfer="pq").absolute


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_any_frame_of_a_video_in_any_order(tmp_path, name):
    clip = open_clip(numbered_video(tmp_path / name))
    order = [*range(40), *np.random.default_rng(0).integers(40, size=60)]
    assert (len(clip), clip.fps) == (40, 25)
    assert [round((clip[i].mean() * 219 / 255 - 4) / 5) for i in order] == order


def test_looking_ahead_does_not_decode_a_video_again_and_again(tmp_path, monkeypatch):
    clip, decoded = open_clip(numbered_video(tmp_path / "clip.mp4", {"g": "100", "sc_threshold": "0"})), []
    monkeypatch.setattr(video, "next", lambda *a: decoded.append(1) or next(*a), raising=False)
    for index in range(30):
        assert clip[index].mean() < clip[index + 10].mean()
    assert len(decoded) <= 2 * 40


def test_rotated_video_is_upright(tmp_path):
    picture = np.zeros((16, 32, 3), np.uint8)
    picture[:8, :8] = 255
    with av.open(str(tmp_path / "turned.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=32, height=16)
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)) + stream.encode())
    clip = open_clip(tmp_path / "turned.mp4")
    assert clip.shape == (1, 32, 16)
    assert clip[0][-4, 4, 0] > 200


def test_first_frames_of_real_videos(shared):
    for name, *expected in pd.read_csv(shared / "expected/video_first_frame.csv").to_numpy():
        frame = open_clip(next(shared.glob(f"data/**/{name}")))[0]
        assert frame.mean((0, 1), np.float64) == pytest.approx(expected, rel=0.015), name


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e6]))
def test_exr_round_trip_of_any_view(tmp_path_factory, height, width, scale):
    path = tmp_path_factory.mktemp("exr") / "picture.EXR"
    view = (lamp_video()[0] * np.float32(scale)).transpose(1, 0, 2)[::-1][:height, :width]
    write_exr(path, view)
    np.testing.assert_array_equal(open_clip(path)[0], view)


def test_exr_chromaticities_apply_unless_others_are_stated(tmp_path):
    pixels, space = lamp_video()[0], colour.RGB_COLOURSPACES["ITU-R BT.2020"]
    header = {"chromaticities": tuple(map(float, (*space.primaries.ravel(), *space.whitepoint)))}
    OpenEXR.File(header, {"RGB": pixels}).write(str(tmp_path / "wide.exr"))
    expected = colour.RGB_to_RGB(pixels, space, "ITU-R BT.709", None)
    np.testing.assert_allclose(open_clip(tmp_path / "wide.exr")[0], expected, atol=1e-4)
    np.testing.assert_array_equal(open_clip(tmp_path / "wide.exr", primaries="rec709")[0], pixels)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("exr_chromaticities/XYZ.exr", [0.3653, 0.2778, 0.1153]),
        ("exr_chromaticities/Rec709_YC.exr", [0.3660, 0.2777, 0.1149]),
        ("radiance/image1.hdr", [0.4535, 0.4487, 0.4147]),
        ("radiance/old-rle.hdr", [0.1874, 0.2500, 0.3126]),
    ],
)
def test_public_samples(shared, name, mean):
    assert open_clip(shared / "data/formats" / name)[0].mean((0, 1), np.float64) == pytest.approx(
        mean, abs=2e-4
    )


def test_exr_display_window(shared):
    whole, cut, framed, apart = (
        open_clip(shared / f"data/formats/exr_display_window/t{n:02d}.exr")[0] for n in (1, 2, 7, 9)
    )
    np.testing.assert_array_equal(cut[:-1, :-1], whole[1:, 1:])
    np.testing.assert_array_equal(framed[40:340, 40:440], whole)
    assert (framed.shape, apart.shape, apart.any()) == ((371, 481, 3), (300, 200, 3), False)


def test_radiance_exposure_lines_divide(tmp_path):
    header = b"#?RADIANCE\n#?RADIANCE\nEXPOSURE=2\nEXPOSURE= 4.0\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n"
    (tmp_path / "two.hdr").write_bytes(header + bytes([128, 0, 0, 132, 0, 64, 128, 133]))
    assert open_clip(tmp_path / "two.hdr")[0].tolist() == [[[1, 0, 0]], [[0, 1, 2]]]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_png_modes(tmp_path, mode):
    Image.new("RGB", (5, 3), "red").convert(mode).save(tmp_path / "red.png")
    assert open_clip(tmp_path / "red.png")[0].tolist() == [[[76] * 3 if mode == "L" else [255, 0, 0]] * 5] * 3


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / name, exif=exif)
    clip = open_clip(tmp_path / name)
    assert (clip.shape, clip[0].shape) == ((1, 8, 4), (8, 4, 3))


def test_deep_png_keeps_every_bit(tmp_path):
    codes = np.array([[40000, 40001]], np.uint16)
    Image.fromarray(codes).save(tmp_path / "deep.png")
    with pytest.raises(InputError, match="--transfer"):
        open_clip(tmp_path / "deep.png")
    light = open_clip(tmp_path / "deep.png", transfer="pq")[0][..., 1]
    np.testing.assert_allclose(light, colour.models.eotf_ST2084(codes / 65535), rtol=1e-4)
    assert light[0, 1] > light[0, 0]


def test_frames_play_in_natural_order_without_litter(tmp_path):
    frames = lamp_video(frames=12)
    folder = write_frames(tmp_path / "été 2", frames, first=1)
    for litter in ("._f1.exr", ".DS_Store", "Thumbs.db", "notes.txt"):
        (folder / litter).write_bytes(b"?")
    np.testing.assert_array_equal(list(open_clip(folder)), frames)


@pytest.mark.parametrize(
    ("name", "height", "cause"),
    [
        ("f7.exr", 37, "gap"),
        ("f05.exr", 37, "duplicate"),
        ("g6.exr", 37, "one sequence"),
        ("f6.exr", 30, "size"),
    ],
)
def test_broken_sequences_are_refused(tmp_path, name, height, cause):
    folder = write_frames(tmp_path / "clip", lamp_video())
    write_exr(folder / name, lamp_video()[0, :height])
    with pytest.raises(InputError, match=cause) as refusal:
        open_clip(folder)
    assert name in str(refusal.value)


@pytest.mark.parametrize("kept", [0, 0.05, 0.6, 0.9])
@pytest.mark.parametrize("name", ["a.exr", "a.hdr", "a.png", "a.jpg", "a.mp4", "a.mkv", "streaming.mp4"])
def test_truncated_files_are_refused(tmp_path, capfd, name, kept):
    path, picture = tmp_path / name, lamp_video(height=100)[0]
    if name == "a.exr":
        write_exr(path, picture)
    elif name == "a.hdr":
        path.write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 50 +X 4\n" + bytes([9, 9, 9, 128]) * 200)
    elif name in ("a.png", "a.jpg"):
        Image.fromarray((picture * 99).astype(np.uint8)).save(path)
    elif name == "streaming.mp4":
        with (
            av.open(str(numbered_video(tmp_path / "plain.mp4"))) as source,
            av.open(str(path), "w", options={"movflags": "faststart"}) as copy,
        ):
            stream = copy.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux() if packet.size):
                packet.stream = stream
                copy.mux(packet)
    else:
        numbered_video(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=name):
        list(open_clip(path))
    assert not capfd.readouterr().out


def test_huge_pictures_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.hdr").write_bytes(b"#?RADIANCE\n\n-Y 100000 +X 100000\n")
    write_exr(tmp_path / "huge.exr", np.ones((1, 1, 3)))
    data = (tmp_path / "huge.exr").read_bytes()
    window = data.index(b"displayWindow\0box2i\0") + 32
    (tmp_path / "huge.exr").write_bytes(data[:window] + struct.pack("<2i", 99999, 99999) + data[window + 8 :])
    for name in ("huge.hdr", "huge.exr"):
        with pytest.raises(InputError, match="limit"):
            open_clip(tmp_path / name)


def test_a_file_with_sound_alone_is_refused(tmp_path):
    with av.open(str(tmp_path / "sound.mkv"), "w") as container:
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        silence.sample_rate = 8000
        container.mux(container.add_stream("pcm_s16le", 8000, layout="mono").encode(silence))
    with pytest.raises(InputError, match=r"sound\.mkv: has no video"):
        open_clip(tmp_path / "sound.mkv")


def test_a_playlist_named_like_a_video_is_not_followed(tmp_path):
    numbered_video(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match=r"list\.mp4"):
        open_clip(tmp_path / "list.mp4")
