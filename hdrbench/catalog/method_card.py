"""The card that describes a method."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from hdrbench.catalog.cards import Card, Download
from hdrbench.catalog.program import Command
from hdrbench.core.encoding import ABSOLUTE_TRANSFERS, Gamut, Transfer
from hdrbench.core.settings import Settings, optional

# Rows × columns of neighbouring views, or else lists of view numbers, from 1.
Mosaic = (
    Annotated[str, Field(pattern=r"^[1-9]\d*x[1-9]\d*$")]
    | tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=1)], ...]
)

# What makes a method's scores differ between machines, from the least to the most.
Spread = Literal["rounding", "thresholds", "training"]

# What 1 means in a method's output: the input's white, or 1 cd/m².
Scale = Literal["input", "absolute"]

LARGEST_MULTIPLE = 1024


class Fitting(Settings):
    """A step that learns from the SDR inputs of many scenes, before the method sees any one.

    Attributes:
        dataset: The dataset to learn from. By default, the scenes of the run itself.
        parameters: The fitter's parameters, where they differ from the method's.
    """

    dataset: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)


class MethodCard(Card):
    """How to run a method, what its output means, and where it comes from.

    Attributes:
        base: A method's name or card, of which this card states only its changes.
        entry: The function, as `module:function`, or as `file.py:function` relative to the card.
        command: A program to run in place of a function.
        parameters: Keyword arguments of the function, or placeholders of the command.
        transfer: The transfer function of the function's output. By default it is linear light.
        primaries: The primaries of the function's output. By default they are Rec.709's.
        multiple: Frames are mirrored out until their sides are multiples of this, and cropped afterwards.
        scale: What 1 means in the decoded output. None if that is unknown.
        anchored: Whether the method rescales every frame, so that each must be scaled back to its input.
        mosaic: How the views of a grid are put together for the method.
        weights: Files that lie beside the card, or else in `$HDRBENCH_WEIGHTS/<name>`.
        downloads: The addresses and hashes of those files.
        needs: Patterns for other files that the method reads.
        obtain: What to tell the user if a file is missing.
        trained_on: Datasets whose tables should say that the method was trained on them.
        trained_under: Protocols whose family of cameras made its training pairs, such as `wild`.
        training_data: What it was trained on, in words.
        made_by: The command that made its weights.
        checked: What its output was compared with.
        trainer: The function that `hdrbench train` calls, written like `entry`.
        training: The trainer's recipe.
        fitter: A function from SDR clips to the weights that the method starts from, written like `entry`.
        fitting: If given, a run calls the fitter first.
        cost: A warning about its running time, shown before a run starts.
        spread: What makes its scores differ between machines, which sets the tolerance for drift.
        seconds: Its time for a clip and its time for a megapixel, on one core.
        mends: Whether it changes only highlights, so that its stored outputs take little room.
        sees_reference: Whether it is given the reference. Such a method is never ranked.
        stored: False if making a frame is cheaper than reading it back.
    """

    folder = "methods"

    base: str = ""
    entry: str = Field(default="", pattern=r"^$|.+:\w+$")
    command: Command | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    transfer: Transfer = optional("linear")
    primaries: Gamut = optional("rec709")
    multiple: int = optional(1, ge=1, le=LARGEST_MULTIPLE)
    scale: Scale | None = None
    anchored: bool = False
    mosaic: Mosaic = "1x1"
    weights: str | tuple[str, ...] = ()
    downloads: tuple[Download, ...] = ()
    needs: tuple[str, ...] = ()
    obtain: str = ""
    trained_on: tuple[str, ...] = ()
    trained_under: tuple[str, ...] = optional(())
    training_data: str = ""
    made_by: str = ""
    checked: str = ""
    trainer: str = ""
    training: dict[str, Any] = Field(default_factory=dict)
    fitter: str = ""
    fitting: Fitting | None = None
    cost: str = ""
    spread: Spread = "rounding"
    seconds: tuple[NonNegativeFloat, NonNegativeFloat] = (0, 0.05)
    mends: bool = False
    sees_reference: bool = False
    stored: bool = True

    @model_validator(mode="before")
    @classmethod
    def _scale_of_the_transfer(cls, written: Any) -> Any:
        if isinstance(written, dict) and written.get("transfer") in ABSOLUTE_TRANSFERS:
            return {"scale": "absolute"} | written
        return written

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if self.entry and self.command:
            raise ValueError("give `entry` or `[command]`, and not both")
        if not (self.entry or self.command or self.base):
            raise ValueError("entry is missing")
        if self.command and (self.transfer, self.primaries) != ("linear", "rec709"):
            raise ValueError("a program's `transfer` and `primaries` belong under `[command]`")
        return self
