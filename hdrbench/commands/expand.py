"""`expand`: an SDR video, still, folder of frames or folder of photos to HDR files."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic import NonNegativeInt

from hdrbench.commands.expansion.photos import (
    PHOTO_SUFFIXES,
    PhotoFormat,
    assumed_format,
    expand_photos,
    write_photo,
)
from hdrbench.commands.expansion.running import Look, expanding
from hdrbench.commands.expansion.source import Input, Reading
from hdrbench.core.atomic import replacing
from hdrbench.core.destination import Destination
from hdrbench.core.encoding import Curve, Gamut
from hdrbench.core.errors import InputError
from hdrbench.core.files import IMAGES, VIDEOS
from hdrbench.core.job import Job, Task
from hdrbench.core.loading import loading_once
from hdrbench.core.progress import say
from hdrbench.core.settings import Settings, digest
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import HLG_PEAK, SDR_WHITE
from hdrbench.imaging.grading import knee_for
from hdrbench.imaging.tensors import in_threads, pick_device
from hdrbench.io import open_clip, write_exr
from hdrbench.io.video.hdr_video import write_hdr_video
from hdrbench.io.video.hevc import Preset, VideoFormat
from hdrbench.methods import DEFAULT_METHOD
from hdrbench.methods.lookup import standalone
from hdrbench.methods.method import Method

VIDEO_KINDS = {".mp4": "mp4", ".mov": "mov"}
CLIP_OPTIONS = ("fps", "grid", "start", "frames")  # each says that a folder is one clip
STILL_SUFFIXES = (".exr", *PHOTO_SUFFIXES)
# An output with one of these suffixes is meant as a file, and never as a folder.
FILE_SUFFIXES = IMAGES | VIDEOS | {".gif", ".heic", ".jxl", ".mpg", ".mxf", ".wmv", ".hevc", ".h265"}


def expand(
    sdr: str | PathLike[str] | Clip,
    out: str | PathLike[str],
    method: str | PathLike[str] | Callable[..., Any] = DEFAULT_METHOD,
    *,
    task: Task = "rendition",
    strength: float = 1.0,
    white: float = SDR_WHITE,
    peak: float | None = None,
    start: int | str | None = None,
    frames: int | None = None,
    format: PhotoFormat | None = None,
    transfer: str | None = None,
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
) -> Clip | list[Path]:
    """Turn SDR into HDR with any method, as `hdrbench expand` does.

    Args:
        sdr: An SDR video, still, folder of frames or folder of photos, or an SDR clip.
        out: A .mp4 or .mov file for HDR video; a .jpg, .avif, .png or .exr file for a still; or a folder.
        method: A method's name, a card, `file.py:function`, or a function or network as `run` takes it.
        task: What the method is asked for. "rendition" is the same picture for an HDR display.
            "unknown-camera" is the scene's light, and so is "known-camera", which also promises that the
            input's curve is the camera's response.
        strength: What the method's change to each sample, in stops, is multiplied by, from 0 to 4.
        white: Where the input's white is shown, in cd/m².
        peak: The level in cd/m² that highlights roll off towards. HLG has 1000 by default.
        start: The first frame: its number from 0, or a time such as "12.5s" or "1:30".
        frames: The most frames to expand.
        format: For a folder of separate photos, what each is written as: "jpg", "avif", "png" or "exr".
        transfer: The video's transfer function: "pq" (HDR10, the default) or "hlg".
        crf: x265's constant rate factor, by default 18. 0 is lossless.
        preset: x265's preset, by default "medium".
        input_transfer: The input's curve, which overrides its tags.
        primaries: The input's primaries, which override its tags.
        fps: The frame rate of a folder of frames, by default 30.
        grid: Rows and columns, if a folder holds the views of a camera array.
        overrides: Parameters of the method, such as `{"boost.level": 8}`.
        seed: The seed of a method that trains or draws random numbers.
        device: The torch device, or "auto" for a GPU where there is one.
        overwrite: Whether an earlier output may be replaced.

    Returns:
        What was written, as an HDR clip in cd/m². For a folder of photos, the file of each.

    Raises:
        InputError: If an option, the input or the output is unusable. Nothing is written then.
        JobsFailed: If the method fails, or some photos of a folder cannot be converted.

    Example:
        >>> white = Clip.of(np.full((1, 16, 16, 3), 255, np.uint8))
        >>> float(expand(white, "white.exr", "linear")[0].max())
        203.0
    """
    stated = {"transfer": transfer, "crf": crf, "preset": preset}
    video = VideoFormat.parse({key: value for key, value in stated.items() if value is not None}, "expand")
    if video.transfer == "hlg":
        peak = min(peak or HLG_PEAK, HLG_PEAK)
    look = Look.parse({"white": white, "strength": strength, "peak": peak}, "expand")
    asked = _Asked.parse({"task": task, "seed": seed}, "expand")
    of_clips = {"fps": fps, "grid": grid, "start": start, "frames": frames}
    reading = Reading.parse({"input_transfer": input_transfer, "primaries": primaries, **of_clips}, "expand")
    job = Job(asked.seed, pick_device(device), say=say, task=asked.task)
    with loading_once(uuid4().hex):  # a plugin may load its model at its top level
        chosen = standalone(method if callable(method) else fspath(method), overrides or {})
        converter = _Converter(chosen, job, look, video, reading, overwrite)
        source = sdr if isinstance(sdr, Clip) else Path(sdr).expanduser()
        return converter.convert_any(source, Path(out), format)


class _Asked(Settings):
    task: Task
    seed: NonNegativeInt


@dataclass(frozen=True)
class _Converter:
    """The checked options of one call, which serve each photo of a folder in turn."""

    method: Method
    job: Job
    look: Look
    video: VideoFormat
    reading: Reading
    overwrite: bool

    def convert_any(self, source: Path | Clip, out: Path, format: PhotoFormat | None) -> Clip | list[Path]:
        """Convert one clip, or each photo of a folder."""
        clip_options = [name for name in CLIP_OPTIONS if getattr(self.reading, name) is not None]
        if isinstance(source, Path) and source.is_dir() and not format and not clip_options:
            format = assumed_format(source, to_folder=not _suffix(out))
        if not format:
            return self.convert(source, out)
        if isinstance(source, Clip):
            raise InputError("--format is for a folder of photos; a clip's output goes by its suffix")
        if unusable := [*clip_options, *self.video.model_fields_set]:
            raise InputError(f"--{unusable[0]} does not apply to a folder of photos")
        return expand_photos(source, out, format, self.convert, self.overwrite)

    def convert(self, source: Path | Clip, out: Path) -> Clip:
        given, suffix = Input.open(source, self.reading), _suffix(out)
        clip = given.clip
        self._check_output(out, len(clip))
        sources = [source] if isinstance(source, Path) else []
        path = Destination.claim(out, not suffix, sources, self.overwrite).path
        for note in given.notes:
            say(f"{clip.name}: {note}.")
        if self.method.card.cost:
            say(f"{self.method.label}: {self.method.card.cost}")

        checkpoints = self._checkpoints(given, path)
        with expanding(self.method, clip, replace(self.job, folder=checkpoints), self.look) as frames:
            notes = self._write(frames, given, path, suffix)
        if checkpoints:
            shutil.rmtree(checkpoints, ignore_errors=True)
        if peak := self.look.peak:
            notes.insert(
                0, f"light above {knee_for(peak, self.look.white):g} rolls off towards {peak:g} cd/m²"
            )
        for note in notes:
            say(f"{out}: {note}.")
        folder_options: dict[str, Any] = {} if suffix else {"fps": clip.fps, "grid": clip.grid}
        return replace(open_clip(path, hdr=True, **folder_options), absolute=True)

    def _check_output(self, out: Path, length: int) -> None:
        suffix = _suffix(out)
        if suffix not in (*VIDEO_KINDS, *STILL_SUFFIXES, ""):
            endings = ".mp4, .mov, .jpg, .avif, .png or .exr"
            raise InputError(f"{out}: cannot write {suffix}. End it in {endings}, or name a folder.")
        if suffix in STILL_SUFFIXES and length > 1:
            advice = "Name a video or a folder, or choose one frame with --start and --frames 1."
            raise InputError(f"{out}: one {suffix} file cannot hold {length} frames. {advice}")
        if self.video.model_fields_set and suffix not in VIDEO_KINDS:
            raise InputError(f"{out}: --{min(self.video.model_fields_set)} applies only to .mp4 and .mov")

    def _checkpoints(self, given: Input, path: Path) -> Path | None:
        """A folder named by all that checkpoints depend on, so that the same command resumes and no other."""
        if not given.files:
            return None
        files = (*given.files, *self.method.files())
        stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in files]
        key = digest(stamps, self.reading.model_dump(), self.method.parameters, self.job.seed, self.job.task)
        return path.with_name(f".{path.name}.{key}")

    def _write(self, frames: Iterable[np.ndarray], given: Input, path: Path, suffix: str) -> list[str]:
        """Write the output, and give the notes on it."""
        if suffix in VIDEO_KINDS:
            with replacing(path) as partial:
                kind, peak = VIDEO_KINDS[suffix], self.look.peak
                return write_hdr_video(partial, kind, frames, given.clip, self.video, peak, given.video)
        if suffix in PHOTO_SUFFIXES:
            (frame,) = frames
            is_photo = len(given.files) == 1 and not given.video
            return write_photo(given.files[0] if is_photo else None, given.clip, frame, path)
        record = {
            "method": self.method.label,
            "seed": self.job.seed,
            "task": self.job.task,
            **self.look.model_dump(),
            "times": given.clip.times.tolist(),
        }
        with replacing(path) if suffix else Destination(path).folder(record) as partial:
            paths = [partial] if suffix else [partial / f"{name}.exr" for name in given.names]
            list(in_threads(lambda task: write_exr(*task), zip(paths, frames, strict=True)))
        notes = [f"linear Rec.709 in cd/m², with the input's white at {self.look.white:g}"]
        if given.video:
            notes.append("EXR holds no sound, subtitles, chapters or tags")
        return notes


def _suffix(out: Path) -> str:
    """The output's suffix in lower case, or nothing for a folder."""
    return out.suffix.lower() if out.suffix.lower() in FILE_SUFFIXES else ""
