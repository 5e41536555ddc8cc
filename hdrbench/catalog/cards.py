"""Cards: the TOML files that describe methods and datasets."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import Field

from hdrbench.core.errors import reading
from hdrbench.core.settings import Settings, optional

# A wheel carries the cards inside the package; a checkout keeps them beside it.
PACKAGE = Path(__file__).parent.parent
BUILT_IN = PACKAGE / "cards" if (PACKAGE / "cards").is_dir() else PACKAGE.parent
QUOTED_PATH = re.compile(
    r'^(\s*(?:root|entry|base|weights|directory|references|inputs|released)\s*=\s*)"([^"\n]*)"', re.MULTILINE
)
ESCAPE = re.compile(r"\\\\|\\u[0-9a-fA-F]{4}")


def _backslashes_as_typed(line: re.Match[str]) -> str:
    """Give a Windows path in double quotes forward slashes, since TOML takes its backslashes as escapes."""
    typed = "\\" in ESCAPE.sub("", line[2])
    return '{}"{}"'.format(line[1], line[2].replace("\\", "/")) if typed else line[0]


class Card(Settings):
    """What the cards of methods, datasets and metrics have in common.

    Attributes:
        folder: The name of the folder that holds the built-in cards of this kind.
        summary: One line for `hdrbench list` and the report.
        licence: The terms under which the thing may be used.
        citation: Whom to credit.
        bibtex: The same as a BibTeX entry, for the report's bibliography.
    """

    folder: ClassVar[str]

    summary: str = ""
    licence: str = ""
    citation: str = ""
    bibtex: str = ""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and validate a card.

        Args:
            path: A TOML file.

        Returns:
            The card.
        """
        with reading(path, ValueError, problem="not valid TOML in UTF-8"):
            values = tomllib.loads(QUOTED_PATH.sub(_backslashes_as_typed, path.read_text("utf-8-sig")))
        return cls.parse(values, path)

    @classmethod
    def built_in(cls) -> dict[str, Path]:
        """Return the files of the cards of this kind that come with hdrbench, by name."""
        return dict(sorted((path.stem, path) for path in (BUILT_IN / cls.folder).rglob("*.toml")))


Address = Annotated[str, Field(pattern=r"^https?://")]


class Download(Settings):
    """A file that is fetched when it is missing.

    Attributes:
        file: Its name.
        url: Its address.
        sha256: The hash that its content must have.
        mirrors: Other addresses of the same content, which are tried in order if `url` fails.
    """

    file: str = Field(pattern=r"^[^/\\:.][^/\\:]*$")
    url: Address
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    mirrors: tuple[Address, ...] = optional(())
