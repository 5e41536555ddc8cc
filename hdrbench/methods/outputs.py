"""What a method must give: one finite, floating-point frame for each of its input's."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from hdrbench.core.errors import BadOutput
from hdrbench.imaging.clip import Clip


def checked_frame(given: Any, index: int, sdr: Clip) -> np.ndarray:
    frame = np.asarray(given.detach().cpu() if isinstance(given, torch.Tensor) else given)
    if frame.shape != (sdr.height, sdr.width, 3):
        raise BadOutput(f"frame {index} has shape {frame.shape}, not {(sdr.height, sdr.width, 3)}")
    if frame.dtype.kind != "f":
        raise BadOutput(f"frame {index} holds {frame.dtype}, not floating-point linear light")
    frame = frame.astype(np.float32, copy=False)
    if not np.isfinite(frame).all():
        raise BadOutput(f"frame {index} has NaN or infinite values")
    return frame


def checked(output: Iterable[Any], sdr: Clip) -> Iterator[np.ndarray]:
    count = 0
    for count, given in enumerate(output, 1):
        if count > len(sdr):
            raise BadOutput(f"it gave more than the {len(sdr)} frames of its input")
        yield checked_frame(given, count - 1, sdr)
    if count < len(sdr):
        raise BadOutput(f"it gave {count} frames for the {len(sdr)} of its input")
