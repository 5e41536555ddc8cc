"""A frame as the metrics see it, with each encoding made once however many of them ask."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.colour import REC2020_TO_REC709, luminance, to_rec2020, transform
from hdrbench.imaging.tensors import TINY, in_strips
from hdrbench.metrics import correction, shortcuts
from hdrbench.metrics.encoding import DARKEST, pu21

LEAST_VISIBLE = 1.0  # PU21 units; a frame whose channels each vary by less than this shows nothing
GLANCE = 16  # every 16th row and column is enough to see that most frames are not blank


class Picture:
    """One frame on a display.

    Attributes:
        frame: Linear Rec.709, as height × width × 3.
        gain: What `frame` is multiplied by to give cd/m².
        limits: The least and the most light that the display shows, in cd/m².
        wide_gamut: Whether the display shows Rec.2020. If so, negative samples are colours outside
            Rec.709. If not, they are clamped.
        region: A height × width mask of the pixels to score, or None for all of them.
    """

    def __init__(
        self,
        frame: Tensor,
        gain: float = 1.0,
        limits: tuple[float, float] = (0.0, math.inf),
        wide_gamut: bool = True,
        region: Tensor | None = None,
    ) -> None:
        self.frame, self.gain, self.limits = frame, gain, limits
        self.wide_gamut, self.region = wide_gamut, region
        self._derived: dict[Any, Any] = {}

    @cached_property
    def leaves_rec709(self) -> bool:
        """Whether the display shows any colour outside Rec.709."""
        return self.wide_gamut and float(self.frame.detach().amin()) < -TINY

    def shown(self, pixels: Tensor) -> Tensor:
        """Give pixels as the display emits them.

        Args:
            pixels: Some pixels of `frame`, with RGB on the last axis.

        Returns:
            A new tensor of linear Rec.709 in cd/m².
        """
        return self._limited(pixels, self.limits)

    def _limited(self, pixels: Tensor, limits: tuple[float, float]) -> Tensor:
        light = pixels * self.gain
        if not self.leaves_rec709:
            return light.clamp_(*limits)
        # Only the excess is converted back, so a colour within Rec.2020 stays exactly as it is.
        light = light - transform(REC2020_TO_REC709, to_rec2020(light).clamp(max=0))
        return torch.where(light < 0, light, light.clamp(*limits))

    def _clamped(self, samples: Tensor) -> Tensor:
        return (samples * self.gain).clamp_(*self.limits)

    def luminance(self, limits: tuple[float, float]) -> Tensor:
        """Compute the luminance of the whole frame.

        Args:
            limits: What R, G and B are clamped to first, in cd/m². Usually these are the display's.

        Returns:
            Height × width values in cd/m².
        """
        if not shortcuts.applies(self.frame):
            return in_strips(lambda strip: luminance(self._limited(strip, limits)), self.frame)
        plane = shortcuts.luminance(self.frame, self.gain, limits)
        if self.leaves_rec709:
            wide = self._wide_pixels
            colours = self.frame.flatten(0, 1).index_select(0, wide)
            plane.view(-1)[wide] = in_strips(lambda part: luminance(self._limited(part, limits)), colours)
        return plane

    @cached_property
    def _wide_pixels(self) -> Tensor:
        """The flat indices of the pixels with a negative sample."""
        of_negatives = shortcuts.luminance(self.frame, 1.0, (-math.inf, 0.0))
        return torch.from_numpy(np.flatnonzero(of_negatives.numpy() < 0))

    def derived[T](self, make: Callable[..., T], *arguments: Any) -> T:
        """Compute something from this picture once, however many metrics and methods ask for it.

        Args:
            make: A function of the picture and the `arguments`.
            *arguments: Hashable values.

        Returns:
            `make(self, *arguments)`, which the caller must not change.
        """
        if (make, arguments) not in self._derived:
            self._derived[make, arguments] = make(self, *arguments)
        return self._derived[make, arguments]

    def corrected_to(self, reference: Picture) -> Picture:
        """Fit the picture's tone and colour to a reference's, as the `_crf` variants do.

        Args:
            reference: The ground truth.

        Returns:
            The corrected picture, on the same display.
        """
        return self.derived(_corrected, reference)

    def confined_to(self, reference: Picture) -> Picture:
        """Remove every error outside a reference's region.

        Args:
            reference: The ground truth, on the same display.

        Returns:
            This picture within the region, and the reference elsewhere.
        """
        if reference.region is None:
            return self
        frame = torch.where(
            reference.region[..., None], self.frame * self.gain, reference.frame * reference.gain
        )
        return Picture(frame, 1.0, self.limits, self.wide_gamut, reference.region)

    @cached_property
    def pixel_count(self) -> int:
        """The number of pixels that are scored."""
        return math.prod(self.frame.shape[:2]) if self.region is None else int(self.region.sum())

    @cached_property
    def scored(self) -> Tensor:
        """The pixels of `frame` that are scored. Those of a region come as one column."""
        return self.frame if self.region is None else self.frame[self.region][:, None]

    @cached_property
    def pu_rgb(self) -> Tensor:
        """R, G and B in PU21, which has no value for a negative sample and takes it as black."""
        if shortcuts.applies(self.frame):
            return shortcuts.encoded(self.frame, self.gain, self.limits)
        return in_strips(lambda strip: pu21(self._clamped(strip)), self.frame)

    @cached_property
    def pu_luminance(self) -> Tensor:
        """The luminance in PU21, as height × width."""
        plane = self.luminance(self.limits)
        return shortcuts.encoded(plane) if shortcuts.applies(plane) else in_strips(pu21, plane)

    def pu_squared_error(self, reference: Picture) -> Tensor:
        """Compare with a reference in PU21, once for all the kinds of PSNR.

        Args:
            reference: The ground truth.

        Returns:
            For each pixel, the sum of the squared differences of R, G and B.
        """
        return self.derived(Picture._pu_squared_error, reference)

    def _pu_squared_error(self, reference: Picture) -> Tensor:
        if shortcuts.applies(self.frame, reference.frame):
            return shortcuts.squared_distances(self.frame, self.gain, self.limits, reference.pu_rgb)

        def squares(strip: Tensor, encoded: Tensor) -> Tensor:
            return (pu21(self._clamped(strip)) - encoded).square() @ encoded.new_ones(3)

        return in_strips(squares, self.frame, reference.pu_rgb)

    @cached_property
    def peak(self) -> float:
        """The largest scored sample on the display, in cd/m²."""
        return float(self._clamped(self.scored.detach().max())) if self.pixel_count else 0.0

    @property
    def is_black(self) -> bool:
        """Whether no scored sample can be told from the display's black."""
        black, peak = pu21(torch.tensor([max(self.limits[0], DARKEST), self.peak]))
        return bool(peak - black < LEAST_VISIBLE)

    @cached_property
    def is_blank(self) -> bool:
        """Whether there is nothing to see: the frame is of one colour, or its region is black or empty."""
        if self.region is not None:  # a title is of one colour, and still has to be shown at the right level
            return self.is_black
        return self._is_flat(self.frame[::GLANCE, ::GLANCE]) and self._is_flat(self.frame)

    def _is_flat(self, pixels: Tensor) -> bool:
        extremes = torch.stack([torch.stack(channel.aminmax()) for channel in pixels.detach().unbind(-1)], 1)
        low, high = pu21(self._clamped(extremes))
        return bool((high - low).max() < LEAST_VISIBLE)


def _tone_and_colour(picture: Picture) -> list[Tensor]:
    return correction.tone_and_colour(picture.frame, picture.shown)


def _corrected(test: Picture, reference: Picture) -> Picture:
    frame = correction.corrected(
        _tone_and_colour(test), reference.derived(_tone_and_colour), test.frame.shape
    )
    return Picture(frame, limits=test.limits, wide_gamut=False)
