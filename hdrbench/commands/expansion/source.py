"""Opening the input of `expand`, and choosing its frames."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from hdrbench.core.encoding import Curve, Gamut
from hdrbench.core.errors import InputError
from hdrbench.core.files import clip_files, frame_names, is_video
from hdrbench.core.settings import Settings
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import to_codes
from hdrbench.io import has_gain_map, open_clip
from hdrbench.io.video.tracks import Source

SECONDS = re.compile(r"(\d+(?:\.\d*)?)s")
CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")
TIME_TOLERANCE = 1e-3  # seconds; Matroska rounds its timestamps to this


class Reading(Settings):
    """The options of `expand` that say how its input is read. See `expand` for their meaning."""

    input_transfer: Curve | None
    primaries: Gamut | None
    fps: float | None
    grid: str | tuple[int, int] | None
    start: int | str | None
    frames: PositiveInt | None


@dataclass(frozen=True)
class Input:
    """The chosen frames of an SDR input.

    Attributes:
        clip: The frames.
        files: The files of the whole input. There are none for a clip that was given in memory.
        names: A name for each frame, under which it is written into a folder.
        video: Where the frames lie in their video file, if they come from one.
        notes: What the user should know about it.
    """

    clip: Clip
    files: list[Path]
    names: list[str]
    video: Source | None
    notes: list[str]

    @classmethod
    def open(cls, sdr: Path | Clip, options: Reading) -> Input:
        """Open an input and cut it to `--start` and `--frames`.

        Args:
            sdr: A video, a still, a folder of frames, or a clip.
            options: How to read it.

        Returns:
            The input.
        """
        if isinstance(sdr, Clip):
            whole, files = sdr.require_sdr(), []
        else:
            files = clip_files(sdr, bool(options.grid))
            whole = open_clip(
                sdr,
                transfer=options.input_transfer,
                primaries=options.primaries,
                fps=options.fps,
                grid=options.grid,
            ).require_sdr()
        movie = files[0] if files and is_video(files[0]) else None
        if movie and options.fps:
            raise InputError(f"{movie}: has its own timing; --fps is for a folder of frames")
        if whole.grid and (options.start is not None or options.frames):
            raise InputError(f"{whole.name}: is a grid of views, to which --start and --frames do not apply")

        first = _first_frame(options.start, whole)
        clip = whole.starting_at(first).head(options.frames)
        if len(whole) == 1 and files:
            clip = _decoded_once(clip)
        notes = list(clip.notes)
        if not any(note.endswith(f"read as {clip.curve}") for note in notes):
            notes.insert(0, f"its curve is taken as {clip.curve}")
        if len(clip) < len(whole):
            seconds = whole.times[first] - whole.times[0]
            span = f"{first}–{first + len(clip) - 1} of 0–{len(whole) - 1}"
            notes.append(f"only frames {span} are expanded, from {seconds:.2f} s")
        if len(files) == 1 and has_gain_map(files[0]):
            notes.append("it already has a gain map, which is ignored: its SDR picture is expanded anew")
        names = frame_names(files, len(whole))[first : first + len(clip)]
        video = Source(movie, first, first + len(clip) < len(whole)) if movie else None
        return cls(clip, files, names, video, notes)


def _decoded_once(still: Clip) -> Clip:
    """A still is read by the method, the alignment and the writer, as codes and as exact light."""
    if still.exact is None:
        return still.remembering()
    exact, curve = cache(still.exact), still.sdr_curve
    return replace(still, read=cache(lambda index: to_codes(exact(index), curve)), exact=exact)


def _first_frame(start: int | str | None, clip: Clip) -> int:
    """The index that `--start` names, by a frame's number or by a time from the first frame."""
    text = str(0 if start is None else start).strip()
    if text.isdecimal():
        first = int(text)
    else:
        first = int(np.searchsorted(clip.times - clip.times[0], _seconds(text) - TIME_TOLERANCE))
    if first >= len(clip):
        last = f"number {len(clip) - 1}, at {clip.times[-1] - clip.times[0]:.2f} s"
        raise InputError(f"{clip.name}: --start {text} is past its last frame, which is {last}")
    return first


def _seconds(text: str) -> float:
    if match := SECONDS.fullmatch(text):
        return float(match[1])
    if match := CLOCK_TIME.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        return 3600 * hours + 60 * minutes + seconds
    raise InputError(f"--start {text}: write a frame's number from 0, or a time such as 12.5s or 1:30")
