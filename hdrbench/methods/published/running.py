"""From an SDR clip to a published network, and from its output back to frames."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import TOP_CODE
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.outputs import to_light
from hdrbench.methods.tiles import padded


def frame_by_frame(
    sdr: Clip, expand: Callable[[Tensor], Tensor], device: str, multiple: int = 1, least: int = 0
) -> Clip:
    """Run a network on each frame as it is read.

    Args:
        sdr: The input.
        expand: Goes from the codes divided by 255 to linear Rec.709, both 1 × 3 × height × width.
        device: Where the network is.
        multiple: Frames are mirrored out until their sides are multiples of this, and cropped afterwards.
        least: The shortest side that the network can take. Smaller frames are mirrored out too.

    Returns:
        The HDR clip.
    """

    @torch.inference_mode()
    def frame(codes: np.ndarray) -> np.ndarray:
        signal = padded(as_tensor(codes).to(device)[None].permute(0, 3, 1, 2), multiple, least) / TOP_CODE
        return expand(signal)[0, :, : sdr.height, : sdr.width].permute(1, 2, 0).contiguous().cpu().numpy()

    return sdr.map(frame, curve=None)


def from_hdrtv(signal: Tensor) -> Tensor:
    """Decode the output of an SDR-to-HDRTV network.

    Args:
        signal: 1 × 3 × height × width, in PQ with BT.2020 primaries. It is clamped to [0, 1].

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    return to_light(signal[0].permute(1, 2, 0), "pq", "rec2020").permute(2, 0, 1)[None]
