"""What the two versions do alike: compare two pictures band by band, under masking."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from hdrbench.imaging.tensors import in_strips
from hdrbench.metrics.hdrvdp.eye import Eye
from hdrbench.metrics.hdrvdp.operators import interpolate
from hdrbench.metrics.hdrvdp.pyramid import Pyramid
from hdrbench.metrics.resampling import cubic, resize

CHANGED = 0.001  # a pixel that differs by less than this share counts for nothing in quality
THRESHOLD_NODES = np.linspace(-5, 5, 256)


@dataclass(frozen=True)
class Percept:
    """All that depends on one picture alone, and so serves every comparison with it."""

    native: Tensor  # RGB × height × width, in the primaries of the version's display
    adaptation: Tensor  # cd/m²
    bands: list[list[Tensor]]


@dataclass(frozen=True)
class Band:
    """One band of a pair."""

    index: int
    frequency: float  # cycles a degree
    test: list[Tensor]
    reference: list[Tensor]
    sensitivity: Tensor  # the reciprocal of the threshold
    masks: list[Tensor]  # what both pictures have in each plane
    neighbours: list[Tensor]  # the same from the bands on either side
    changed: Tensor


@dataclass(frozen=True)
class Prediction:
    q: float
    q_jod: float | None = None  # only version 3 has it
    p_map: np.ndarray | None = None  # the probability of seeing a difference at each pixel, on request
    p_det: float | None = None  # and anywhere
    c_max: float | None = None  # the largest difference, in thresholds


@dataclass(frozen=True)
class Model(ABC):
    ppd: float
    eye: ClassVar[Eye]
    pyramid: ClassVar[Pyramid]

    @abstractmethod
    def perceive(self, rgb: Tensor) -> Percept:
        """From RGB × height × width in cd/m²."""

    @abstractmethod
    def base_band(
        self, test: Percept, reference: Percept, log_adaptation: Tensor
    ) -> tuple[Tensor, Tensor, float]:
        """Of each picture, and the sensitivity to their difference."""

    @abstractmethod
    def masked_differences(self, band: Band) -> Iterator[Tensor]:
        """Their magnitudes, for each plane."""

    @abstractmethod
    def error(self, band: Band, difference: Tensor) -> float:
        """One plane's part in the quality."""

    @abstractmethod
    def quality(self, errors: list[float]) -> Prediction: ...

    @abstractmethod
    def summand(self, band: Band, difference: Tensor) -> Tensor:
        """What a plane adds to the map of differences, less its sign."""

    @abstractmethod
    def visibility(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """P_map, P_det and C_max from that map."""

    def sensitivity(self, frequency: float, log_luminance: np.ndarray | float) -> np.ndarray:
        return self.eye.sensitivity(frequency, log_luminance)

    def frequency(self, band: int) -> float:
        return self.ppd / 2 ** (band + 1)

    def compare(self, test: Percept, reference: Percept, maps: bool = False) -> Prediction:
        errors: list[float] = []
        summands: list[list[Tensor]] = []
        for band in self._bands(test, reference):
            summands.append([])
            for t, r, difference in zip(
                band.test, band.reference, self.masked_differences(band), strict=True
            ):
                errors.append(self.error(band, difference))
                if maps:
                    summands[-1].append(self.summand(band, difference).mul_((t - r).sign_()))
        prediction = self.quality(errors)
        if not maps:
            return prediction
        p_map, p_det, c_max = self.visibility(self.pyramid.synthesise(summands).abs())
        return replace(prediction, p_map=p_map.cpu().numpy(), p_det=float(p_det), c_max=float(c_max))

    def _bands(self, test: Percept, reference: Percept) -> Iterator[Band]:
        last = len(reference.bands) - 1
        log_adaptation = test.adaptation.lerp(reference.adaptation, 0.5).clamp_(1e-5, 1e5).log10_()
        changed = in_strips(_changed, test.native.movedim(0, 1), reference.native.movedim(0, 1))
        pairs = list(zip(test.bands, reference.bands, strict=True))
        masks = [list(map(_mutual_mask, *pair)) for pair in pairs[:last]]
        for index, (t, r) in enumerate(pairs):
            size = r[0].shape
            level = resize(log_adaptation, size, cubic)
            if index == last:
                *planes, scalar = self.base_band(test, reference, level.clamp(-5, 5))
                t, r, sensitivity = planes[:1], planes[1:], torch.full_like(level, scalar)
                masks.append([_mutual_mask(*planes)])
            else:
                table = self.sensitivity(self.frequency(index), THRESHOLD_NODES)
                sensitivity = in_strips(partial(interpolate, table), level)
            beside = [masks[other] for other in (index - 1, index + 1) if 0 <= other < last]
            # A band of one plane masks every orientation, and is masked by the first.
            neighbours = [
                reduce(torch.add, (_resized(planes[min(o, len(planes) - 1)], size) for planes in beside))
                for o in range(len(r))
            ]
            yield Band(
                index,
                self.frequency(index),
                t,
                r,
                sensitivity,
                masks[index],
                neighbours,
                resize(changed, size, cubic),
            )


def _changed(test: Tensor, reference: Tensor) -> Tensor:
    """Of rows × RGB × columns. Adding 0 turns a reference of −0 into 0, from which all else differs."""
    shares = (test - reference).abs_().div_(reference + 0.0).nan_to_num_(0)
    return shares.amax(1).gt_(CHANGED)


def _mutual_mask(test: Tensor, reference: Tensor) -> Tensor:
    """The 3×3 mean of the smaller magnitude."""
    smaller = pad(test.abs().clamp_(max=reference.abs()), [1] * 4)
    columns = (smaller[:-2] + smaller[1:-1]).add_(smaller[2:])
    return (columns[:, :-2] + columns[:, 1:-1]).add_(columns[:, 2:]).mul_(1 / 9)


def _resized(mask: Tensor, size: torch.Size) -> Tensor:
    return mask if mask.shape == size else resize(mask, size, cubic).clamp_(min=0)
