"""`expand`: an SDR video, folder of frames or still to an HDR file."""

import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat

from hdrbench.core.atomic import replacing
from hdrbench.core.destination import Destination
from hdrbench.core.encoding import Curve, Gamut
from hdrbench.core.errors import InputError, running
from hdrbench.core.files import IMAGES, VIDEOS, clip_files, frame_names, is_video
from hdrbench.core.job import Job
from hdrbench.core.progress import bar, say
from hdrbench.core.settings import Settings, digest
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, in_strips, in_threads, pick_device, threads
from hdrbench.io import open_clip, write_exr
from hdrbench.io.hdr_video import write_hdr_video
from hdrbench.io.hevc import Preset, VideoFormat
from hdrbench.methods import DEFAULT_METHOD
from hdrbench.methods.lookup import standalone
from hdrbench.methods.method import Method
from hdrbench.methods.outputs import checked, checked_frame
from hdrbench.protocol.definitions import Display
from hdrbench.protocol.display import Probes

BRIGHTEST = 1e37  # so that a gain cannot make a finite frame infinite
VIDEO_KINDS = {".mp4": "mp4", ".mov": "mov"}
OTHER_FILES = IMAGES | VIDEOS | {".gif", ".heic", ".jxl", ".mpg", ".mxf", ".wmv", ".hevc", ".h265"}


class Options(Settings):
    white: PositiveFloat
    seed: NonNegativeInt
    input_transfer: Curve | None


def expand(
    sdr: str | PathLike[str] | Clip,
    out: str | PathLike[str],
    method: str | PathLike[str] = DEFAULT_METHOD,
    *,
    transfer: str | None = None,
    white: float = Display().white,
    peak: float | None = None,
    crf: float | None = None,
    preset: Preset | None = None,
    input_transfer: Curve | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
    grid: str | tuple[int, int] | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
) -> Clip:
    """Do what `hdrbench expand` does, and return what was written."""
    options = Options.parse({"white": white, "seed": seed, "input_transfer": input_transfer}, "expand")
    stated = {"transfer": transfer, "peak": peak, "crf": crf, "preset": preset}
    stated = {key: value for key, value in stated.items() if value is not None}
    video, out = VideoFormat.parse(stated, "expand"), Path(out)
    chosen = standalone(fspath(method), overrides or {})
    if isinstance(sdr, Clip):
        clip, files, source = sdr.require_sdr(), [], None
    else:
        source = Path(sdr).expanduser()
        files = clip_files(source, bool(grid))
        clip = open_clip(
            source, transfer=input_transfer, primaries=primaries, fps=fps, grid=grid
        ).require_sdr()
    movie = files[0] if files and is_video(files[0]) else None
    if movie and fps:
        raise InputError(f"{movie}: has its own timing; --fps is for a folder of frames")
    suffix = _output_suffix(out, clip, stated)
    destination = Destination.claim(out, not suffix, [source] if source else [], overwrite).path
    told = any(note.endswith(f"read as {clip.curve}") for note in clip.notes)
    for note in clip.notes if told else (f"its curve is taken as {clip.curve}", *clip.notes):
        say(f"{clip.name}: {note}.")

    # Named by all that the checkpoints depend on, so that the same command resumes and no other does.
    stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in (*files, *chosen.files())]
    key = digest(stamps, clip.curve, primaries, chosen.parameters, seed)
    checkpoints = destination.with_name(f".{destination.name}.{key}") if files else None
    cores = None if chosen.card.stored else 1  # a cheap method's threads would only get in the encoder's way
    with redirect_stdout(sys.stderr), torch.random.fork_rng(devices=[]), threads(cores):
        frames, gain = _run(chosen, clip, Job(seed, pick_device(device), checkpoints, say=say), options.white)
        frames = _counted((_scaled(frame, gain) for frame in frames), len(clip))
        if suffix in VIDEO_KINDS:
            with replacing(destination) as partial:
                notes = write_hdr_video(partial, VIDEO_KINDS[suffix], frames, clip, video, movie)
        else:
            record = {"method": chosen.label, "seed": seed, "white": white, "times": clip.times.tolist()}
            _write_exr(destination, suffix, frames, frame_names(files, len(clip)), record)
            notes = [f"linear Rec.709 in cd/m², with the input's white at {white:g}"]
            notes += ["EXR holds no sound"] * bool(movie)
    if checkpoints:
        shutil.rmtree(checkpoints, ignore_errors=True)
    for note in notes:
        say(f"{out}: {note}.")
    return replace(
        open_clip(destination, fps=None if suffix else clip.fps, grid=None if suffix else clip.grid),
        absolute=True,
    )


