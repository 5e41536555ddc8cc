"""Cards: the TOML files that describe methods and datasets."""

import re
import tomllib
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from hdrbench.commands import Command
from hdrbench.encoding import Curve, Declared
from hdrbench.errors import reading
from hdrbench.settings import Settings

# A wheel carries the cards inside the package; a checkout keeps them beside it.
PACKAGE = Path(__file__).parent
BUILT_IN = PACKAGE / "cards" if (PACKAGE / "cards").is_dir() else PACKAGE.parent
QUOTED_PATH = re.compile(
    r'^(\s*(?:root|entry|base|weights|directory|references|inputs|released)\s*=\s*)"([^"\n]*)"', re.MULTILINE
)
ESCAPE = re.compile(r"\\\\|\\u[0-9a-fA-F]{4}")


def _backslashes_as_typed(line: re.Match[str]) -> str:
    """A Windows path in double quotes: TOML would refuse it, or read its \\new as a line break."""
    typed = "\\" in ESCAPE.sub("", line[2])
    return '{}"{}"'.format(line[1], line[2].replace("\\", "/")) if typed else line[0]


# Rows × columns of neighbouring views, or else lists of view numbers, from 1.
Mosaic = (
    Annotated[str, Field(pattern=r"^[1-9]\d*x[1-9]\d*$")]
    | tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=1)], ...]
)


# What makes a method's scores differ between machines, from the least to the most.
Spread = Literal["rounding", "thresholds", "training"]


class Card(Settings):
    folder: ClassVar[str]

    summary: str = ""
    licence: str = ""
    citation: str = ""

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path, ValueError, problem="not valid TOML in UTF-8"):
            values = tomllib.loads(QUOTED_PATH.sub(_backslashes_as_typed, path.read_text("utf-8-sig")))
        return cls.parse(values, path)

    @classmethod
    def built_in(cls) -> dict[str, Path]:
        return dict(sorted((path.stem, path) for path in (BUILT_IN / cls.folder).rglob("*.toml")))


class Download(Settings):
    file: str = Field(pattern=r"^[^/\\:.][^/\\:]*$")
    url: str = Field(pattern=r"^https?://")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


class Fitting(Settings):
    """A step that learns from the SDR inputs of many scenes, before the method sees any one."""

    dataset: str = ""  # by default, the scenes of the run itself
    parameters: dict[str, Any] = Field(default_factory=dict)  # where they differ from the method's


class MethodCard(Card):
    folder = "methods"

    base: str = ""  # a method's name or card, of which this one states only its changes
    entry: str = Field(
        default="", pattern=r"^$|.+:\w+$"
    )  # module:function, or file.py:function beside the card
    command: Command | None = None  # or else a program
    parameters: dict[str, Any] = Field(default_factory=dict)
    trained_on: tuple[str, ...] = ()  # datasets whose tables should say so
    training_data: str = ""  # the same in words
    scale: Literal["input", "absolute"] | None = None  # its 1 is the input's white, or 1 cd/m²; else unknown
    anchored: bool = False  # it rescales every frame, so each is scaled back to its input
    weights: str | tuple[str, ...] = ()  # files beside the card, or else in $HDRBENCH_WEIGHTS/<name>
    downloads: tuple[Download, ...] = ()  # of those
    needs: tuple[str, ...] = ()  # patterns for other files that it reads
    obtain: str = ""  # said if any file is missing
    made_by: str = ""  # the command that made its weights
    checked: str = ""  # what its output was compared with
    trainer: str = ""  # for `hdrbench train`, like `entry`
    training: dict[str, Any] = Field(default_factory=dict)  # its recipe
    fitter: str = ""  # like `entry`, from SDR clips to weights that the method starts from
    fitting: Fitting | None = None  # if given, a run calls that first
    mosaic: Mosaic = "1x1"  # how the views of a grid are put together for it
    cost: str = ""  # said before a run starts
    spread: Spread = "rounding"
    seconds: tuple[NonNegativeFloat, NonNegativeFloat] = (0, 0.05)  # a clip and a megapixel, on one core
    mends: bool = False  # it changes only highlights, so that its outputs take little room
    sees_reference: bool = False  # such a method is never ranked
    stored: bool = True  # false if making a frame is cheaper than reading it back

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if self.entry and self.command:
            raise ValueError("give `entry` or `[command]`, and not both")
        if not (self.entry or self.command or self.base):
            raise ValueError("entry is missing")
        return self


class MetricCard(Card):
    entry: str = Field(pattern=r".+:\w+$")
    parameters: dict[str, Any] = Field(default_factory=dict)
    better: Literal["higher", "lower"] | None = None
    range: tuple[float | None, float | None] = (None, None)
    decimals: int = Field(default=4, ge=0, le=12)


class DatasetCard(Card, Declared):
    folder = "datasets"

    layout: Literal["folder", "sequences", "paired", "views", "pans", "rendered"] = "folder"
    protocol: str = ""  # by default `paired` for that layout, and else `default`
    root: str | None = None  # relative to the card
    shares: str | None = None  # the name of a dataset whose default folder it lies in
    obtain: str = ""
    assumptions: str = ""  # printed under its tables
    count: PositiveInt | None = None  # of its scenes, where their names are not known
    border: NonNegativeInt = 0
    downloads: tuple[Download, ...] = ()
    suffixes: tuple[Annotated[str, Field(pattern=r"^\.[a-z]+$")], ...] = (".exr",)  # of a sequence's frames
    sequences: dict[str, tuple[int, int]] = Field(default_factory=dict)  # first and last frame number
    duplicates: tuple[str, ...] = ()  # folders that repeat one of the sequences
    scenes: tuple[str, ...] = ()  # of a rendered dataset
    references: str = ""  # the two folders of a paired dataset, anywhere below its root
    inputs: str = ""
    input_transfer: Curve | None = None
    released: str = ""  # likewise the outputs that come with it, with * for the method's name

    @field_validator("references", "inputs", "released")
    @classmethod
    def _relative_folder(cls, written: str) -> str:
        path = PureWindowsPath(written)  # which takes both kinds of slash
        if path.anchor or (written and not path.parts):
            raise ValueError("name a folder below the dataset's root")
        return path.as_posix() if written else ""

    @model_validator(mode="after")
    def _keys_fit_the_layout(self) -> Self:
        if self.layout == "paired" and not (self.references and self.inputs):
            raise ValueError("the paired layout needs `references` and `inputs`")
        for key in ("references", "inputs", "input_transfer", "released"):
            if getattr(self, key) and self.layout != "paired":
                raise ValueError(f'`{key}` needs layout = "paired"')
        if self.released and "*" not in self.released.split("/"):
            raise ValueError("`released` needs a * for the folder that is named after the method")
        return self

    @property
    def is_grid(self) -> bool:
        return bool(self.grid) or self.layout == "views"

    @property
    def own_protocol(self) -> str:
        return self.protocol or ("paired" if self.layout == "paired" else "default")
