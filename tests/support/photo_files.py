"""Small photos in the forms that phones write, put together byte by byte from their standards."""

import struct
from io import BytesIO
from pathlib import Path

import colour
import imagecodecs
import numpy as np
from PIL import Image

P3_PRIMARIES = [0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1]
APPLE_MAP = b"urn:com:apple:photo:2020:aux:hdrgainmap"


def srgb_light(codes):
    return colour.models.eotf_sRGB(np.asarray(codes) / 255)


def in_rec709(light, space):
    return colour.RGB_to_RGB(light, space, "ITU-R BT.709", "Bradford")


def display_p3_profile():
    curve = colour.models.eotf_sRGB(np.linspace(0, 1, 1024)).astype(np.float32)
    return imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329, 1], primaries=P3_PRIMARIES, transferfunction=curve
    )


def smooth_photo(height=96, width=128, seed=0):
    """Codes with broad shapes and some grain, so that a JPEG of them has an ordinary size."""
    rng = np.random.default_rng(seed)
    shapes = Image.fromarray(rng.integers(20, 256, (3, 4, 3), np.uint8)).resize((width, height))
    return (np.array(shapes) + rng.normal(0, 4, (height, width, 1))).clip(0, 255).astype(np.uint8)


def jpeg_bytes(codes, *segments, **options):
    """A JPEG with further application segments, each a marker and its content."""
    extra = b"".join(bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data for marker, data in segments)
    stored = BytesIO()
    Image.fromarray(codes).save(stored, "JPEG", extra=extra, **{"quality": 100, "subsampling": 0, **options})
    return stored.getvalue()


def xmp_packet(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def xmp_segment(attributes="", elements=""):
    return 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp_packet(attributes, elements)


def iso_metadata(*channels, flags=0x40):
    """Each channel is its lowest and highest gain, its gamma and its two offsets."""
    numbers = [0, 3, *(value for channel in channels for value in channel)]
    if len(channels) == 3:
        flags |= 0x80
    return struct.pack(">HHB", 0, 0, flags) + b"".join(struct.pack(">iI", round(n * 64), 64) for n in numbers)


def iso_segment(*channels, **options):
    return 0xE2, b"urn:iso:std:iso:ts:21496:-1\0" + iso_metadata(*channels, **options)


def write_two_jpegs(name, base, second, **options):
    """A JPEG that announces a gain map, followed by a second picture."""
    announcement = xmp_segment('xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"')
    Path(name).write_bytes(jpeg_bytes(base, announcement, **options) + second)
    return Path(name)


def apple_exif(note_33, note_48):
    entries = struct.pack(">HHHIIHHII", 2, 33, 10, 1, 44, 48, 10, 1, 52)
    values = struct.pack(">4i", round(note_33 * 1000), 1000, round(note_48 * 1000), 1000)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x927C] = b"Apple iOS\0\0\1MM" + entries + bytes(4) + values
    return exif


def box(kind, *parts):
    content = b"".join(parts)
    return (len(content) + 8).to_bytes(4) + kind.encode() + content


def size_box(height, width):
    return box("ispe", struct.pack(">4xII", width, height))


def nclx_box(primaries, transfer, matrix=0):
    return box("colr", b"nclx", struct.pack(">3HB", primaries, transfer, matrix, 0x80))


def clap_box(height, width, down=0, across=0):
    return box("clap", struct.pack(">4IiIiI", width, 1, height, 1, across, 1, down, 1))


def av1_item(codes, *properties, **references):
    """An item for `write_heif` that holds 8-bit grey or RGB codes without loss."""
    file = bytes(imagecodecs.avif_encode(np.ascontiguousarray(codes), 100, speed=10))
    configuration = box("av1C", file.partition(b"av1C")[2][:4])
    properties = configuration, size_box(*codes.shape[:2]), *properties
    return "av01", file.partition(b"mdat")[2], properties, references


def write_heif(name, *items):
    """Each item is its type, data, property boxes and references. They count from 1, the main picture."""
    entries, locations, associations, properties, links, data = [], [], [], [], [], b""
    for number, (kind, content, boxes, references) in enumerate(items, 1):
        entries.append(box("infe", struct.pack(">B3xHH4sx", 2, number, 0, kind.encode())))
        locations.append(struct.pack(">4HII", number, 1, 0, 1, len(data), len(content)))
        indices = range(len(properties) + 1, len(properties) + len(boxes) + 1)
        associations.append(struct.pack(">HB", number, len(boxes)) + bytes(indices))
        for link, targets in references.items():
            links.append(box(link, struct.pack(f">{2 + len(targets)}H", number, len(targets), *targets)))
        properties += boxes
        data += content
    meta = box(
        "meta",
        bytes(4),
        box("hdlr", bytes(8), b"pict", bytes(13)),
        box("pitm", struct.pack(">4xH", 1)),
        box("iinf", struct.pack(">4xH", len(items)), *entries),
        box("iloc", struct.pack(">B3xBxH", 1, 0x44, len(items)), *locations),
        box("iprp", box("ipco", *properties), box("ipma", struct.pack(">4xI", len(items)), *associations)),
        box("iref", bytes(4), *links),
        box("idat", data),
    )
    Path(name).write_bytes(box("ftyp", b"avif", bytes(4), b"avifmif1miaf") + meta)
    return Path(name)
