"""What PNG needs beyond Pillow: its colour chunks, its 16-bit samples, and tagged output."""

import math
import struct
import zlib
from io import SEEK_CUR
from pathlib import Path
from typing import cast

import av
import numpy as np

from hdrbench.core.encoding import Curve, Transfer
from hdrbench.io import icc
from hdrbench.io.description import PRIMARIES_CODES, SRGB, TRANSFER_CODES, Description, Unsupported
from hdrbench.io.frames import decode_image
from hdrbench.io.signal import as_rgb
from hdrbench.io.stills import exif

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_WANTED_CHUNKS = {b"IHDR", b"cICP", b"sRGB", b"cHRM", b"gAMA", b"eXIf"}
_HEADER_END = 33  # the signature, and the IHDR chunk that must follow it
_CHUNK_UNITS = 100_000  # of cHRM and gAMA
_NAMED_GAMMAS: dict[float, Transfer] = {
    2.2: "gamma2.2",
    2.4: "bt1886",
    1.961: "bt1886",  # FFmpeg writes this for frames of BT.709 video
}
# A quarter of the time of zlib's default level, for files that are a tenth larger.
_ENCODER_OPTIONS = {"compression_level": "1", "pred": "paeth"}


def read_chunks(path: Path) -> dict[bytes, bytes]:
    """Read the chunks that describe a PNG's picture, also those that follow its pixels.

    Args:
        path: The file.

    Returns:
        The content of each, by type.
    """
    chunks: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", header)
            content = file.read(length) if kind in _WANTED_CHUNKS else b""
            if content:
                chunks.setdefault(kind, content)
            file.seek(length - len(content) + 4, SEEK_CUR)  # past its checksum
    return chunks


def depth(chunks: dict[bytes, bytes]) -> int:
    """The depth at which a PNG is decoded.

    Args:
        chunks: What `read_chunks` gives.

    Returns:
        8 or 16.
    """
    return max(8, chunks[b"IHDR"][8])


def describe(chunks: dict[bytes, bytes], profile: bytes | None) -> Description:
    """Combine a PNG's colour chunks in the order of the PNG specification's third edition.

    Args:
        chunks: What `read_chunks` gives.
        profile: The ICC profile of its iCCP chunk.

    Returns:
        What cICP states, else iCCP, else sRGB, else cHRM and gAMA.
    """
    places = []
    if b"cICP" in chunks:
        primaries, transfer, _, full_range = chunks[b"cICP"]
        places.append(Description.from_h273(primaries, transfer, full_range=bool(full_range)))
    if profile:
        places.append(icc.describe(profile))
    elif b"sRGB" in chunks:
        places.append(SRGB)
    else:
        places.append(Description(transfer=_gamma(chunks)))
        if any(chunks.get(b"cHRM", b"")):
            white_x, white_y, *rgb = (value / _CHUNK_UNITS for value in struct.unpack(">8i", chunks[b"cHRM"]))
            places.append(Description(icc.named_gamut((*rgb, white_x, white_y))))
    return Description.first_of(*places)


def deep_samples(path: Path) -> np.ndarray:
    """Decode a 16-bit PNG, of which Pillow would keep only 8 bits.

    Args:
        path: The file.

    Returns:
        Height × width × RGB, as 16-bit integers.
    """
    frame = decode_image("png", path.read_bytes())
    rows = np.frombuffer(cast(bytes, frame.planes[0]), ">u2").reshape(frame.height, -1)
    count = len(frame.format.components)
    return as_rgb(rows[:, : count * frame.width].reshape(frame.height, frame.width, count))


def encode_png(codes: np.ndarray, primaries: int, transfer: int) -> bytes:
    """Encode a picture as a PNG that states its colours.

    Args:
        codes: Height × width × R'G'B', as uint8 or uint16.
        primaries: The H.273 code of its primaries.
        transfer: The H.273 code of its transfer function.

    Returns:
        The file's bytes.
    """
    layout = "rgb24" if codes.dtype == np.uint8 else "rgb48be"
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(codes), layout)
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = frame.height, frame.width, layout
    encoder.options, encoder.thread_count = dict(_ENCODER_OPTIONS), 1
    for tagged in (frame, encoder):
        tagged.color_trc, tagged.color_primaries = transfer, primaries
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode()))


def with_chunk(data: bytes, kind: bytes, content: bytes) -> bytes:
    """Add a chunk to a PNG, ahead of its pixels.

    Args:
        data: The file's bytes.
        kind: The chunk's type.
        content: Its content.

    Returns:
        The new file's bytes.
    """
    chunk = len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)
    return b"".join([data[:_HEADER_END], chunk, data[_HEADER_END:]])


def write_png(path: Path, codes: np.ndarray, curve: Curve) -> None:
    """Write an SDR picture, tagged with its curve.

    Args:
        path: The file to write.
        codes: Height × width × RGB, as 8-bit Rec.709 codes.
        curve: The curve of those codes.
    """
    path.write_bytes(encode_png(codes, PRIMARIES_CODES["rec709"], TRANSFER_CODES[curve]))


def _gamma(chunks: dict[bytes, bytes]) -> Transfer | float | Unsupported | None:
    stored = int.from_bytes(chunks.get(b"gAMA", b""))
    if not stored:
        return None
    if depth(chunks) > 8:
        return exif.only_sign_of_depth("a gAMA chunk", depth(chunks))
    gamma = _CHUNK_UNITS / stored
    for known, name in _NAMED_GAMMAS.items():
        if math.isclose(gamma, known, rel_tol=0.01):
            return name
    return gamma
