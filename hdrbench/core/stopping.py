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

GRACE_SECONDS = 1.2


def collect_rarely() -> None:
    """Searching torch's objects for garbage, on import and on exit, is a third of a short command."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def stop_promptly() -> None:
    """Python runs a handler only between calls, and one call to a large network can take many seconds."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files go
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())

    def watch() -> None:
        while (number := listener.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
            pass
        deadline = time.monotonic() + GRACE_SECONDS
        import psutil

        time.sleep(max(0, deadline - time.monotonic()))
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()
