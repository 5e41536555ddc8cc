"""The parameters of the zero-shot method. The cards hold their values."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hdrbench.core.settings import Settings


class Recipe(Settings):
    predicts: Literal["residual", "exposures", "gain"]

    channels: Annotated[tuple[PositiveInt, ...], Field(min_length=2)]  # of the UNet's levels
    fold: PositiveInt = 1  # each fold × fold block of pixels enters the UNet as one

    sampling: Literal["su", "s6", "even"]
    samples: PositiveInt  # frames, for su and even
    pooled: bool = False  # in training on several clips, `samples` is for all of them and not for each
    patch: NonNegativeInt = 0  # side of the training crops; 0 for whole frames
    stops: PositiveFloat  # between a training input and its target
    stops_spread: NonNegativeFloat = 0.0  # `stops` is raised by a random amount up to this
    shift: NonNegativeFloat = 0.0  # input and target are both brightened by up to this many stops

    epochs: NonNegativeInt
    steps: NonNegativeInt = 0  # if not 0, this many for each `samples` frames, whatever `epochs` is
    batch: PositiveInt
    learning_rate: PositiveFloat
    anneal: bool = False  # warm the rate up, then lower it along a cosine
    max_gradient: PositiveFloat | None = None
    threads: PositiveInt | None = None  # for training; a fixed number makes it repeat whatever --jobs is

    # For "residual" and "exposures".
    temporal_weight: Annotated[float, Field(ge=0, lt=1)] = 0.0
    cosine_weight: NonNegativeFloat = 0.0
    darker: NonNegativeInt = 0  # exposures below the input's, `stops` apart
    brighter: NonNegativeInt = 0

    # For "gain".
    sharpness: PositiveFloat = 1.0  # of the likelihood, per stop
    trust: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1, 1, 1)  # by channels clipped
    max_stops: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (16, 16, 16)  # likewise
