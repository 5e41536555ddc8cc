"""Check this bundle's scores by measuring them again: python check.py

It runs the code in this folder. Further arguments, such as --device cpu, are passed to hdrbench's runs.
The exit status is 0 if all scores agree, 1 if one does not, and 2 if something that is needed is missing.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def main(bundle: Path, options: list[str]) -> int:
    """Repeat each run of a bundle, and compare its scores with the bundle's.

    Args:
        bundle: The folder into which the archive was unpacked.
        options: Further options for the runs.

    Returns:
        The exit status.
    """
    plan = json.loads((bundle / "check.json").read_text("utf-8"))
    if missing := [place for place in plan["needs"] if not (bundle / place).exists()]:
        print(f"Not in the bundle: {', '.join(missing)}. README.md says what to put there.", file=sys.stderr)
        return 2
    folders = [str(bundle / folder) for folder in plan["python_path"]]
    python_path = os.pathsep.join([*folders, *filter(None, [os.environ.get("PYTHONPATH")])])
    start = bundle / plan["working_directory"]
    start.mkdir(parents=True, exist_ok=True)

    def hdrbench(*arguments: str) -> int:
        command = [sys.executable, "-m", "hdrbench", *arguments]
        return subprocess.call(command, cwd=start, env=os.environ | {"PYTHONPATH": python_path})

    worst = 0 if plan["runs"] else 2
    for number, run in enumerate(plan["runs"], start=1):
        out = str(bundle / "repeated" / str(number))
        status = hdrbench(*run["arguments"], "--out", out, *options)
        if Path(out, "run.json").exists():
            status = max(status, hdrbench("check", out, "--baseline", str(bundle / run["baseline"])))
        worst = max(worst, abs(status))
    if plan["unchecked"]:
        print(f"Not measured again, since their code is not here: {', '.join(plan['unchecked'])}.")
    return worst


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent, sys.argv[1:]))
