"""Alignment and display mapping: the one gain that takes a whole clip to cd/m²."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from hdrbench.core.encoding import Curve
from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import largest_channel, linearise, luminance_map
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, quantile
from hdrbench.protocol.camera import well_exposed
from hdrbench.protocol.definitions import Display


@dataclass(frozen=True)
class Shown:
    """A clip on a display.

    Attributes:
        clip: Its frames, in linear Rec.709.
        gain: What they are multiplied by to give cd/m².
        limits: The least and the most light that the display shows, in cd/m².
        wide_gamut: Whether the display shows Rec.2020. If so, negative samples are colours outside
            Rec.709. If not, they are clamped.
    """

    clip: Clip
    gain: float = 1.0
    limits: tuple[float, float] = (0.0, math.inf)
    wide_gamut: bool = True


def require_candelas(source: str, peaks: Iterable[float], advice: str) -> None:
    """Encoded and relative frames have `peaks` of 1 or less, and hardly any on a display does."""
    highest = 0.0
    for peak in peaks:
        if peak > 1:
            return
        highest = max(highest, peak)
    if highest > 0:
        raise InputError(
            f"{source} never exceeds {highest:.3g}, so it looks encoded or relative, where linear light in "
            f"cd/m² is needed. {advice}"
        )


def require_absolute(clip: Clip, advice: str) -> None:
    if not clip.absolute:
        require_candelas(clip.name, (float(np.nanmax(frame)) for frame in clip), advice)


def probe_indices(length: int, display: Display) -> list[int]:
    return [int(index + 0.5) for index in np.linspace(0, length - 1, min(length, display.probes))]


def frame_luminance(frame: np.ndarray) -> np.ndarray:
    return luminance_map(as_tensor(frame)).numpy()


def luminance_ratios(target: np.ndarray, test: np.ndarray, where: np.ndarray | bool) -> np.ndarray:
    """Of two luminance maps, at the chosen pixels where both are positive."""
    usable = (target > 0) & (test > TINY) & where
    with np.errstate(over="ignore"):
        return target[usable] / test[usable]


def median_gain(
    targets: Sequence[np.ndarray], tests: Sequence[np.ndarray], masks: Sequence[np.ndarray]
) -> float:
    """The median luminance ratio over the masks; over all pixels if they are empty; else 1."""
    for wheres in (masks, [True] * len(masks)):
        ratios = np.concatenate(list(map(luminance_ratios, targets, tests, wheres)))
        if ratios.size:
            return float(np.median(ratios, overwrite_input=True))
    return 1.0


class Probes:
    """The frames of a reference, or else of the linearised input, that outputs are aligned to."""

    def __init__(self, sdr: Clip, reference: Clip | None, display: Display, white: float = 1.0) -> None:
        """`white` is the level in `reference` of the input's white."""
        self.indices, self.limits = probe_indices(len(sdr), display), (display.black, display.peak)
        self.luminances, self.masks, peaks = [], [], []
        for index in self.indices:
            codes = sdr[index]
            frame = linearise(codes, sdr.sdr_curve) if reference is None else reference[index]
            self.luminances.append(frame_luminance(frame))
            self.masks.append(well_exposed(codes))
            if reference is not None:
                peaks.append(in_strips(largest_channel, as_tensor(frame)))
        if reference is None:
            self.display_gain = display.white
        else:
            highlight = quantile(torch.stack(peaks), display.quantile)
            self.display_gain = display.peak / max(highlight, display.headroom * white)

    def gain(self, frames: Iterable[np.ndarray]) -> float:
        """From an output's probe frames: what to multiply it by to have it aligned and on the display."""
        return (
            median_gain(self.luminances, list(map(frame_luminance, frames)), self.masks) * self.display_gain
        )

    def aligned(self, output: Clip) -> Shown:
        return Shown(output, self.gain(map(output.read, self.indices)), self.limits, wide_gamut=False)

    def shown(self, reference: Clip) -> Shown:
        return Shown(reference, self.display_gain, self.limits, wide_gamut=False)

    def drift(self, output: Clip) -> float:
        """The range, in stops, of the gains that would align each probe frame on its own."""
        tests = (frame_luminance(output[index]) for index in self.indices)
        ratios = map(luminance_ratios, self.luminances, tests, self.masks)
        stops = [np.log2(np.median(frame)) for frame in ratios if frame.size]
        return float(np.ptp(stops)) if stops else 0.0


def white_of_input(frame: np.ndarray, codes: np.ndarray, curve: Curve) -> float:
    """The level, in a frame of a reference, of the white of an input that came with it."""
    target = frame_luminance(linearise(codes, curve))
    return 1 / median_gain([target], [frame_luminance(frame)], [well_exposed(codes)])


def matched_to_input(reference: Clip, sdr: Clip) -> Clip:
    """A reference with each frame scaled to the exposure of an input that came with it."""

    def read(index: int) -> np.ndarray:
        frame = reference[index]
        return frame / np.float32(white_of_input(frame, sdr[index], sdr.sdr_curve))

    return replace(reference, read=read, absolute=False)
