"""Giving back the input's exposure to a method that rescales every frame."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import checked, checked_frame
from hdrbench.protocol.display import white_of_input


def anchored(method: Callable[..., Any], sdr: Clip, **supplied: Any) -> Iterable[np.ndarray]:
    """Each frame of the method's, scaled by its median ratio to the input over the well-exposed pixels."""

    def anchor(index: int, frame: np.ndarray) -> np.ndarray:
        codes = sdr[index]
        # A black input says nothing of scale, and whatever was made of it would outshine its neighbours.
        return frame / np.float32(white_of_input(frame, codes, sdr.sdr_curve)) * codes.any()

    made = method(sdr, **supplied)
    if isinstance(made, Clip) and len(made) == len(sdr):
        return replace(sdr, read=lambda i: anchor(i, checked_frame(made[i], i, sdr)), curve=None)
    return starmap(anchor, enumerate(checked(made, sdr)))
