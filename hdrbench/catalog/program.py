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
    """In one pass, so that braces within a value stay as they are."""

    def value(place: re.Match[str]) -> str:
        if place[1] not in values:
            raise InputError(f"'{text}': {unknown('placeholder', place[1], values)}")
        return str(values[place[1]]).zfill(int(place[2] or 0))

    return PLACEHOLDER.sub(value, text)


class Command(Settings):
    arguments: tuple[str, ...] = Field(min_length=1)
    directory: str = "."  # where it runs, relative to the card
    environment: dict[str, str] = Field(default_factory=dict)
    outputs: str = "{stem}.exr"
    transfer: Transfer | None = None
    primaries: Gamut | None = None
    timeout: PositiveFloat | None = None  # seconds a clip
    failure: re.Pattern[str] | None = None  # in what it prints, although it exits with 0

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
        return bool(re.fullmatch(r"\d+".join(map(re.escape, PLACEHOLDER.split(self.outputs)[::3])), name))

    def folder(self, values: Mapping[str, Any]) -> Path:
        return path_from(values["card"], filled(self.directory, values))

    def program(self, values: Mapping[str, Any]) -> str:
        """A link is not followed, since that would leave a virtual environment."""
        name = filled(self.arguments[0], values)
        place = (
            self.folder(values) / Path(name).expanduser()
            if len(Path(name).parts) > 1 or "/" in name
            else name
        )
        if not (found := shutil.which(place)):
            raise InputError(f"there is no program {place}")
        return str(Path(found).absolute())

    def named_files(self, values: Mapping[str, Any]) -> list[Path]:
        """Those among its arguments, such as its script. A wrong placeholder shows here, before any work."""
        values = {**values, **dict.fromkeys(OF_A_CLIP, "")}
        words = [filled(word, values) for word in (*self.arguments, *self.environment.values())]
        return [Path(self.program(values)), *files_among(words[1:], self.folder(values))]


def files_among(words: Any, folder: Path) -> list[Path]:
    texts = [text for word in words if isinstance(word, str) for text in (word, word.partition("=")[2])]
    return [folder / expanduser(text) for text in texts if isfile(folder / expanduser(text))]  # noqa: PTH111, PTH113
