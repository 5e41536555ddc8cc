"""Times `expand` with `boost` on photos, and checks each gain-map JPEG with libultrahdr.

python benchmarks/photos.py PHOTO...

Each photo goes to JPEG in a process of its own. The time is that of a second call, so it leaves out
start-up, and the memory is that process's peak. The peer is libultrahdr alone: it decodes our file and
encodes the result, with an SDR picture of its own, and runs no method.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np

import hdrbench
from hdrbench.core.encoding import GAMUTS, Declared
from hdrbench.imaging.colour import SDR_WHITE, conversion
from hdrbench.io.stills.opening import read_photo
from hdrbench.io.stills.stored import resolved

DARKEST = 0.1  # cd/m², below which an error in stops means nothing


def timed_expand(photo, out):
    """Wall seconds, CPU seconds and peak gigabytes."""
    hdrbench.expand(photo, out, "boost")
    wall, cpu = time.perf_counter(), time.process_time()
    hdrbench.expand(photo, out, "boost", overwrite=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def checked_by_libultrahdr(photo, out):
    """The peer's seconds, and the median error in stops of its decoding against `expand`'s own EXR."""
    start = time.perf_counter()
    decoded = imagecodecs.ultrahdr_decode(out.read_bytes())
    imagecodecs.ultrahdr_encode(decoded)
    seconds = time.perf_counter() - start
    stored, signal = resolved(read_photo(out), Declared())
    theirs = stored.description.shown(decoded)[::4, ::4, :3].astype(np.float32) * SDR_WHITE
    ours = hdrbench.expand(photo, out.with_suffix(".exr"), "boost")[0][::4, ::4]
    ours = ours @ conversion(GAMUTS["rec709"], signal.chromaticities).T
    return seconds, np.median(abs(np.log2(theirs.clip(DARKEST) / ours.clip(DARKEST))))


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(photos):
    print("| Photo | Seconds | CPU seconds | GB | libultrahdr, seconds | Growth | Median error, stops |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for photo in map(Path, photos):
        with TemporaryDirectory() as folder:
            out = Path(folder, "out.jpg")
            wall, cpu, memory = in_own_process(timed_expand, photo, out)
            peer, error = in_own_process(checked_by_libultrahdr, photo, out)
            growth = out.stat().st_size / photo.stat().st_size
        figures = " | ".join(f"{figure:.2f}" for figure in (wall, cpu, memory, peer, growth))
        print(f"| {photo.name} | {figures} | {error:.3f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
