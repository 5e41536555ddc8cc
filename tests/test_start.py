import runpy
import subprocess
import venv
from pathlib import Path

import pytest


@pytest.fixture
def start(tmp_path):
    """The names of a copy of start.py, in a project of its own."""
    (tmp_path / "start.py").write_bytes((Path(__file__).parents[1] / "start.py").read_bytes())
    (tmp_path / "pyproject.toml").touch()
    return runpy.run_path(str(tmp_path / "start.py"))["install"].__globals__


@pytest.mark.slow
def test_an_environment_that_was_left_without_pip_is_completed(start):
    venv.create(start["ENVIRONMENT"], with_pip=False)
    start["create_environment"]()
    assert b"pip" in subprocess.check_output([start["PYTHON"], "-m", "pip", "--version"])
    assert start["PYTHON"].is_symlink()


def test_without_the_pinned_torch_the_declared_range_is_installed(start):
    venv.create(start["ENVIRONMENT"], symlinks=True)
    calls = []

    def pip(*arguments):
        calls.append(arguments)
        return start["TORCH"] not in arguments

    start.update(pip=pip, create_environment=lambda: None)
    start["install"]("demo", ".")
    start["install"]("demo", ".")
    assert calls == [("install", start["TORCH"]), ("install", "--editable", ".")]


def test_the_tests_say_which_python_they_need(start, monkeypatch):
    (start["ROOT"] / ".python-version").write_text("3.99\n")
    monkeypatch.setattr("sys.argv", ["start.py", "test"])
    with pytest.raises(SystemExit, match=r"python3\.99 start\.py test"):
        start["main"]()
    assert not start["ENVIRONMENT"].exists()
