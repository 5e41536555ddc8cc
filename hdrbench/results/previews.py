"""Stored previews: their format, and reading them."""

from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from PIL import Image

VERSION = 1  # raise it with any change to what a preview holds, so that runs make theirs again
FRAMES, SIDE = 6, 640  # at most
KNEE, TOP = 1 / 32, 128.0  # a code is log(1 + light / KNEE), up to TOP times the input's white
LARGEST_ERROR = 64.0  # in PU21 units, at the top code of an error map
BINS, STOPS = 96, (-14.0, 10.0)  # of a histogram of luminance, from the input's white


def read(path: Path | None) -> dict[str, np.ndarray]:
    """`frames` has their numbers, KIND-NUMBER a JPEG file and KIND-counts a histogram. Empty if lost."""
    try:
        with (path or Path()).open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, BadZipFile, RuntimeError):
        return {}


def is_readable(path: Path) -> bool:
    return "frames" in read(path)


def shrunk(jpeg: np.ndarray, scale: float) -> bytes:
    image = Image.open(BytesIO(jpeg.tobytes()))
    image.thumbnail(
        (max(1, int(image.width * scale)), max(1, int(image.height * scale))), Image.Resampling.BOX
    )
    stored = BytesIO()
    image.save(stored, "JPEG", quality=85 if image.mode == "RGB" else 70, optimize=True)
    return stored.getvalue()
