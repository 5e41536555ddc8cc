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
    """All that depends on one picture alone, and so serves every comparison with it.

    Attributes:
        native: RGB × height × width in cd/m², in the primaries of the version's display.
        adaptation: The luminance that the eye is adapted to at each pixel, in cd/m².
        bands: The pyramid of the eye's response: for each band from the finest, a plane for each orientation.
    """

    native: Tensor
    adaptation: Tensor
    bands: list[list[Tensor]]


@dataclass(frozen=True)
class Band:
    """One band of spatial frequency in a pair of pictures. Its lists have a plane for each orientation.

    Attributes:
        index: Its place in the pyramid, where 0 is the finest.
        frequency: In cycles per degree.
        test: The test's contrast.
        reference: The reference's.
        sensitivity: The reciprocal of the threshold of visibility at each pixel.
        masks: The contrast that both pictures have, which hides differences.
        neighbours: The same from the bands on either side.
        changed: From 0 to 1, how much of each pixel's area differs between the pictures at all.
    """

    index: int
    frequency: float
    test: list[Tensor]
    reference: list[Tensor]
    sensitivity: Tensor
    masks: list[Tensor]
    neighbours: list[Tensor]
    changed: Tensor


@dataclass(frozen=True)
class Prediction:
    """What HDR-VDP says of a pair of pictures. The last three are None unless maps were asked for.

    Attributes:
        q: The quality, with no lower bound. Equal pictures get 100 in version 2, and 10 in version 3.
        q_jod: Version 3's quality in just-objectionable differences, which is 10 for equal pictures.
        p_map: Height × width probabilities of seeing a difference at each pixel.
        p_det: The probability of seeing one anywhere.
        c_max: The largest difference, in thresholds of visibility.
    """

    q: float
    q_jod: float | None = None
    p_map: np.ndarray | None = None
    p_det: float | None = None
    c_max: float | None = None


@dataclass(frozen=True)
class Model(ABC):
    """One version of HDR-VDP at one viewing distance. Subclasses give the steps in which the versions differ.

    Attributes:
        ppd: Pixels per degree of visual angle.
        eye: The version's observer.
        pyramid: Its division into bands.
    """

    ppd: float
    eye: ClassVar[Eye]
    pyramid: ClassVar[Pyramid]

    @abstractmethod
    def perceive(self, rgb: Tensor) -> Percept:
        """Pass one picture through the eye and the pyramid.

        Args:
            rgb: Linear Rec.709 in cd/m², as RGB × height × width.

        Returns:
            What `compare` needs of it.
        """

    @abstractmethod
    def base_band(
        self, test: Percept, reference: Percept, log_adaptation: Tensor
    ) -> tuple[Tensor, Tensor, float]:
        """Prepare the coarsest band, which has no one frequency.

        Args:
            test: The output's percept.
            reference: The ground truth's.
            log_adaptation: log₁₀ of the adapting luminance, at the band's size.

        Returns:
            The test's plane, the reference's, and the sensitivity to their difference.
        """

    @abstractmethod
    def masked_differences(self, band: Band) -> Iterator[Tensor]:
        """Find how visible the differences in a band are, given the contrast that hides them.

        Args:
            band: The band.

        Returns:
            A plane of magnitudes for each orientation.
        """

    @abstractmethod
    def error(self, band: Band, difference: Tensor) -> float:
        """Pool one plane's differences.

        Args:
            band: The band.
            difference: One of its `masked_differences`.

        Returns:
            Its part in the loss of quality.
        """

    @abstractmethod
    def quality(self, errors: list[float]) -> Prediction:
        """Turn errors into a quality.

        Args:
            errors: The `error` of every plane.

        Returns:
            A prediction without maps.
        """

    @abstractmethod
    def summand(self, band: Band, difference: Tensor) -> Tensor:
        """Find what one plane adds to the map of differences.

        Args:
            band: The band.
            difference: One of its `masked_differences`.

        Returns:
            The magnitudes to add.
        """

    @abstractmethod
    def visibility(self, contrast: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Turn differences into probabilities of seeing them.

        Args:
            contrast: The map of differences over all bands, in thresholds.

        Returns:
            The `p_map`, `p_det` and `c_max` of a prediction.
        """

    def sensitivity(self, frequency: float, log_luminance: np.ndarray | float) -> np.ndarray:
        """Give the sensitivity to contrast.

        Args:
            frequency: In cycles per degree.
            log_luminance: log₁₀ of the adapting luminance in cd/m².

        Returns:
            The reciprocal of the threshold.
        """
        return self.eye.sensitivity(frequency, log_luminance)

    def frequency(self, band: int) -> float:
        """Give a band's frequency.

        Args:
            band: Its place in the pyramid, where 0 is the finest.

        Returns:
            Cycles per degree.
        """
        return self.ppd / 2 ** (band + 1)

    def compare(self, test: Percept, reference: Percept, maps: bool = False) -> Prediction:
        """Compare two pictures.

        Args:
            test: The output's percept.
            reference: The ground truth's.
            maps: Whether to compute visibility as well as quality.

        Returns:
            The prediction.
        """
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
        masks = [list(map(_mutual_mask, *pair, strict=True)) for pair in pairs[:last]]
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
