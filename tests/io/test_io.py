import struct
import zlib
from pathlib import Path

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from material import (
    lamp_video,
    numbered_video,
    sdr_codes,
    write_frames,
    write_pfm,
    write_tagged_png,
    write_video,
)
from PIL import Image, ImageCms

from hdrbench import InputError, open_clip
from hdrbench.io import write_exr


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
@pytest.mark.parametrize(
    "name",
    [
        "a.exr",
        "a.hdr",
        "a.png",
        "a.jpg",
        "a.webp",
        "a.avif",
        "a.tif",
        "a.pfm",
        "deep.png",
        "a.mp4",
        "a.mkv",
        "streaming.mp4",
    ],
)
def test_truncated_files_are_refused(tmp_path, capfd, name, kept):
    path, picture = tmp_path / name, lamp_video(height=100)[0]
    if name == "a.exr":
        write_exr(path, picture)
    elif name == "a.hdr":
        path.write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 50 +X 4\n" + bytes([9, 9, 9, 128]) * 200)
    elif name == "a.tif":
        tifffile.imwrite(path, picture, photometric="rgb", compression="zlib")
    elif name == "a.pfm":
        write_pfm(path, picture)
    elif name == "deep.png":
        write_tagged_png(path, (picture * 999).astype(np.uint16), cICP=bytes([9, 16, 0, 1]))
    elif name in ("a.png", "a.jpg", "a.webp", "a.avif"):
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
    Path("huge.pfm").write_bytes(b"PF\n99999 99999\n-1.0\n")
    Path("huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n")
    tifffile.imwrite("huge.tif", shape=(12000, 12000), dtype="u1")
    for name, side in (("huge.png", 12000), ("vast.png", 99999)):
        data = imagecodecs.png_encode(np.zeros((1, 1), np.uint8))
        header = b"IHDR" + struct.pack(">2I", side, side) + data[24:29]
        Path(name).write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    for name in ("huge.hdr", "huge.exr", "huge.pfm", "huge.y4m", "huge.tif", "huge.png", "vast.png"):
        with pytest.raises(InputError, match="limit"):
            open_clip(tmp_path / name)


@pytest.mark.parametrize("suffix", ["exr", "hdr", "pfm", "tif", "png", "jpg", "avif", "webp", "bmp", "mp4"])
def test_red_stays_red_in_every_reader(suffix):
    path, red = f"red.{suffix}", np.tile(np.float32([1, 0, 0]), (16, 18, 1))
    if suffix in ("exr", "pfm"):
        (write_exr if suffix == "exr" else write_pfm)(path, red)
    elif suffix == "hdr":
        Path(path).write_bytes(imagecodecs.rgbe_encode(red, header=True))
    elif suffix == "mp4":
        planes = [np.full((16, 18), 63), np.full((8, 9), 102), np.full((8, 9), 240)]
        write_video(path, [planes], "yuv420p", "libx264", colorspace=1)
    else:
        Image.fromarray(sdr_codes(red)).save(path)
    clip = open_clip(path)
    np.testing.assert_allclose((clip.linearised() if clip.curve else clip)[0], red, atol=0.03)


@pytest.mark.parametrize("suffix", ["exr", "hdr", "pfm", "tif", "png", "jpg", "avif", "mp4"])
@pytest.mark.slow
def test_damage_anywhere_gives_pixels_or_a_message(capfd, suffix):
    path, picture = Path(f"a.{suffix}"), lamp_video()[0]
    if suffix in ("exr", "pfm"):
        (write_exr if suffix == "exr" else write_pfm)(path, picture)
    elif suffix == "hdr":
        path.write_bytes(imagecodecs.rgbe_encode(picture, header=True))
    elif suffix == "mp4":
        numbered_video(path)
    else:
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        Image.fromarray(sdr_codes(picture)).save(path, icc_profile=profile)
    whole, random, messages = path.read_bytes(), np.random.default_rng(0), []
    for place in random.integers(400, size=60):
        path.write_bytes(whole[:place] + random.bytes(2) + whole[place + 2 :])
        try:
            clip = open_clip(path)
            assert clip[0].shape == (clip.height, clip.width, 3)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(str(path)) for message in messages)
    assert not capfd.readouterr().out
