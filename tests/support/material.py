"""Pictures and files that the tests make for themselves."""

import struct
import time
import zlib
from pathlib import Path

import av
import imagecodecs
import numpy as np
from PIL import Image

from hdrbench import open_clip
from hdrbench.io import write_exr


def lamp_video(seed=0, frames=6, height=37, width=53):
    """A textured wall with a bright lamp that moves across it."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    wall = random.uniform(0.05, 0.4, (height, width, 3))
    lamps = [(8 + seed) * np.exp(-((x - 15 - 3 * t) ** 2 + (y - 15) ** 2) / 20) for t in range(frames)]
    return np.stack([wall + lamp[..., None] * [1, 0.8, 0.6] for lamp in lamps]).astype(np.float32)


def write_frames(folder, frames, first=0):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, first):
        write_exr(folder / f"f{number}.exr", frame)
    return folder


def write_video(path, planes, pixel_format, codec="ffv1", options=None, **tags):
    """`planes` holds the Y, Cb and Cr codes of each frame, which go into the file unconverted."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        encoder = stream.codec_context
        encoder.height, encoder.width = planes[0][0].shape
        encoder.pix_fmt = pixel_format
        for tag, code in tags.items():
            setattr(encoder, tag, code)
        for arrays in planes:
            frame = av.VideoFrame(encoder.width, encoder.height, pixel_format)
            for tag, code in tags.items():
                setattr(frame, tag, code)
            for plane, codes in zip(frame.planes, arrays, strict=True):
                rows = np.frombuffer(plane, "<u2" if "le" in pixel_format else "u1").reshape(plane.height, -1)
                rows[:, : plane.width] = codes
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sdr_codes(light):
    return (light.clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8)


def write_pngs(folder, frames, first=0):
    Path(folder).mkdir(parents=True)
    for number, codes in enumerate(frames, first):
        Image.fromarray(codes).save(f"{folder}/f{number}.png")
    return folder


def write_tagged_png(path, codes, **chunks):
    """Of 8 or 16 bits, with chunks after its header."""
    data = imagecodecs.png_encode(np.ascontiguousarray(codes))
    bodies = [name.encode() + content for name, content in chunks.items()]
    extra = b"".join(struct.pack(">I", len(b) - 4) + b + struct.pack(">I", zlib.crc32(b)) for b in bodies)
    Path(path).write_bytes(data[:33] + extra + data[33:])
    return path


def write_pfm(path, picture, order="<", newline="\n"):
    header = f"{'PF' if picture.ndim == 3 else 'Pf'}\n{picture.shape[1]} {len(picture)}\n"
    header += "-1.0\n" if order == "<" else "1.0\n"
    Path(path).write_bytes(
        header.replace("\n", newline).encode() + picture[::-1].astype(f"{order}f4").tobytes()
    )
    return path


def numbered_video(path, options=None):
    grey = np.full((16, 16), 128)
    planes = [[np.full((32, 32), 20 + 5 * index), grey, grey] for index in range(40)]
    return write_video(path, planes, "yuv420p", "libx264", options or {"g": "8", "bf": "2", "crf": "5"})


def formula_pair(name):
    v, u, c = np.mgrid[:141, :203, :3]
    waves = 2.2 * np.sin(0.045 * u + 0.3 * c) * np.cos(0.06 * v - 0.2 * c) + 0.4 * np.sin(0.0031 * u * v + c)
    reference = np.exp(2.5 + waves + 5 * np.exp(-((u - 140) ** 2 + (v - 50) ** 2) / 300)).clip(0.02, 1400)
    tests = {
        "clip": reference.clip(max=120),
        "tone": (1.6 * reference**0.88 * (1.05 - 0.05 * c)).clip(0.02, 1400),
        "ripple": reference * (1 + 0.05 * np.sin(0.9 * u + 1.7 * v + 2 * c)),
    }
    return tests[name], reference


def real_pair(shared, name, dtype=np.float32):
    """`desk_clip@2` is that picture and desk, each tiled 2×2."""
    name, _, tiles = name.partition("@")
    pictures = (open_clip(shared / f"expected/pairs/{stem}.exr")[0] for stem in (name, name.split("_")[0]))
    return [np.tile(picture, (int(tiles or 1),) * 2 + (1,)).astype(dtype) for picture in pictures]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
