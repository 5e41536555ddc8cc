"""What a method is: a function from a whole SDR clip to its HDR frames."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdrbench.imaging.clip import Clip

DEFAULT_METHOD = "fusion"  # of `expand`
ONE_VIEW = "1x1"  # the mosaic of a method that sees each view of a grid alone

Expand = Callable[..., Iterable[Any]]


def per_frame(function: Callable[..., Any]) -> Expand:
    """Make a method of a function that treats each frame on its own.

    Args:
        function: Takes one linearised frame, as float32 of height × width × RGB with white at 1, and any
            parameters by name. Returns the HDR frame.

    Returns:
        The method, under the function's name and with its parameters.

    Example:
        >>> import numpy as np, hdrbench
        >>> @hdrbench.per_frame
        ... def lift(frame, top=4.0):
        ...     return frame + (top - 1) * frame**8
        >>> white = hdrbench.Clip.of(np.full((1, 2, 2, 3), 255, np.uint8))
        >>> float(lift(white, top=6.0)[0].max())
        6.0
    """

    @wraps(function, updated=())
    def method(sdr: Clip, **parameters: Any) -> Clip:
        return sdr.linearised().map(lambda frame: function(frame, **parameters))

    return method
