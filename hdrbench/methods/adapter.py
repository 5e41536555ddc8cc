"""Any program as a method: it gets a folder of PNG files, and writes a folder of HDR ones."""

import os
import re
import shutil
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from hdrbench.catalog.program import Command, filled
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import BadOutput, InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.io import open_files, write_png
from hdrbench.methods import watchdog
from hdrbench.methods.outputs import as_output

START_SECONDS, FRAME_SECONDS = 600, 120  # the time limit, where a card gives none
POLL_SECONDS = 0.2
QUOTED_LINES = 8


def adapter(sdr: Clip, job: Job, command: Command, values: Mapping[str, Any]) -> Clip:
    """Run a program on a clip.

    Args:
        sdr: The input, which the program gets as PNG files.
        job: Gives the seed, the device, the scratch folder and the log.
        command: The `[command]` table of the method's card.
        values: The placeholders that do not depend on the clip: the parameters, `card` and `home`.

    Returns:
        What it wrote. The temporary files are removed once the clip is no longer used.
    """
    folder = Path(mkdtemp(prefix="hdrbench-", dir=job.scratch))

    def read(index: int) -> Any:
        try:
            return made[index]
        except InputError as error:
            raise BadOutput(f"its output cannot be read: {error}") from error

    remove = weakref.finalize(read, shutil.rmtree, folder, ignore_errors=True)
    try:
        made = _made_by(command, values, sdr, job, folder)
    except BaseException:
        remove()
        raise
    return as_output(sdr, read, made.absolute)


def _made_by(command: Command, values: Mapping[str, Any], sdr: Clip, job: Job, folder: Path) -> Clip:
    inputs, outputs, log = folder / "input", folder / "output", job.log or folder / "log"
    for needed in (inputs, outputs, log.parent):
        needed.mkdir(exist_ok=True)
    names = [{"stem": f"{i:06d}", "index": i, "number": i + 1} for i in range(len(sdr))]
    for name, codes in zip(names, sdr, strict=True):
        write_png(inputs / f"{name['stem']}.png", codes, sdr.sdr_curve)
    of_clip = {"width": sdr.width, "height": sdr.height, "fps": sdr.fps, "curve": sdr.curve}
    of_job = {"seed": job.seed, "device": job.device, "input": inputs, "output": outputs}
    values = {"gpu": _visible_gpu(job.device), **values, **of_clip, **of_job}  # a card may have its own `gpu`
    files = [outputs / filled(command.outputs, name) for name in names]
    try:
        _run(command, values, log, files, job)
        return _opened(files, outputs, command, sdr)
    except (BadOutput, InputError) as error:
        raise BadOutput(f"{error}{_end_of_log(log, kept=job.log is not None)}") from error


def _visible_gpu(device: str) -> str:
    """The value of CUDA_VISIBLE_DEVICES that shows a program this device alone. For the CPU it is empty."""
    kind, _, index = device.partition(":")
    if kind != "cuda":
        return ""
    # Under a scheduler, "cuda:0" is the first of the GPUs that it gave us, which need not be the machine's.
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return visible.split(",")[int(index or 0)].strip()
    return index or "0"


def _end_of_log(log: Path, kept: bool) -> str:
    lines = log.read_text("utf-8", "replace").strip().splitlines()[-QUOTED_LINES:]
    if not lines:
        return ""
    where = f" (all of it: {log})" if kept else ""
    return "\n  ".join([f"\nThe end of what it printed{where}:", *lines])


def _run(command: Command, values: Mapping[str, Any], log: Path, files: list[Path], job: Job) -> None:
    arguments = [command.program(values), *(filled(word, values) for word in command.arguments[1:])]
    environment = os.environ | {key: filled(value, values) for key, value in command.environment.items()}
    limit = command.timeout or START_SECONDS + FRAME_SECONDS * len(files)
    with (
        log.open("wb") as printed,
        subprocess.Popen(
            [sys.executable, "-I", watchdog.__file__, *arguments],
            cwd=command.folder(values),
            env=environment,
            stdin=subprocess.PIPE,
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        ) as process,
    ):
        try:
            _wait(process, limit, files, job)
        finally:
            process.communicate()  # closes the watchdog's input, at which it kills the program
    if process.returncode:
        raise BadOutput(f"{Path(arguments[0]).name} exited with status {process.returncode}")
    if command.failure and (found := re.search(command.failure, log.read_text("utf-8", "replace"))):
        raise BadOutput(f"it printed '{found[0]}', which its card takes as a failure")


def _wait(process: subprocess.Popen[bytes], limit: float, files: list[Path], job: Job) -> None:
    """Wait for the program to end, and report its progress by the files that it has written."""
    started, done = time.monotonic(), 0
    while process.poll() is None:
        if time.monotonic() - started > limit:
            raise BadOutput(f"it was stopped at its time limit of {limit:g} s (`timeout` in its card)")
        while done < len(files) and files[done].exists():
            done += 1
        job.progress(done / len(files))
        time.sleep(POLL_SECONDS)


def _opened(files: list[Path], outputs: Path, command: Command, sdr: Clip) -> Clip:
    written = sorted(path.relative_to(outputs).as_posix() for path in outputs.rglob("*") if path.is_file())
    if missing := [file for file in files if not file.is_file()]:
        raise BadOutput(
            f"it did not write {len(missing)} of {len(files)} outputs, such as "
            f"{missing[0].relative_to(outputs)}. It wrote {', '.join(written[:4]) or 'nothing'}."
        )
    if (count := sum(map(command.is_output, written))) > len(files):
        raise BadOutput(f"it wrote {count} outputs for {len(files)} frames")
    declared = Declared(transfer=command.transfer, primaries=command.primaries)
    return open_files(files, declared).require_hdr().require_shape_of(sdr)
