"""Real H.264 compression of a camera's frames."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
import torch

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import STRIP_SAMPLES
from hdrbench.io.description import Siting
from hdrbench.io.ycbcr import BT709, WEIGHTS, Coding, Planes, coded_size, padded, padded_planes

CODING = Coding(WEIGHTS[BT709], 8)


def through_h264(frames: Iterable[np.ndarray], like: Clip, crf: int) -> Iterator[np.ndarray]:
    """Compress frames with x264 and decode them again, in 4:2:0 with BT.709's matrix and limited range.

    Args:
        frames: Height × width × R'G'B' uint8 codes.
        like: A clip with their size and frame rate.
        crf: x264's constant rate factor.

    Yields:
        The decoded codes of each frame, in order.
    """
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = coded_size(like.height, like.width)
    encoder.pix_fmt, encoder.framerate = "yuv420p", Fraction(like.fps).limit_denominator(1001)
    encoder.time_base = 1 / encoder.framerate
    # These two make the stream the same on every machine.
    encoder.thread_count, encoder.options = 1, {"crf": str(crf), "x264-params": "cpu-independent=1"}

    def packets() -> Iterator[av.Packet | None]:
        for index, codes in enumerate(frames):
            frame = _to_frame(padded(codes))
            frame.pts = index
            yield from encoder.encode(frame)
        yield from encoder.encode()
        yield None  # makes the decoder give up the frames that it still holds

    for packet in packets():
        for frame in decoder.decode(packet):
            codes = Planes.of(frame, Siting.LEFT).codes(CODING)
            yield np.ascontiguousarray(codes[: like.height, : like.width])


def _to_frame(picture: np.ndarray) -> av.VideoFrame:
    """4:2:0 with chroma on the left. One code rounded otherwise changes the stream, and so the scores."""
    height, width = picture.shape[:2]
    frame = av.VideoFrame(width, height, "yuv420p")
    luma, blue, red = padded_planes(frame)
    matrix, offset = (torch.from_numpy(values).float() for values in (CODING.matrix, CODING.black + 0.5))
    step = 2 * max(1, STRIP_SAMPLES // (3 * width))
    for top in range(0, height, step):
        signal = torch.from_numpy(picture[top : top + step].reshape(-1, 3).T / np.float32(TOP_CODE))
        codes = (matrix @ signal).add_(offset).view(3, -1, width)
        luma[top : top + step, :width] = codes[0].numpy()
        halved = codes[1:, 0::2].lerp(codes[1:, 1::2], 0.5)
        before = torch.cat([halved[..., :1], halved[..., 1:-1:2]], -1)
        chroma = before.lerp_(halved[..., 1::2], 0.5).lerp_(halved[..., 0::2], 0.5)
        place = slice(top // 2, (top + step) // 2), slice(width // 2)
        blue[place], red[place] = chroma.numpy()
    return frame
