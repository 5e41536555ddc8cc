"""Our own method. Small trained networks estimate each frame, and a filter fuses the estimates over time."""

from dataclasses import replace
from pathlib import Path

from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.fusion.highlights import Highlights
from hdrbench.methods.fusion.networks import load_networks
from hdrbench.methods.fusion.regrading import Regrading


def fusion(sdr: Clip, job: Job, weights: Path, reach: int) -> Clip:
    """Expand a still, a video or a grid of views, for whichever task the job states.

    Args:
        sdr: The 8-bit input.
        job: Gives the task and the device.
        weights: A file that `hdrbench train fusion` wrote. One from hdrbench 0.3.0 has only the highlight
            network, and treats every task as that of a known camera.
        reach: About how many frames either way a frame learns from. With 0, each frame stands alone.

    Returns:
        Linear light, with the input's white at 1. Frames are made as they are read, and most quickly in
        order. A frame does not depend on which were read before.
    """
    if reach < 0:
        raise InputError(f"fusion: reach = {reach} is negative")
    networks = load_networks(weights)
    maker: Highlights | Regrading
    if job.task == "known-camera" or networks.tone is None:
        maker = Highlights(sdr, networks.highlights, reach, job.device)
    else:
        maker = Regrading(sdr, networks.tone, networks.graphics, job.task == "rendition", reach, job.device)
    return replace(sdr, read=maker.frame, curve=None, exact=None)
