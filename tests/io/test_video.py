from pathlib import Path

import av
import colour
import numpy as np
import pandas as pd
import pytest
from material import numbered_video, write_video

from hdrbench import InputError, open_clip
from hdrbench.io import ycbcr
from hdrbench.io.video import opening

BARS = np.array(
    [[[0.75, 0, 0], [0, 0.75, 0], [0, 0, 0.75], [0.75, 0.75, 0], [0.3, 0.5, 0.6], [0.6, 0.6, 0.6]]]
)
MATRICES = {1: "ITU-R BT.709", 6: "ITU-R BT.601", 9: "ITU-R BT.2020"}


def number_of(frame):
    return round((frame.mean() * 219 / 255 - 4) / 5)


@pytest.fixture
def decoded(monkeypatch):
    """The packet numbers of all frames that clips decode."""
    numbers, plain = [], opening.numbered_frames

    def counting(*arguments):
        for number, frame in plain(*arguments):
            numbers.append(number)
            yield number, frame

    monkeypatch.setattr(opening, "numbered_frames", counting)
    return numbers


def bars_video(path, bits, matrix, full, **tags):
    weights = colour.WEIGHTS_YCBCR[MATRICES[matrix]]
    codes = colour.RGB_to_YCbCr(BARS, weights, out_bits=bits, out_legal=not full, out_int=True)
    planes = np.kron(codes, np.ones((16, 16, 1))).transpose(2, 0, 1)
    pixel_format = "yuv420p" if bits == 8 else f"yuv420p{bits}le"
    frame = [planes[0], planes[1, ::2, ::2], planes[2, ::2, ::2]]
    write_video(path, [frame], pixel_format, colorspace=matrix, color_range=1 + full, **tags)
    return colour.YCbCr_to_RGB(codes, weights, in_bits=bits, in_legal=not full, in_int=True).clip(0, 1)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", MATRICES)
def test_sdr_bars(tmp_path, matrix, full, bits):
    expected = bars_video(tmp_path / "bars.mkv", bits, matrix, full, color_trc=1, color_primaries=1)
    clip = open_clip(tmp_path / "bars.mkv")
    assert (clip.curve, clip.notes, clip.exact is not None) == ("bt1886", (), bits > 8)
    np.testing.assert_allclose(clip.light(0)[8:9, 8::16] ** (1 / 2.4), expected, atol=0.501 / 2**bits * 1.01)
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
    assert [number_of(clip[i]) for i in order] == order


