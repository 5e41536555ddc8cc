"""Giving back the input's exposure to a method that rescales every frame."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import changed
from hdrbench.protocol.display import white_of_input


def anchored(method: Callable[..., Any], sdr: Clip, **supplied: Any) -> Iterable[np.ndarray]:
    """Run a method, and divide each frame by its median ratio to the input over the well-exposed pixels.

    Args:
        method: The method.
        sdr: Its input.
        **supplied: Its other arguments.

    Returns:
        Its frames, with the input's white at 1.
    """

    def anchor(index: int, frame: np.ndarray) -> np.ndarray:
        codes = sdr[index]
        if not codes.any():
            # A black input says nothing of scale, and whatever was made of it would outshine its neighbours.
            return np.zeros_like(frame)
        return frame / np.float32(white_of_input(frame, codes, sdr.sdr_curve))

    return changed(method(sdr, **supplied), sdr, anchor)
