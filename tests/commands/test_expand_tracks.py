"""What `expand` carries over from a video beside its pictures, for the whole and for a part."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import numbered_video

import hdrbench
from hdrbench import open_clip
from hdrbench.io.video.video_tags import advanced_timecode

SUBTITLES = "1\n00:00:00,200 --> 00:00:00,600\nCafé <b>one</b>\n\n2\n00:00:01,000 --> 00:00:01,400\ntwo\n"
CHAPTER = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n"
TAGS = {"title": "Été", "creation_time": "2020-05-05T10:00:00.000000Z", "location": "+48.8500+002.2900/"}


@pytest.fixture
def probe(ffmpeg):
    what = "-of json -show_streams -show_format -show_chapters"
    return lambda path: json.loads(ffmpeg(f"{what} {path}", "ffprobe"))


@pytest.fixture
def film(ffmpeg):
    """Makes a video with sound, subtitles, chapters, tags and a timecode."""
    tags = "".join(f"{key}={value}\n" for key, value in TAGS.items())
    chapters = CHAPTER.format(0, 800, "Dawn") + CHAPTER.format(800, 1600, "Dusk")
    Path("tags.txt").write_text(f";FFMETADATA1\n{tags}{chapters}", "utf-8")
    Path("text.srt").write_text(SUBTITLES, "utf-8")

    def make(how):
        inputs = (
            f"-i {numbered_video('plain.mp4')} -f lavfi -i sine=440:d=0.6,adelay=1000 -i text.srt -i tags.txt"
        )
        options = "-map_metadata 3 -timecode 01:00:00:00 -metadata:s:s language=fra -c:v copy"
        ffmpeg(f"{inputs} {options} {how}")
        return how.split()[-1]

    return make


def expand(source, out, **options):
    return hdrbench.expand(source, out, "linear", preset="ultrafast", **options)


def chapters(facts):
    return [(float(c["start_time"]), float(c["end_time"]), c["tags"]["title"]) for c in facts["chapters"]]


@pytest.mark.parametrize(
    ("how", "out"),
    [
        ("-c:s mov_text in.mov", "out.mp4"),
        ("-c:s mov_text in.mp4", "out.mov"),
        ("-c:s srt -c:a flac in.mkv", "out.mp4"),
        ("-c:s ass -c:a flac in.mkv", "out.mov"),
    ],
)
@pytest.mark.slow
def test_subtitles_chapters_tags_and_timecode_are_kept(ffmpeg, probe, film, capfd, how, out):
    expand(film(how), out)
    facts = probe(out)
    assert TAGS.items() <= facts["format"]["tags"].items()
    assert facts["streams"][0]["tags"]["timecode"] == "01:00:00:00"
    assert chapters(facts) == [(0, 0.8, "Dawn"), (0.8, 1.6, "Dusk")]
    assert facts["streams"][2]["tags"]["language"] == "fra"
    assert ffmpeg(f"-i {out} -f srt -").decode().split() == SUBTITLES.split()
    assert "cannot" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("how", "start"), [("-c:s mov_text in.mp4", 12), ("-c:a libvorbis -c:s srt in.mkv", "0:00.48")]
)
def test_a_part_has_its_own_sound_subtitles_chapters_and_timecode(ffmpeg, probe, film, capfd, how, start):
    source = film(how)
    part, facts = expand(source, "out.mp4", start=start, frames=20, crf=0), probe("out.mp4")
    expected = [203 * open_clip(source).light(index).mean() for index in range(12, 32)]
    np.testing.assert_allclose([frame.mean() for frame in part], expected, rtol=0.01)
    assert (part.times[0], float(facts["format"]["duration"])) == (0, pytest.approx(0.8, abs=0.05))
    assert "only frames 12–31 of 0–39" in capfd.readouterr().err
    assert facts["streams"][0]["tags"]["timecode"] == "01:00:00:12"
    np.testing.assert_allclose([times[:2] for times in chapters(facts)], [(0, 0.32), (0.32, 0.8)], atol=0.03)
    shown = [line.split(b",")[0] for line in ffmpeg("-i out.mp4 -f srt -").splitlines() if b"-->" in line]
    assert len(shown) == 2
    sound = np.frombuffer(ffmpeg("-i out.mp4 -ac 1 -ar 8000 -f f32le -"), "<f4")
    assert (abs(sound) > 0.01).argmax() / 8000 == pytest.approx(0.52, abs=0.03)


def test_a_part_of_a_video_keeps_its_frame_numbers_as_exr():
    hdrbench.expand(numbered_video("in.mp4"), "out", "linear", start="1.5s", frames=5)
    assert sorted(path.stem for path in Path("out").glob("*.exr")) == ["000038", "000039"]


def test_a_phones_own_tags_are_kept(ffmpeg, probe):
    tags = {"com.apple.quicktime.location.ISO6709": "+48.85+002.29/", "com.apple.quicktime.make": "Phone"}
    stated = " ".join(f"-metadata {key}={value}" for key, value in tags.items())
    ffmpeg(f"-i {numbered_video('plain.mp4')} -c copy -movflags use_metadata_tags {stated} in.mov")
    expand("in.mov", "out.mp4", frames=2)
    assert tags.items() <= probe("out.mp4")["format"]["tags"].items()


def test_a_title_that_is_not_utf8_does_no_harm(ffmpeg):
    ffmpeg(f"-i {numbered_video('plain.mp4')} -c copy -metadata title=cafe in.mkv")
    Path("in.mkv").write_bytes(Path("in.mkv").read_bytes().replace(b"cafe", b"caf\xe9"))
    expand("in.mkv", "out.mp4", frames=1)
    assert b"caf" in Path("out.mp4").read_bytes()


def test_what_the_output_cannot_hold_is_named(ffmpeg, capfd):
    Path("font.ttf").write_bytes(b"font")
    ffmpeg(
        f"-i {numbered_video('plain.mp4')} -c copy -attach font.ttf -metadata:s:t mimetype=font/ttf in.mkv"
    )
    expand("in.mkv", "out.mp4", frames=2)
    assert "attachment stream 1" in capfd.readouterr().err


@pytest.mark.parametrize("sound", ["", "-f lavfi -i sine=d=1.6 -c:a aac"])
@pytest.mark.slow
def test_a_clock_that_starts_late_starts_at_0(ffmpeg, probe, sound):
    ffmpeg(f"-i {numbered_video('plain.mp4')} {sound} -output_ts_offset 3600 in.mkv")
    expand("in.mkv", "out.mp4")
    assert float(probe("out.mp4")["format"]["duration"]) == pytest.approx(1.6, abs=0.05)


@pytest.mark.slow
def test_joined_transport_streams_keep_all_their_sound(ffmpeg, probe):
    ffmpeg(f"-i {numbered_video('plain.mp4')} -f lavfi -i sine=d=1.6 -c:v libx264 -c:a aac part.ts")
    Path("in.ts").write_bytes(2 * Path("part.ts").read_bytes())
    expand("in.ts", "out.mp4")
    assert [float(s["duration"]) for s in probe("out.mp4")["streams"]] == pytest.approx([3.2, 3.2], abs=0.1)


@pytest.mark.parametrize(
    ("how", "out", "order"),
    [
        ("setfield=tff -flags +ildct -c:v libx264 in.ts", "out.mp4", "tt"),
        ("setfield=bff -flags +ildct -c:v libx264 in.mp4", "out.mov", "bb"),
        ("setfield=bff -s 720x576 -c:v dvvideo in.avi", "out.mp4", "bb"),
        ("setfield=tff in.y4m", "out.mp4", "tt"),
    ],
)
@pytest.mark.slow
def test_interlaced_video_keeps_its_field_order(ffmpeg, probe, how, out, order):
    ffmpeg(f"-f lavfi -i testsrc2=s=64x64:d=0.08 -vf {how}")
    assert "interlaced" in expand(how.split()[-1], out).notes[-1]
    assert probe(out)["streams"][0]["field_order"] == order


@given(st.integers(0, 40000), st.integers(0, 40000))
def test_drop_frame_timecode_counts_as_the_standard_says(first, more):
    def label(count):
        """Ten minutes have 17982 frames: 1800 in the first, and 1798 in each of the others."""
        tens, rest = divmod(count, 17982)
        minute, number = (0, rest) if rest < 1800 else (1 + (rest - 1800) // 1798, 2 + (rest - 1800) % 1798)
        return f"00:{10 * tens + minute:02}:{number // 30:02};{number % 30:02}"

    assert advanced_timecode(label(first), more, 30000 / 1001) == label(first + more)


def test_the_shared_fault(shared, probe):
    expand(shared / "faults/streams/metadata.mov", "out.mp4")
    facts = probe("out.mp4")
    tags = facts["format"]["tags"]
    assert (tags["title"], tags["creation_time"][:10], tags["location"][:6]) == (
        "Holiday",
        "2020-05-05",
        "+48.85",
    )
    assert [stream["codec_type"] for stream in facts["streams"]] == ["video", "subtitle", "data"]
    assert facts["streams"][0]["tags"]["timecode"] == "01:00:00:00"
