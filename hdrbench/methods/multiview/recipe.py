"""The settings of the network and of its training. The defaults are the paper's, or else HDRCNN's."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from hdrbench.methods.autoencoders import VGG16
from hdrbench.training.loop import Schedule, Share


class Recipe(Schedule):
    encoder: tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=1)], ...] = Field(
        default=VGG16, min_length=1
    )
    fold: PositiveInt = 1  # the network sees blocks of this side as one pixel
    sees_mask: bool = False  # it is given the saturation mask beside the picture
    linearise: Literal["square", "stated"] = "square"  # `square` also trains on sigmoid responses

    patch: int = Field(default=320, ge=32)
    crop: tuple[Share, Share] = (0.2, 0.6)  # its side, as a share of the picture's width
    smallest_crop: PositiveInt = 320
    mixed: Share = 0.0  # of the patches, made of two pictures
    unclipped: tuple[Share, Share] = (0.85, 0.95)  # the share of samples below white
    metered: Share = 0.0  # of the patches, in which white is also kept well above the mean, as a camera does
    noise: NonNegativeFloat = 0.01
    jpeg: Share = 1.0  # of the patches
    graded: Share = 0.0  # of the patches, whose highlights are compressed as a grade would
    brightest: float = Field(default=1e5, gt=1)  # of a target, with white at 1
    texture: NonNegativeFloat = 0.1  # the least score of a patch

    steps: PositiveInt = 700_000  # ten passes over as many patches as the paper had
    batch: int = Field(default=4, ge=2)
    learning_rate: PositiveFloat = 5e-5
    vgg16: str | None = None  # a safetensors file to start the encoder from

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vgg16 and (self.encoder, self.fold) != (VGG16, 1):
            raise ValueError("`vgg16` needs the paper's encoder")
        return self
