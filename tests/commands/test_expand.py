import json
import signal
import struct
import subprocess
import sys
import time
import weakref
from pathlib import Path

import av
import colour
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, numbered_video, sdr_codes, write_pngs, write_video
from PIL import Image

import hdrbench
from hdrbench import Clip, open_clip
from hdrbench.io import write_exr
from hdrbench.io.video.light_levels import LightLevels

CORNERS = np.array(list(np.ndindex(2, 2, 2)))
BARS = np.uint8([np.concatenate([255 * CORNERS, 191 * CORNERS])])
BAR_PICTURE = BARS.repeat(16, 0).repeat(16, 1)
QUICK = {"preset": "ultrafast"}


@pytest.fixture
def probe(ffmpeg):
    return lambda path, what="streams": json.loads(ffmpeg(f"-of json -show_{what} {path}", "ffprobe"))[what]


def in_rec2020(light):
    return colour.RGB_to_RGB(light, "ITU-R BT.709", "ITU-R BT.2020", None)


@pytest.mark.parametrize(("transfer", "tag"), [("pq", "smpte2084"), ("hlg", "arib-std-b67")])
@pytest.mark.parametrize("name", ["bars.mp4", "bars.MOV"])
@pytest.mark.slow
def test_saturated_bars_come_back_within_one_code(ffmpeg, probe, name, transfer, tag):
    hdrbench.expand(Clip.of([BAR_PICTURE]), name, "linear", transfer=transfer, crf=0)
    (stream,) = probe(name)
    keys = "codec_tag_string profile pix_fmt color_space color_primaries color_range color_transfer"
    assert [stream[key] for key in keys.split()] == [
        "hvc1",
        "Main 10",
        "yuv420p10le",
        "bt2020nc",
        "bt2020",
        "tv",
        tag,
    ]

    light = in_rec2020(203 * (BARS[0] / 255) ** 2.2)
    with np.errstate(all="ignore"):
        expected = np.nan_to_num(colour.eotf_inverse(light, f"ITU-R BT.2100 {transfer.upper()}"))
    weights = colour.WEIGHTS_YCBCR["ITU-R BT.2020"]
    codes = np.frombuffer(ffmpeg(f"-i {name} -f rawvideo -"), "<u2")
    luma, chroma = codes[:4096].reshape(16, 256)[8, 8::16], codes[4096:].reshape(2, 8, 128)[:, 4, 4::8]
    exact = colour.RGB_to_YCbCr(expected, weights, out_bits=10, out_legal=True) * 1023
    np.testing.assert_allclose(np.stack([luma, *chroma], 1), exact, atol=0.52)
    # By its tags alone. Half a code each of luma and chroma can add up to 1.42 of blue.
    planes = np.frombuffer(ffmpeg(f"-i {name} -vf zscale,format=gbrpf32le -f rawvideo -"), "<f4")
    np.testing.assert_allclose(
        876 * planes.reshape(3, 16, 256)[[2, 0, 1], 8, 8::16].T, 876 * expected, atol=1.42
    )


def test_light_levels_are_measured_and_in_every_key_frame(probe):
    frames = np.zeros((260, 16, 32, 3), np.uint8)
    frames[3, :4], frames[200, :, :, 0] = 255, 255
    hdrbench.expand(Clip.of(frames), "a.mp4", "boost", overrides={"boost.level": 8}, **QUICK)
    keys = [frame for frame in probe("a.mp4", "frames") if frame["key_frame"]]
    assert len(keys) > 1
    for frame in keys:
        display, levels = frame["side_data_list"]
        assert (levels["max_content"], levels["max_average"]) == (1624, np.ceil(1624 * 0.6274))
        assert (display["max_luminance"], display["min_luminance"]) == ("40000000/10000", "1/10000")
        assert (display["red_x"], display["green_y"], display["blue_x"]) == (
            "35400/50000",
            "39850/50000",
            "6550/50000",
        )


