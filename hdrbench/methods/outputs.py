"""What a method must give: one finite, floating-point frame for each frame of its input."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Gamut, Transfer
from hdrbench.core.errors import BadOutput
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import TINY, in_strips


def as_array(values: Any) -> np.ndarray:
    """Take a user's array or tensor as a NumPy array.

    Args:
        values: An array, or a tensor on any device.

    Returns:
        The array. A floating-point tensor becomes float32, since NumPy has no bfloat16.
    """
    if not isinstance(values, Tensor):
        return np.asarray(values)
    return (values.float() if values.is_floating_point() else values).numpy(force=True)


def checked_frame(given: Any, index: int, sdr: Clip) -> np.ndarray:
    """Check one frame of a method's output.

    Args:
        given: The frame, as an array or a tensor.
        index: Its place in the clip, for messages.
        sdr: The method's input.

    Returns:
        The frame as a float32 array of height × width × 3.

    Raises:
        BadOutput: If it has another shape, is not floating-point, or is not finite.
    """
    frame = as_array(given)
    if frame.shape != (sdr.height, sdr.width, 3):
        raise BadOutput(f"frame {index} has shape {frame.shape}, not {(sdr.height, sdr.width, 3)}")
    if frame.dtype.kind != "f":
        raise BadOutput(f"frame {index} holds {frame.dtype}, not floating-point linear light")
    frame = frame.astype(np.float32, copy=False)
    if not np.isfinite(frame).all():
        raise BadOutput(f"frame {index} has NaN or infinite values")
    return frame


def checked(output: Iterable[Any], sdr: Clip) -> Iterator[np.ndarray]:
    """Check each frame of a method's output as it is read, and then their number.

    Args:
        output: What the method returned.
        sdr: The method's input.

    Yields:
        Float32 arrays of height × width × 3.

    Raises:
        BadOutput: If a frame is wrong, or there are too many or too few.
    """
    count = 0
    for count, given in enumerate(output, 1):
        if count > len(sdr):
            raise BadOutput(f"it gave more than the {len(sdr)} frames of its input")
        yield checked_frame(given, count - 1, sdr)
    if count < len(sdr):
        raise BadOutput(f"it gave {count} frames for the {len(sdr)} of its input")


def as_output(sdr: Clip, read: Callable[[int], np.ndarray], absolute: bool = False) -> Clip:
    """Make an HDR clip with the size, timing and layout of a method's input.

    Args:
        sdr: The method's input.
        read: Gives the HDR frame with an index.
        absolute: Whether the frames are in cd/m².

    Returns:
        The clip.
    """
    return replace(sdr, read=read, curve=None, exact=None, absolute=absolute)


def changed(
    output: Iterable[Any], sdr: Clip, change: Callable[[int, np.ndarray], np.ndarray]
) -> Iterable[np.ndarray]:
    """Check each frame of a method's output, and then change it.

    Args:
        output: What the method returned.
        sdr: The method's input.
        change: Takes a frame's index and the checked frame, and gives the new frame.

    Returns:
        A clip if the method gave one, so that frames can still be read in any order. Otherwise an iterator.
    """
    if isinstance(output, Clip) and len(output) == len(sdr):
        return as_output(sdr, lambda index: change(index, checked_frame(output[index], index, sdr)))
    return starmap(change, enumerate(checked(output, sdr)))


def to_light(pixels: Tensor, transfer: Transfer, primaries: Gamut) -> Tensor:
    """Decode a method's output to linear Rec.709.

    Args:
        pixels: Height × width × RGB values. PQ and HLG signals are clamped to [0, 1], and the signals of
            SDR curves to 0 and above.
        transfer: Their transfer function.
        primaries: Their primaries.

    Returns:
        Light of the same shape, in cd/m² for PQ and for HLG on a 1000 cd/m² display. Colours outside
        Rec.709 have negative samples.

    Example:
        >>> import torch
        >>> to_light(torch.full((1, 1, 3), 0.5807), "pq", "rec2020").round()
        tensor([[[203., 203., 203.]]])
    """
    return in_strips(lambda strip: colour.to_rec709(_decoded(strip, transfer), GAMUTS[primaries]), pixels)


def _decoded(signal: Tensor, transfer: Transfer) -> Tensor:
    if transfer == "linear":
        return signal
    if transfer == "pq":
        return colour.pq_to_light(signal.clamp(TINY, 1))
    if transfer == "hlg":
        return colour.hlg_to_light(signal.clamp(0, 1))
    return colour.decode(signal.clamp(min=0), transfer)
