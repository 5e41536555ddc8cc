"""What the store records about each finished job. These records outlive the frames."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hdrbench.core.atomic import read_checked, write_checked
from hdrbench.engine.evidence import Evidence
from hdrbench.results.record import Showing


class _Facts(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Read a record.

        Args:
            path: Its file.

        Returns:
            None if the file is missing, is damaged, or is from a release that recorded no causes.
        """
        try:
            return cls.model_validate(read_checked(path))
        except ValidationError:
            return None

    def write(self, path: Path) -> None:
        """Write the record.

        Args:
            path: Its file.
        """
        write_checked(path, self.model_dump())


class InputFacts(_Facts):
    """A rendered scene.

    Attributes:
        causes: The code that rendered it.
        sdr: The input's size, curve, rate and grid.
        whites: The level in the scene of each frame's white. None if the scene has no reference.
        notes: What had to be assumed or repaired.
        clipped: The share of its pixels that clip.
        seconds: The time that rendering took.
        checksum: That of its folder, when that was last written.
        input_hash: A hash of the input's frames. Outputs stay valid for as long as this does.
        reference_hash: The same of the reference.
        is_transient: Whether its folder is deleted once it is scored, being large and cheap to make again.
    """

    causes: dict[str, str]
    sdr: dict[str, Any]
    whites: list[float] | None
    notes: list[str]
    clipped: float
    seconds: float
    checksum: int
    input_hash: str
    reference_hash: str
    is_transient: bool


class OutputFacts(_Facts):
    """A method's output, the weights that it fitted, or its checkpoints on the way to either.

    Attributes:
        causes: What was known to decide it before it was made.
        evidence: What it turned out to depend on, if a user's code made it.
        run: The token of the run that made it.
        checksum: That of its folder, or of its files if it was made elsewhere.
        scale: What 1 means in the output, as on a card.
        files: The output's files, if it was made elsewhere.
        notes: What a reader had to assume about those.
        seconds: The method's time before its first frame ("prepare"), and for its frames ("expand").
        device: The torch device that it ran on.
        threads: The number of torch's threads that it had.
    """

    causes: dict[str, str]
    evidence: Evidence | None = None
    run: str = ""
    checksum: int = 0
    scale: str | None = None
    files: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    seconds: dict[str, float] | None = None
    device: str | None = None
    threads: int | None = None


class StoredScore(_Facts):
    """One metric's score of one output.

    Attributes:
        version: A hash of the metric's code, parameters and files.
        value: The score, which is NaN if it is undefined for the scene.
        frames: Each frame's own value, or NaN.
        only_in_run: The token of the one run that may use it, if the metric changed while it was running.
    """

    version: str
    value: float
    frames: list[float]
    only_in_run: str | None = None


class ScoreFacts(_Facts):
    """The scores of one output on one display.

    Attributes:
        causes: The output, the input, the reference, and the code that aligns and scores.
        shown: How the output was shown. None if it could not be made without a reference.
        reference_shown: How the reference was shown.
        scores: The scores, by the metric's name.
    """

    causes: dict[str, str]
    shown: Showing | None = None
    reference_shown: Showing | None = None
    scores: dict[str, StoredScore] = Field(default_factory=dict)


@dataclass
class Verdict:
    """What went wrong with one output. A failure is never stored, so that the next run tries again.

    Attributes:
        failure: The cause, if the output could not be scored at all.
        metric_failures: The cause for each metric that failed alone.
    """

    failure: str | None = None
    metric_failures: dict[str, str] = field(default_factory=dict)