def test_looking_ahead_does_not_decode_a_video_again_and_again(tmp_path, decoded):
    clip = open_clip(numbered_video(tmp_path / "clip.mp4", {"g": "100", "sc_threshold": "0"}))
    for index in range(30):
        assert clip[index].mean() < clip[index + 10].mean()
    assert 0 < len(decoded) <= 2 * 40


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_video_is_upright(degrees, mirrored):
    picture = np.zeros((16, 32, 3), np.uint8)
    picture[:8, :8] = 255
    with av.open("turned.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=32, height=16)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)) + stream.encode())
    clip, expected = open_clip("turned.mp4"), np.rot90(picture, degrees // 90)[:, :: -1 if mirrored else 1]
    assert clip.shape == (1, *expected.shape[:2])
    np.testing.assert_array_equal(clip[0] > 128, expected > 128)


def test_a_variable_rate_gives_every_frame_once_with_its_time(ffmpeg):
    ffmpeg(f"-i {numbered_video('even.mp4')} -vf setpts=N*N/25/TB -fps_mode passthrough -crf 5 uneven.mp4")
    clip = open_clip("uneven.mp4")
    assert [number_of(frame) for frame in clip] == list(range(40))
    np.testing.assert_allclose(clip.times, np.arange(40) ** 2 / 25)


@pytest.mark.parametrize(
    "how",
    [
        "-c:v libx264 -g 8 -bf 2 -crf 5 a.ts",
        "-c:v libx264 -g 8 -bf 2 -crf 5 a.mts",
        "-c:v libx264 -g 8 -bf 2 -crf 5 a.avi",
        "-c:v mpeg4 -g 8 -bf 2 -q:v 1 a.avi",
        "-c:v mjpeg -q:v 1 a.avi",
        "-c:v libx265 -x265-params keyint=8:open-gop=1:log-level=none -crf 5 a.mp4",
        "-c:v libvpx-vp9 -g 8 -lossless 1 a.webm",
        "-c:v prores_ks -vf setparams=color_trc=bt709 a.mov",
        "-c:v png a.mov",
        "-pix_fmt yuv411p -c:v ffv1 a.mkv",
        "a.y4m",
    ],
)
@pytest.mark.slow
def test_other_containers_and_codecs(ffmpeg, how):
    ffmpeg(f"-i {numbered_video('plain.mp4')} {how}")
    clip, order = open_clip(how.split()[-1]), [*range(40), *np.random.default_rng(0).integers(40, size=30)]
    assert (len(clip), clip.fps) == (40, 25)
    assert [number_of(clip[index]) for index in order] == order


def test_a_trimmed_video_starts_at_its_cut(ffmpeg):
    ffmpeg(f"-ss 0.2 -i {numbered_video('whole.mp4')} -c copy cut.mp4")
    assert [number_of(frame) for frame in open_clip("cut.mp4")] == list(range(5, 40))


@pytest.mark.parametrize("name", ["two.mp4", "two.mkv"])
@pytest.mark.parametrize("order", ["-map 0 -map 1", "-map 1 -map 0"])
@pytest.mark.slow
def test_the_main_stream_is_read(ffmpeg, name, order):
    ffmpeg(f"-i {numbered_video('main.mp4')} -f lavfi -i color=red:16x16:d=1.6 {order} {name}")
    clip = open_clip(name)
    assert clip.shape == (40, 32, 32)
    assert "video streams" in clip.notes[-1]


def test_untagged_video_states_its_defaults():
    expected = bars_video("bars.mkv", 8, 6, False)
    frame = next(av.open("bars.mkv").decode())
    planes = [
        rows[:, : plane.width] for rows, plane in zip(ycbcr.padded_planes(frame), frame.planes, strict=True)
    ]
    clip = open_clip(write_video("untagged.mkv", [planes], "yuv420p"))
    np.testing.assert_allclose(clip[0][8:9, 8::16], 255 * expected, atol=0.501)
    assert [note.split()[-1] for note in clip.notes] == ["gamma2.2", "BT.601"]


def test_wide_gamut_sdr_is_converted():
    signal = bars_video("bars.mkv", 10, 9, False, color_trc=1, color_primaries=9)
    expected = colour.RGB_to_RGB(signal**2.4, "ITU-R BT.2020", "ITU-R BT.709", None).clip(0, 1) ** (1 / 2.4)
    clip = open_clip("bars.mkv")
    np.testing.assert_allclose(clip[0][8:9, 8::16], 255 * expected, atol=0.6)
    wide = colour.RGB_to_RGB(signal**2.4, "ITU-R BT.2020", "ITU-R BT.709", None)
    np.testing.assert_allclose(clip.light(0)[8:9, 8::16], wide, atol=1e-4)


def test_scattered_frames_are_reached_from_their_key_frames(decoded):
    clip = open_clip(numbered_video("clip.mp4"))
    assert [number_of(clip[index]) for index in (39, 17, 33, 9, 25)] == [39, 17, 33, 9, 25]
    assert 0 < len(decoded) <= 5 * 8


@pytest.mark.slow
def test_first_frames_of_real_videos(shared):
    for name, *expected in pd.read_csv(shared / "expected/video_first_frame.csv").to_numpy():
        frame = open_clip(next(shared.glob(f"data/**/{name}")))[0]
        assert frame.mean((0, 1), np.float64) == pytest.approx(expected, rel=0.015), name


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


def test_tags_that_are_not_utf8_do_no_harm(ffmpeg):
    ffmpeg("-f lavfi -i testsrc=d=0.2:s=64x64 -metadata title=cafe -metadata:s:v title=cafe a.mkv")
    Path("a.mkv").write_bytes(Path("a.mkv").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert open_clip("a.mkv")[0].shape == (64, 64, 3)
