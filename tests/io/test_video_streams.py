"""Videos that were cut, joined, remuxed or cropped by their container."""

import os
import pickle
import struct
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from material import numbered_video

from hdrbench import InputError, open_clip

X265 = "-c:v libx265 -x265-params log-level=none:keyint=8:open-gop=1:scenecut=0:b-adapt=0"
X264 = "-c:v libx264 -g 8 -bf 2 -b_strategy 0 -sc_threshold 0"


@pytest.fixture
def moving(ffmpeg):
    """Encodes 40 frames that differ and that need B-frames."""

    def encode(how):
        ffmpeg(f"-f lavfi -i testsrc2=s=64x64:d=1.6 -pix_fmt yuv420p -color_range tv {how}")
        return how.split()[-1]

    return encode


def assert_frames_are_ffmpegs(ffmpeg, path):
    """In order, and then in any order."""
    raw = ffmpeg(f"-v quiet -i {path} -fps_mode passthrough -vf extractplanes=y -f rawvideo -")
    clip, expected = open_clip(path), np.frombuffer(raw, "u1").reshape(-1, 64, 64)
    assert len(clip) == len(expected)
    assert (np.diff(clip.times) > 0).all()
    for index in [*range(len(clip)), *np.random.default_rng(0).integers(len(clip), size=15)]:
        errors = abs(expected - (16 + clip[index] @ [0.299, 0.587, 0.114] * 219 / 255)).mean((1, 2))
        assert errors[index] == errors.min()
    return clip


@pytest.mark.parametrize(
    "how",
    [
        f"{X264} a.avi",
        "-c:v mpeg4 -g 8 -bf 2 a.avi",
        f"{X264} -flags +ildct a.mts",
        "-c:v libx264 -g 8 -bf 0 -intra-refresh 1 a.mp4",
        f"{X264} -movflags frag_keyframe+empty_moov a.mp4",
    ],
)
@pytest.mark.slow
def test_every_frame_comes_once_and_in_order(ffmpeg, moving, how):
    clip = assert_frames_are_ffmpegs(ffmpeg, moving(how))
    assert (len(clip), clip.fps) == (40, 25)


def test_a_raw_stream_that_was_remuxed_has_its_stamps_in_decoding_order(ffmpeg, moving):
    ffmpeg(f"-i {moving(f'{X264} raw.h264')} -c copy a.mp4")
    assert open_clip("a.mp4").fps == pytest.approx(25)
    assert_frames_are_ffmpegs(ffmpeg, "a.mp4")


@pytest.mark.parametrize(
    ("codec", "cut"),
    [
        (X264, "-copyinkf"),
        (f"{X264} -x264-params open-gop=1", ""),
        (X265, ""),
        ("-c:v mpeg2video -g 9 -bf 2", ""),
    ],
)
@pytest.mark.slow
def test_a_stream_that_was_cut_without_encoding_starts_at_its_first_whole_frame(ffmpeg, moving, codec, cut):
    ffmpeg(f"-i {moving(f'{codec} whole.ts')} -ss 0.1 -c copy {cut} cut.ts")
    clip = assert_frames_are_ffmpegs(ffmpeg, "cut.ts")
    packets = len(ffmpeg("-v quiet -show_entries packet=size -of csv=p=0 cut.ts", "ffprobe").split())
    assert packets > len(clip)
    assert f"its first {packets - len(clip)} frame(s) cannot be decoded" in clip.notes[-1]


def test_joined_transport_streams_play_one_after_the_other(ffmpeg, moving):
    Path("joined.ts").write_bytes(2 * Path(moving(f"{X264} part.ts")).read_bytes())
    clip = assert_frames_are_ffmpegs(ffmpeg, "joined.ts")
    assert (len(clip), clip.fps) == (80, 25)
    assert "1 of its timestamps" in clip.notes[-1]


@pytest.mark.parametrize(
    "how",
    [
        f"{X264} a.ts",
        f"{X265} a.m2ts",
        "a.y4m",
        f"{X264} a.avi",
        "-c:v mjpeg a.avi",
        "-output_ts_offset 3600 a.mkv",
        "-movflags frag_keyframe+empty_moov -g 8 a.mp4",
    ],
)
def test_a_file_that_shows_that_it_was_cut_off_is_refused(moving, how):
    path = Path(moving(how))
    whole = path.read_bytes()
    assert len(open_clip(path)) == 40
    for share in (0.6, 0.75, 0.97):
        path.write_bytes(whole[: int(len(whole) * share) | 1])
        with pytest.raises(InputError, match="cut off"):
            open_clip(path)


