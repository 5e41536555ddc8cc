"""What `expand` does to a method's output: scaling its effect, and fitting it to a display."""

import numpy as np
from torch import Tensor

from hdrbench.imaging.colour import largest_channel, to_rec2020, within_rec2020
from hdrbench.imaging.tensors import as_tensor, even_strips, in_strips, power

FLARE = 1e-4  # of white; it is added to input and output, so that black has a ratio too
BRIGHTEST = 1e37  # so that a gain cannot make a finite frame infinite


def with_strength(output: np.ndarray, given: np.ndarray, strength: float) -> np.ndarray:
    """Multiply the stops by which a method changed each sample: given × (output / given) ** strength.

    Args:
        output: The method's frame, in linear Rec.709 with the input's white at 1.
        given: Its input, in the same units.
        strength: 0 gives the input, 1 the output, and 2 twice the change in stops.

    Returns:
        The new frame. Negative samples, which are colours outside Rec.709, are scaled linearly.

    Example:
        >>> given = np.ones((1, 1, 3), np.float32)
        >>> round(float(with_strength(4 * given, given, 0.5)[0, 0, 0]), 3)
        2.0
    """

    def scale(after: Tensor, before: Tensor) -> Tensor:
        lifted = before + FLARE
        gain = power((after.clamp(min=0) + FLARE) / lifted, strength).clamp_(max=BRIGHTEST)
        return (lifted * gain - FLARE).clamp_(min=0) + strength * after.clamp(max=0)

    return in_strips(scale, as_tensor(output), as_tensor(given)).numpy()


def knee_for(peak: float, white: float) -> float:
    """Choose where highlights begin to roll off.

    Args:
        peak: The display's peak, in cd/m².
        white: The level of SDR white, in cd/m².

    Returns:
        Half the peak, or `white` if that lies between the two, so that the SDR range stays as it is.

    Example:
        >>> knee_for(1000, 203), knee_for(300, 203)
        (500.0, 203)
    """
    return white if peak / 2 < white <= peak else peak / 2


def rolled_off(light: Tensor, knee: float, peak: float) -> Tensor:
    """Compress highlights towards a peak, keeping each pixel's hue and saturation.

    A pixel whose largest Rec.2020 channel lies e above the knee is scaled so that it lies e·s / (e + s)
    above it, where s = peak − knee. The curve has no kink at the knee, and never reaches the peak.

    Args:
        light: Linear Rec.709 in cd/m².
        knee: The level up to which nothing changes.
        peak: The level that the curve approaches.

    Returns:
        Linear Rec.709 in cd/m².

    Example:
        >>> import torch
        >>> rolled_off(torch.tensor([[400.0] * 3, [1000.0] * 3]), 500, 1000)[:, 0].round().tolist()
        [400.0, 750.0]
    """
    largest, span = largest_channel(to_rec2020(light)), peak - knee
    excess = largest - knee
    wanted = knee + span * (excess / (excess + span))
    return light * (wanted / largest).where(excess > 0, 1)[..., None]


def for_display(
    frame: np.ndarray, gain: float, white: float, peak: float | None, in_place: bool = False
) -> np.ndarray:
    """Scale a frame to cd/m², limit its colours to Rec.2020, and roll its highlights off.

    Args:
        frame: Finite linear Rec.709.
        gain: What takes it to cd/m².
        white: The level of SDR white, in cd/m².
        peak: The level that highlights approach, or None to leave them as they are.
        in_place: Whether `frame` is overwritten, which saves its memory.

    Returns:
        Linear Rec.709 in cd/m².
    """
    with np.errstate(over="ignore"):
        light = np.multiply(frame, np.float32(gain), out=frame if in_place else None, order="C")
    knee = knee_for(peak, white) if peak else BRIGHTEST
    for strip in even_strips(as_tensor(light)):
        low, high = map(float, strip.aminmax())
        if max(high, -low) > BRIGHTEST:
            strip.clamp_(-BRIGHTEST, BRIGHTEST)
        if low < 0 and to_rec2020(strip).min() < 0:
            strip.copy_(within_rec2020(strip))
        if peak and high > knee:
            strip.copy_(rolled_off(strip, knee, peak))
    return light
