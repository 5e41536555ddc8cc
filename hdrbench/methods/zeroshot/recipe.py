"""The parameters of the zero-shot method. The cards hold their values."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hdrbench.core.settings import Settings


class Recipe(Settings):
    """How the network is built, trained and applied.

    Attributes:
        predicts: "residual" for the ratio between two exposures, "exposures" for the two neighbouring
            exposures themselves, or "gain" for the stops by which each clipped channel exceeds white.
        estimates_response: Whether to estimate the camera's response where the job's task is
            "unknown-camera". Otherwise the input's stated curve is taken for the response.
        channels: The width of each level of the UNet.
        fold: Each block of fold × fold pixels enters the UNet as one.
        sampling: Which frames are trained on. "su" draws them by their well-exposed area, "s6" takes
            every sixth, and "even" spaces them evenly.
        samples: The number of those frames, for "su" and "even".
        pooled: In training on several clips, whether `samples` is for all of them and not for each.
        patch: The side of the training crops in pixels, or 0 for whole frames.
        crops: Where crops are taken. "bright" favours highlights and mirrors half of the crops, and
            "uniform" makes every position equally likely.
        stops: The exposure difference between a training input and its target.
        stops_spread: For each sample, `stops` is raised by a random amount up to this.
        shift: Input and target are both brightened by a random number of stops up to this.
        epochs: The number of passes over the sampled frames. More frames therefore mean more steps.
        steps: If not 0, the number of steps in all, whatever `epochs` and the number of frames or clips.
        batch: The number of samples in a step.
        learning_rate: Adam's learning rate.
        anneal: Whether the rate warms up and then falls along a cosine.
        max_gradient: If given, the norm of the gradients is limited to this.
        threads: The number of CPU threads in training. A fixed number gives one result whatever `--jobs` is.
        temporal_weight: α of the paper's equation 6. Not for "gain".
        cosine_weight: λ of its equation 7. Not for "gain".
        darker: The number of exposures below the input's, `stops` apart. Not for "gain".
        brighter: The number of exposures above it. Not for "gain".
        sharpness: For "gain", the inverse scale of the logistic distribution, per stop.
        trust: For "gain", the share of the predicted stops that is applied where one, two or three
            channels clip.
        max_stops: For "gain", the most stops that are applied in those three cases.
    """

    predicts: Literal["residual", "exposures", "gain"]
    estimates_response: bool = False

    channels: Annotated[tuple[PositiveInt, ...], Field(min_length=2)]
    fold: PositiveInt = 1

    sampling: Literal["su", "s6", "even"]
    samples: PositiveInt
    pooled: bool = False
    patch: NonNegativeInt = 0
    crops: Literal["bright", "uniform"] = "bright"
    stops: PositiveFloat
    stops_spread: NonNegativeFloat = 0.0
    shift: NonNegativeFloat = 0.0

    epochs: NonNegativeInt
    steps: NonNegativeInt = 0
    batch: PositiveInt
    learning_rate: PositiveFloat
    anneal: bool = False
    max_gradient: PositiveFloat | None = None
    threads: PositiveInt | None = None

    temporal_weight: Annotated[float, Field(ge=0, lt=1)] = 0.0
    cosine_weight: NonNegativeFloat = 0.0
    darker: NonNegativeInt = 0
    brighter: NonNegativeInt = 0

    sharpness: PositiveFloat = 1.0
    trust: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1, 1, 1)
    max_stops: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (16, 16, 16)
