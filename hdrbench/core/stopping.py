"""How our own processes end: quickly, and on Ctrl-C or SIGTERM by force if need be."""

import atexit
import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from types import FrameType, TracebackType

from hdrbench.core.cores import wait_without_spinning

GRACE_SECONDS = 1.2  # for unfinished files to be removed
KILLED_BY_SIGNAL = 128  # a shell reports this plus the signal's number
ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


class Terminated(BaseException):
    """The process got SIGTERM.

    It is neither an `Exception` nor a `SystemExit`, so that it is never taken for the failure of a job.
    """


def collect_rarely() -> None:
    """Search for garbage less often. Searching torch's objects is a third of a short command."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def stop_promptly() -> None:
    """Make Ctrl-C and SIGTERM end this process and its children within about a second.

    Python runs a signal's handler only between calls, and one call to a large network can take many seconds.
    A thread therefore ends the process if it has not ended by itself.
    """
    wait_without_spinning()
    signal.signal(signal.SIGTERM, _terminate)
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_end_after_signal, args=[listener], daemon=True).start()


def _terminate(number: int, frame: FrameType | None) -> None:
    sys.excepthook = _report_uncaught  # only now, since typer installs a hook of its own
    raise Terminated


def _report_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, Terminated):
        sys.exit(KILLED_BY_SIGNAL + signal.SIGTERM)
    sys.__excepthook__(kind, error, trace)


def _end_after_signal(listener: socket.socket) -> None:
    while (number := listener.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    deadline = time.monotonic() + GRACE_SECONDS
    import psutil

    time.sleep(max(0, deadline - time.monotonic()))
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(KILLED_BY_SIGNAL + number)
