"""Run as a script: runs its arguments, and kills all that they started once they end or its input closes.

Its input closes however hdrbench stops, even if that is killed.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread

SIGNAL_BASE = 128  # shells report death by signal N as this plus N


def main() -> int:
    """Run the program, and return its exit status."""
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)

    def kill() -> None:
        with suppress(OSError):
            if os.name == "posix":
                os.killpg(program.pid, signal.SIGKILL)
            else:
                program.kill()

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        kill()

    Thread(target=watch, daemon=True).start()
    status = program.wait()
    kill()
    return status if status >= 0 else SIGNAL_BASE - status


if __name__ == "__main__":
    sys.exit(main())
