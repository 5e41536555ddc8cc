"""SSIM as MATLAB computes it: over all pixels, with replicated borders."""

from torch import Tensor

from hdrbench.metrics.gaussian import blur, padded_strips
from hdrbench.metrics.meter import Footage, FrameMean
from hdrbench.metrics.picture import PU21_WHITE

SIGMA, RADIUS = 1.5, 5
C1, C2 = (0.01 * PU21_WHITE) ** 2, (0.03 * PU21_WHITE) ** 2


def ssim(test: Tensor, reference: Tensor) -> Tensor:
    """Of two PU21-encoded planes.

    Their sum and difference give the usual terms from four filters instead of five, and spare
    float32 the subtraction of nearly equal variances.
    """
    total = test.new_zeros(())
    for (x, inside), (y, _) in zip(
        padded_strips(test, RADIUS), padded_strips(reference, RADIUS), strict=True
    ):
        (sum_mean, sum_variance), (gap_mean, gap_variance) = _moments(x + y), _moments(x - y)
        total += (_similarity(sum_mean**2, gap_mean**2, C1) * _similarity(sum_variance, gap_variance, C2))[
            inside
        ].sum()
    return total / test.numel()


def _moments(strip: Tensor) -> tuple[Tensor, Tensor]:
    centre = strip.mean()
    strip = strip - centre
    mean = blur(strip, SIGMA, RADIUS)
    return mean + centre, (blur(strip.square(), SIGMA, RADIUS) - mean.square()).clamp(min=0)


def _similarity(of_sum: Tensor, of_gap: Tensor, constant: float) -> Tensor:
    of_sum = of_sum + 2 * constant
    return (of_sum - of_gap) / (of_sum + of_gap)


def meter(_: Footage) -> FrameMean:
    return FrameMean(lambda test, reference: ssim(test.pu_luminance, reference.pu_luminance))
