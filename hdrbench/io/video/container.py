"""Opening a video file, and reading the packets and frames of its main stream."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer
from av.filter import Graph
from av.frame import DecodeError
from av.stream import Disposition

from hdrbench.core.errors import InputError
from hdrbench.io.limits import check_size

FAILURES = (av.FFmpegError, ValueError)
# FFmpeg's codes for field orders. QuickTime and Matroska have a second form of each, 4 and 5.
TOP_FIRST, BOTTOM_FIRST = 2, 3
INTERLACED_FIELD_ORDERS = (TOP_FIRST, BOTTOM_FIRST, 4, 5)
DAMAGE = DecodeError.invalid_bitstream | DecodeError.concealment_active | DecodeError.decode_slices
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


def video_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Read the packets that are numbered.

    Args:
        container: An open file.
        stream: Its main stream.

    Returns:
        The stream's packets from where the file stands, without empty ones.
    """
    return (packet for packet in container.demux(stream) if packet.size)


def packet_stamp(packet: av.Packet, container: InputContainer) -> int | None:
    """Give a packet's time as the file states it.

    Args:
        packet: A video packet.
        container: Its file.

    Returns:
        Its presentation time. AVI has only decoding times, from which FFmpeg guesses the others.
    """
    return packet.dts if container.format.name == "avi" else packet.pts


def numbered_frames(
    stream: av.VideoStream, packets: Iterable[av.Packet], first: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Decode packets.

    Args:
        stream: The stream that they belong to.
        packets: Its packets, from a key frame to the end.
        first: The number of the first of them.

    Yields:
        Each frame in display order, after the number of its packet.
    """
    for number, packet in enumerate(packets, first):
        packet.pts = number  # the decoder hands it on to the frame
        yield from ((cast(int, frame.pts), frame) for frame in stream.decode(packet))
    yield from ((cast(int, frame.pts), frame) for frame in stream.decode(None))


def is_damaged(frame: av.VideoFrame) -> bool:
    """Tell whether the decoder had to make up part of a frame.

    Args:
        frame: A decoded frame.

    Returns:
        Whether it is flagged as corrupt or concealed.
    """
    return frame.is_corrupt or bool(frame.decode_error_flags & DAMAGE)


def field_order(path: Path) -> int | None:
    """Find out whether a video is interlaced, by its first frame's flags or else by its container.

    Args:
        path: A video that can be decoded.

    Returns:
        FFmpeg's code for the order of its fields, or None if it is progressive.
    """
    container, stream = open_container(path)
    with container:
        stated = stream.codec_context.field_order
        packets = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
        first = next(frame for packet in packets for frame in stream.decode(packet))
        if first.interlaced_frame:
            return TOP_FIRST if _is_top_first(first, stream) else BOTTOM_FIRST
    return stated if stated in INTERLACED_FIELD_ORDERS else None


def _is_top_first(frame: av.VideoFrame, stream: av.VideoStream) -> bool:
    """PyAV does not show this flag, but FFmpeg's `select` filter can test it."""
    graph = Graph()
    source = graph.add_buffer(frame, time_base=stream.time_base)
    select = graph.add("select", expr="eq(interlace_type,TOPFIRST)")
    graph.link_nodes(source, select, graph.add("buffersink")).configure()
    graph.vpush(frame)
    try:
        graph.vpull()
    except av.BlockingIOError:
        return False
    return True


def _prominence(stream: av.VideoStream) -> tuple[bool, int, bool]:
    pixels = stream.codec_context.height * stream.codec_context.width
    return stream.frames != 1, pixels, Disposition.default in stream.disposition
