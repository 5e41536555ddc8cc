"""The meter of a user's own function."""

from collections.abc import Callable, Mapping
from typing import Any

from hdrbench.core.errors import running
from hdrbench.core.plugins import load_function
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture


def meter(
    footage: Footage,
    name: str,
    arguments: Mapping[str, Any],
    pictures: int,
    entry: str = "",
    function: Callable[..., Any] | None = None,
) -> Meter:
    """Make a meter that averages a function over the frames.

    Args:
        footage: The scene.
        name: What to call the metric if it fails.
        arguments: The function's keyword arguments.
        pictures: 2 if it takes the test and the reference, and 1 if it takes the test alone.
        entry: Where to load the function from, as `file.py:function`.
        function: The function itself, in place of `entry`.

    Returns:
        The meter. The function gets arrays of its own, so it cannot spoil another metric's.
    """
    measure = load_function(entry) if function is None else function

    def of_frame(*pair: Picture) -> float:
        frames = [picture.shown(picture.frame).cpu().numpy() for picture in pair[:pictures]]
        with running(f"metric {name}"):
            return float(measure(*frames, **arguments))

    return FrameMean(footage, of_frame)
