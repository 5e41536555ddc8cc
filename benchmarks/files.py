"""Times `expand` and `render` beside the codec libraries alone, at 1080p and 4K.

python benchmarks/files.py SDR_VIDEO HDR_VIDEO [--case CASE]... [--rows 1080|2160] [--frames N]

Both videos are first scaled to each size. The libraries decode the input, and encode our own output's
pixels from memory, with as many threads as we use. They convert nothing. They have our settings, except in
the case that leaves PNG at its default. The target for `render` is a ratio of at most 1.5.
"""

import argparse
import time
from collections import deque
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import OpenEXR
from PIL import Image

import hdrbench
from hdrbench.imaging.tensors import in_threads
from hdrbench.io import write_exr, write_png
from hdrbench.io.video.hevc import VideoFormat, to_frame

FRAMES = {1080: 48, 2160: 20}  # by the number of rows
X265 = {"x265-params": "log-level=none:crf=18:hdr10-opt=1"}
TAGS = {"colorspace": 9, "color_trc": 16, "color_primaries": 9, "color_range": 1}


def decoded(path):
    if path.is_dir():
        yield from in_threads(lambda file: OpenEXR.File(str(file)), path.iterdir(), 1)
        return
    with av.open(str(path)) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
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
    """The wall time and the CPU time of writing one output."""
    with TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        work(Path(folder) / name)
        return time.perf_counter() - wall, time.process_time() - cpu


def expand_cases(folder, frames):
    """Of each: its input, our command, the output's name, a writer, and that writer's frames."""
    sdr = write_video(folder / "sdr.mp4", frames, "libx264", {"crf": "18"}, {"color_trc": 1})
    expand = partial(hdrbench.expand, method="linear")
    light = hdrbench.open_clip(sdr).linearised().map(lambda frame: frame * np.float32(203))
    coded = (to_frame(frame, VideoFormat())[0] for frame in light)
    return {
        "expand-hdr10": (sdr, expand, "a.mp4", write_video, coded),
        "expand-exr": (sdr, expand, "a", partial(write_frames, write_exr), light),
    }


def render_cases(folder, frames):
    """The same for `render`."""
    hdr = write_video(folder / "hdr.mp4", frames, options=X265 | {"preset": "veryfast"})
    (folder / "exr").mkdir()
    for index, light in enumerate(hdrbench.open_clip(hdr)):
        OpenEXR.File({}, {"RGB": light.astype(np.float16)}).write(str(folder / f"exr/{index}.exr"))
    hdrbench.render(hdr, folder / "png")
    codes = hdrbench.open_clip(folder / "png")
    quick_png = partial(write_frames, partial(write_png, curve="gamma2.2"))
    return {
        "render-video": (hdr, hdrbench.render, "a", quick_png, codes),
        "render-default-png": (hdr, hdrbench.render, "a", partial(write_frames, default_png), codes),
        "render-exr": (folder / "exr", hdrbench.render, "a", quick_png, codes),
    }


def compare(source, command, name, write, frames):
    ready = list(frames)
    works = (
        partial(command, source),
        lambda out: write(out, (f for _, f in zip(decoded(source), ready, strict=True))),
    )
    ours, theirs = np.min([[seconds(work, name) for work in works] for _ in range(2)], 0) / len(ready)
    wall_ratio, cpu_ratio = ours / theirs
    times = f"{ours[0] * 1e3:.0f} ms a frame against {theirs[0] * 1e3:.0f}"
    return f"{times}, or {wall_ratio:.2f} times ({cpu_ratio:.2f} in CPU time)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdr", type=Path)
    parser.add_argument("hdr", type=Path)
    parser.add_argument("--case", action="append", help="By default, all.")
    parser.add_argument("--rows", type=int, choices=FRAMES, help="By default, both.")
    parser.add_argument("--frames", type=int)
    arguments = parser.parse_args()
    commands = ("expand", expand_cases, arguments.sdr), ("render", render_cases, arguments.hdr)
    for rows, (command, cases, video) in product([arguments.rows] if arguments.rows else FRAMES, commands):
        if arguments.case and not any(case.startswith(command) for case in arguments.case):
            continue
        frames = islice(cycle(decoded(video)), arguments.frames or FRAMES[rows])
        scaled = (frame.reformat(rows * 16 // 9, rows, interpolation="LANCZOS") for frame in frames)
        with TemporaryDirectory() as scratch:
            for case, parts in cases(Path(scratch), scaled).items():
                if not arguments.case or case in arguments.case:
                    print(f"{rows}p {case}: {compare(*parts)}", flush=True)


if __name__ == "__main__":
    main()
