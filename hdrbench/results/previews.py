"""Stored previews: the small pictures and histograms that scoring leaves for the report.

A preview is an `.npz` file. That of a scene has the kinds `input`, `reference` and `clipped`, and that of a
job has the kind `output`. Its arrays are:

- `frames`: the numbers of the frames that it shows.
- `KIND-video` and `KIND-packets`: those frames as H.264 (Annex B), and the length of each frame's packet.
  `size` has their width and height, beyond which the video may have padding.
- `KIND-NUMBER`: one frame as a JPEG file. Stills have this in place of video. Release 0.3.0 stored six
  frames of every clip in this way, and also had the kind `error`.
- `KIND-poster`: the middle one of `frames` as a very small JPEG file.
- `KIND-counts`: a histogram of the luminance of all the clip's frames.

Pictures hold light relative to the input's white. A code from 0 to 255 is proportional to
log(1 + light / KNEE). In `clipped`, 255 marks a pixel that clips in the input.
"""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

VERSION = 2  # raise it with any change to what a preview holds, so that runs make theirs again
KNEE = 1 / 32  # the light below which the codes are about linear
TOP = 128.0  # the light of the top code
KEY_INTERVAL = 20  # a video can be decoded from every frame whose index is a multiple of this
LARGEST_ERROR = 64.0  # in PU21 units, at the top of an error map's scale
BINS, STOPS = 96, (-14.0, 10.0)  # of a histogram of luminance, from the input's white


def read(path: Path | None) -> dict[str, np.ndarray]:
    """Read a preview.

    Args:
        path: Its file, or None where there is none.

    Returns:
        Its arrays by name. Empty if the file is lost or damaged.
    """
    if path is None:
        return {}
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return dict(arrays)
    except OSError, ValueError, EOFError, BadZipFile, RuntimeError:
        return {}


def is_readable(path: Path) -> bool:
    """Tell whether a preview is whole.

    Args:
        path: Its file.

    Returns:
        False if it is lost or damaged, and so has to be made again.
    """
    return "frames" in read(path)
