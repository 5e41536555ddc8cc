"""A method's error, summed over kinds of pixel: by region, by brightness and by clipped area."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

import cv2
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hdrbench.imaging.colour import luminance, luminance_map
from hdrbench.imaging.tensors import as_tensor, in_strips
from hdrbench.metrics.encoding import DARKEST, pu21
from hdrbench.protocol.camera import clipped, dark

REGIONS = ("clipped", "shadows", "the rest")
STOP_EDGES = (-10, -8, -6, -4, -2, 0, 1, 2, 3, 4, 6)  # of the reference's luminance, from the input's white
AREA_EDGES = (1, 10, 100, 1_000, 10_000, 100_000)  # pixels; what does not clip has an area of 0
CLASSES = (len(REGIONS), len(STOP_EDGES) + 1, len(AREA_EDGES) + 1)
LEVELS_BELOW_WHITE = STOP_EDGES.index(0) + 1
COLUMNS = [
    *("dataset", "breakdown", "group", "method", "scenes", "pixel_share", "error_share"),
    *("error", "luminance_error", "colour_error", "bias_stops"),
]


class Breakdown(StrEnum):
    """A way to divide the pixels into groups."""

    REGION = "region"
    BELOW_WHITE = "stops below white"
    ABOVE_WHITE = "stops above white"
    AREA = "clipped area"


def classify(codes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Sort the pixels of a frame by region, brightness and clipped area at once.

    Args:
        codes: The input's 8-bit codes.
        reference: The reference, with the input's white at 1 and all of its range.

    Returns:
        For each pixel, a flat index into an array of the shape `CLASSES`.
    """
    is_clipped = clipped(codes)
    region = np.select([is_clipped, dark(codes)], [0, 1], default=2)
    level = np.digitize(luminance_map(as_tensor(reference)).numpy(), np.exp2(STOP_EDGES))
    _, blobs, facts, _ = cv2.connectedComponentsWithStats(is_clipped.astype(np.uint8), connectivity=8)
    sizes = np.digitize(facts[:, cv2.CC_STAT_AREA], AREA_EDGES)
    sizes[0] = 0  # OpenCV's first component is the background
    return np.ravel_multi_index([region, level, sizes[np.asarray(blobs, np.intp)]], CLASSES)


def pixel_errors(test: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Compare two frames, pixel by pixel.

    Args:
        test: An output as the metrics saw it, in cd/m².
        reference: The reference, likewise.

    Returns:
        Height × width × 4. The first three are squared errors in PU21 units: the mean over R, G and B; that
        of luminance; and the mean over R, G and B once the output has been given the reference's luminance.
        The fourth is the output's luminance over the reference's, in stops.

    Example:
        >>> grey = np.full((1, 1, 3), 100, np.float32)
        >>> [round(float(value)) for value in pixel_errors(grey / 2, grey)[0, 0]]
        [1901, 1901, 0, -1]
    """
    return in_strips(_errors, as_tensor(test), as_tensor(reference)).numpy()


def _errors(test: Tensor, reference: Tensor) -> Tensor:
    test, reference = test.clamp(min=DARKEST), reference.clamp(min=DARKEST)
    made, true, encoded = luminance(test), luminance(reference), pu21(reference)
    ratio = made / true
    errors = (
        (pu21(test) - encoded).square().mean(-1),
        (pu21(made) - pu21(true)).square(),
        (pu21(test / ratio[..., None]) - encoded).square().mean(-1),
        ratio.log2(),
    )
    return torch.stack(errors, -1)


def class_sums(classes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Add up the errors of each class of pixel.

    Args:
        classes: What `classify` gave, for some pixels.
        errors: What `pixel_errors` gave, for the same pixels.

    Returns:
        5 × `CLASSES`: the number of pixels, and then the sum of each of the four errors.
    """
    flat = classes.ravel()
    weights = [None, *errors.reshape(-1, errors.shape[-1]).T]
    return np.stack([np.bincount(flat, weight, math.prod(CLASSES)).reshape(CLASSES) for weight in weights])


def error_table(dataset: str, sums: Mapping[str, Sequence[np.ndarray]]) -> pd.DataFrame:
    """Pool a dataset's errors, with the same weight for every scene however many pixels it has.

    Args:
        dataset: The dataset's name.
        sums: For each method, the `class_sums` of each scene.

    Returns:
        A row for each method and each group that has any pixels, with the `COLUMNS`.
    """
    shares = {
        method: np.stack([scene / max(1, scene[0].sum()) for scene in own]) for method, own in sums.items()
    }
    rows = []
    for group in _groups():
        for method, of_scenes in shares.items():
            within = of_scenes[:, :, group.regions, group.levels, group.areas].sum((2, 3, 4))
            pixels, squared, of_luminance, of_colour, stops = within.mean(0)
            if pixels == 0:
                continue
            total = of_scenes[:, 1].sum() / len(of_scenes)
            names = dataset, group.breakdown.value, group.name, method
            extent = np.count_nonzero(within[:, 0]), pixels, squared / total if total else math.nan
            roots = np.sqrt(np.array([squared, of_luminance, of_colour]) / pixels)
            rows.append((*names, *extent, *roots, stops / pixels))
    return pd.DataFrame(rows, columns=COLUMNS)


@dataclass(frozen=True)
class _Group:
    """Some pixels, as a range of each of the three kinds of class."""

    breakdown: Breakdown
    name: str
    regions: slice = field(default_factory=lambda: slice(None))
    levels: slice = field(default_factory=lambda: slice(None))
    areas: slice = field(default_factory=lambda: slice(None))


def _groups() -> Iterator[_Group]:
    yield _Group(Breakdown.REGION, "all")
    for index, name in enumerate(REGIONS):
        yield _Group(Breakdown.REGION, name, regions=slice(index, index + 1))
    # A spreadsheet would take "1-2" for a date, and "-2 to 0" for a formula.
    between = [f"{min(abs(a), abs(b))} to {max(abs(a), abs(b))}" for a, b in pairwise(STOP_EDGES)]
    for index, name in enumerate([f"over {-STOP_EDGES[0]}", *between, f"over {STOP_EDGES[-1]}"]):
        breakdown = Breakdown.BELOW_WHITE if index < LEVELS_BELOW_WHITE else Breakdown.ABOVE_WHITE
        yield _Group(breakdown, name, levels=slice(index, index + 1))
    between = [f"{low:,} to {high - 1:,}" for low, high in pairwise(AREA_EDGES)]
    for index, name in enumerate([*between, f"{AREA_EDGES[-1]:,} or more"], start=1):
        yield _Group(Breakdown.AREA, name, areas=slice(index, index + 1))
