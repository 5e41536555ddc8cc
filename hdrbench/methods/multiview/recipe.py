"""The settings of the network and of its training. The defaults are the paper's, or else HDRCNN's."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from hdrbench.methods.autoencoders import VGG16
from hdrbench.training.loop import Schedule, Share


class Recipe(Schedule):
    """What `hdrbench train` builds for a multi-view method, and how it trains it.

    Attributes:
        encoder: The channels of each convolution, level by level.
        fold: The network sees blocks of this side as one pixel.
        sees_mask: Whether it is given the saturation mask beside the picture.
        linearise: "square" squares the signal, and trains on random sigmoid responses. "stated" uses the
            input's own curve.
        patch: The side of a training patch, in pixels.
        crop: The range of a patch's side in its picture, as a share of the picture's width.
        smallest_crop: The least that side can be, in pixels.
        mixed: The share of the patches that are made of two pictures.
        unclipped: The range of the share of a patch's samples that lie below white.
        metered: The share of the patches in which white is also kept well above the mean, as by a camera.
        noise: The largest standard deviation of the noise, with white at 1.
        jpeg: The share of the patches that are stored as JPEG.
        graded: The share of the patches whose highlights are compressed, as by a grade.
        brightest: Targets are capped at this many times white.
        texture: The texture score at which a patch is accepted.
        steps: The number of updates. The default is ten passes over as many patches as the paper had.
        batch: The number of patches in a step.
        learning_rate: The highest learning rate.
        vgg16: A safetensors file of VGG16 to start the encoder from.
        validation: The share of the scenes that are held out.
    """

    encoder: tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=1)], ...] = Field(
        default=VGG16, min_length=1
    )
    fold: PositiveInt = 1
    sees_mask: bool = False
    linearise: Literal["square", "stated"] = "square"

    patch: int = Field(default=320, ge=32)
    crop: tuple[Share, Share] = (0.2, 0.6)
    smallest_crop: PositiveInt = 320
    mixed: Share = 0.0
    unclipped: tuple[Share, Share] = (0.85, 0.95)
    metered: Share = 0.0
    noise: NonNegativeFloat = 0.01
    jpeg: Share = 1.0
    graded: Share = 0.0
    brightest: float = Field(default=1e5, gt=1)
    texture: NonNegativeFloat = 0.1

    steps: PositiveInt = 700_000
    batch: int = Field(default=4, ge=2)
    learning_rate: PositiveFloat = 5e-5
    vgg16: str | None = None
    validation: Share = 0.15

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vgg16 and (self.encoder, self.fold) != (VGG16, 1):
            raise ValueError("`vgg16` needs the paper's encoder")
        return self
