"""The `[command]` table of a method's card: a program, and what it writes."""

import re
import shutil
from collections.abc import Mapping
from os.path import expanduser, isfile
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, field_validator

from hdrbench.core.encoding import Gamut, Transfer
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.plugins import path_from
from hdrbench.core.settings import Settings

PLACEHOLDER = re.compile(r"\{([a-z_]\w*)(?::(0\d+)d?)?\}")
OF_A_CLIP = ("input", "output", "width", "height", "fps", "curve", "seed", "device")
OF_A_FRAME = ("stem", "index", "number")


def filled(text: str, values: Mapping[str, Any]) -> str:
    """Replace each `{name}` or `{name:03}`. Braces within a value stay as they are.

    Args:
        text: An argument, a pattern or a file's name.
        values: The value of each placeholder.

    Returns:
        The text with its placeholders filled.
    """

    def value(place: re.Match[str]) -> str:
        if place[1] not in values:
            raise InputError(f"'{text}': {unknown('placeholder', place[1], values)}")
        return str(values[place[1]]).zfill(int(place[2] or 0))

    return PLACEHOLDER.sub(value, text)


class Command(Settings):
    """A program that turns a folder of PNG files into a folder of HDR files.

    Attributes:
        arguments: The program and its arguments, with placeholders. No shell reads them.
        directory: Where it runs, relative to the card.
        environment: Variables to set for it, with placeholders.
        outputs: The name of the file that it writes for each frame.
        transfer: The transfer function of those files, where they do not state it.
        primaries: Their primaries, likewise.
        timeout: Its time limit for a clip, in seconds.
        failure: A pattern in what it prints that means failure, although it exits with 0.
    """

    arguments: tuple[str, ...] = Field(min_length=1)
    directory: str = "."
    environment: dict[str, str] = Field(default_factory=dict)
    outputs: str = "{stem}.exr"
    transfer: Transfer | None = None
    primaries: Gamut | None = None
    timeout: PositiveFloat | None = None
    failure: re.Pattern[str] | None = None

    @field_validator("arguments", mode="before")
    @classmethod
    def _no_shell(cls, written: object) -> object:
        if isinstance(written, str):
            raise ValueError('no shell runs it, so write a list such as ["python", "run.py", "{input}"]')
        return written

    @field_validator("outputs")
    @classmethod
    def _one_name_a_frame(cls, written: str) -> str:
        names = {place[1] for place in PLACEHOLDER.finditer(written)}
        if not names or not names.issubset(OF_A_FRAME) or Path(written).anchor or ".." in Path(written).parts:
            raise ValueError("name a file within the output folder, by {stem}, {index} or {number}")
        return written

    def is_output(self, name: str) -> bool:
        """Tell a frame from the other files that the program writes.

        Args:
            name: A file's path within the output folder.

        Returns:
            Whether it fits `outputs` for some frame number.
        """
        fixed_parts = PLACEHOLDER.split(self.outputs)[:: PLACEHOLDER.groups + 1]
        return bool(re.fullmatch(r"\d+".join(map(re.escape, fixed_parts)), name))

    def folder(self, values: Mapping[str, Any]) -> Path:
        """Find where the program runs.

        Args:
            values: The value of each placeholder.

        Returns:
            The folder.
        """
        return path_from(values["card"], filled(self.directory, values))

    def program(self, values: Mapping[str, Any]) -> str:
        """Find the program. A link is not followed, since that would leave a virtual environment.

        Args:
            values: The value of each placeholder.

        Returns:
            Its absolute path.
        """
        name = filled(self.arguments[0], values)
        is_path = len(Path(name).parts) > 1 or "/" in name
        place = self.folder(values) / Path(name).expanduser() if is_path else name
        if not (found := shutil.which(place)):
            raise InputError(f"there is no program {place}")
        return str(Path(found).absolute())

    def named_files(self, values: Mapping[str, Any]) -> list[Path]:
        """Find the files that the command names. A wrong placeholder shows here, before any work.

        Args:
            values: The value of each placeholder that does not depend on the clip.

        Returns:
            The program, and the files among its arguments and variables, such as its script.
        """
        values = {"gpu": "", **values, **dict.fromkeys(OF_A_CLIP, "")}
        words = [filled(word, values) for word in (*self.arguments, *self.environment.values())]
        return [Path(self.program(values)), *files_among(words[1:], self.folder(values))]


def files_among(words: Any, folder: Path) -> list[Path]:
    """Pick out the words that name a file, alone or as in `--option=FILE`.

    Args:
        words: Arguments or parameters. Those that are not text are passed over.
        folder: What relative paths start from.

    Returns:
        The files, which all exist.
    """
    texts = [text for word in words if isinstance(word, str) for text in (word, word.partition("=")[2])]
    return [folder / expanduser(text) for text in texts if isfile(folder / expanduser(text))]  # noqa: PTH111, PTH113