@pytest.mark.parametrize("codec", [X264, X265])
def test_a_transport_stream_cut_between_its_packets_is_refused(moving, codec):
    whole = Path(moving(f"{codec} -qp 1 whole.ts")).read_bytes()
    starts = [at for at in range(0, len(whole), 188) if whole[at + 1 : at + 3] == b"\x41\x00"]
    long = [start for start, end in pairwise(starts) if end - start > 4 * 188]
    assert len(long) > 4
    for start in long[-5:]:
        Path("a.ts").write_bytes(whole[:start])
        open_clip("a.ts")
        Path("a.ts").write_bytes(whole[: start + 2 * 188])
        with pytest.raises(InputError, match="cut off"):
            open_clip("a.ts")


def with_box(source, kind, payload):
    """A copy of an H.264 file whose header comes last, with one more box in its sample entry."""
    data, box = bytearray(Path(source).read_bytes()), (8 + len(payload)).to_bytes(4) + kind + payload
    movie = data.rindex(b"moov")
    for enclosing in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(enclosing, movie) - 4
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(box)).to_bytes(4)
    at = data.index(b"avcC", movie) - 4
    Path("boxed.mov").write_bytes(data[:at] + box + data[at:])
    return "boxed.mov"


def test_the_container_crops_before_it_turns(ffmpeg, moving):
    ffmpeg(f"-i {moving('-frames:v 1 flat.mov')} -c copy -metadata:s:v rotate=90 whole.mov")
    # A clean aperture of 40×20, whose centre is 4 pixels right of the picture's and 2 above it.
    cropped = with_box("whole.mov", b"clap", struct.pack(">8i", 40, 1, 20, 1, 4, 1, -2, 1))
    np.testing.assert_array_equal(open_clip(cropped)[0], np.rot90(open_clip("flat.mov")[0][20:40, 16:56]))


def test_the_containers_icc_profile_is_read():
    profile = imagecodecs.cms_profile("srgb")
    assert open_clip(with_box(numbered_video("a.mp4"), b"colr", b"prof" + profile)).curve == "srgb"


def test_dolby_vision_without_a_compatible_layer_is_refused_by_name():
    profile_5 = bytes([1, 0, 5 << 1, 0b101]) + bytes(20)
    with pytest.raises(InputError, match="Dolby Vision profile 5"):
        open_clip(with_box(numbered_video("a.mp4"), b"dvcC", profile_5))


@pytest.mark.parametrize(
    ("name", "shape", "lost"),
    [
        ("clap.mov", (3, 48, 96), 0),
        ("hevc.ts", (38, 64, 96), 1),
        ("h264_mid_gop.ts", (26, 64, 96), 9),
        ("h264.avi", (50, 64, 96), 0),
    ],
)
def test_the_shared_faults(shared, name, shape, lost):
    clip = open_clip(shared / "faults/streams" / name)
    assert np.shape(list(clip)) == (*shape, 3)
    assert (f"first {lost} frame(s)" in clip.notes[-1]) == bool(lost)


def test_a_pickled_video_holds_no_frames_and_reads_from_any_folder(tmp_path, monkeypatch):
    clip = open_clip(numbered_video("a.mp4")).remembering().reading_ahead()
    expected, stored = clip[17], pickle.dumps(clip)
    monkeypatch.chdir(tmp_path.parent)
    assert len(stored) < 3 * expected.nbytes
    np.testing.assert_array_equal(pickle.loads(stored)[17], expected)


@pytest.mark.slow
def test_video_is_read_where_no_cache_can_be_written():
    """Numba is left one place for its cache, which is not a folder, since root can write anywhere."""
    Path("file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "file/cache"}
    program = f"import hdrbench; print(hdrbench.open_clip('{numbered_video('a.mp4')}')[0].shape)"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | nowhere, text=True)
    assert printed.strip() == "(32, 32, 3)"
