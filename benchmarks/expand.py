"""Times `hdrbench expand` of 1080p beside FFmpeg's plain conversion to HDR10 with zscale.

python benchmarks/expand.py SDR_VIDEO [--frames N] [--method M]...

The video is first scaled to 1080p, and repeated if it is too short. Both sides are whole commands, with
their start-up, and give x265 the same settings. The target is a ratio of at most 2.5 in wall time.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

FFMPEG = ["ffmpeg", "-v", "error", "-y"]
REC709 = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv"]
TO_HDR10 = "zscale=t=smpte2084:p=bt2020:m=bt2020nc:r=tv:c=topleft:npl=203,format=yuv420p10le"
X265 = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:crf=18:hdr10-opt=1"]


def seconds(command):
    """The wall time and the CPU time of a command."""
    started, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - started, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--frames", default="240")
    parser.add_argument("--method", action="append")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        sdr, out = Path(folder) / "sdr.mp4", Path(folder) / "hdr.mp4"
        scaled = ["-vf", "scale=1920:1080:flags=lanczos,setsar=1", "-frames:v", arguments.frames, "-an"]
        x264 = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", *REC709]
        subprocess.run(
            [*FFMPEG, "-stream_loop", "-1", "-i", arguments.video, *scaled, *x264, sdr], check=True
        )
        plain_wall, plain_cpu = seconds([*FFMPEG, "-i", sdr, "-vf", TO_HDR10, *X265, out])
        print(f"FFmpeg with zscale: {plain_wall:.1f} s ({plain_cpu:.1f} s of CPU)", flush=True)
        for method in arguments.method or ["fusion", "linear"]:
            expand = [sys.executable, "-m", "hdrbench", "expand", sdr, out, "--method", method]
            expand += ["--preset", "ultrafast", "--overwrite"]
            seconds([*expand, "--frames", "2"])  # so that compiling for the first time does not count
            wall, cpu = seconds(expand)
            ratios = f"{wall / plain_wall:.2f} times ({cpu / plain_cpu:.2f} in CPU time)"
            print(f"expand with {method}: {wall:.1f} s ({cpu:.1f} s of CPU), or {ratios}", flush=True)


if __name__ == "__main__":
    main()
