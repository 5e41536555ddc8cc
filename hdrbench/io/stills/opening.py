"""Which reader opens a still picture."""

from pathlib import Path

from hdrbench.core.encoding import Declared
from hdrbench.core.errors import reading
from hdrbench.imaging.clip import Clip
from hdrbench.io.linear.exr import open_exr
from hdrbench.io.linear.pfm import open_pfm
from hdrbench.io.linear.radiance import open_radiance
from hdrbench.io.stills.heif import read_heif_picture
from hdrbench.io.stills.jxl import open_jxl
from hdrbench.io.stills.picture import read_picture
from hdrbench.io.stills.stored import Stored, open_stored
from hdrbench.io.stills.tiff import open_tiff

_OPENERS = {
    ".exr": open_exr,
    ".hdr": open_radiance,
    ".pic": open_radiance,
    ".jxl": open_jxl,
    ".pfm": open_pfm,
    ".tif": open_tiff,
    ".tiff": open_tiff,
}


def open_still(path: Path, declared: Declared) -> Clip:
    """Open a still picture of any format. For a photo with a gain map, that is its SDR side.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame.
    """
    if opener := _OPENERS.get(path.suffix.lower()):
        return opener(path, declared)
    return open_stored(read_photo(path), declared)


def read_photo(path: Path) -> Stored:
    """Read the header of a file in one of the formats of `PHOTOS`.

    The format is told by the content, since apps that share a HEIC photo as JPEG often keep its name.

    Args:
        path: The file.

    Returns:
        The picture.
    """
    with reading(path), path.open("rb") as file:
        start = file.read(12)
    if start[4:8] == b"ftyp":
        return read_heif_picture(path)
    return read_picture(path)
