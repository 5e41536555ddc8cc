import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from hdrbench import InputError
from hdrbench.catalog import download
from hdrbench.catalog.cards import Download

CONTENT = bytes(range(256)) * 2048
FOLDER = Path("data/my set")


def pinned(url, *mirrors):
    return [Download(file="a b.bin", url=url, mirrors=mirrors, sha256=hashlib.sha256(CONTENT).hexdigest())]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextmanager
def answering(*answers):
    """A loopback server that gives these statuses and bodies in turn. Yields its address and those left."""
    left = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = left.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}/file", left
        finally:
            http.shutdown()


def test_a_busy_server_and_a_broken_transfer_are_tried_again():
    with answering((503, b""), (200, CONTENT[:1000]), (200, CONTENT)) as (url, _):
        download.fetch(pinned(url), FOLDER)
    assert [path.read_bytes() for path in FOLDER.iterdir()] == [CONTENT]


@pytest.mark.parametrize(("status", "attempts"), [(404, 1), (500, 3)])
def test_it_gives_up_with_the_cause_and_leaves_no_file(status, attempts):
    with answering(*[(status, b"")] * 5) as (url, left), pytest.raises(InputError, match=f"failed .{status}"):
        download.fetch(pinned(url), FOLDER)
    assert len(left) == 5 - attempts
    assert not list(FOLDER.iterdir())


def test_other_addresses_are_tried_until_one_has_the_right_hash(server):
    (server.folder / "other").write_bytes(b"other")
    (server.folder / "right").write_bytes(CONTENT)
    download.fetch(pinned(*(f"{server.url}/{name}" for name in ("gone", "other", "right"))), FOLDER)
    assert (FOLDER / "a b.bin").read_bytes() == CONTENT


def test_the_users_mirror_comes_first(server, monkeypatch):
    (server.folder / FOLDER.name).mkdir()
    (server.folder / FOLDER.name / "a b.bin").write_bytes(CONTENT)
    monkeypatch.setenv("HDRBENCH_MIRROR", server.url + "/")
    with answering((200, CONTENT)) as (url, left):
        download.fetch(pinned(url), FOLDER)
    assert left
    assert (FOLDER / "a b.bin").read_bytes() == CONTENT


def test_the_bar_moves_within_a_file(monkeypatch):
    shown = []

    @contextmanager
    def bar(title, total):
        yield shown.append

    monkeypatch.setattr(download, "bar", bar)
    with answering((200, CONTENT)) as (url, _):
        download.fetch(pinned(url), FOLDER)
    assert shown == sorted(shown)
    assert shown[:2] == [1 / 8, 2 / 8]
    assert shown[-1] == 1
