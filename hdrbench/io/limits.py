"""What is refused from a header alone."""

from pathlib import Path

from hdrbench.core.errors import InputError

MAX_PIXELS = 16384 * 8192
IS_ANIMATION = "is an animation. Save it as a video, or as a folder of frames."


def check_size(path: Path, height: int, width: int) -> None:
    """Refuse a picture that is empty or too large, before any memory is taken for it.

    Args:
        path: Its file, for the message.
        height: The height that its header states.
        width: The width that its header states.
    """
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"{path}: {width}×{height} is outside the limit of 1 to {MAX_PIXELS:,} pixels")