def _output_suffix(out: Path, clip: Clip, video_options: Mapping[str, Any]) -> str:
    """Empty for a folder of EXR frames."""
    suffix = out.suffix.lower() if out.suffix.lower() in OTHER_FILES else ""
    if suffix not in (*VIDEO_KINDS, ".exr", ""):
        raise InputError(f"{out}: cannot write {suffix}. End it in .mp4, .mov or .exr, or name a folder.")
    if suffix == ".exr" and len(clip) > 1:
        raise InputError(f"{out}: one EXR file cannot hold {len(clip)} frames. Name a folder instead.")
    if video_options and suffix not in VIDEO_KINDS:
        raise InputError(f"{out}: --{next(iter(video_options))} applies to .mp4 and .mov, and not to EXR")
    return suffix


def _run(method: Method, sdr: Clip, job: Job, white: float) -> tuple[Iterator[np.ndarray], float]:
    """The method's frames, and the gain that takes them to cd/m²."""

    def output() -> Iterable[Any]:
        torch.manual_seed(job.seed)
        with bar(f"Preparing {method.label}", 1, quiet=not method.card.stored) as progress:
            made = method.load()(sdr, job=replace(job, progress=progress), reference=None)
            progress(1)
        return made

    def frames(made: Iterable[Any] | None) -> Iterator[np.ndarray]:
        with running(method.label):
            yield from checked(output() if made is None else made, sdr)

    if method.card.cost:
        say(f"{method.label}: {method.card.cost}")
    with running(method.label):
        made = output()
        if method.scale:
            return frames(made), white if method.scale == "input" else 1.0
        probes = Probes(sdr, None, Display(white=white))
        if isinstance(made, Clip | Sequence | np.ndarray | torch.Tensor) and len(made) == len(sdr):
            indexed: Any = made
            return frames(made), probes.gain(checked_frame(indexed[i], i, sdr) for i in probes.indices)
        # Frames that come only once and in order are made twice, since keeping them could fill the disk.
        first_pass = _counted(checked(made, sdr), len(sdr), "Aligning")
        gain = probes.gain(frame for index, frame in enumerate(first_pass) if index in probes.indices)
        return frames(None), gain


def _scaled(frame: np.ndarray, gain: float) -> np.ndarray:
    """Always a copy, since a method may reuse its array while the writer's threads still hold this one."""
    return in_strips(lambda strip: (strip * gain).clamp_(0, BRIGHTEST), as_tensor(frame)).numpy()


def _counted(frames: Iterable[np.ndarray], length: int, title: str = "Expanding") -> Iterator[np.ndarray]:
    with bar(title, length, quiet=length == 1) as advance_to:
        for done, frame in enumerate(frames, 1):
            yield frame
            advance_to(done)


def _write_exr(
    path: Path, suffix: str, frames: Iterable[np.ndarray], names: list[str], record: dict[str, Any]
) -> None:
    with replacing(path) if suffix else Destination(path).folder(record) as partial:
        paths = [partial] if suffix else [partial / f"{name}.exr" for name in names]
        deque(in_threads(lambda task: write_exr(*task), zip(paths, frames, strict=True)), 0)
