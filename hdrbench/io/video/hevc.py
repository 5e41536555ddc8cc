"""Light to 10-bit HEVC in Rec.2020, as HDR10 or HLG."""

import os
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import numpy as np
from pydantic import Field

from hdrbench.core.cores import thread_limit
from hdrbench.core.settings import Settings
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip, Timing
from hdrbench.imaging.tensors import in_threads
from hdrbench.io.description import PRIMARIES_CODES, TRANSFER_CODES, Siting
from hdrbench.io.video.light_levels import LightLevels
from hdrbench.io.video.rates import exact_rate
from hdrbench.io.ycbcr import (
    BT2020,
    LIMITED_RANGE,
    WEIGHTS,
    Coding,
    coded_size,
    halving,
    padded,
    padded_planes,
)

CODING = Coding(WEIGHTS[BT2020], 10)
PIXEL_FORMAT = "yuv420p10le"
TOP_LEFT_CHROMA = 2  # HEVC's code for the siting that ITU-R BT.2100 sets
FEWEST_FOR_B_FRAMES = 4  # x265 would give fewer frames no valid decoding times
Preset = Literal[
    "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"
]


class VideoFormat(Settings):
    """How HDR video is encoded.

    Attributes:
        transfer: "pq" for HDR10, or "hlg" for a 1000 cd/m² display.
        crf: x265's constant rate factor. 0 is lossless.
        preset: x265's preset.
    """

    transfer: Literal["pq", "hlg"] = "pq"
    crf: float = Field(18, ge=0, le=51)
    preset: Preset = "medium"

    @property
    def ceiling(self) -> float:
        """The most that the format can hold, in cd/m²."""
        return colour.PQ_PEAK if self.transfer == "pq" else colour.HLG_PEAK


def to_frame(
    light: np.ndarray, video: VideoFormat, interlaced: bool = False
) -> tuple[av.VideoFrame, LightLevels]:
    """Convert light to a frame for the encoder, and measure it.

    Args:
        light: Height × width × finite linear Rec.709 in cd/m². It is clipped to Rec.2020.
        video: The format.
        interlaced: Whether the chroma of each field is kept apart.

    Returns:
        The frame, at its `coded_size`, and its light levels.
    """
    from hdrbench.io.kernels import light_to_ycbcr, mix_rows

    light, hlg = padded(light), video.transfer == "hlg"
    height, width = light.shape[:2]
    frame, chroma = av.VideoFrame(width, height, PIXEL_FORMAT), np.empty((2, height, width // 2), np.float32)
    luma, *chroma_planes = padded_planes(frame)
    highest, total, clipped = light_to_ycbcr(
        light,
        np.vstack([colour.REC709_TO_REC2020, colour.REC2020_LUMINANCE], dtype=np.float32),
        np.float32(video.ceiling),
        colour.tabulated(colour.hlg_scene_gain) if hlg else None,
        colour.tabulated(colour.scene_to_hlg if hlg else colour.light_to_pq),
        np.hstack([CODING.matrix, CODING.black], dtype=np.float32),
        luma,
        chroma,
    )
    for source, plane in zip(chroma, chroma_planes, strict=True):
        mix_rows(source, *halving(height, Siting.TOP_LEFT, interlaced), plane)
    return frame, LightLevels(highest, total / (height * width), clipped)


def write_hevc(
    path: Path,
    frames: Iterable[np.ndarray],
    timing: Timing,
    like: Clip,
    video: VideoFormat,
    aspect: Fraction,
    interlaced: bool,
) -> LightLevels:
    """Write the pictures alone to an MP4 file, whose header comes last.

    Args:
        path: The file.
        frames: Linear Rec.709 in cd/m². Each must stay unchanged after the next is taken.
        timing: When each is shown.
        like: A clip with their size, number and rate.
        video: The format.
        aspect: A pixel's width over its height.
        interlaced: Whether each frame holds two fields.

    Returns:
        The light levels of all frames.
    """
    levels = LightLevels()
    with av.open(str(path.absolute()), "w", "mp4") as container:
        options = {"preset": video.preset, "x265-params": _x265_parameters(video, len(like))}
        stream = container.add_stream("libx265", exact_rate(like.fps), options, time_base=timing.tick)
        encoder = stream.codec_context
        encoder.height, encoder.width = coded_size(like.height, like.width)
        encoder.pix_fmt, encoder.sample_aspect_ratio = PIXEL_FORMAT, aspect
        encoder.colorspace, encoder.color_range = BT2020, LIMITED_RANGE
        encoder.color_trc = TRANSFER_CODES[video.transfer]
        encoder.color_primaries = PRIMARIES_CODES["rec2020"]
        converted = in_threads(lambda light: to_frame(light, video, interlaced), frames)
        for index, (frame, measured) in enumerate(converted):
            levels.include(measured)
            frame.time_base, frame.pts = timing.tick, timing.stamps[index]
            frame.duration = timing.stamps[index + 1] - timing.stamps[index]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return levels


def _x265_parameters(video: VideoFormat, length: int) -> str:
    parameters = ["log-level=none", "info=0", f"chromaloc={TOP_LEFT_CHROMA}"]
    if video.crf == 0:
        parameters.append("lossless=1")
    else:
        parameters += [f"crf={video.crf}", f"hdr10-opt={int(video.transfer == 'pq')}"]
    if length < FEWEST_FOR_B_FRAMES:
        parameters.append("bframes=0")
    if thread_limit() < (os.cpu_count() or 1):  # x265 would start a thread for each of the machine's cores
        parameters.append(f"pools={thread_limit()}")
    return ":".join(parameters)
