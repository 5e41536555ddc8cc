"""Set hdrbench up in .venv, then run the demo or the tests. Needs only Python 3.14 or later.

python3 start.py demo [options of hdrbench run]
python3 start.py test [options of pytest]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.16.0"  # the release behind the figures in the docs
RUNNING_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
DEMO_METHODS = ("boost", "oracle", "zeroshot", "fusion")
# For each task: what pip installs, and the module and arguments that Python then runs.
TASKS = {
    "demo": (".", ["hdrbench", "run", *(f"--method={name}" for name in DEMO_METHODS)]),
    "test": (".[dev]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]),
}


def pip(*arguments: str) -> bool:
    """Run the environment's pip.

    Args:
        *arguments: Its command line.

    Returns:
        Whether it succeeded.
    """
    return subprocess.call([PYTHON, "-m", "pip", "--quiet", *arguments], cwd=ROOT) == 0


def create_environment() -> None:
    """Create .venv, unless it works. One that is half made, or of another Python, is replaced."""
    check = [PYTHON, "-m", "pip", "--version"]
    answer = subprocess.run(check, capture_output=True, text=True).stdout if PYTHON.exists() else ""
    if f"(python {RUNNING_VERSION})" in answer:
        return
    try:
        # Some Pythons, such as uv's on macOS, cannot find their library from a copy of the program.
        venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt", with_pip=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot create {ENVIRONMENT}: {error}\nOn Debian and Ubuntu, install python3-venv first.")


def install(task: str, requirement: str) -> None:
    """Install what a task needs, unless that was done since pyproject.toml last changed.

    Args:
        task: The task's name.
        requirement: The project with its extras, as pip takes it.
    """
    stamp = ENVIRONMENT / f"installed-{task}"
    wanted = (ROOT / "pyproject.toml").read_bytes() + f"{TORCH} {RUNNING_VERSION}".encode()
    if PYTHON.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; torch makes this take a few minutes.", file=sys.stderr)
    create_environment()
    if not pip("install", TORCH):
        print(f"{TORCH} is not available here, so pip will choose another release.", file=sys.stderr)
    if not pip("install", "--editable", requirement):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main() -> int:
    """Run the task that the command line names, and return its exit status."""
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit("hdrbench needs Python 3.14 or later.")
    task, *options = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    for_tests = (ROOT / ".python-version").read_text().strip()
    if task == "test" and for_tests != RUNNING_VERSION:
        sys.exit(
            f"Some libraries that the tests use need Python {for_tests}: python{for_tests} start.py test"
        )
    requirement, command = TASKS[task]
    install(task, requirement)
    return subprocess.call([PYTHON, "-m", *command, *options], cwd=ROOT if task == "test" else None)


if __name__ == "__main__":
    sys.exit(main())
