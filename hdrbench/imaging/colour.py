"""Primaries and transfer functions. Pictures are tensors with RGB on the last axis."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Chromaticities, Curve
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, power

GAMMAS = {"gamma2.2": 2.2, "bt1886": 2.4}
PQ_PEAK, HLG_PEAK = 10000.0, 1000.0  # cd/m²
PQ = (2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128)  # n, m, c1, c2 and c3 of ST 2084
HLG = (0.17883277, 0.28466892, 0.55991073)  # a, b and c of BT.2100
SDR_WHITE = 203.0  # cd/m², by ITU-R BT.2408
HLG_GAMMA = 1.2  # of a display with that peak
REC2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
EQUAL_ENERGY_WHITE = (1 / 3, 1 / 3)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def luminance(rgb: Tensor) -> Tensor:
    """Y of linear Rec.709, with the weights of the PU21 authors."""
    return rgb @ rgb.new_tensor([0.212656, 0.715158, 0.072186])


def luminance_map(picture: Tensor) -> Tensor:
    """The luminance of a whole picture, with its negative samples taken as 0."""
    return in_strips(lambda strip: luminance(strip.clamp(min=0)), picture)


def largest_channel(rgb: Tensor) -> Tensor:
    return rgb[..., 0].maximum(rgb[..., 1]).maximum(rgb[..., 2])


def transform(matrix: np.ndarray, pixels: Tensor) -> Tensor:
    """`matrix` times each pixel. The result lies in memory plane by plane, which is far quicker to make."""
    return (pixels.new_tensor(matrix) @ pixels.reshape(-1, 3).T).T.view(*pixels.shape[:-1], -1)


def rgb_to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    """The normalised primary matrix of SMPTE RP 177, for column vectors."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


def is_rec709(chromaticities: Chromaticities) -> bool:
    """Whether these are Rec.709's chromaticities, within the rounding of a file's tag."""
    return bool(np.allclose(chromaticities, GAMUTS["rec709"], rtol=0, atol=1e-4))


def to_rec709(rgb: Tensor, chromaticities: Chromaticities) -> Tensor:
    """Linear RGB to Rec.709, by `conversion`. Colours outside it become negative."""
    matrix = _matrix_to_rec709(chromaticities)
    return rgb if matrix is None else transform(matrix, rgb)


@cache
def _matrix_to_rec709(chromaticities: Chromaticities) -> np.ndarray | None:
    return None if is_rec709(chromaticities) else conversion(chromaticities, GAMUTS["rec709"])


def conversion(source: Chromaticities, target: Chromaticities) -> np.ndarray:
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


def to_rec2020(rgb: Tensor) -> Tensor:
    """Linear Rec.709 to Rec.2020, in which every colour of a real display is positive."""
    return transform(REC709_TO_REC2020, rgb)


def within_rec2020(rgb: Tensor, low: float = 0.0, high: float | None = None) -> Tensor:
    """Linear Rec.709 whose Rec.2020 channels are clamped: the `clamp` that keeps wide colours."""
    return transform(REC2020_TO_REC709, to_rec2020(rgb).clamp(low, high))


def pq_to_light(signal: Tensor, constants: tuple[float, ...] = PQ) -> Tensor:
    """The ST 2084 EOTF: [0, 1] to cd/m²."""
    n, m, c1, c2, c3 = constants
    root = power(signal, 1 / m)
    return PQ_PEAK * power((root - c1).clamp(min=0) / (c2 - c3 * root), 1 / n)


def light_to_pq(light: Tensor, constants: tuple[float, ...] = PQ) -> Tensor:
    """The inverse of `pq_to_light`."""
    n, m, c1, c2, c3 = constants
    z = power(light * (1 / PQ_PEAK), n)
    return power((c2 * z).add_(c1) / (c3 * z).add_(1), m)


def hlg_to_scene(signal: Tensor) -> Tensor:
    """The inverse of the BT.2100 HLG OETF, from and to [0, 1]."""
    a, b, c = HLG
    return torch.where(signal <= 0.5, signal.square() / 3, (((signal - c) / a).exp() + b) / 12)


def scene_to_hlg(scene: Tensor) -> Tensor:
    a, b, c = HLG
    return torch.where(scene <= 1 / 12, (3 * scene).sqrt(), a * (12 * scene - b).log() + c)


def hlg_display_gain(scene_luminance: Tensor) -> Tensor:
    """What the OOTF of a 1000 cd/m² display multiplies a pixel of the scene by, to give cd/m²."""
    return HLG_PEAK * power(scene_luminance, HLG_GAMMA - 1)


def hlg_scene_gain(luminance: Tensor) -> Tensor:
    """What undoes that, from the pixel's luminance on the display."""
    return power(luminance.clamp(min=TINY) / HLG_PEAK, 1 / HLG_GAMMA - 1) / HLG_PEAK


def decode(signal: Tensor, curve: Curve) -> Tensor:
    """SDR signal to linear light, both with white at 1."""
    if curve == "srgb":
        return torch.where(signal <= 0.04045, signal / 12.92, power((signal + 0.055) / 1.055, 2.4))
    return power(signal, GAMMAS[curve])


def encode(light: Tensor, curve: Curve) -> Tensor:
    """The inverse of `decode`."""
    if curve == "srgb":
        return torch.where(light <= 0.0031308, light * 12.92, 1.055 * power(light, 1 / 2.4) - 0.055)
    return power(light, 1 / GAMMAS[curve])


def sigmoid_response(light: Tensor, exponent: float, shoulder: float) -> Tensor:
    """A camera's curve, after Eilertsen et al. 2017."""
    z = power(light, exponent)
    return (1 + shoulder) * z / (z + shoulder)


def quantise(signal: Tensor) -> Tensor:
    """Clip to [0, 1] and round to 8-bit codes."""
    return (signal * 255).add_(0.5).clamp_(0, 255).int().to(torch.uint8)  # by way of int is quicker


def to_codes(light: np.ndarray, curve: Curve) -> np.ndarray:
    """Linear Rec.709 with white at 1 to the nearest 8-bit codes."""
    return in_strips(lambda strip: quantise(encode(strip.clamp(min=TINY), curve)), as_tensor(light)).numpy()


@cache
def code_table(curve: Curve) -> np.ndarray:
    """The linear value of each 8-bit code."""
    return decode(torch.arange(256, dtype=torch.float64) / 255, curve).float().numpy()


def linearise(codes: np.ndarray, curve: Curve) -> np.ndarray:
    """8-bit codes to float32 light, with white at 1."""
    return look_up(code_table(curve), codes)


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, in half of NumPy's time."""
    values = torch.from_numpy(table)
    return in_strips(
        lambda c: values.index_select(0, c.flatten().int()).view(c.shape), as_tensor(codes)
    ).numpy()


@cache
def tabulated(function: Callable[[Tensor], Tensor]) -> np.ndarray:
    """Its values at 128 even steps in each octave of float32, between which it is as good as straight."""
    nodes = (np.arange(0x8001, dtype=np.uint32).clip(max=0x7F00) << 16).view(np.float32)
    return function(torch.from_numpy(nodes).double()).float().numpy()
