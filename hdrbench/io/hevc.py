"""Light to 10-bit HEVC in Rec.2020, as HDR10 or HLG."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import numpy as np
from pydantic import Field

from hdrbench.core.settings import Settings
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip, Timing
from hdrbench.imaging.tensors import in_threads
from hdrbench.io.description import Siting
from hdrbench.io.light_levels import LightLevels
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
TRANSFER_TAGS, REC2020_TAG = {"pq": 16, "hlg": 18}, 9
Preset = Literal[
    "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"
]


class VideoFormat(Settings):
    transfer: Literal["pq", "hlg"] = "pq"
    peak: float | None = Field(None, ge=100, le=colour.PQ_PEAK)
    crf: float = Field(18, ge=0, le=51)  # 0 is lossless
    preset: Preset = "medium"

    @property
    def ceiling(self) -> float:
        most = colour.PQ_PEAK if self.transfer == "pq" else colour.HLG_PEAK
        return min(most, self.peak or most)


def to_frame(
    light: np.ndarray, video: VideoFormat, gain: float = 1.0, interlaced: bool = False
) -> tuple[av.VideoFrame, LightLevels]:
    """Convert light to a frame for the encoder, and measure it.

    Args:
        light: Height × width × finite linear Rec.709. Colours outside Rec.2020 are clipped to it.
        video: The format.
        gain: What takes `light` to cd/m².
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
        np.vstack([gain * colour.REC709_TO_REC2020, colour.REC2020_LUMINANCE], dtype=np.float32),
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


def exact_rate(fps: float) -> Fraction:
    """23.976, 29.97 and 59.94 stand for a whole rate times 1000/1001."""
    ntsc = Fraction(1000 * round(fps), 1001)
    return ntsc if abs(ntsc / fps - 1) < 1e-4 else Fraction(fps).limit_denominator(10000)


def write_hevc(
    path: Path, frames: Iterable[np.ndarray], like: Clip, video: VideoFormat, aspect: Fraction
) -> LightLevels:
    """Write the pictures alone, to MP4. `like` gives their size and timing, and `aspect` a pixel's shape."""
    rate, levels = exact_rate(like.fps), LightLevels()
    timing = like.timing or Timing(1 / rate, range(len(like) + 1))
    quality = "lossless=1" if video.crf == 0 else f"crf={video.crf}:hdr10-opt={int(video.transfer == 'pq')}"
    quality += ":bframes=0" * (len(like) < 4)  # x265 would give so few frames no valid decoding times
    options = {"preset": video.preset, "x265-params": f"log-level=none:info=0:chromaloc=2:{quality}"}
    with av.open(str(path.absolute()), "w", "mp4") as container:
        stream = container.add_stream("libx265", rate, options, time_base=timing.tick)
        encoder = stream.codec_context
        encoder.height, encoder.width = coded_size(like.height, like.width)
        encoder.pix_fmt, encoder.sample_aspect_ratio = "yuv420p10le", aspect
        encoder.colorspace, encoder.color_range = BT2020, LIMITED_RANGE
        encoder.color_trc, encoder.color_primaries = TRANSFER_TAGS[video.transfer], REC2020_TAG
        converted = in_threads(lambda light: to_frame(light, video), frames)
        for index, (frame, measured) in enumerate(converted):
            levels.include(measured)
            frame.time_base, frame.pts = timing.tick, timing.stamps[index]
            frame.duration = timing.stamps[index + 1] - timing.stamps[index]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return levels
