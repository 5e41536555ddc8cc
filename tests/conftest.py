import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pooch
import pytest
from hypothesis import settings
from material import lamp_video, write_frames

from hdrbench.cli.app import dispatch

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# A shell makes its background jobs ignore Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def unavailable(reason):
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """Real pictures and reference numbers, which are not part of the repository."""
    folder = os.environ.get("HDRBENCH_TEST_FILES")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    return unavailable("HDRBENCH_TEST_FILES does not name the folder of reference files")


@pytest.fixture(scope="session")
def ffmpeg():
    """The system's FFmpeg, which is independent of the one in PyAV. Gives what it prints."""
    if not shutil.which("ffmpeg"):
        unavailable("ffmpeg is not installed")

    def run(line, program="ffmpeg -y"):
        command = [*program.split(), "-v", "error", *line.split()]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL).stdout

    return run


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs."""
    return lambda name: shutil.which(name) or unavailable(f"{name} is not installed")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    """Only the tests' own server can be asked for anything."""
    monkeypatch.setattr(pooch, "retrieve", partial(_from_loopback, pooch.retrieve))


def _from_loopback(retrieve, url, *arguments, **options):
    assert url.startswith("http://127.0.0.1:"), f"a test tried to download {url}"
    return retrieve(url, *arguments, **options)


@pytest.fixture
def server(tmp_path, monkeypatch):
    folder = tmp_path / "www"
    folder.mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{http.server_port}")
        http.shutdown()


@pytest.fixture
def scenes(tmp_path):
    """A small dataset of three scenes."""
    for seed, name in enumerate(("one", "two", "three")):
        write_frames(tmp_path / "scenes" / name, lamp_video(seed))
    return tmp_path / "scenes"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, monkeypatch):
    """The real entry point, in this process and with one job, to spare each test the import of torch."""

    def invoke(*arguments):
        one_job = ["--jobs", "1"] if arguments[0] == "run" and "--jobs" not in arguments else []
        monkeypatch.setattr(sys, "argv", ["hdrbench", *map(str, arguments), *one_job])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            dispatch()
        return Outcome(stop.value.code, *capfd.readouterr())

    return invoke
