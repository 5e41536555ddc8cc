"""The card that describes a dataset."""

from pathlib import PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from hdrbench.catalog.cards import Card, Download
from hdrbench.core.encoding import Curve, Declared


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
