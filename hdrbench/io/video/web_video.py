"""Small H.264 streams that a browser can decode frame by frame."""

from fractions import Fraction

import av
import numpy as np

from hdrbench.io.ycbcr import padded

QUANTISER = 20  # it is constant, since rate control would add a flicker of its own
# With sRGB's curve and primaries, a browser converts nothing. PyAV's matrix is always BT.601's.
COLOUR_TAGS = "colorprim=bt709:transfer=iec61966-2-1:colormatrix=smpte170m"


class WebVideo:
    """An encoder that gives one packet for each frame, in the frames' order.

    Attributes:
        packets: The frames so far, as Annex B. Each key frame carries the stream's headers.
    """

    def __init__(self, key_interval: int) -> None:
        """Start an empty stream.

        Args:
            key_interval: The number of frames from one key frame to the next.
        """
        self.packets: list[bytes] = []
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.pix_fmt, self._encoder.time_base = "yuv420p", Fraction(1, 30)
        self._encoder.thread_count = 1
        self._encoder.options = {
            "preset": "superfast",
            "tune": "zerolatency",
            "qp": str(QUANTISER),
            "x264-params": f"keyint={key_interval}:scenecut=0:ipratio=1:{COLOUR_TAGS}",
        }

    def add(self, codes: np.ndarray) -> None:
        """Encode the next frame.

        Args:
            codes: Height × width × RGB, as uint8. The stream has their `coded_size`.
        """
        frame = av.VideoFrame.from_ndarray(padded(codes), format="rgb24")
        frame.pts = len(self.packets)
        if not self._encoder.is_open:
            self._encoder.width, self._encoder.height = frame.width, frame.height
        self.packets += map(bytes, self._encoder.encode(frame))
