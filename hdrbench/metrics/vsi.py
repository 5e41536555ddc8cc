"""The visual saliency-induced index (Zhang et al. 2014), on PU21-encoded RGB."""

import torch
from torch import Tensor, fft

from hdrbench.imaging.colour import decode
from hdrbench.imaging.tensors import TINY, power
from hdrbench.metrics import features
from hdrbench.metrics.features import SIDE, mixed, similarity
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture
from hdrbench.metrics.resampling import along_rows, decimating, linear, resize, resizing, separable

TO_XYZ = [
    [0.4124564, 0.3575761, 0.1804375],
    [0.2126729, 0.7151522, 0.0721750],
    [0.0193339, 0.1191920, 0.9503041],
]
D50 = [0.9642, 1.0, 0.8251]
TO_LAB = [[0, 116.0, 0], [500.0, -500, 0], [0, 200.0, -200]]  # less the offset of L*, which no filter passes
TO_LMN = [[0.06, 0.63, 0.27], [0.30, 0.04, -0.35], [0.34, -0.60, 0.17]]
LAB_KNEE, LAB_SLOPE = 0.008856, 903.3  # below the knee, CIELAB's cube root gives way to a straight line
CENTRE_FREQUENCY, BANDWIDTH = 0.021, 1.34  # of the log-Gabor filter; the first in cycles per pixel
CENTRE, CENTRE_SIGMA = 127, 145  # pixels; the middle of the picture draws the eye
WARMTH_SIGMA = 0.001
SALIENCY_CONSTANT, GRADIENT_CONSTANT, CHROMA_CONSTANT = 1.27, 386, 130
GRADIENT_EXPONENT, CHROMA_EXPONENT = 0.4, 0.02


def _unit(plane: Tensor) -> Tensor:
    low, high = plane.amin(), plane.amax()
    return (plane - low) / (high - low).clamp(min=1e-15)


def _saliency(picture: Picture) -> Tensor:
    """From frequency, location and warm colour, at 256×256."""
    small = along_rows(features.with_fewer_rows(picture, resizing, SIDE, linear), resizing, SIDE, linear)
    xyz = mixed(TO_XYZ, decode(small / 255, "srgb")) / small.new_tensor(D50)[:, None, None]
    cube_root = power(xyz.clamp(min=TINY), 1 / 3)
    lab = mixed(TO_LAB, torch.where(xyz > LAB_KNEE, cube_root, (LAB_SLOPE * xyz + 16) / 116))

    steps = torch.arange(SIDE, dtype=small.dtype, device=small.device)
    frequency = steps.minimum(SIDE - steps) / SIDE
    radius = frequency[:, None].hypot(frequency[: SIDE // 2 + 1])
    log_gabor = (-(radius / CENTRE_FREQUENCY).log().square() / (2 * BANDWIDTH**2)).exp() * (radius <= 0.5)
    contrast = features.root(fft.irfft2(fft.rfft2(lab) * log_gabor).square().sum(0))
    central = (-(((steps - CENTRE) / CENTRE_SIGMA) ** 2)).exp()
    warm = -(-(_unit(lab[1]).square() + _unit(lab[2]).square()).clamp(max=5e-5) / WARMTH_SIGMA**2).expm1()
    return contrast * central * central[:, None] * warm


def _describe(picture: Picture) -> tuple[Tensor, Tensor, Tensor]:
    salient = _unit(resize(_saliency(picture), picture.frame.shape[:2], linear))
    lmn = mixed(TO_LMN, picture.derived(features.decimated))
    return separable(salient, decimating, features.decimation(picture)), features.gradient(lmn[0]), lmn[1:]


def _vsi(test: Picture, reference: Picture) -> Tensor:
    saliencies, gradients, chromas = zip(test.derived(_describe), reference.derived(_describe), strict=True)
    alike = (
        similarity(saliencies[0], saliencies[1], SALIENCY_CONSTANT)
        * power(similarity(gradients[0], gradients[1], GRADIENT_CONSTANT), GRADIENT_EXPONENT)
        * features.colour_similarity(chromas[0], chromas[1], CHROMA_CONSTANT, CHROMA_EXPONENT)
    )
    return features.pooled(alike, *saliencies)


def meter(footage: Footage) -> Meter:
    """Make the meter of `pu21_vsi`.

    Args:
        footage: The scene.

    Returns:
        A meter of the index, which runs from 0 to 1 and is 1 for equal pictures.
    """
    return FrameMean(footage, _vsi)