@given(st.sampled_from([0, 1, 3, 256, 768, 1000, 10000]), st.integers(0, 260))
def test_light_levels_never_look_like_a_start_code(max_cll, max_fall):
    _, unit = LightLevels(max_cll, max_fall).metadata(None).messages
    assert not any(bytes([0, 0, last]) in unit for last in range(3))
    assert struct.unpack(">2H", unit.replace(b"\0\0\3", b"\0\0")[4:8]) == (max_cll, max_fall)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_hdr10_has_its_boxes_and_top_left_chroma(ffmpeg, probe, name):
    codes = np.random.default_rng(0).integers(100, 200, (32, 48, 3), np.uint8)
    hdrbench.expand(Clip.of([codes]), name, "linear", crf=0, peak=600)
    (stream,) = probe(name)
    display, levels = sorted(stream["side_data_list"], key=lambda side: "max_content" in side)
    assert (stream["chroma_location"], display["max_luminance"]) == ("topleft", "6000000/10000")
    light = in_rec2020(203 * (codes / 255) ** 2.2)
    assert (levels["max_content"], levels["max_average"]) == (
        np.ceil(light.max()),
        np.ceil(light.max(-1).mean()),
    )
    assert all(box in Path(name).read_bytes() for box in (b"mdcv", b"clli"))

    signal = colour.eotf_inverse(light, "ITU-R BT.2100 PQ")
    Path("signal.raw").write_bytes(signal.transpose(2, 0, 1)[[1, 2, 0]].astype("<f4").tobytes())
    by_zimg = "zscale=m=2020_ncl:r=tv:c=topleft:f=bilinear,format=yuv420p10le"
    expected = ffmpeg(f"-f rawvideo -pix_fmt gbrpf32le -s 48x32 -i signal.raw -vf {by_zimg} -f rawvideo -")
    written = ffmpeg(f"-i {name} -f rawvideo -")
    np.testing.assert_allclose(
        *(np.frombuffer(raw, "<u2").astype(int) for raw in (written, expected)), atol=1
    )


def test_highlights_roll_off_towards_the_peak_and_keep_their_colour(cli, probe):
    Path("plugin.py").write_text("def mine(sdr):\n    return [20 * frame for frame in sdr.linearised()]")
    Path("mine.toml").write_text("entry = 'plugin.py:mine'\nscale = 'input'")
    ramp = np.arange(256)[None, :, None].repeat(16, 0)
    Image.fromarray(np.uint8(ramp * [1, 0.8, 0.5])).save("a.png")
    plain, rolled = (hdrbench.expand("a.png", f"{p}.exr", "mine.toml", peak=p)[0][0] for p in (None, 600))
    before, after = (in_rec2020(light).max(-1) for light in (plain, rolled))
    np.testing.assert_array_equal(rolled[before < 299], plain[before < 299])
    assert (np.diff(after) > 0).all()
    assert (before[-1] > 3000, 560 < after[-1] < 600) == (True, True)
    np.testing.assert_allclose(rolled[1:] / after[1:, None], plain[1:] / before[1:, None], rtol=1e-5)

    outcome = cli("expand", "a.png", "a.mp4", "--method", "mine.toml", "--peak", 600, "--crf", 0)
    assert "rolls off towards 600" in outcome.err
    assert probe("a.mp4", "frames")[0]["side_data_list"][-1]["max_content"] == np.ceil(after[-1])


@pytest.mark.parametrize("strength", [0, 0.5, 2])
def test_strength_scales_any_methods_effect_in_stops(strength):
    sdr = Clip.of([BAR_PICTURE])
    plain = 203 * sdr.linearised()[0]
    full, scaled = (hdrbench.expand(sdr, f"{s}.exr", "boost", strength=s)[0] for s in (1, strength))
    assert full.max() == 2 * plain.max()
    np.testing.assert_allclose(scaled, plain * (full / plain.clip(1e-9)) ** strength, rtol=1e-3, atol=1e-4)


def test_methods_are_asked_for_the_rendition_unless_the_user_wants_scene_light(cli):
    Path("plugin.py").write_text("def mine(sdr, job):\n    job.say(job.task)\n    return sdr.linearised()")
    Image.fromarray(BAR_PICTURE).save("a.png")
    assert "rendition" in cli("expand", "a.png", "a.exr", "--method", "plugin.py:mine").err
    outcome = cli("expand", "a.png", "b.exr", "--method", "plugin.py:mine", "--task", "unknown-camera")
    assert ("unknown-camera" in outcome.err, "rendition" in outcome.err) == (True, False)


