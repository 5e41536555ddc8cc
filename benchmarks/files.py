"""Times `expand` and `render` beside the codec libraries alone, at 1080p and 4K.

python benchmarks/files.py SDR_VIDEO HDR_VIDEO [CASE...]

Both videos are first scaled to each size. The libraries decode the input, and encode our own output's
pixels from memory, with as many threads as we use. They convert nothing. They have our settings, except in
the case that leaves PNG at its default.
"""

import sys
import time
from collections import deque
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import OpenEXR
from PIL import Image

import hdrbench
from hdrbench.imaging.tensors import in_threads
from hdrbench.io import write_exr, write_png
from hdrbench.io.hevc import VideoFormat, to_frame

SIZES = {(1920, 1080): 48, (3840, 2160): 20}  # and the frames at each
X265 = {"x265-params": "log-level=none:crf=18:hdr10-opt=1"}
TAGS = {"colorspace": 9, "color_trc": 16, "color_primaries": 9, "color_range": 1}


def decoded(path):
    if path.is_dir():
        yield from in_threads(lambda file: OpenEXR.File(str(file)), path.iterdir(), 1)
        return
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


def write_video(path, frames, codec="libx265", options=X265, tags=TAGS):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options, **tags)
        encoder = stream.codec_context
        for index, frame in enumerate(frames):
            if not index:
                encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
            frame.pts, frame.time_base, frame.pict_type = index, 1 / encoder.framerate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_frames(write, folder, frames):
    folder.mkdir()
    deque(in_threads(lambda task: write(folder / str(task[0]), task[1]), enumerate(frames)), 0)


def default_png(path, codes):
    Image.fromarray(codes).save(path, "PNG")


def seconds(work, name):
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        work(Path(folder) / name)
        return time.perf_counter() - started


def cases(folder, size, count):
    """Of each: its input, our command, the output's name, a writer, and what makes that writer's frames."""

    def scaled(source):
        return (
            f.reformat(*size, interpolation="LANCZOS") for f in islice(cycle(decoded(Path(source))), count)
        )

    sdr = write_video(folder / "sdr.mp4", scaled(sys.argv[1]), "libx264", {"crf": "18"}, {"color_trc": 1})
    hdr = write_video(folder / "hdr.mp4", scaled(sys.argv[2]), options=X265 | {"preset": "veryfast"})
    (folder / "exr").mkdir()
    for index, light in enumerate(hdrbench.open_clip(hdr)):
        OpenEXR.File({}, {"RGB": light.astype(np.float16)}).write(str(folder / f"exr/{index}.exr"))
    hdrbench.render(hdr, folder / "png")

    expand, light = partial(hdrbench.expand, method="linear"), hdrbench.open_clip(sdr).linearised()
    light = light.map(lambda frame: frame * np.float32(203))
    coded = (to_frame(frame, VideoFormat())[0] for frame in light)
    to_png = (
        "a",
        partial(write_frames, partial(write_png, curve="gamma2.2")),
        hdrbench.open_clip(folder / "png"),
    )
    return {
        "expand-hdr10": (sdr, expand, "a.mp4", write_video, coded),
        "expand-exr": (sdr, expand, "a", partial(write_frames, write_exr), light),
        "render-video": (hdr, hdrbench.render, *to_png),
        "render-video-default-png": (
            hdr,
            hdrbench.render,
            "a",
            partial(write_frames, default_png),
            to_png[2],
        ),
        "render-exr": (folder / "exr", hdrbench.render, *to_png),
    }


def compare(source, command, name, write, frames):
    ready = list(frames)
    works = (
        partial(command, source),
        lambda out: write(out, (f for _, f in zip(decoded(source), ready, strict=True))),
    )
    ours, theirs = np.min([[seconds(work, name) / len(ready) for work in works] for _ in range(2)], 0)
    return f"{ours * 1e3:.0f} ms a frame against {theirs * 1e3:.0f}, or {ours / theirs:.2f} times"


if __name__ == "__main__":
    for size, count in SIZES.items():
        with TemporaryDirectory() as scratch:
            for case, parts in cases(Path(scratch), size, count).items():
                if case in (sys.argv[3:] or [case]):
                    print(f"{size[0]}×{size[1]} {case}: {compare(*parts)}", flush=True)
