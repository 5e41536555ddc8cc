"""The local viewer, in a thread of the test's own process."""

from contextlib import contextmanager
from threading import Thread

from hdrbench.commands.view import Viewer


@contextmanager
def serving(results):
    with Viewer(results) as viewer:
        Thread(target=viewer.serve_forever, kwargs={"poll_interval": 0.02}).start()
        try:
            yield viewer
        finally:
            viewer.shutdown()