@pytest.mark.parametrize(("out", "options"), [("a.exr", {}), ("a.mp4", {"crf": 0})])
def test_a_method_that_knows_only_8_bit_rec709_loses_neither_bits_nor_colours(out, options):
    Path("plugin.py").write_text("def mine(sdr):\n    return [3 * (codes / 255) ** 2.4 for codes in sdr]")
    Path("mine.toml").write_text("entry = 'plugin.py:mine'\nscale = 'input'")
    luma, chroma = np.tile(np.arange(400, 464), (16, 1)), np.full((8, 32), 512)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 14}
    write_video("in.mkv", [[luma, chroma - 100, chroma - 180]], "yuv420p10le", **tags)
    codes = np.stack([luma[0], np.full(64, 412), np.full(64, 332)], 1)
    weights = colour.WEIGHTS_YCBCR["ITU-R BT.2020"]
    expected = 3 * 203 * colour.YCbCr_to_RGB(codes, weights, in_bits=10, in_int=True) ** 2.4
    made = hdrbench.expand("in.mkv", out, "mine.toml", **options)[0][8]
    assert made.min() < -30
    np.testing.assert_allclose(in_rec2020(made), expected, rtol=0.02 if options else 1e-3, atol=0.05)


@pytest.mark.parametrize("source", ["in.mp4", "in.mkv"])
@pytest.mark.parametrize("out", ["out.mp4", "out.mov"])
@pytest.mark.slow
def test_sound_and_uneven_timestamps_survive(ffmpeg, probe, source, out):
    sound = (
        "-f lavfi -i sine=440:d=4 -f lavfi -i sine=880:d=4 -map 0 -map 1 -map 2 -metadata:s:a:1 language=ita"
    )
    uneven = "-vf setpts=N*N/400/TB+N/25/TB -fps_mode passthrough"
    ffmpeg(f"-i {numbered_video('even.mp4')} {sound} {uneven} -c:a aac {source}")
    hdrbench.expand(source, out, "linear", **QUICK)

    def times(path, kind):
        return [float(frame["pts_time"]) for frame in probe(path, "frames") if frame["media_type"] == kind]

    assert len(set(np.diff(times(source, "video")).round(3))) > 2
    np.testing.assert_allclose(times(out, "video"), times(source, "video"), atol=1e-3)
    assert min(times(out, "audio")) == pytest.approx(min(times(source, "audio")), abs=1e-3)
    for track in "01":
        assert ffmpeg(f"-i {out} -map 0:a:{track} -c copy -f md5 -") == ffmpeg(
            f"-i {source} -map 0:a:{track} -c copy -f md5 -"
        )
    assert probe(out)[2]["tags"]["language"] == "ita"


@pytest.mark.parametrize(
    ("how", "out"),
    [
        ("-c:a libvorbis in.mkv", "out.mp4"),
        ("-c:a libopus in.mkv", "out.mp4"),
        ("-c:a libopus in.mkv", "out.mov"),
        ("-c:a pcm_s16le -ar 8000 in.avi", "out.mp4"),
        ("-c:a pcm_s24le -ac 6 in.mov", "out.mp4"),
        ("-c:a pcm_s16le -ac 2 in.mkv", "out.mov"),
        ("-c:a mp3 in.avi", "out.mp4"),
        ("-c:a aac in.ts", "out.mp4"),
        ("-c:a ac3 in.mts", "out.mp4"),
    ],
)
@pytest.mark.slow
def test_sound_of_any_kind_stays_in_step(ffmpeg, how, out):
    ffmpeg(f"-i {numbered_video('silent.mp4')} -f lavfi -i sine=440:d=1,adelay=500 {how}")
    hdrbench.expand(how.split()[-1], out, "linear", **QUICK)

    def onset(path):
        with av.open(path) as container:
            first = next(container.decode(video=0)).time
        with av.open(path) as container:
            return next(f.time for f in container.decode(audio=0) if abs(f.to_ndarray()).max() > 0.01) - first

    samples = np.frombuffer(ffmpeg(f"-i {out} -ac 1 -ar 8000 -f f32le -"), "<f4")
    assert abs(np.fft.rfft(samples, 16000)).argmax() / 2 == 440
    assert onset(out) == pytest.approx(onset(how.split()[-1]), abs=0.1)
    assert open_clip(out).times[0] < 0.1


