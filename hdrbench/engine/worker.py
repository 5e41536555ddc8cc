"""What a job is given by the process that runs it, and how it keeps that process small."""

import ctypes
import gc
import math
import sys
from dataclasses import dataclass
from pathlib import Path

from hdrbench.core.progress import Reporter
from hdrbench.core.store import Store
from hdrbench.imaging.clip import Clip

LARGE_PIXELS = 10_000_000  # in all the frames of a scene


@dataclass(frozen=True)
class Worker:
    """The surroundings of one job.

    Attributes:
        store: The run's store.
        run: The run's token.
        device: The torch device to compute on.
        reporter: The job's line to the progress bar.
        scratch: A folder for unfinished frames. The run removes it even if the worker is killed.
    """

    store: Store
    run: str
    device: str
    reporter: Reporter
    scratch: Path


def is_large(clip: Clip) -> bool:
    """Tell whether a clip takes so much room that it should not be kept, in memory or on disk.

    Args:
        clip: The clip.

    Returns:
        Whether it has more than `LARGE_PIXELS`.
    """
    return math.prod(clip.shape) > LARGE_PIXELS


def release_memory(clip: Clip) -> None:
    """Give freed memory back to the system, after a step of work on a large clip.

    glibc keeps what a thread has freed for that thread, so the next step's threads would add their own to it.

    Args:
        clip: The clip that was worked on. For a small one, this is not worth its time.
    """
    if not is_large(clip):
        return
    gc.collect()  # a method may have left its frames in a cycle
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
