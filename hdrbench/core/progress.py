"""Progress bars and messages, on standard error."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

REPORT_SECONDS = 0.2  # between a job's reports
LOG_SECONDS = 60  # between the bar's lines in a log
SPEED_SECONDS = 600  # over which the bar averages its speed
WORTH_SAYING_SECONDS = 5


def say(message: str) -> None:
    """Show a message.

    Args:
        message: Plain text.
    """
    console.print(message)


def duration(seconds: float) -> str:
    """Write a length of time for a message.

    Args:
        seconds: The time.

    Returns:
        Hours, minutes and seconds.

    Example:
        >>> duration(177.2)
        '0:02:57 (h:mm:ss)'
    """
    return f"{timedelta(seconds=round(seconds))} (h:mm:ss)"


@contextmanager
def bar(title: str, total: float, quiet: bool = False) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time that is left. A log gets one line a minute.

    Args:
        title: What is being done.
        total: The amount of work, in any unit.
        quiet: Whether to show nothing.

    Yields:
        A function that takes the amount done so far.
    """
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(
        *columns, console=console, speed_estimate_period=SPEED_SECONDS, redirect_stdout=False, disable=quiet
    ) as progress:
        task = progress.add_task(title, total=total)
        logged = time.monotonic()

        def advance_to(done: float) -> None:
            nonlocal logged
            progress.update(task, completed=done)
            if not console.is_terminal and time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                console.print(progress.get_renderable(), soft_wrap=False)

        yield advance_to


@dataclass(frozen=True)
class Effort:
    """How long a job is expected to take.

    Attributes:
        kind: Jobs of one kind, such as those of one method, miss their expectations by the same factor.
        seconds: The expected time, which must be above 0.
        is_guess: Whether nothing is known of its kind's speed, so that only its size counts.
    """

    kind: str
    seconds: float
    is_guess: bool = False


class Forecast:
    """How far some jobs have got, with each weighted by the measured speed of its kind.

    Args:
        efforts: What is expected of each job.

    Example:
        >>> forecast = Forecast([Effort("quick", 1), Effort("slow", 1, True), Effort("slow", 2, True)])
        >>> forecast.update(0, share=1, seconds=1)
        >>> forecast.update(1, share=1, seconds=33)
        >>> forecast.seconds()
        (34.0, 100.0)
    """

    def __init__(self, efforts: Sequence[Effort]) -> None:
        self._efforts = efforts
        self._shares = [0.0] * len(efforts)
        self._elapsed = [0.0] * len(efforts)

    def update(self, job: int, share: float, seconds: float) -> None:
        """Take a job's report.

        Args:
            job: The job's index.
            share: How much of it is done, from 0 to 1.
            seconds: How long it has been running.
        """
        if share >= self._shares[job]:
            self._shares[job], self._elapsed[job] = min(share, 1), seconds

    def factors(self) -> dict[str, float]:
        """Return, for each kind that has begun, its measured time divided by its expected time."""
        measured, expected = defaultdict[str, float](float), defaultdict[str, float](float)
        for effort, share, elapsed in zip(self._efforts, self._shares, self._elapsed, strict=True):
            if share:
                measured[effort.kind] += elapsed
                expected[effort.kind] += share * effort.seconds
        return {kind: measured[kind] / expected[kind] for kind in measured}

    def seconds(self) -> tuple[float, float]:
        """Return the time of the work that is done and that of all the work, both summed over the jobs."""
        factors = self.factors()
        slowest = max([1.0, *factors.values()])
        done = total = 0.0
        for effort, share in zip(self._efforts, self._shares, strict=True):
            seconds = effort.seconds * factors.get(effort.kind, slowest if effort.is_guess else 1.0)
            done += share * seconds
            total += seconds
        return done, total

    def has_guesses(self) -> bool:
        """Return whether some kind of unknown speed has yet to finish a job."""
        timed = {effort.kind for effort, share in zip(self._efforts, self._shares, strict=True) if share == 1}
        return any(effort.is_guess and effort.kind not in timed for effort in self._efforts)


@dataclass
class Reporter:
    """A job's line to the bar. It is a file, which works from any process that shares the run's folder.

    Attributes:
        path: The file.
        job: The job's index.
    """

    path: Path
    job: int
    _started: float = 0.0
    _reported: float = 0.0

    def start(self) -> None:
        """Start the job's clock."""
        self._started = self._reported = time.monotonic()

    def progress(self, share: float) -> None:
        """Report how far the job has got.

        Args:
            share: From 0 to 1.
        """
        now = time.monotonic()
        if share >= 1 or now - self._reported > REPORT_SECONDS:
            self._reported = now
            self._send([self.job, float(share), now - self._started])

    def say(self, message: str) -> None:
        """Show a message above the bar.

        Args:
            message: Plain text.
        """
        self._send(message)

    def _send(self, event: object) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(event)}\n")  # the first line break ends a line that was left torn


@contextmanager
def jobs_bar(title: str, forecast: Forecast, path: Path) -> Iterator[None]:
    """Show one bar for many jobs, and pass on their messages.

    Args:
        title: What is being done.
        forecast: The jobs. It is updated as they report.
        path: The file that their reporters write to.
    """
    finished = threading.Event()
    path.touch()
    with bar(title, 1) as advance_to, path.open("rb") as file:

        def follow() -> None:
            unread, last_look, guessing = b"", False, forecast.has_guesses()
            while not last_look:
                last_look = finished.wait(REPORT_SECONDS)
                *lines, unread = (unread + file.read()).split(b"\n")
                for line in filter(None, lines):
                    _take_event(line, forecast)
                done, total = forecast.seconds()
                advance_to(done / total if total else 0)
                if guessing and not forecast.has_guesses():
                    guessing = False
                    if (left := total - done) > WORTH_SAYING_SECONDS:
                        say(f"{title}: as measured, the rest takes about {duration(left)} on one core.")

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()


def _take_event(line: bytes, forecast: Forecast) -> None:
    # A killed worker, or two machines that append at once, can tear a line. The next one makes up for it.
    with suppress(ValueError, IndexError):
        match json.loads(line):
            case str(message):
                say(message)
            case [int(job), float(share), float(seconds)]:
                forecast.update(job, share, seconds)