@pytest.mark.slow
def test_a_turned_video_with_oblong_pixels_comes_out_upright(ffmpeg, probe):
    ffmpeg("-f lavfi -i testsrc=s=96x64:d=0.2 -vf setsar=4/3 -pix_fmt yuv420p flat.mp4")
    ffmpeg("-i flat.mp4 -c copy -metadata:s:v rotate=90 turned.mp4")
    hdrbench.expand("turned.mp4", "out.mp4", "linear", crf=0)
    shown = [
        np.frombuffer(ffmpeg(f"-i {n}.mp4 -pix_fmt gray -f rawvideo -"), "u1") for n in ("turned", "out")
    ]
    assert [probe("out.mp4")[0][key] for key in ("width", "height", "sample_aspect_ratio")] == [64, 96, "3:4"]
    assert np.corrcoef(*shown)[0, 1] > 0.9


@pytest.mark.parametrize(("height", "width"), [(37, 53), (1, 1), (18, 3)])
def test_odd_sizes_are_padded_for_video_and_exact_in_exr(capfd, height, width):
    sdr = Clip.of(sdr_codes(lamp_video()[:, :height, :width, :1].repeat(3, 3)), fps=23.976)
    expected = 203 * np.array(list(sdr.linearised()))
    video, frames = hdrbench.expand(sdr, "a.mp4", "linear", crf=0), hdrbench.expand(sdr, "frames", "linear")
    np.testing.assert_allclose([frame[:height, :width] for frame in video], expected, rtol=0.01)
    np.testing.assert_allclose(list(frames), expected, rtol=1e-6)
    assert f"{width}×{height} is padded to {video.width}×{video.height}" in capfd.readouterr().err
    assert video.fps == 24000 / 1001


