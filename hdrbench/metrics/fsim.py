"""The feature similarity index (Zhang et al. 2011), on PU21-encoded RGB."""

import math
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, fft

from hdrbench.imaging.tensors import TINY
from hdrbench.metrics import features
from hdrbench.metrics.features import similarity
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture

TO_YIQ = [[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]]
PHASE_CONSTANT, GRADIENT_CONSTANT, CHROMA_CONSTANT, CHROMA_EXPONENT = 0.85, 160, 200, 0.03

# The log-Gabor filters.
SCALES = ORIENTATIONS = 4
SHORTEST_WAVELENGTH = 6  # pixels; it doubles with each scale
BANDWIDTH = 0.55  # the ratio of a filter's width to its centre frequency
ANGULAR_SIGMA = np.pi / 4.8
CUTOFF, CUTOFF_ORDER = 0.45, 30  # of a low-pass filter on them all, in cycles per pixel
NOISE_THRESHOLD = (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7


@lru_cache(maxsize=2)
def _filter_bank(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Kovesi's log-Gabor filters by orientation and scale, and each orientation's gain for noise."""
    down, across = (np.fft.fftfreq(n) * n / max(1, n - n % 2) for n in (height, width))
    radius, angle = np.hypot(down[:, None], across), np.arctan2(-down[:, None], across)
    with np.errstate(divide="ignore"):
        logs = np.log(SHORTEST_WAVELENGTH * 2.0 ** np.arange(SCALES)[:, None, None] * radius)
    radial = np.exp(-(logs**2) / (2 * math.log(BANDWIDTH) ** 2)) / (1 + (radius / CUTOFF) ** CUTOFF_ORDER)
    orientations = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    turn = (angle - orientations + np.pi) % (2 * np.pi) - np.pi
    bank = np.exp(-(turn**2) / (2 * ANGULAR_SIGMA**2))[:, None] * radial
    energy = (np.fft.ifft2(bank.sum(1)).real ** 2).sum((1, 2)) * height * width
    return bank * (bank > 1e-20), energy / (math.log(2) * np.maximum((bank[:, 0] ** 2).sum((1, 2)), TINY))


def _phase_congruency(plane: Tensor) -> Tensor:
    """From 0 to 1: how well the frequencies at each pixel agree in phase, as they do at edges and lines."""
    spectrum = fft.fft2(plane - plane.mean())
    energy, amplitude = torch.zeros_like(plane), torch.zeros_like(plane)
    for filters, noise_gain in zip(*_filter_bank(*plane.shape), strict=True):
        responses = fft.ifft2(spectrum * torch.from_numpy(filters).to(plane.device, plane.dtype))
        even, odd = responses.real.contiguous(), responses.imag.contiguous()
        squares, mean_even, mean_odd = even.square() + odd.square(), even.sum(0), odd.sum(0)
        aligned = even * mean_even + odd * mean_odd - (even * mean_odd - odd * mean_even).abs()
        length = features.root(mean_even.square() + mean_odd.square()) + 1e-4
        finest = squares[0].flatten()
        median = (finest.median() - (-finest).median()) / 2  # torch's own is the lower of two
        energy = energy + (
            aligned.sum(0) / length - NOISE_THRESHOLD * features.root(median * noise_gain)
        ).clamp(min=0)
        amplitude = amplitude + features.root(squares).sum(0)
    return energy / amplitude


def _describe(picture: Picture) -> tuple[Tensor, Tensor, Tensor]:
    yiq = features.mixed(TO_YIQ, picture.derived(features.decimated))
    return _phase_congruency(yiq[0]), features.gradient(yiq[0]), yiq[1:]


def _fsim(test: Picture, reference: Picture, colour: bool = False) -> Tensor:
    phases, gradients, chromas = zip(test.derived(_describe), reference.derived(_describe), strict=True)
    alike = similarity(phases[0], phases[1], PHASE_CONSTANT)
    alike = alike * similarity(gradients[0], gradients[1], GRADIENT_CONSTANT)
    if colour:
        alike = alike * features.colour_similarity(chromas[0], chromas[1], CHROMA_CONSTANT, CHROMA_EXPONENT)
    return features.pooled(alike, *phases)


def meter(footage: Footage, colour: bool = False) -> Meter:
    """Make the meter of `pu21_fsim` or `pu21_fsimc`.

    Args:
        footage: The scene.
        colour: Whether to compare colours as well as luma.

    Returns:
        A meter of the index, which runs from 0 to 1 and is 1 for equal pictures.
    """
    return FrameMean(footage, partial(_fsim, colour=colour))
