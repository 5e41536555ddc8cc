"""What a method is told about the job that it is doing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Task = Literal["known-camera", "unknown-camera", "rendition"]


@dataclass(frozen=True)
class Job:
    """The circumstances of one call of a method. A method gets it by having a parameter called `job`.

    Attributes:
        seed: The seed for any random choices.
        device: The torch device to compute on, such as "cpu" or "cuda:0".
        folder: A folder for checkpoints. It survives an interruption and is deleted when the job is done.
        progress: Reports the finished share, from 0 to 1, of the work that precedes the first frame.
        say: Shows a message to the user.
        scratch: A folder for temporary files. A run removes it even if the job is killed.
        log: A file for whatever another program prints.
        task: What the output should be. Under "known-camera" the input's curve is the camera's response,
            and the scene's light is wanted. Under "unknown-camera" the curve is only the display's, and the
            scene's light is wanted up to one gain. Under "rendition" the same picture is wanted for an HDR
            display, so its shadows and mid-tones should keep their look.

    Example:
        >>> Job(seed=3).task
        'known-camera'
    """

    seed: int = 0
    device: str = "cpu"
    folder: Path | None = None
    progress: Callable[[float], None] = lambda share: None
    say: Callable[[str], None] = lambda message: None
    scratch: Path | None = None
    log: Path | None = None
    task: Task = "known-camera"
