"""Estimating an unknown camera response from the input alone, on the principle of Lin et al. 2004.

A pixel on an edge mixes the light of the two sides, so in linear RGB its colour lies on the line between
theirs. A response bends that line, and the estimate is the response whose inverse straightens it best.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from hdrbench.core.encoding import TOP_CODE, Curve
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table, to_codes

FRAMES_READ = 4
# Offsets from an edge pixel: one beyond the left side, that side, itself, the right side, and one beyond.
OFFSETS = (-3, -2, 0, 2, 3)
DARKEST_CODE, BRIGHTEST_CODE = 5, 250  # others may be clipped
SMALLEST_STEP = 40  # codes across an edge, in the channel that changes most
FLATNESS = 0.1  # a side may change by this share of that step, one pixel further out
MIXED = 0.15  # an edge pixel lies at least this share of the step from each side
FEWEST_EDGES, MOST_EDGES = 50, 4000

EXPONENTS = np.linspace(0.3, 1.3, 21).tolist()
SHOULDERS = (0.2, 0.3, 0.45, 0.6, 1.0, 2.0, 5.0, 1000.0)  # the last gives a plain power
LEAST_BEND = 1e-3  # far below what rounding to 8 bits causes on coloured edges
PRIOR_WEIGHT = 0.05  # per squared stop; chosen on panoramas of polyhaven-train
PRIOR_CODES = slice(20, 250)


@dataclass(frozen=True)
class Response:
    """The camera response (1 + s)·xⁿ / (xⁿ + s) of Eilertsen et al. 2017.

    Attributes:
        exponent: n.
        shoulder: s. The smaller it is, the more highlights are compressed.
    """

    exponent: float
    shoulder: float

    def inverse(self) -> np.ndarray:
        """Return the light x of each 8-bit code, from 0 to 1."""
        signal = np.arange(TOP_CODE + 1) / TOP_CODE
        return (self.shoulder * signal / (1 + self.shoulder - signal)) ** (1 / self.exponent)


def estimate_response(sdr: Clip) -> Response | None:
    """Estimate the response from the coloured edges in a few frames.

    It minimises log(bend) + 0.05 · Var(log₂(light / stated light)) over a grid of responses. The second
    term keeps it near the clip's stated curve where the edges say little.

    Args:
        sdr: The 8-bit input.

    Returns:
        The response, or None if the clip has too few clean edges.
    """
    indices = np.unique(np.linspace(0, len(sdr) - 1, FRAMES_READ).round().astype(int)).tolist()
    frames = (sdr[index] for index in indices)
    edges = np.concatenate([_edges(turned) for frame in frames for turned in (frame, frame.swapaxes(0, 1))])
    if len(edges) < FEWEST_EDGES:
        return None
    edges = edges[:: math.ceil(len(edges) / MOST_EDGES)]
    stated = code_table(sdr.sdr_curve)

    def cost(response: Response) -> float:
        light = response.inverse()
        departure = np.log2(light[PRIOR_CODES] / stated[PRIOR_CODES]).var()
        return math.log(_bend(light, edges)) + PRIOR_WEIGHT * float(departure)

    return min((Response(*pair) for pair in product(EXPONENTS, SHOULDERS)), key=cost)


def with_stated_curve(sdr: Clip) -> Clip:
    """Re-encode a clip so that its stated curve gives the estimated light.

    Args:
        sdr: The 8-bit input.

    Returns:
        An 8-bit clip in which the same channels are clipped. It is `sdr` if there is no estimate.
    """
    response = estimate_response(sdr)
    if response is None:
        return sdr
    table = _recoding(response, sdr.sdr_curve)
    return sdr.map(lambda codes: table[codes])


def _recoding(response: Response, curve: Curve) -> np.ndarray:
    """The new code for each old one."""
    table = to_codes(response.inverse().astype(np.float32), curve)
    table[:-1] = table[:-1].clip(max=TOP_CODE - 1)
    return table


def _edges(codes: np.ndarray) -> np.ndarray:
    """The clean edges along a frame's rows, as edges × (left, middle, right) × RGB."""
    margin = max(OFFSETS)
    width = max(0, codes.shape[1] - 2 * margin)
    beyond_left, left, middle, right, beyond_right = (
        codes[:, margin + offset : margin + offset + width].astype(np.int16) for offset in OFFSETS
    )
    step = abs(right - left).max(-1)
    is_edge = step >= SMALLEST_STEP
    for side, beyond in ((left, beyond_left), (right, beyond_right)):
        is_edge &= abs(side - beyond).max(-1) <= FLATNESS * step
        is_edge &= abs(side - middle).max(-1) >= MIXED * step
    edges = np.stack([left[is_edge], middle[is_edge], right[is_edge]], 1)
    is_between = (np.sign(np.diff(edges, axis=1)).prod(1) >= 0).all(1)
    is_exposed = ((edges >= DARKEST_CODE) & (edges <= BRIGHTEST_CODE)).all((1, 2))
    return edges[is_between & is_exposed]


def _bend(light: np.ndarray, edges: np.ndarray) -> float:
    """The mean of log(1 + d²), where d is a middle colour's distance from the line between its sides.

    The distance is in codes, or a response that shrinks all differences of light would win.
    """
    left, middle, right = np.moveaxis(light[edges], 1, 0)
    light_a_code = np.gradient(light)[edges[:, 1]]
    across, offset = (right - left) / light_a_code, (middle - left) / light_a_code
    share = (across * offset).sum(1, keepdims=True) / (across**2).sum(1, keepdims=True)
    squared = ((offset - share * across) ** 2).sum(1)
    # Grey edges are straight under any response, so that the prior alone must decide.
    return max(float(np.log1p(squared).mean()), LEAST_BEND)
