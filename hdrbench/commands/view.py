"""`view`: the report page on a local server, which adds every stored frame at full size and without loss."""

import re
import secrets
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from hdrbench.core.errors import InputError
from hdrbench.core.progress import say
from hdrbench.core.settings import Names, listed
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.merging import merge
from hdrbench.reporting.page import as_json, html
from hdrbench.reporting.page_data import page_data
from hdrbench.reporting.page_scenes import Place, Scenes
from hdrbench.reporting.summary import summaries
from hdrbench.results.folder import REFERENCE, Results
from hdrbench.results.history import everything_scored

if TYPE_CHECKING:
    from hdrbench.imaging.clip import Clip

LOOPBACK = "127.0.0.1"
# Requests name things by their indices, so no part of an address ever becomes a path.
SCENE_ROUTE = re.compile(r"scene/(\d{1,9})/(\d{1,9})")
FRAME_ROUTE = re.compile(r"frame/(\d{1,9})/(\d{1,9})/(input|reference|clipped|\d{1,9})/(\d{1,9})")


def view(runs: Names, *, port: int = 0, versus: str = DEFAULT_VERSUS, browser: bool = True) -> None:
    """Serve the page of some run folders, with their frames as they were scored, until interrupted.

    Only this machine can connect, and only with the address that is printed. No method is run.

    Args:
        runs: The folder of one run, or of several.
        port: The port on 127.0.0.1. By default, any free one.
        versus: The method from which differences are taken.
        browser: Whether to open the address in the default browser.

    Raises:
        InputError: If a folder is not a run's, or the port cannot be used.

    Example:
        >>> import hdrbench
        >>> hdrbench.view("runs/demo", port=8000)  # doctest: +SKIP
    """
    folders = [Path(run).expanduser() for run in listed(runs)]
    if not folders:
        raise InputError("view needs the folder of a run")
    results = merge([run for folder in folders for run in everything_scored(folder)])
    with Viewer(results, port, versus) as viewer:
        say(f"The viewer is at {viewer.address} (Ctrl-C stops it)")
        if browser:
            webbrowser.open(viewer.address)
        viewer.serve_forever()


class Viewer(ThreadingHTTPServer):
    """The server of one set of results.

    Attributes:
        prefix: A random start of every path, which keeps out web sites and this machine's other users.
    """

    def __init__(self, results: Results, port: int = 0, versus: str = DEFAULT_VERSUS) -> None:
        """Listen on the loopback interface.

        Args:
            results: One run, or merged ones.
            port: The port, or 0 for any free one.
            versus: The method from which differences are taken.
        """
        self.prefix = f"/{secrets.token_urlsafe(16)}/"
        self._results, self._found = results, summaries(results, versus)
        self._page = html(page_data(results, self._found, served=True)).encode()
        self._scenes = Scenes(results, self._found)
        self._reading = Lock()
        self._open_place: Place | None = None
        self._open_clips: dict[str, Clip] = {}
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"port {port}: cannot be used ({error})") from error

    @property
    def address(self) -> str:
        """The address of the page."""
        return f"http://{LOOPBACK}:{self.server_port}{self.prefix}"

    def answer(self, route: str) -> tuple[str, bytes]:
        """Make the content of one address.

        Args:
            route: What follows `prefix`.

        Returns:
            The media type and the content. A frame is RGB in cd/m², as little-endian float32, and that
            of `clipped` has one byte for each pixel.

        Raises:
            LookupError: If the results have no such thing.
            InputError: If the frames are gone.
        """
        if not route:
            return "text/html; charset=utf-8", self._page
        if match := SCENE_ROUTE.fullmatch(route):
            return "application/json", as_json(self._scenes.details((int(match[1]), int(match[2])))).encode()
        if match := FRAME_ROUTE.fullmatch(route):
            with self._reading:
                frame = self._frame((int(match[1]), int(match[2])), match[3], int(match[4]))
            return "application/octet-stream", frame.tobytes()
        raise LookupError(route)

    def _frame(self, place: Place, kind: str, number: int) -> np.ndarray:
        from hdrbench.protocol.camera import clipped

        if place != self._open_place:
            self._open_place, self._open_clips = place, {}
        if kind not in self._open_clips:
            self._open_clips[kind] = self._clip(place, kind)
        frame = self._open_clips[kind][number]
        return clipped(frame) * np.uint8(255) if kind == "clipped" else frame.astype("<f4", copy=False)

    def _clip(self, place: Place, kind: str) -> Clip:
        summary = self._found[place[0]]
        scene = list(summary.dataset.scenes)[place[1]]
        method = list(summary.rows)[int(kind)] if kind.isdigit() else {"reference": REFERENCE}.get(kind)
        return self._results.clip(scene, method, summary.name, as_scored=kind != "clipped")


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        prefix = self.server.prefix
        try:
            if not secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
                raise LookupError(self.path)
            self._send(HTTPStatus.OK, *self.server.answer(self.path.removeprefix(prefix)))
        except LookupError:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"Not found")
        except InputError as error:
            self._send(HTTPStatus.GONE, "text/plain; charset=utf-8", str(error).encode(errors="replace"))

    def _send(self, status: HTTPStatus, media_type: str, content: bytes) -> None:
        with suppress(ConnectionError):  # the tab was closed or reloaded
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every frame would bury the address."""
