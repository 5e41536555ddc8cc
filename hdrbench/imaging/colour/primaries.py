"""Luminance, and matrices between sets of primaries."""

from functools import cache

import numpy as np
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Chromaticities
from hdrbench.imaging.tensors import in_strips

REC709_LUMINANCE = [0.212656, 0.715158, 0.072186]  # as the authors of PU21 round them
REC2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
EQUAL_ENERGY_WHITE = (1 / 3, 1 / 3)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def luminance(rgb: Tensor) -> Tensor:
    """Compute the luminance Y of linear Rec.709 (ITU-R BT.709).

    Args:
        rgb: Linear light in any unit. Negative channels, of colours outside Rec.709, count as they are.

    Returns:
        The luminance in the same unit, without the last axis.

    Example:
        >>> import torch
        >>> round(float(luminance(torch.tensor([0.0, 100.0, 0.0]))), 2)
        71.52
    """
    return rgb @ rgb.new_tensor(REC709_LUMINANCE)


def luminance_map(picture: Tensor) -> Tensor:
    """Compute the luminance of a whole picture, with its negative samples taken as 0.

    Args:
        picture: Height × width × linear Rec.709, in any unit.

    Returns:
        Height × width, in the same unit.

    Example:
        >>> import torch
        >>> round(float(luminance_map(torch.tensor([[[-5.0, 100.0, 0.0]]]))), 2)
        71.52
    """
    return in_strips(lambda strip: luminance(strip.clamp(min=0)), picture)


def largest_channel(rgb: Tensor) -> Tensor:
    """Take the largest of each pixel's three channels.

    Args:
        rgb: Light or signal.

    Returns:
        The maxima, without the last axis.

    Example:
        >>> import torch
        >>> float(largest_channel(torch.tensor([1.0, 3.0, 2.0])))
        3.0
    """
    return rgb[..., 0].maximum(rgb[..., 1]).maximum(rgb[..., 2])


def transform(matrix: np.ndarray, pixels: Tensor) -> Tensor:
    """Multiply each pixel, as a column, by a matrix.

    Args:
        matrix: N × 3.
        pixels: Any shape × 3.

    Returns:
        That shape × N. It lies in memory plane by plane, which is far quicker to make.

    Example:
        >>> import torch
        >>> transform(np.array([[1, 1, 0]]), torch.tensor([[1.0, 2.0, 4.0]])).tolist()
        [[3.0]]
    """
    return (pixels.new_tensor(matrix) @ pixels.reshape(-1, 3).T).T.view(*pixels.shape[:-1], -1)


def rgb_to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    """Derive the normalised primary matrix of SMPTE RP 177.

    Args:
        chromaticities: The CIE x and y of red, green, blue and white.

    Returns:
        The 3×3 matrix from linear RGB to XYZ, for column vectors, with white at Y = 1.

    Example:
        >>> rgb_to_xyz(GAMUTS["rec709"])[1].round(4).tolist()
        [0.2126, 0.7152, 0.0722]
    """
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


def conversion(source: Chromaticities, target: Chromaticities) -> np.ndarray:
    """Derive the matrix between two linear RGB spaces.

    Where their whites differ, one is adapted to the other by the Bradford transform, as in ICC.1 and ACES,
    so that equal RGB stays neutral. A white of (1/3, 1/3) marks plain XYZ, which is never adapted.

    Args:
        source: The CIE x and y of the first space's red, green, blue and white.
        target: Those of the second.

    Returns:
        A 3×3 matrix for column vectors.

    Example:
        >>> (conversion(GAMUTS["aces-ap0"], GAMUTS["rec709"]) @ [1, 1, 1]).round(6).tolist()
        [1.0, 1.0, 1.0]
    """
    to_xyz, from_xyz = rgb_to_xyz(source), np.linalg.inv(rgb_to_xyz(target))
    whites = source[6:], target[6:]
    is_xyz = any(np.allclose(white, EQUAL_ENERGY_WHITE, rtol=0, atol=1e-3) for white in whites)
    if is_xyz or np.allclose(*whites, rtol=0, atol=1e-4):
        return from_xyz @ to_xyz
    source_cones, target_cones = (BRADFORD @ rgb_to_xyz(space).sum(1) for space in (source, target))
    adaptation = np.linalg.inv(BRADFORD) @ np.diag(target_cones / source_cones) @ BRADFORD
    return from_xyz @ adaptation @ to_xyz


REC709_TO_REC2020 = conversion(GAMUTS["rec709"], GAMUTS["rec2020"])
REC2020_TO_REC709 = conversion(GAMUTS["rec2020"], GAMUTS["rec709"])


def is_rec709(chromaticities: Chromaticities) -> bool:
    """Tell whether chromaticities are those of Rec.709, within the rounding of a file's tag.

    Args:
        chromaticities: The CIE x and y of red, green, blue and white.

    Returns:
        Whether each is within 0.0001.

    Example:
        >>> is_rec709(GAMUTS["p3"])
        False
    """
    return bool(np.allclose(chromaticities, GAMUTS["rec709"], rtol=0, atol=1e-4))


def to_rec709(rgb: Tensor, chromaticities: Chromaticities) -> Tensor:
    """Convert linear RGB to Rec.709, by `conversion`.

    Args:
        rgb: Linear light in any unit.
        chromaticities: The CIE x and y of its red, green, blue and white.

    Returns:
        Linear Rec.709 in the same unit. A colour outside that gamut has a negative channel.

    Example:
        >>> import torch
        >>> to_rec709(torch.tensor([100.0, 0.0, 0.0]), GAMUTS["p3"]).round().tolist()
        [122.0, -4.0, -2.0]
    """
    matrix = _matrix_to_rec709(chromaticities)
    return rgb if matrix is None else transform(matrix, rgb)


@cache
def _matrix_to_rec709(chromaticities: Chromaticities) -> np.ndarray | None:
    return None if is_rec709(chromaticities) else conversion(chromaticities, GAMUTS["rec709"])


def to_rec2020(rgb: Tensor) -> Tensor:
    """Convert linear Rec.709 to Rec.2020 (ITU-R BT.2087), in which the colours of real displays are positive.

    Args:
        rgb: Linear Rec.709 in any unit.

    Returns:
        Linear Rec.2020 in the same unit.

    Example:
        >>> import torch
        >>> to_rec2020(torch.tensor([100.0, 0.0, 0.0])).round().tolist()
        [63.0, 7.0, 2.0]
    """
    return transform(REC709_TO_REC2020, rgb)


def within_rec2020(rgb: Tensor, low: float = 0.0, high: float | None = None) -> Tensor:
    """Clamp light as a Rec.2020 display would. Unlike a plain clamp, this keeps colours outside Rec.709.

    Args:
        rgb: Linear Rec.709 in any unit.
        low: The least value of each Rec.2020 channel.
        high: The greatest, if there is one.

    Returns:
        Linear Rec.709 in the same unit.

    Example:
        >>> import torch
        >>> within_rec2020(torch.tensor([122.0, -4.0, -1.0])).round().tolist()
        [122.0, -4.0, -1.0]
    """
    return transform(REC2020_TO_REC709, to_rec2020(rgb).clamp(low, high))
