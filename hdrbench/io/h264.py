"""Real H.264 compression of a camera's frames."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np

from hdrbench.imaging.clip import Clip
from hdrbench.io.ycbcr import BT709, WEIGHTS, Coding, coded_size, frame_420, rgb_codes


def through_h264(frames: Iterable[np.ndarray], like: Clip, crf: int) -> Iterator[np.ndarray]:
    """The frames as they come back from x264, in 4:2:0 with BT.709's matrix and range."""
    coding = Coding(WEIGHTS[BT709], 8)
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = coded_size(like.height, like.width)
    encoder.pix_fmt, encoder.framerate = "yuv420p", Fraction(like.fps).limit_denominator(1001)
    encoder.time_base = 1 / encoder.framerate
    # These two make the stream the same on every machine.
    encoder.thread_count, encoder.options = 1, {"crf": str(crf), "x264-params": "cpu-independent=1"}

    def packets() -> Iterator[av.Packet | None]:
        for index, codes in enumerate(frames):
            frame = frame_420(codes, lambda pixels: pixels.T / np.float32(255), coding)
            frame.pts = index
            yield from encoder.encode(frame)
        yield from encoder.encode()
        yield None

    for packet in packets():
        for frame in decoder.decode(packet):
            codes = rgb_codes(frame, coding.weights, 255)
            yield np.ascontiguousarray(codes[: like.height, : like.width])
