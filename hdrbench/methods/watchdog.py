"""Run as a script: runs its arguments, and kills all that they started once they end or its input closes.

Its input closes however hdrbench stops, even if that is killed.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread


def main() -> int:
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)

    def kill() -> None:
        with suppress(OSError):
            os.killpg(program.pid, signal.SIGKILL) if os.name == "posix" else program.kill()

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        kill()

    Thread(target=watch, daemon=True).start()
    status = program.wait()
    kill()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
