"""Cards: the TOML files that describe methods and datasets."""

import tomllib
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt

from hdrbench.encoding import Declared
from hdrbench.errors import reading
from hdrbench.settings import Settings

# A wheel carries the cards inside the package; a checkout keeps them beside it.
PACKAGE = Path(__file__).parent
BUILT_IN = PACKAGE / "cards" if (PACKAGE / "cards").is_dir() else PACKAGE.parent


class Card(Settings):
    folder: ClassVar[str]

    summary: str = ""
    licence: str = ""
    citation: str = ""

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path, ValueError, problem="not valid TOML in UTF-8"):
            values = tomllib.loads(path.read_text("utf-8-sig"))
        return cls.parse(values, path)

    @classmethod
    def built_in(cls) -> dict[str, Path]:
        return dict(sorted((path.stem, path) for path in (BUILT_IN / cls.folder).glob("*.toml")))


class MethodCard(Card):
    folder = "methods"

    entry: str = Field(pattern=r".+:\w+$")  # module:function, or file.py:function beside the card
    parameters: dict[str, Any] = Field(default_factory=dict)
    trained_on: tuple[str, ...] = ()
    cost: str = ""  # said before a run starts
    sees_reference: bool = False  # such a method is never ranked
    stored: bool = True  # false if making a frame is cheaper than reading it back


class Download(Settings):
    file: str = Field(pattern=r"^[^/\\:.][^/\\:]*$")
    url: str = Field(pattern=r"^https?://")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


class DatasetCard(Card, Declared):
    folder = "datasets"

    layout: Literal["folder", "sequences", "pans", "rendered"] = "folder"
    protocol: str = "default"
    root: str | None = None  # relative to the card
    obtain: str = ""
    border: NonNegativeInt = 0
    downloads: tuple[Download, ...] = ()
    sequences: dict[str, tuple[int, int]] = Field(default_factory=dict)  # first and last frame number
    duplicates: tuple[str, ...] = ()  # folders that repeat one of the sequences
    scenes: tuple[str, ...] = ()  # of a rendered dataset
