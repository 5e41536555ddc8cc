"""Padding a method's input and decoding its output, as its card asks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from hdrbench.catalog.method_card import MethodCard
from hdrbench.core.encoding import ABSOLUTE_TRANSFERS
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.outputs import as_output, changed, to_light
from hdrbench.methods.tiles import round_up


def padded_and_decoded(
    method: Callable[..., Any], card: MethodCard, sdr: Clip, reference: Clip | None = None, **supplied: Any
) -> Iterable[Any]:
    """Run a method under the keys `multiple`, `transfer` and `primaries` of its card.

    Args:
        method: The method.
        card: Its card.
        sdr: Its input, of any size.
        reference: The reference, for a method that may see it.
        **supplied: Its other arguments.

    Returns:
        Its frames in linear Rec.709, at the size of the input.
    """
    if (card.multiple, card.transfer, card.primaries) == (1, "linear", "rec709"):
        return method(sdr, reference=reference, **supplied)

    def finish(_: int, frame: np.ndarray) -> np.ndarray:
        return to_light(as_tensor(frame[: sdr.height, : sdr.width]), card.transfer, card.primaries).numpy()

    padded = _padded(sdr, card.multiple)
    output = method(padded, reference=reference and _padded(reference, card.multiple), **supplied)
    absolute = card.transfer in ABSOLUTE_TRANSFERS or (isinstance(output, Clip) and output.absolute)
    made = changed(output, padded, finish)
    return as_output(sdr, made.read, absolute) if isinstance(made, Clip) else made


def _padded(clip: Clip, multiple: int) -> Clip:
    """Mirror the frames, and the maps that go with them, at the bottom and the right."""
    height, width = round_up(clip.height, multiple), round_up(clip.width, multiple)

    def mirrored(read: Callable[[int], np.ndarray]) -> Callable[[int], np.ndarray]:
        def read_mirrored(index: int) -> np.ndarray:
            array = read(index)
            extra = [(0, height - clip.height), (0, width - clip.width), (0, 0)]
            return np.pad(array, extra[: array.ndim], "symmetric")

        return read_mirrored

    return replace(
        clip,
        height=height,
        width=width,
        read=mirrored(clip.read),
        exact=mirrored(clip.exact) if clip.exact else None,
        disparity=mirrored(clip.disparity) if clip.disparity else None,
        region=mirrored(clip.region) if clip.region else None,
    )
