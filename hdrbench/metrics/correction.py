"""Hanji et al.'s (2022) correction of the camera response.

It takes smooth changes of tone and colour out of a test picture, which otherwise outweigh its highlights.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.colour import light_to_pq, pq_to_light, transform
from hdrbench.imaging.tensors import even_strips, joined

TO_XYZ = np.array(
    [[0.412424, 0.357579, 0.180464], [0.212656, 0.715158, 0.072186], [0.019332, 0.119193, 0.950444]]
)
ROUNDED_PQ = (0.1593, 78.8438, 0.8359, 18.8516, 18.6875)  # as in the authors' code
FLOOR, XYZ_LIMITS = 0.005, (1e-4, 1e8)
UV_SCALE = 410 / 255
RIDGE = 0.01 / 8  # a pixel; it pulls the colour fit towards no change
UNCHANGED_UV = np.eye(8)[:, 5:7]

to_pq, from_pq = partial(light_to_pq, constants=ROUNDED_PQ), partial(pq_to_light, constants=ROUNDED_PQ)
Show = Callable[[Tensor], Tensor]


def tone_and_colour(frame: Tensor, shown: Show) -> list[Tensor]:
    """For each strip: its PQ luminance, u and v, as 3 × pixels."""
    described = []
    for strip in even_strips(frame):
        x, y, z = transform(TO_XYZ, shown(strip).clamp(min=FLOOR)).flatten(0, 1).T.clamp(*XYZ_LIMITS)
        scale = UV_SCALE / (x + 15 * y + 3 * z)
        described.append(torch.stack([to_pq(y), 4 * x * scale, 9 * y * scale]))
    return described


def corrected(test: list[Tensor], reference: list[Tensor], shape: torch.Size) -> Tensor:
    """The test picture after both fits. Gradients pass through its pixels, and take the fits as constant."""
    low = min(float(strip[0].detach().min()) for strip in test)
    high = max(float(strip[0].detach().max()) for strip in test)

    def terms(strip: Tensor) -> Tensor:
        """Of the cubic in tone, centred to keep it well conditioned, and then of the colour fit."""
        tone, u, v = strip
        t = (tone - (high + low) / 2) * (2 / (high - low) if high > low else 0)
        tt, uu, vv = t * t, u * u, v * v
        return torch.stack([tt * t, tt, t, uu * u, vv * v, uu, vv, u * v, u, v, torch.ones_like(t)])

    moments = np.zeros((11, 14))
    for strip, target in zip(test, reference, strict=True):
        rows = torch.cat([terms(strip), target]).detach()
        rows = rows.cpu().double() if rows.is_mps else rows.double()  # Apple's GPUs have no float64
        moments += (rows[:11] @ rows.T).cpu().numpy()
    weights, cubic = np.zeros((3, 11)), [0, 1, 2, 10]
    weights[0, cubic] = np.linalg.lstsq(moments[np.ix_(cubic, cubic)], moments[cubic, 11], rcond=1e-12)[0]
    ridge = RIDGE * shape[0] * shape[1]
    weights[1:, 3:] = np.linalg.solve(
        moments[3:, 3:11] + ridge * np.eye(8), moments[3:, 12:] + ridge * UNCHANGED_UV
    ).T
    darkest, brightest = to_pq(torch.tensor([FLOOR, XYZ_LIMITS[1]], dtype=torch.float64)).tolist()

    def pixels() -> Iterator[Tensor]:
        for strip in test:
            fitted = strip.new_tensor(weights) @ terms(strip)
            y = from_pq(fitted[0].clamp(darkest, brightest))
            u, v = fitted[1:].clamp(min=FLOOR) / UV_SCALE
            scale = y / (4 * v)
            xyz = torch.stack([9 * u * scale, y, (12 - 3 * u - 20 * v) * scale]).clamp(*XYZ_LIMITS)
            yield transform(np.linalg.inv(TO_XYZ), xyz.T.view(-1, shape[1], 3)).clamp(min=0)

    return joined(pixels(), shape[0])
