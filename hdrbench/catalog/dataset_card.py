"""The card that describes a dataset."""

from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from hdrbench.catalog.cards import Card, Download
from hdrbench.core.encoding import Curve, Declared

Layout = Literal["folder", "sequences", "paired", "photos", "views", "pans", "rendered", "graphics"]

PROTOCOL_OF_LAYOUT = {"paired": "paired", "photos": "absolute", "graphics": "absolute"}
PAIRED_KEYS = ("references", "inputs", "input_transfer", "released")


class DatasetCard(Card, Declared):
    """Where a dataset's files are and how to read them. docs/datasets.md has an example of each layout.

    Attributes:
        layout: How the files are arranged, or how the scenes are made from them.
        split: Whether it is for testing or for training. Training pairs are refused from a test set.
        protocol: Its own protocol, where that is not the usual one for its layout.
        root: Its folder, relative to the card.
        shares: The name of another dataset, in whose default folder its files lie.
        obtain: How to get the files. It is shown if they are missing.
        assumptions: A note that is printed under its tables.
        count: The number of its scenes, where their names are not known.
        border: Pixels to trim from each side of every frame.
        longest_side: Larger frames are reduced, by the smallest whole factor that fits them in this size.
        tags: Words that describe each scene, by its name. Tables are broken down by them.
        downloads: The files to fetch, with their hashes.
        suffixes: The file name endings of a sequence's frames.
        sequences: The first and last frame number of each sequence.
        duplicates: Folders that repeat one of the sequences.
        scenes: The scenes of a dataset that hdrbench draws itself.
        backdrops: For each graphics scene that needs one, the file of the panorama behind it.
        references: The folder of a paired dataset's references, anywhere below its root.
        inputs: Likewise, the folder of its inputs.
        input_transfer: The curve of those inputs.
        released: Likewise, the folders of the outputs that come with it, with * for the method's name.
    """

    folder = "datasets"

    layout: Layout = "folder"
    split: Literal["test", "train"] | None = None
    protocol: str = ""
    root: str | None = None
    shares: str | None = None
    obtain: str = ""
    assumptions: str = ""
    count: PositiveInt | None = None
    border: NonNegativeInt = 0
    longest_side: PositiveInt | None = None
    tags: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    downloads: tuple[Download, ...] = ()
    suffixes: tuple[Annotated[str, Field(pattern=r"^\.[a-z]+$")], ...] = (".exr",)
    sequences: dict[str, tuple[int, int]] = Field(default_factory=dict)
    duplicates: tuple[str, ...] = ()
    scenes: tuple[str, ...] = ()
    backdrops: dict[str, str] = Field(default_factory=dict)
    references: str = ""
    inputs: str = ""
    input_transfer: Curve | None = None
    released: str = ""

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
        for key in PAIRED_KEYS:
            if getattr(self, key) and self.layout != "paired":
                raise ValueError(f'`{key}` needs layout = "paired"')
        if self.released and "*" not in self.released.split("/"):
            raise ValueError("`released` needs a * for the folder that is named after the method")
        if self.longest_side and self.layout in ("pans", "rendered", "graphics"):
            raise ValueError(
                f"`longest_side` does not apply to the layout {self.layout}, whose size is fixed"
            )
        return self

    @property
    def is_grid(self) -> bool:
        """Whether its scenes are the views of a camera array."""
        return bool(self.grid) or self.layout == "views"

    @property
    def own_protocol(self) -> str:
        """The name of the protocol that it runs under, unless the user chooses another."""
        return self.protocol or PROTOCOL_OF_LAYOUT.get(self.layout, "default")

    def downloads_of(self, scene: str) -> list[Download]:
        """Find the pinned files that a scene is made from.

        Args:
            scene: The scene's name.

        Returns:
            The download that is named like the scene, or that of its backdrop. It may have neither.
        """
        if self.layout == "graphics":
            return [download for download in self.downloads if download.file == self.backdrops.get(scene)]
        return [download for download in self.downloads if Path(download.file).stem == scene]
