"""Hanji et al.'s (2022) correction of the camera response.

It takes smooth changes of tone and colour out of a test picture, which otherwise outweigh its highlights.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.colour import light_to_pq, pq_to_light, transform
from hdrbench.imaging.tensors import even_strips, joined

TO_XYZ = np.array(
    [[0.412424, 0.357579, 0.180464], [0.212656, 0.715158, 0.072186], [0.019332, 0.119193, 0.950444]]
)
FROM_XYZ = np.linalg.inv(TO_XYZ)
ROUNDED_PQ = (0.1593, 78.8438, 0.8359, 18.8516, 18.6875)  # as in the authors' code
FLOOR, XYZ_LIMITS = 0.005, (1e-4, 1e8)
UV_SCALE = 410 / 255
RIDGE = 0.01 / 8  # for each pixel; it pulls the colour fit towards no change
TERMS = 11  # t³, t², t, u³, v³, u², v², uv, u, v and 1, where t is the tone
TONE_TERMS, COLOUR_TERMS = [0, 1, 2, 10], slice(3, TERMS)
UNCHANGED_UV = np.eye(8)[:, 5:7]  # the weights of the colour terms that give u and v back

to_pq, from_pq = partial(light_to_pq, constants=ROUNDED_PQ), partial(pq_to_light, constants=ROUNDED_PQ)
TONE_LIMITS = to_pq(torch.tensor([FLOOR, XYZ_LIMITS[1]], dtype=torch.float64)).tolist()

Show = Callable[[Tensor], Tensor]


def tone_and_colour(frame: Tensor, shown: Show) -> list[Tensor]:
    """Describe a picture in the terms that are fitted.

    Args:
        frame: Linear Rec.709, as height × width × 3.
        shown: Takes some of its pixels to cd/m².

    Returns:
        For each strip, 3 × pixels: the PQ signal of the luminance, and the scaled chromaticities u and v.
    """
    described = []
    for strip in even_strips(frame):
        x, y, z = transform(TO_XYZ, shown(strip).clamp(min=FLOOR)).flatten(0, 1).T.clamp(*XYZ_LIMITS)
        scale = UV_SCALE / (x + 15 * y + 3 * z)
        described.append(torch.stack([to_pq(y), 4 * x * scale, 9 * y * scale]))
    return described


def corrected(test: list[Tensor], reference: list[Tensor], shape: torch.Size) -> Tensor:
    """Fit a picture's tone by a cubic, and its colour by a polynomial in u and v, to a reference's.

    Gradients pass through the pixels, and take the fits as constant.

    Args:
        test: The output's `tone_and_colour`.
        reference: The ground truth's.
        shape: The shape of either picture.

    Returns:
        The corrected picture, as linear Rec.709 in cd/m².
    """
    low = min(float(strip[0].detach().min()) for strip in test)
    high = max(float(strip[0].detach().max()) for strip in test)

    def terms(strip: Tensor) -> Tensor:
        """Of the cubic in tone, centred to keep it well conditioned, and then of the colour fit."""
        tone, u, v = strip
        t = (tone - (high + low) / 2) * (2 / (high - low) if high > low else 0)
        tt, uu, vv = t * t, u * u, v * v
        return torch.stack([tt * t, tt, t, uu * u, vv * v, uu, vv, u * v, u, v, torch.ones_like(t)])

    moments = np.zeros((TERMS, TERMS + 3))
    for strip, target in zip(test, reference, strict=True):
        rows = torch.cat([terms(strip), target]).detach()
        rows = rows.cpu().double() if rows.is_mps else rows.double()  # Apple's GPUs have no float64
        moments += (rows[:TERMS] @ rows.T).cpu().numpy()
    weights = _fit(moments, pixel_count=shape[0] * shape[1])
    return joined((_to_rgb(strip.new_tensor(weights) @ terms(strip), shape[1]) for strip in test), shape[0])


def _fit(moments: np.ndarray, pixel_count: int) -> np.ndarray:
    """The terms' weights for tone, u and v, from their products with one another and with the targets."""
    among_terms, with_targets = moments[:, :TERMS], moments[:, TERMS:]
    weights = np.zeros((3, TERMS))
    of_tone = among_terms[np.ix_(TONE_TERMS, TONE_TERMS)]
    weights[0, TONE_TERMS] = np.linalg.lstsq(of_tone, with_targets[TONE_TERMS, 0], rcond=1e-12)[0]
    ridge = RIDGE * pixel_count
    weights[1:, COLOUR_TERMS] = np.linalg.solve(
        among_terms[COLOUR_TERMS, COLOUR_TERMS] + ridge * np.eye(len(UNCHANGED_UV)),
        with_targets[COLOUR_TERMS, 1:] + ridge * UNCHANGED_UV,
    ).T
    return weights


def _to_rgb(described: Tensor, width: int) -> Tensor:
    """The inverse of `tone_and_colour`, for one strip."""
    y = from_pq(described[0].clamp(*TONE_LIMITS))
    u, v = described[1:].clamp(min=FLOOR) / UV_SCALE
    scale = y / (4 * v)
    xyz = torch.stack([9 * u * scale, y, (12 - 3 * u - 20 * v) * scale]).clamp(*XYZ_LIMITS)
    return transform(FROM_XYZ, xyz.T.view(-1, width, 3)).clamp(min=0)
