"""Times every command and its Python call, on a small and a large input, beside decoding that input alone.

python benchmarks/product.py HDR_PICTURE
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import av
import OpenEXR
from timing import measured, sliding

import hdrbench

SIZES = {"small": (4, 256, 144), "large": (8, 1920, 1080)}


def decode_exr(folder):
    for path in Path(folder).rglob("*.exr"):
        OpenEXR.File(str(path)).channels()


def decode_png(folder):
    for path in Path(folder).rglob("*.png"):
        with av.open(str(path)) as container:
            next(container.decode())


def timed(work):
    with contextlib.redirect_stderr(io.StringIO()):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started


def cases(data):
    """The command, the call and the floor."""
    clip, sdr, run = f"{data}/scene0", f"{data}-sdr/scene0", f"{data}-run"
    steps = {"fusion.steps": 20, "fusion.tone_steps": 20, "fusion.graphics_steps": 20}
    set_steps = " ".join(f"--set {key}={count}" for key, count in steps.items())
    return [
        (
            f"render {data} {data}-sdr",
            lambda: hdrbench.render(data, "b", overwrite=True),
            lambda: decode_exr(data),
        ),
        (
            f"expand {sdr} {data}-hdr",
            lambda: hdrbench.expand(sdr, "c", overwrite=True),
            lambda: decode_png(sdr),
        ),
        (
            f"score {data}-hdr {clip} --input {sdr}",
            lambda: hdrbench.score(f"{data}-hdr", clip, input=sdr),
            lambda: (decode_exr(f"{data}-hdr"), decode_exr(clip), decode_png(sdr)),
        ),
        (f"run --dataset {data} --out {run}", lambda: hdrbench.run(datasets=data), lambda: decode_exr(data)),
        (f"run --dataset {data} --out {run}", lambda: hdrbench.run(datasets=data), None),
        (f"report {run}", lambda: hdrbench.report(run, out="d"), None),
        (f"check {run} --baseline a.json --update", lambda: hdrbench.check(run, "a.json"), None),
        (f"store {run}", lambda: hdrbench.stored(run), None),
        (
            f"reproduce banterle2024 --plan --dataset {data}",
            lambda: hdrbench.reproduce("banterle2024", datasets=data, plan=True),
            None,
        ),
        (
            f"train fusion --dataset {data} {set_steps} --out {data}-trained",
            lambda: hdrbench.train("fusion", data, overrides=steps, out=f"{data}-again"),
            None,
        ),
    ]


if __name__ == "__main__":
    picture = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in hdrbench.__all__:  # a program imports once
            getattr(hdrbench, name)
        for line in ("--help", "list", "check-method fusion"):
            print(f"{line}: {measured(*line.split())[0]:.2f} s")
        for size, shape in SIZES.items():
            for line, call, floor in cases(sliding(picture, size, 2, *shape)):
                times = [measured(*line.split())[0], timed(call), *([timed(floor)] if floor else [])]
                print(
                    f"{size} {line.split()[0]}: " + ", ".join(f"{seconds:.2f}" for seconds in times),
                    flush=True,
                )
