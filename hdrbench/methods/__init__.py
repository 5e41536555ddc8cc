"""What a method is: a function from a whole SDR clip to its HDR frames."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdrbench.imaging.clip import Clip

DEFAULT_METHOD = "fusion"  # of `expand`

Expand = Callable[..., Iterable[Any]]


def per_frame(function: Callable[..., Any]) -> Expand:
    """Make a method of a function from one linearised frame (float32, white at 1) to one HDR frame."""

    def method(sdr: "Clip", **parameters: Any) -> "Clip":
        return sdr.linearised().map(lambda frame: function(frame, **parameters))

    method.__wrapped__ = function  # type: ignore[attr-defined]  # its signature names the parameters
    return method
