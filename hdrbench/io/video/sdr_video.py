"""A playable 8-bit video file."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from hdrbench.imaging.clip import Clip
from hdrbench.io.description import PRIMARIES_CODES, TRANSFER_CODES
from hdrbench.io.video.rates import exact_rate, timing_of
from hdrbench.io.ycbcr import BT709, LIMITED_RANGE, coded_size, padded


def write_sdr_video(path: Path, frames: Iterable[np.ndarray], like: Clip, crf: float) -> None:
    """Write H.264 in MP4, in 4:2:0 with BT.709's matrix and limited range.

    Args:
        path: The file.
        frames: Height × width × R'G'B' uint8 codes. They are padded to their `coded_size`.
        like: An SDR clip with their size, number, timing and curve.
        crf: x264's constant rate factor.
    """
    rate, timing = exact_rate(like.fps), timing_of(like)
    with av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", rate, {"crf": str(crf)}, time_base=timing.tick)
        encoder = stream.codec_context
        encoder.height, encoder.width = coded_size(like.height, like.width)
        encoder.pix_fmt, encoder.colorspace, encoder.color_range = "yuv420p", BT709, LIMITED_RANGE
        encoder.color_trc = TRANSFER_CODES[like.sdr_curve]
        encoder.color_primaries = PRIMARIES_CODES["rec709"]
        for index, codes in enumerate(frames):
            # Left to itself, PyAV would convert with BT.601's matrix.
            frame = av.VideoFrame.from_ndarray(padded(codes), "rgb24").reformat(
                format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.time_base, frame.pts = timing.tick, timing.stamps[index] - timing.stamps[0]
            frame.duration = timing.stamps[index + 1] - timing.stamps[index]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
