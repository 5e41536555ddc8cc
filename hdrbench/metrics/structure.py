"""SSIM and MS-SSIM as MATLAB computes them: over all pixels, with replicated borders."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from hdrbench.imaging.tensors import TINY, in_strips
from hdrbench.metrics.encoding import PU21_WHITE
from hdrbench.metrics.gaussian import gaussian_taps, local_moments, strip_height
from hdrbench.metrics.meter import Footage, FrameMean, Meter, Value, total
from hdrbench.metrics.picture import Picture

SIGMA, RADIUS = 1.5, 5  # of the window, in pixels
K1, K2 = 0.01, 0.03  # shares of the peak that keep the two factors stable near 0
SCALE_WEIGHTS = gaussian_taps(1, 2).tolist()  # MATLAB's, and not Wang's


def similarity_maps(test: Tensor, reference: Tensor, peak: float) -> Iterator[tuple[Tensor, Tensor]]:
    """Compute the two factors of SSIM at each pixel.

    The planes' sum and difference give them from four filters instead of five, and spare float32 the
    subtraction of nearly equal variances.

    Args:
        test: A height × width plane, or a stack of them.
        reference: The same of the ground truth.
        peak: The value that plays the part of white.

    Yields:
        For each strip from the top: the factor for brightness, and that for contrast and structure.
    """
    summed, gap = in_strips(torch.add, test, reference), in_strips(torch.sub, test, reference)
    moments = (local_moments(plane, SIGMA, RADIUS, strip_height(summed)) for plane in (summed, gap))
    for (sum_mean, sum_variance), (gap_mean, gap_variance) in zip(*moments, strict=True):
        level = _similarity(sum_mean.square(), gap_mean.square(), (K1 * peak) ** 2)
        yield level, _similarity(sum_variance, gap_variance, (K2 * peak) ** 2)


def _similarity(of_sum: Tensor, of_gap: Tensor, constant: float) -> Tensor:
    of_sum = of_sum + 2 * constant
    return (of_sum - of_gap) / (of_sum + of_gap)


def ssim(test: Tensor, reference: Tensor, peak: float = PU21_WHITE, region: Tensor | None = None) -> Tensor:
    """Compute the structural similarity of two planes (Wang et al. 2004).

    Args:
        test: A height × width plane, usually of PU21-encoded luminance.
        reference: The same of the ground truth.
        peak: The value that plays the part of white.
        region: A mask of the pixels to average over. By default, all of them.

    Returns:
        A number from −1 to 1, which is 1 for equal planes.

    Example:
        >>> plane = 256 * torch.rand(32, 32)
        >>> float(ssim(plane, plane))
        1.0
    """
    similarities = (level * structure for level, structure in similarity_maps(test, reference, peak))
    if region is not None:
        return torch.cat(list(similarities))[region].mean()
    return total(strip.sum() for strip in similarities) / test.numel()


def ms_ssim(test: Tensor, reference: Tensor, peak: float = PU21_WHITE) -> Tensor:
    """Compute SSIM over five scales (Wang et al. 2003), with MATLAB's weights.

    Args:
        test: A height × width plane, usually of PU21-encoded luminance.
        reference: The same of the ground truth.
        peak: The value that plays the part of white.

    Returns:
        A number from 0 to 1, which is 1 for equal planes.

    Example:
        >>> plane = 256 * torch.rand(32, 32)
        >>> float(ms_ssim(plane, plane))
        1.0
    """
    product = test.new_ones(())
    for weight in SCALE_WEIGHTS[:-1]:
        maps = similarity_maps(test, reference, peak)
        mean = total(structure.sum() for _, structure in maps) / test.numel()
        product = product * mean.clamp(min=TINY) ** weight
        test, reference = (avg_pool2d(plane[None], 2, ceil_mode=True)[0] for plane in (test, reference))
    return product * ssim(test, reference, peak).clamp(min=TINY) ** SCALE_WEIGHTS[-1]


def single_scale(footage: Footage) -> Meter:
    """Make the meter of `pu21_ssim`.

    Args:
        footage: The scene.

    Returns:
        A meter of `ssim` of PU21-encoded luminance.
    """

    def measure(test: Picture, reference: Picture) -> Value:
        return ssim(test.pu_luminance, reference.pu_luminance, region=reference.region)

    return FrameMean(footage, measure)


def multi_scale(footage: Footage) -> Meter:
    """Make the meter of `pu21_msssim`.

    Args:
        footage: The scene.

    Returns:
        A meter of `ms_ssim` of PU21-encoded luminance.
    """
    return FrameMean(footage, lambda test, reference: ms_ssim(test.pu_luminance, reference.pu_luminance))


def linear(footage: Footage) -> Meter:
    """Make the meter of the metric `ssim`.

    Args:
        footage: The scene.

    Returns:
        A meter of `ssim` of linear luminance, with the reference frame's largest sample as the peak.
    """

    def measure(test: Picture, reference: Picture) -> Value:
        x, y = (picture.luminance(picture.limits) for picture in (test, reference))
        return ssim(x, y, reference.peak or math.nan, reference.region)

    return FrameMean(footage, measure)
