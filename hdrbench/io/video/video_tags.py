"""Carrying a video's title, date, place, chapters and timecode over into a new MP4 or MOV file."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, cast

from av.container import InputContainer

from hdrbench.io.video.tracks import Span

# These describe the old file or its encoder, and not the recording.
FILE_TAGS = ("major_brand", "minor_version", "compatible_brands", "encoder", "software", "timecode")
# Both MP4 and MOV have a box of their own for each of these. Others need QuickTime's list of free keys.
STANDARD_TAGS = (
    "title",
    "artist",
    "album",
    "comment",
    "copyright",
    "date",
    "genre",
    "creation_time",
    "location",
)
TRANSLATION = re.compile(r"-[a-z]{3}$")  # FFmpeg repeats a tag under its language, as in "location-eng"
TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.])(\d+)")


def file_tags(container: InputContainer) -> dict[str, str]:
    """Read the tags that describe a recording.

    Args:
        container: An open video file.

    Returns:
        Its tags, with Matroska's upper-case names in lower case.
    """
    tags = {key.lower() if key.isupper() else key: value for key, value in container.metadata.items()}
    repeated = {key for key in tags if TRANSLATION.search(key) and TRANSLATION.sub("", key) in tags}
    return {key: value for key, value in tags.items() if value and key not in (*FILE_TAGS, *repeated)}


def needs_free_keys(tags: Mapping[str, str]) -> bool:
    """Tell whether tags need QuickTime's list of free keys, as a phone's make and model do.

    Args:
        tags: What `file_tags` gave.

    Returns:
        Whether any of them has no box of its own.
    """
    return not tags.keys() <= set(STANDARD_TAGS)


def chapters_within(container: InputContainer, span: Span) -> list[Any]:
    """Cut a file's chapters to a part of it.

    Args:
        container: An open video file.
        span: The part.

    Returns:
        The chapters that overlap it, on its own clock, as PyAV takes them.
    """
    kept: list[Any] = []
    for chapter in container.chapters():
        tick = cast(Fraction, chapter["time_base"])
        start, end = max(chapter["start"] * tick, span.start), min(chapter["end"] * tick, span.end)
        if start < end:
            times = {"start": round((start - span.start) / tick), "end": round((end - span.start) / tick)}
            kept.append({**chapter, **times, "id": len(kept)})
    return kept


def timecode_of(container: InputContainer) -> str | None:
    """Find the timecode of a file's first frame.

    Args:
        container: An open video file.

    Returns:
        The timecode, from a stream's tags or else the file's, or None.
    """
    for tags in (*(stream.metadata for stream in container.streams), container.metadata):
        stated = tags.get("timecode") or tags.get("TIMECODE") or ""
        if TIMECODE.fullmatch(stated):
            return stated
    return None


def advanced_timecode(timecode: str, frames: int, fps: float) -> str:
    """Count on from a timecode, by SMPTE ST 12-1.

    Args:
        timecode: Hours, minutes, seconds and frames. A semicolon or a full stop before the frames marks
            drop-frame counting, which skips the first numbers of each minute but every tenth.
        frames: How many frames later.
        fps: The frame rate.

    Returns:
        The later timecode.

    Example:
        >>> advanced_timecode("01:00:59;29", 1, 29.97)
        '01:01:00;02'
    """
    *clock, separator, frame = cast(re.Match[str], TIMECODE.fullmatch(timecode)).groups()
    hours, minutes, seconds = map(int, clock)
    rate, minutes = max(1, round(fps)), 60 * hours + minutes
    skipped = 0 if separator == ":" else rate // 15
    count = (60 * minutes + seconds) * rate + int(frame) - skipped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * rate - 9 * skipped)
    count += skipped * (9 * tens + max(0, rest - skipped) // (60 * rate - skipped))
    seconds = count // rate
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{count % rate:02}"
