"""What a job is given by the process that runs it."""

from dataclasses import dataclass
from pathlib import Path

from hdrbench.core.progress import Reporter
from hdrbench.core.store import Store


@dataclass(frozen=True)
class Worker:
    """The surroundings of one job.

    Attributes:
        store: The run's store.
        run: The run's token.
        device: The torch device to compute on.
        reporter: The job's line to the progress bar.
        scratch: A folder for unfinished frames. The run removes it even if the worker is killed.
    """

    store: Store
    run: str
    device: str
    reporter: Reporter
    scratch: Path
