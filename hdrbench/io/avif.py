"""AVIF stills, which FFmpeg reads as a video of one frame."""

from dataclasses import replace
from pathlib import Path

from hdrbench.core.encoding import DEFAULT_FPS, Declared
from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.io import icc
from hdrbench.io.picture import opened
from hdrbench.io.video import open_video


def open_avif(path: Path, declared: Declared) -> Clip:
    with opened(path, ("AVIF",)) as image:
        size, profile = image.size, image.info.get("icc_profile")
        if profile and not declared.primaries and icc.h273_tags(profile) == icc.UNKNOWN_TAGS:
            name = icc.description(profile)
            raise InputError(f"{path}: its ICC profile is {name}. State its primaries with --primaries.")
    clip = open_video(path, declared)
    if len(clip) > 1 or sorted(size) != sorted((clip.height, clip.width)):
        raise InputError(f"{path}: AVIF animations, and pictures made of tiles, are not supported")
    # Opened afresh for each read, so that a folder of frames does not hold a decoder for every file.
    return replace(clip, read=lambda _: open_video(path, declared)[0], fps=DEFAULT_FPS, timing=None)
