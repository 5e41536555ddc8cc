"""The card that describes a method."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from hdrbench.catalog.cards import Card, Download
from hdrbench.catalog.program import Command
from hdrbench.core.settings import Settings

# Rows × columns of neighbouring views, or else lists of view numbers, from 1.
Mosaic = (
    Annotated[str, Field(pattern=r"^[1-9]\d*x[1-9]\d*$")]
    | tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=1)], ...]
)


# What makes a method's scores differ between machines, from the least to the most.
Spread = Literal["rounding", "thresholds", "training"]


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
