"""The table of contents of a HEIF file (ISO/IEC 23008-12), which is the container of HEIC and AVIF.

The codec libraries give a file's main picture, but not all of its colour boxes, its crop or its gain map.
This module finds them. A malformed file raises `ValueError` or `LookupError`.
"""

from dataclasses import dataclass, field
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import BinaryIO

from hdrbench.io.boxes import boxes, read_number

_IN_FILE, _IN_IDAT = 0, 1  # what an item's offsets count from


@dataclass
class Item:
    """A picture, a tile or a block of metadata.

    Attributes:
        kind: Its four-letter type, such as `hvc1`, `av01`, `grid`, `tmap`, `Exif` or `mime`.
        properties: The type and content of each property box, in the order in which they apply.
        references: For each type of reference, the numbers of the items that this one refers to.
        extents: The offset in the file and the length of each piece of its data.
    """

    kind: str
    properties: list[tuple[str, bytes]] = field(default_factory=list)
    references: dict[str, list[int]] = field(default_factory=dict)
    extents: list[tuple[int, int]] = field(default_factory=list)

    def boxes(self, kind: str) -> list[bytes]:
        """The content of its property boxes of one type.

        Args:
            kind: The four-letter type.

        Returns:
            One entry for each such box.
        """
        return [content for name, content in self.properties if name == kind]


@dataclass(frozen=True)
class Heif:
    """The items of one file.

    Attributes:
        path: The file.
        items: Its items, by number.
        primary: The number of the main picture.
    """

    path: Path
    items: dict[int, Item]
    primary: int

    def data(self, item: Item) -> bytes:
        """Read an item's data from the file.

        Args:
            item: One of `items`.

        Returns:
            Its pieces, joined.
        """
        pieces = []
        with self.path.open("rb") as file:
            for offset, length in item.extents:
                file.seek(offset)
                pieces.append(file.read(length))
        return b"".join(pieces)

    def inputs(self, item: Item) -> list[Item]:
        """The pictures that a derived picture is made from.

        Args:
            item: A grid of tiles, or a picture with a gain map.

        Returns:
            Its inputs in order; none for a coded picture.
        """
        return [self.items[number] for number in item.references.get("dimg", [])]

    def attached(self, reference: str, target: Item) -> list[Item]:
        """The items that belong to another one.

        Args:
            reference: `cdsc` for its metadata, or `auxl` for its auxiliary pictures.
            target: The item that they belong to.

        Returns:
            The items that refer to `target` in that way.
        """
        return [
            item
            for item in self.items.values()
            if any(self.items.get(number) is target for number in item.references.get(reference, []))
        ]


def is_sequence(path: Path) -> bool:
    """Whether a HEIF file holds an animation.

    Args:
        path: The file.

    Returns:
        True if it has tracks, as a video has.
    """
    with path.open("rb") as file:
        return any(kind == "moov" for kind, _, _ in boxes(file, 0, file.seek(0, SEEK_END)))


def read_heif(path: Path) -> Heif:
    """Read a file's table of contents, and check that the data of every item is there.

    Args:
        path: A HEIC or AVIF file.

    Returns:
        Its items.
    """
    with path.open("rb") as file:
        size = file.seek(0, SEEK_END)
        start, end = _spans(file, 0, size)["meta"]
        spans = _spans(file, start + 4, end)  # after its version and flags
        content = {kind: _read(file, *span) for kind, span in spans.items()}
    items = _items(content["iinf"])
    _add_extents(items, content["iloc"], spans.get("idat", (0, 0))[0], size)
    _add_properties(items, content["iprp"])
    if "iref" in content:
        _add_references(items, content["iref"])
    return Heif(path, items, int.from_bytes(content["pitm"][4:]))


def _spans(file: BinaryIO, start: int, end: int) -> dict[str, tuple[int, int]]:
    return {kind: (first, last) for kind, first, last in boxes(file, start, end)}


def _children(content: bytes) -> list[tuple[str, bytes]]:
    return [(kind, content[start:end]) for kind, start, end in boxes(BytesIO(content), 0, len(content))]


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _items(iinf: bytes) -> dict[int, Item]:
    count_size = 4 if iinf[0] else 2
    items = {}
    for _, entry in _children(iinf[4 + count_size :]):
        stream = BytesIO(entry[4:])
        number = read_number(stream, 4 if entry[0] > 2 else 2)
        read_number(stream, 2)  # its protection
        items[number] = Item(stream.read(4).decode("latin-1"))
    return items


def _add_extents(items: dict[int, Item], iloc: bytes, idat_start: int, file_size: int) -> None:
    version, stream = iloc[0], BytesIO(iloc[6:])
    offset_size, length_size = divmod(iloc[4], 16)
    base_size, index_size = divmod(iloc[5], 16)
    number_size = 4 if version > 1 else 2
    for _ in range(read_number(stream, number_size)):
        item = items[read_number(stream, number_size)]
        method = read_number(stream, 2) % 16 if version else _IN_FILE
        if read_number(stream, 2) or method not in (_IN_FILE, _IN_IDAT):
            raise ValueError("an item's data lies in another file or item")
        base = read_number(stream, base_size) + (idat_start if method == _IN_IDAT else 0)
        for _ in range(read_number(stream, 2)):
            read_number(stream, index_size if version else 0)
            offset = base + read_number(stream, offset_size)
            length = read_number(stream, length_size) or file_size - offset
            item.extents.append((offset, length))
            if length <= 0 or offset + length > file_size or sum(n for _, n in item.extents) > file_size:
                raise ValueError("its pixels run past its end")


def _add_properties(items: dict[int, Item], iprp: bytes) -> None:
    children = _children(iprp)
    properties = _children(dict(children)["ipco"])
    for ipma in (content for kind, content in children if kind == "ipma"):
        stream = BytesIO(ipma[4:])
        index_size = 2 if ipma[3] & 1 else 1
        for _ in range(read_number(stream, 4)):
            item = items[read_number(stream, 4 if ipma[0] else 2)]
            for _ in range(read_number(stream, 1)):
                # The highest bit says whether the property is essential.
                index = read_number(stream, index_size) % 2 ** (8 * index_size - 1)
                if index:
                    item.properties.append(properties[index - 1])


def _add_references(items: dict[int, Item], iref: bytes) -> None:
    number_size = 4 if iref[0] else 2
    for kind, content in _children(iref[4:]):
        stream = BytesIO(content)
        item = items[read_number(stream, number_size)]
        targets = [read_number(stream, number_size) for _ in range(read_number(stream, 2))]
        item.references.setdefault(kind, []).extend(targets)