def test_the_curve_comes_from_the_tag_or_the_option(ffmpeg, cli):
    ffmpeg("-f lavfi -i color=gray:16x16:d=0.04 -color_trc bt709 -pix_fmt yuv420p in.mp4")
    grey = open_clip("in.mp4")[0][0, 0, 0] / 255
    for name, extra, expected in (
        ("bt1886", [], grey**2.4),
        ("srgb", ["--input-transfer", "srgb"], colour.eotf(grey, "sRGB")),
    ):
        assert name in cli("expand", "in.mp4", f"{name}.exr", "--method", "linear", "--white", 1, *extra).err
        np.testing.assert_allclose(open_clip(f"{name}.exr")[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    "body",
    [
        "return sdr.linearised().map(lambda frame: 7 * frame)",
        "return [frame / 9 for frame in sdr.linearised()]",
        "one = sdr.linearised()[0]\n    for one[:] in sdr.linearised():\n        one *= 3\n        yield one",
    ],
)
def test_an_output_of_any_scale_gets_the_inputs_white(body):
    Path("plugin.py").write_text(f"def mine(sdr):\n    {body}\n")
    folder = write_pngs("in", sdr_codes(lamp_video()), first=9)
    output = hdrbench.expand(folder, "out", "plugin.py:mine")
    np.testing.assert_allclose(list(output), 203 * np.array(list(open_clip(folder).linearised())), rtol=1e-5)
    assert Path("out/f14.exr").exists()


def test_a_plugin_is_executed_once_and_a_function_needs_no_file():
    Path("plugin.py").write_text(
        "with open('log', 'a') as log:\n    print(file=log)\nmine = lambda sdr: sdr.linearised()"
    )
    folder = write_pngs("in", sdr_codes(lamp_video()))
    assert len(hdrbench.expand(folder, "out", "plugin.py:mine", format="exr")) == 6
    assert Path("log").read_text() == "\n"
    made = hdrbench.expand("in/f0.png", "a.exr", lambda sdr: sdr.linearised())
    np.testing.assert_allclose(made[0], open_clip("out/f0.exr")[0])


def test_only_a_few_frames_are_held_however_long_the_clip():
    held, most = [], 0

    def read(_):
        nonlocal most
        frame = BAR_PICTURE.copy()
        held.append(weakref.ref(frame))
        most = max(most, sum(reference() is not None for reference in held))
        return frame

    hdrbench.expand(Clip("long", 100, 16, 256, read, "srgb"), "a.mp4", "linear", **QUICK)
    assert (len(held), most < 10) == (100, True)


@pytest.mark.parametrize("out", ["out.mp4", "out"])
def test_a_failing_method_keeps_the_earlier_file(cli, out):
    Path("plugin.py").write_text(
        "def bad(sdr):\n    for i, f in enumerate(sdr.linearised()):\n        yield f * (1 // (4 - i))"
    )
    Path("bad.toml").write_text("entry = 'plugin.py:bad'\nscale = 'input'")
    hdrbench.expand(write_pngs("in", sdr_codes(lamp_video())), out, "linear")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    outcome = cli("expand", "in", out, "--method", "bad.toml", "--overwrite")
    assert outcome.status == 1
    assert "plugin.py:3" in outcome.err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_leaves_nothing_under_the_name(sent):
    body = "yield from sdr.linearised().head(20)\n    open('halfway', 'w')\n    __import__('time').sleep(60)"
    Path("plugin.py").write_text(f"def slow(sdr):\n    {body}")
    Path("slow.toml").write_text("entry = 'plugin.py:slow'\nscale = 'input'")
    command = ["hdrbench", "expand", numbered_video("in.mp4"), "out/a.mp4", "--method", "slow.toml"]
    listen = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        [sys.executable, "-m", *command], stderr=subprocess.PIPE, preexec_fn=listen
    ) as process:
        while not Path("halfway").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(sent)
        assert b"Traceback" not in process.stderr.read()
    assert Path("halfway").exists()
    assert all(sent == signal.SIGKILL and path.suffix == ".partial" for path in Path("out").iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["in.mp4", "in.mp4", "--overwrite"], "would overwrite"),
        (["in.mp4", "link.mp4", "--overwrite"], "would overwrite"),
        (["frames", "frames", "--overwrite"], "would overwrite"),
        (["in.mp4", "frames", "--overwrite"], "did not write"),
        (["frames/f0.png", "hdr.exr"], "--overwrite"),
        (["hdr.exr", "a.mp4"], "holds HDR"),
        (["in.mp4", "a.exr"], "40 frames"),
        (["in.mp4", "a.png"], "40 frames"),
        (["in.mp4", "a.gif"], "cannot write .gif"),
        (["in.mp4", "a.mp4", "--start", "40"], "past its last frame"),
        (["in.mp4", "a.mp4", "--start", "1.5"], "12.5s"),
        (["in.mp4", "a.mp4", "--strength", "-1"], "strength"),
        (["in.mp4", "a.mp4", "--task", "scene"], "unknown-camera"),
        (["frames", "out", "--format", "jpg", "--frames", "2"], "--frames does not apply"),
        (["in.mp4", "a", "--transfer", "hlg"], "--transfer applies"),
        (["in.mp4", "a.mp4", "--transfer", "srgb"], "'pq' or 'hlg'"),
        (["in.mp4", "a.mp4", "--input-transfer", "pq"], "input_transfer"),
        (["in.mp4", "a.mp4", "--white", "0"], "white"),
        (["in.mp4", "a.mp4", "--fps", "30"], "its own timing"),
        (["in.mp4", "a.mp4", "--method", "oracle"], "only within a run"),
        (["in.mp4", "a.mp4", "--method", "linaer"], "Did you mean 'linear'"),
        (["missing.mp4", "a.mp4"], "missing.mp4"),
    ],
)
def test_bad_requests_change_nothing(cli, arguments, words):
    Path("link.mp4").hardlink_to(numbered_video("in.mp4"))
    write_pngs("frames", sdr_codes(lamp_video()))
    write_exr("hdr.exr", lamp_video()[0])
    before, outcome = set(Path().rglob("*")), cli("expand", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err
    assert set(Path().rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "most_for_mid_tones", "least_for_highlights"),
    [([], 0.5, 1), (["--task", "known-camera"], 0.02, 0.3)],
)
def test_the_real_clip_gains_highlights_and_keeps_its_look(
    shared, ffmpeg, cli, options, most_for_mid_tones, least_for_highlights
):
    ffmpeg(f"-i {shared}/data/sdr/windows.mp4 -frames:v 4 -c copy in.mp4")
    assert cli("expand", "in.mp4", "out.mp4", *options).status == 0
    sdr, output = open_clip("in.mp4"), open_clip("out.mp4")
    ratio = output[1].sum(-1) / (203 * sdr.linearised()[1].sum(-1) + 1e-9)
    mid_tones, clipped = (sdr[1].min(-1) > 50) & (sdr[1].max(-1) < 200), sdr[1].min(-1) == 255
    assert -0.02 < np.log2(np.median(ratio[mid_tones])) < most_for_mid_tones
    assert least_for_highlights < np.log2(np.median(ratio[clipped])) < 3.3
