"""Set hdrbench up in .venv, then run the demo or the tests. Needs only Python 3.11 or later.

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
TORCH = "torch==2.13.0"  # the release behind the figures in the docs
DEMO = [
    "hdrbench",
    "run",
    "--method",
    "boost",
    "--method",
    "oracle",
    "--method",
    "zeroshot",
    "--method",
    "fusion",
]
TASKS = {"demo": (".", DEMO), "test": (".[dev]", ["pytest"])}


def install(task: str, requirement: str) -> None:
    stamp, wanted = ENVIRONMENT / f"installed-{task}", (ROOT / "pyproject.toml").read_bytes() + TORCH.encode()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; torch makes this take a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if subprocess.call(
        [PYTHON, "-m", "pip", "install", "--quiet", TORCH, "--editable", requirement], cwd=ROOT
    ):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("hdrbench needs Python 3.11 or later.")
    task, *options = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[task]
    install(task, requirement)
    return subprocess.call([PYTHON, "-m", *command, *options], cwd=ROOT if task == "test" else None)


if __name__ == "__main__":
    sys.exit(main())
