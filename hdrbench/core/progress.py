"""Progress bars and messages, on standard error."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
REPORT_SECONDS = 0.2
LOG_SECONDS = 60


def say(message: str) -> None:
    console.print(message)


@contextmanager
def bar(title: str, total: float, quiet: bool = False) -> Iterator[Callable[[float], None]]:
    """A bar with the time left, and the function that sets how much is done. A log gets a line a minute."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(
        *columns, console=console, speed_estimate_period=600, redirect_stdout=False, disable=quiet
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


@dataclass
class Reporter:
    """A job's line to the bar. It is a file, which works from any process that shares the run's folder."""

    path: Path
    job: int
    reported: float = 0.0

    def progress(self, share: float) -> None:
        if share >= 1 or time.monotonic() - self.reported > REPORT_SECONDS:
            self.reported = time.monotonic()
            self._send(share)

    def say(self, message: str) -> None:
        self._send(message)

    def _send(self, event: float | str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([self.job, event]) + "\n")


@contextmanager
def jobs_bar(title: str, sizes: Sequence[float], path: Path) -> Iterator[list[Reporter]]:
    """One bar for jobs of several sizes, and a reporter for each."""
    shares = [0.0] * len(sizes)
    finished = threading.Event()
    path.touch()
    with bar(title, sum(sizes)) as advance_to, path.open(encoding="utf-8") as file:

        def follow() -> None:
            unread, last_look = "", False
            while not last_look:
                last_look = finished.wait(REPORT_SECONDS)
                *lines, unread = (unread + file.read()).split("\n")
                for job, event in map(json.loads, lines):
                    if isinstance(event, str):
                        say(event)
                    else:
                        shares[job] = max(shares[job], event)
                advance_to(sum(share * size for share, size in zip(shares, sizes, strict=True)))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield [Reporter(path, job) for job in range(len(sizes))]
        finally:
            finished.set()
            follower.join()
