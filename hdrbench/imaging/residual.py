"""Giving a method's output the bits and colours that its 8-bit Rec.709 input could not hold."""

import numpy as np
from torch import Tensor

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise, luminance
from hdrbench.imaging.tensors import as_tensor, in_strips

# Light of about code 4. Well below it, one step of a code is so large a share of the light that the
# ratio of output to input means little, and the gain tends to that of the whole picture.
DARK = 1e-4


def restored(output: np.ndarray, sdr: Clip, index: int, white: float = 1.0) -> np.ndarray:
    """Add to a method's frame what was lost when its input was reduced to 8-bit Rec.709 codes.

    The residual, `sdr.exact` less the linearised codes, is multiplied by the gain in luminance that
    the method gave each pixel. So a method that changes nothing gives back the exact input.

    Args:
        output: The method's frame, in linear Rec.709.
        sdr: The clip that the method was given.
        index: The frame's number in `sdr`.
        white: The level of the input's white in `output`.

    Returns:
        Linear Rec.709 in the units of `output`, negative outside that gamut. It is `output` itself if
        the codes hold everything.

    Example:
        >>> codes, wide = np.full((1, 1, 1, 3), [255, 0, 0], np.uint8), np.float32([[[1.2, -0.04, -0.02]]])
        >>> sdr = Clip.of(codes, exact=lambda index: wide)
        >>> restored(100 * sdr.linearised()[0], sdr, 0, white=100).round().tolist()
        [[[120.0, -4.0, -2.0]]]
    """
    if sdr.exact is None:
        return output

    def restore(made: Tensor, codes: Tensor, exact: Tensor) -> Tensor:
        given = as_tensor(linearise(codes.numpy(), sdr.sdr_curve))
        gain = (luminance(made).clamp(min=0) + white * DARK) / (luminance(given) + DARK)
        return made.addcmul(exact - given, gain[..., None])

    return in_strips(restore, as_tensor(output), as_tensor(sdr[index]), as_tensor(sdr.exact(index))).numpy()
