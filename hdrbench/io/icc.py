"""What a picture's ICC profile says about its codes."""

import re
import struct
from io import BytesIO

from PIL import Image, ImageCms

from hdrbench.io.signal import UNSPECIFIED

SRGB_TAGS = 13, 1
UNKNOWN_TAGS = UNSPECIFIED, UNSPECIFIED
# In the table of tags: its name, then its offset and its size of 12.
CICP_ENTRY = re.compile(rb"cicp(....)\x00\x00\x00\x0c", re.DOTALL)
FAILURES = (ImageCms.PyCMSError, struct.error)


def description(profile: bytes) -> str:
    return ImageCms.getProfileDescription(BytesIO(profile)).strip()


def h273_tags(profile: bytes) -> tuple[int, int]:
    """Its transfer and primaries, if it is sRGB or names them as HDR profiles do."""
    if entry := CICP_ENTRY.search(profile):
        primaries, transfer = struct.unpack_from("8xBB", profile, int.from_bytes(entry[1]))
        return transfer, primaries
    name = description(profile).lower()
    return SRGB_TAGS if name.startswith("srgb") and not re.search("linear|g10", name) else UNKNOWN_TAGS


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Of an 8-bit picture."""
    source = ImageCms.ImageCmsProfile(BytesIO(profile))
    mode = {"GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip(), "RGB")
    intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent)
    return transform.apply(image.convert(mode))
