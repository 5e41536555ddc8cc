"""The controls: the floor, a constant guess, a fixed curve, and two ceilings that see the reference."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table, largest_channel, linearise, look_up, luminance
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, power
from hdrbench.protocol.camera import WELL_EXPOSED_CODES

# The codes at which `curve` has its knots. They are closest near white, where real curves bend most.
KNOTS = (0, *range(32, 241, 16), 250, TOP_CODE)
CEILING_GAMMA = 2.2  # `ceiling` averages its errors in this encoding, in which they are about equally visible
CEILING_RADIUS = 2  # in pixels, so that its windows are 5×5
FLAT_VARIANCE = 1e-5  # about one code squared; a window that varies less has no slope to fit


def linear(sdr: Clip) -> Clip:
    """Undo the input's stated curve, and nothing else.

    Args:
        sdr: The input.

    Returns:
        Linear light, with the input's white at 1.
    """
    return sdr.linearised()


def boost(sdr: Clip, level: float) -> Clip:
    """Linearise the input, and set every clipped channel to one level.

    Args:
        sdr: The input.
        level: The light of the top code, where the input's white is 1.

    Returns:
        Linear light, with the input's white at 1.
    """
    table = code_table(sdr.sdr_curve).copy()
    table[TOP_CODE] = level
    return sdr.map(lambda codes: look_up(table, codes), curve=None)


def curve(
    sdr: Clip,
    job: Job,
    known_camera: Mapping[str, Any],
    unknown_camera: Mapping[str, Any],
    rendition: Mapping[str, Any],
) -> Clip:
    """Linearise the input, and brighten it by a fixed curve that depends only on the task.

    Args:
        sdr: The input.
        job: Says which task is set.
        known_camera: The `stops` and `shared` of `curve_gain` for that task.
        unknown_camera: Likewise.
        rendition: Likewise.

    Returns:
        Linear light, with the input's white at 1.
    """
    by_task = {"known-camera": known_camera, "unknown-camera": unknown_camera, "rendition": rendition}
    chosen = by_task[job.task]
    stops = torch.tensor(chosen["stops"], dtype=torch.float32)
    if stops.shape != (len(KNOTS),):
        raise InputError(f"curve needs {len(KNOTS)} stops for the task {job.task}, one for each knot")

    def expand_strip(light: Tensor, codes: Tensor) -> Tensor:
        return light * curve_gain(codes.float(), stops, chosen["shared"])

    def expand(codes: np.ndarray) -> np.ndarray:
        return in_strips(expand_strip, as_tensor(linearise(codes, sdr.sdr_curve)), as_tensor(codes)).numpy()

    return sdr.map(expand, curve=None)


def curve_gain(codes: Tensor, stops: Tensor, shared: float | Tensor) -> Tensor:
    """Compute the factor by which `curve` multiplies each linearised channel.

    Args:
        codes: Floats from 0 to 255, with RGB on the last axis.
        stops: log₂ of the factor at each of `KNOTS`. It is interpolated linearly between them.
        shared: 0 looks each channel up by its own code. 1 looks all three up by the mean of the pixel's luma
            and its largest code, which keeps its colour. Values between blend the two codes.

    Returns:
        The factors, in the shape of `codes`.

    Example:
        >>> two_stops_at_white = torch.tensor([0.0] * 16 + [2.0])
        >>> curve_gain(torch.tensor([100.0, 252.5, 255.0]), two_stops_at_white, shared=0)
        tensor([1., 2., 4.])
    """
    of_pixel = (luminance(codes) + largest_channel(codes))[..., None] / 2
    level = codes + shared * (of_pixel - codes)
    knots = codes.new_tensor(KNOTS)
    slopes = stops.diff() / knots.diff()
    segment = torch.bucketize(level.contiguous(), knots[1:-1])
    return (stops[segment] + slopes[segment] * (level - knots[segment])).exp2()


def oracle(sdr: Clip, reference: Clip) -> Clip:
    """Linearise the input, and take each clipped channel from the reference.

    This is the most that restoring highlights can gain. It undoes no tone curve, as `ceiling` does.

    Args:
        sdr: The input.
        reference: The reference, with the input's white at 1.

    Returns:
        Linear light, with the input's white at 1.
    """

    def read(index: int) -> np.ndarray:
        codes = sdr[index]
        return np.where(codes == TOP_CODE, reference[index], linearise(codes, sdr.sdr_curve))

    return replace(sdr, read=read, curve=None, exact=None)


def ceiling(sdr: Clip, reference: Clip) -> Clip:
    """Take the highlights and all tones from the reference, and only the finest detail from the input.

    Pixels with a channel above 0.95 of the range are the reference's. For the others, it finds the best
    curve for each channel of each frame, and then the best gain and offset for every 5×5 window. What
    remains wrong is mostly the rounding, noise and compression of the input.

    Args:
        sdr: The input.
        reference: The reference, with the input's white at 1.

    Returns:
        Linear light, with the input's white at 1.
    """

    def read(index: int) -> np.ndarray:
        codes, truth = as_tensor(sdr[index]), as_tensor(reference[index])
        highlights = (largest_channel(codes) > WELL_EXPOSED_CODES[1])[..., None]
        target = _signed_power(truth, 1 / CEILING_GAMMA)
        toned = _best_curves(codes, target, ~highlights[..., 0])
        toned += _local_fit(target - toned, toned, ~highlights)
        return torch.where(highlights, truth, _signed_power(toned, CEILING_GAMMA)).numpy()

    return replace(sdr, read=read, curve=None, exact=None)


def _signed_power(values: Tensor, exponent: float) -> Tensor:
    """A power that keeps the sign, since colours outside Rec.709 have negative channels."""
    return power(values.abs().clamp_(min=TINY), exponent).copysign(values)


def _best_curves(codes: Tensor, target: Tensor, usable: Tensor) -> Tensor:
    """Each sample replaced by the mean target of the usable samples that have its channel and code."""
    levels = TOP_CODE + 1
    bins = (codes.long() + levels * torch.arange(3)).flatten()
    weights = usable[..., None].expand_as(codes).flatten().double()
    totals = torch.bincount(bins, weights * target.flatten())
    means = totals / torch.bincount(bins, weights).clamp_(min=1)
    return means.float()[bins].view(codes.shape)


def _local_fit(error: Tensor, guide: Tensor, usable: Tensor) -> Tensor:
    """The error as the best straight line of `guide` in each pixel's window gives it, so edges stay sharp."""
    weight = usable.float()
    share = _window_mean(weight).clamp_(min=TINY)

    def mean(values: Tensor) -> Tensor:
        return _window_mean(values * weight) / share

    mean_error, mean_guide = mean(error), mean(guide)
    covariance = mean(error * guide) - mean_error * mean_guide
    variance = (mean(guide.square()) - mean_guide.square()).clamp_(min=0)
    return mean_error + covariance / (variance + FLAT_VARIANCE) * (guide - mean_guide)


def _window_mean(picture: Tensor) -> Tensor:
    planes = picture[None].permute(0, 3, 1, 2)
    side = 2 * CEILING_RADIUS + 1
    return avg_pool2d(planes, side, 1, CEILING_RADIUS, count_include_pad=False)[0].permute(1, 2, 0)
