"""From the floating-point samples of EXR, TIFF, Radiance, PFM and JPEG XL to linear Rec.709."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from hdrbench.core.encoding import ABSOLUTE_TRANSFERS, Declared
from hdrbench.core.errors import InputError, reading
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, in_strips
from hdrbench.io.description import Description
from hdrbench.io.signal import Signal

XYZ = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, *colour.EQUAL_ENERGY_WHITE)  # the chromaticities of CIE XYZ

_FLOAT_BITS = 32


@dataclass(frozen=True)
class FloatSignal:
    """What the floating-point samples of one file stand for. They are HDR, whatever their curve.

    Attributes:
        signal: Their transfer function and primaries.
    """

    signal: Signal

    @classmethod
    def described(cls, description: Description, declared: Declared, path: Path) -> FloatSignal:
        """Decide how the samples are read: as the user says, else as the file says, else as linear Rec.709.

        Args:
            description: What the file states.
            declared: What the user states. The only transfer that may override the file is `linear`.
            path: The file, for messages.

        Returns:
            The meaning of the samples.
        """
        if declared.transfer not in (None, "linear", description.transfer):
            raise InputError(f"{path}: holds HDR as linear light, not {declared.transfer}")
        if description.transfer in (None, 1.0):
            description = replace(description, transfer="linear")
        if description.primaries is None and description.transfer not in ABSOLUTE_TRANSFERS:
            description = replace(description, primaries="rec709")
        return cls(Signal.described(description, _FLOAT_BITS, declared, path))

    def light(self, samples: Tensor) -> Tensor:
        """Convert some of the samples.

        Args:
            samples: Float32, with RGB on the last axis.

        Returns:
            Linear Rec.709, in cd/m² for PQ and HLG. An SDR curve is continued above 1 and mirrored below 0.
        """
        transfer = self.signal.transfer
        if transfer == "linear":
            light = samples
        elif transfer == "pq":
            light = colour.pq_to_light(samples.clamp(0, 1))
        elif transfer == "hlg":
            light = colour.hlg_to_light(samples.clamp(min=0))
        elif isinstance(transfer, str):
            light = colour.decode(samples.abs(), transfer).copysign(samples)
        else:
            light = samples.abs().pow(transfer).copysign(samples)
        return colour.to_rec709(light, self.signal.chromaticities)


def open_floats(
    path: Path,
    size: tuple[int, int],
    description: Description,
    samples: Callable[[], np.ndarray],
    declared: Declared,
) -> Clip:
    """Make the clip of a picture with floating-point samples.

    Args:
        path: The file.
        size: The picture's height and width as stored.
        description: What the file states.
        samples: Decodes the file to height × width × RGB as stored. It is called at each read.
        declared: What the user states, which overrides the file.

    Returns:
        An HDR clip of one upright frame.
    """
    floats = FloatSignal.described(description, declared, path)

    def read(_: int) -> np.ndarray:
        with reading(path, np.linalg.LinAlgError, problem="its primaries span no colour space"):
            light = in_strips(lambda strip: floats.light(strip.float()), as_tensor(samples()))
        return description.shown(light.numpy())

    signal = floats.signal
    return Clip(
        str(path), 1, *description.shown_size(*size), read, absolute=signal.absolute, notes=signal.notes
    )
