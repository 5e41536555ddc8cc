"""The SDR-to-HDR conversion of Report ITU-R BT.2446-1, method A (section 4.2, Table 4)."""

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import GAMUTS
from hdrbench.imaging.colour import REC2020_LUMINANCE, conversion, decode, encode, to_rec709, transform
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips
from hdrbench.methods import per_frame

PEAK = 1000.0  # cd/m²
LUMA_RANGE, KNEE = 255, 70
BELOW_KNEE = (1.8712e-5, -2.7334e-3, 1.3141)  # a, b and c of the exponent
ABOVE_KNEE = (2.8305e-6, -7.4622e-4, 1.2528)
CHROMA_GAIN = 1.075
TO_REC2020 = conversion(GAMUTS["rec709"], GAMUTS["rec2020"])


@per_frame
def bt2446a(frame: np.ndarray) -> np.ndarray:
    """Expand a frame for a display of 1000 cd/m².

    The frame is coded as gamma-2.4 R'G'B' in BT.2020 primaries. With y = 255 Y', the new luma is y^E, where
    E = a·y² + b·y + c. Chroma is multiplied by 1.075 y^E / Y'. Each channel is then clamped to [0, 1000], and
    decoded as 1000 (value / 1000)^2.4.

    Args:
        frame: Height × width × RGB in linear Rec.709, with white at 1.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    return in_strips(_expanded, as_tensor(frame)).numpy()


def _expanded(light: Tensor) -> Tensor:
    signal = encode(transform(TO_REC2020, light).clamp_(min=0), "bt1886")
    luma = transform(REC2020_LUMINANCE, signal).clamp_(min=TINY)
    level = LUMA_RANGE * luma
    below, above = ((a * level + b) * level + c for a, b, c in (BELOW_KNEE, ABOVE_KNEE))
    new_luma = level ** torch.where(level <= KNEE, below, above)
    # Scaling Cb and Cr is the same as scaling each channel's difference from luma.
    expanded = new_luma + CHROMA_GAIN * new_luma / luma * (signal - luma)
    return to_rec709(PEAK * decode((expanded / PEAK).clamp_(0, 1), "bt1886"), GAMUTS["rec2020"])
