"""Alignment and display mapping: the one gain that takes a whole clip to cd/m²."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdrbench.core.encoding import Curve
from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import largest_channel, linearise, luminance_map
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips, quantile_index
from hdrbench.protocol.camera import well_exposed
from hdrbench.protocol.definitions import Display

LARGEST_GAIN = 1e38  # what float32 holds; an output that has collapsed to almost 0 can ask for more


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
    """Refuse light that is evidently not in cd/m².

    Encoded and relative pictures never exceed 1, and hardly any picture on a display is that dark.

    Args:
        source: What to call the picture in the error.
        peaks: The largest sample of each frame. They are read only until one exceeds 1.
        advice: A sentence that tells the user what to do.
    """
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
    """Refuse an HDR clip that is evidently not in cd/m².

    Args:
        clip: The clip. It is not read if its format states the unit.
        advice: A sentence that tells the user what to do.
    """
    if not clip.absolute:
        require_candelas(clip.name, (float(np.nanmax(frame)) for frame in clip), advice)


def probe_indices(length: int, display: Display) -> list[int]:
    """Choose the probe frames, which set the alignment and the display's gain.

    Args:
        length: The number of frames in the clip.
        display: It says how many probes there are at most.

    Returns:
        Evenly spaced indices, including the first and the last.

    Example:
        >>> probe_indices(10, Display(probes=4))
        [0, 3, 6, 9]
    """
    return [int(index + 0.5) for index in np.linspace(0, length - 1, min(length, display.probes))]


class Probes:
    """The frames of a reference, or else of the linearised input, that outputs are aligned to.

    An output gets one gain for the whole clip, since a gain for each frame would hide its flicker.

    Args:
        sdr: The input, which tells the well-exposed pixels.
        reference: The ground truth, if there is one.
        display: The display that the clips are put on.
        white: The level in `reference` of the input's white.

    Attributes:
        indices: The numbers of the probe frames.
        masks: The well-exposed pixels of each.
        display_gain: What takes the reference, or the linearised input, to cd/m².
    """

    def __init__(self, sdr: Clip, reference: Clip | None, display: Display, white: float = 1.0) -> None:
        self.indices, self.limits = probe_indices(len(sdr), display), (display.black, display.peak)
        self.luminances, self.masks, brightest = [], [], []
        # The highlight is a quantile over all the probes. Only so many pixels of each can be above it.
        pixels = sdr.height * sdr.width
        kept = _rank_from_top(len(self.indices) * pixels, display.quantile)
        for index in self.indices:
            codes = sdr[index]
            frame = linearise(codes, sdr.sdr_curve) if reference is None else reference[index]
            self.luminances.append(_luminance(frame))
            self.masks.append(well_exposed(codes))
            if reference is not None and codes.max() > 0:  # a black frame must not move the quantile
                brightest.append(_largest(in_strips(largest_channel, as_tensor(frame)).numpy(), kept))
        if reference is None:
            self.display_gain = display.white
        else:
            rank = _rank_from_top(len(brightest) * pixels, display.quantile)
            highlight = float(_largest(np.concatenate(brightest), rank).min()) if brightest else 0.0
            self.display_gain = display.peak / max(highlight, display.headroom * white)

    def gain(self, frames: Iterable[np.ndarray]) -> float:
        """Find the gain that aligns an output and takes it to cd/m².

        Args:
            frames: The output's frames at `indices`.

        Returns:
            The median ratio of the reference's luminance to the output's, times `display_gain`.
        """
        return self._to_display(_median_gain(self.luminances, list(map(_luminance, frames)), self.masks))

    def aligned(self, output: Clip) -> Shown:
        """Align an output and put it on the display.

        Args:
            output: A method's frames, in any unit.

        Returns:
            The clip with its gain.
        """
        return Shown(output, self.gain(map(output.read, self.indices)), self.limits, wide_gamut=False)

    def shown(self, reference: Clip) -> Shown:
        """Put the reference on the display.

        Args:
            reference: The clip that the probes were taken from.

        Returns:
            The clip with its gain.
        """
        return Shown(reference, self.display_gain, self.limits, wide_gamut=False)

    def aligned_with_drift(self, output: Clip) -> tuple[Shown, float]:
        """Align an output as `aligned` does, and measure how much its exposure wanders from the reference's.

        Args:
            output: A method's frames, in any unit.

        Returns:
            The clip with its gain; and the range, in stops, of the gains that would align each probe
            frame on its own.
        """
        tests = (_luminance(output[index]) for index in self.indices)
        ratios = [
            frame for frame in map(_ratios, self.luminances, tests, self.masks, strict=True) if frame.size
        ]
        if not ratios:
            return self.aligned(output), 0.0
        medians = [_median(frame) for frame in ratios]
        gain = self._to_display(medians[0] if len(ratios) == 1 else _median(np.concatenate(ratios)))
        return Shown(output, gain, self.limits, wide_gamut=False), float(np.ptp(np.log2(medians)))

    def _to_display(self, aligning_gain: float) -> float:
        return min(aligning_gain * self.display_gain, LARGEST_GAIN)


def white_of_input(frame: np.ndarray, codes: np.ndarray, curve: Curve) -> float:
    """Find the level in an HDR frame that corresponds to the white of its SDR input.

    Args:
        frame: Linear Rec.709, in any unit.
        codes: The 8-bit input of the same picture.
        curve: The input's transfer function.

    Returns:
        The median ratio of the frame's luminance to the input's, over the well-exposed pixels.

    Example:
        >>> codes = np.full((2, 2, 3), 128, np.uint8)
        >>> round(white_of_input(203 * linearise(codes, "srgb"), codes, "srgb"))
        203
    """
    target = _luminance(linearise(codes, curve))
    return 1 / _median_gain([target], [_luminance(frame)], [well_exposed(codes)])


def matched_to_input(reference: Clip, sdr: Clip) -> Clip:
    """Scale each frame of a reference to the exposure of an input that came with it.

    Args:
        reference: The ground truth, in any unit.
        sdr: Its input.

    Returns:
        The reference with the input's white at 1.
    """

    def read(index: int) -> np.ndarray:
        frame = reference[index]
        return frame / np.float32(white_of_input(frame, sdr[index], sdr.sdr_curve))

    return replace(reference, read=read, absolute=False)


def _luminance(frame: np.ndarray) -> np.ndarray:
    return luminance_map(as_tensor(frame)).numpy()


def _ratios(target: np.ndarray, test: np.ndarray, where: np.ndarray | bool) -> np.ndarray:
    """Of two luminance maps, at the chosen pixels where neither is black."""
    with np.errstate(all="ignore"):
        return (target / test)[(target > 0) & (test > TINY) & where]


def _median_gain(
    targets: Sequence[np.ndarray], tests: Sequence[np.ndarray], masks: Sequence[np.ndarray]
) -> float:
    """The median luminance ratio over the masks. If they are empty, that over all pixels, or else 1."""
    for wheres in (masks, [True] * len(masks)):
        ratios = np.concatenate(list(map(_ratios, targets, tests, wheres, strict=True)))
        if ratios.size:
            return _median(ratios)
    return 1.0


def _median(values: np.ndarray) -> float:
    """NumPy's own selects three places at once, which is several times slower. This reorders `values`."""
    middle = len(values) // 2
    values.partition(middle)
    return float(values[middle] if len(values) % 2 else (values[:middle].max() + values[middle]) / 2)


def _rank_from_top(count: int, share: float) -> int:
    """The place of a quantile among so many values, counting the largest as 1."""
    return count - quantile_index(count, share)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """So many of the largest values, in no order. This reorders `values`."""
    flat = values.ravel()
    start = max(0, len(flat) - count)
    flat.partition(start)
    return flat[start:].copy()
