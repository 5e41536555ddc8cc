"""Opening a video file, and choosing its main stream."""

from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from hdrbench.core.errors import InputError
from hdrbench.io.limits import check_size

FAILURES = (av.FFmpegError, ValueError)
INTERLACED_FIELD_ORDERS = (2, 3, 4, 5)  # FFmpeg's codes: top first, bottom first, and both again
# A playlist under a video's name must not make FFmpeg open other files or addresses.
ALLOWED_FORMATS = {"format_whitelist": "mov,matroska,avi,mpegts,yuv4mpegpipe"}


def open_container(path: Path, threads: int = 1) -> tuple[InputContainer, av.VideoStream]:
    """Open a video file.

    Args:
        path: The file.
        threads: How many threads may decode it.

    Returns:
        The container, which the caller closes, and its main stream. That is the largest moving one,
        since the others are previews, depth maps or covers.
    """
    container = av.open(str(path.absolute()), container_options=ALLOWED_FORMATS)
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and Disposition.attached_pic not in stream.disposition
    ]
    if not streams:
        raise InputError(f"{path}: has no video stream that can be decoded")
    stream = max(streams, key=_prominence)
    decoder = stream.codec_context
    check_size(path, decoder.height, decoder.width)
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    return container, stream


def _prominence(stream: av.VideoStream) -> tuple[bool, int, bool]:
    pixels = stream.codec_context.height * stream.codec_context.width
    return stream.frames != 1, pixels, Disposition.default in stream.disposition
