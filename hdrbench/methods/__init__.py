"""What a method is: a function from a whole SDR clip to its HDR frames."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdrbench.clip import Clip

DEFAULT_METHOD = "fusion"  # of `expand`

Expand = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class Job:
    """Given to a method that has a parameter called `job`."""

    seed: int = 0
    device: str = "cpu"
    folder: Path | None = None  # for checkpoints: it outlives an interruption, and goes when the job is done
    progress: Callable[[float], None] = lambda share: None  # of the work that precedes the first frame
    say: Callable[[str], None] = lambda message: None
    scratch: Path | None = None  # for temporary files; a run removes it even if the job is killed
    log: Path | None = None  # for what another program prints


def per_frame(function: Callable[..., Any]) -> Expand:
    """Make a method of a function from one linearised frame (float32, white at 1) to one HDR frame."""

    def method(sdr: "Clip", **parameters: Any) -> "Clip":
        return sdr.linearised().map(lambda frame: function(frame, **parameters))

    method.__wrapped__ = function  # type: ignore[attr-defined]  # its signature names the parameters
    return method
