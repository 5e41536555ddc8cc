"""The settings of fusion's three networks and of their training. The card holds their values."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hdrbench.core.settings import Settings
from hdrbench.training.loop import Share


class Recipe(Settings):
    """What `hdrbench train fusion` builds, and how it trains it.

    A key without a prefix is of the highlight network, unless it says otherwise here.

    Attributes:
        widths: The channels of each level of the UNet, where each level is half the size of the last.
        whole_view: Whether the network also sees the means of the whole picture.
        tails: Whether its lower levels also see how the light thins out towards white.
        steps: The number of updates. With 0, the network stays as it is in `start`.
        learning_rate: The highest learning rate.
        batch: The number of views in a step.
        sides: The sizes that a batch's views can have, as the network gets them.
        reduced: The share of the batches whose views are made two or three times that size.
        field: The range of a view's extent, as a share of a panorama's width. Any other picture counts as
            a third of a panorama.
        variety: For all networks: scales the random changes of contrast and colour.
        mixed: For all networks: the share of the views that are made of two pictures.
        graded: The share of the views of panoramas whose highlights level off, as in a phone or a grade.
        metered: The share of the views that are exposed within a lag of the default meter.
        compressed: The share of the views that are stored as JPEG.
        caution: Also for the tone network: the extra weight of a view that comes out worse than its input.
        tone_widths: As `widths`, for the tone network. Files from hdrbench 0.3.0 have none.
        tone_steps: As `steps`.
        tone_learning_rate: As `learning_rate`.
        tone_batch: The number of views in a step, of which a third are renditions.
        graphics_widths: As `widths`, for the graphics network. Files from hdrbench 0.3.0 have none.
        graphics_steps: As `steps`.
        graphics_learning_rate: As `learning_rate`.
        graphics_batch: As `batch`.
        start: A trained file. The networks that it holds begin from its weights.
        anneal: For all networks: whether the rate rises at first and then falls along a cosine.
        muon: For all networks: whether Muon takes Adam's place for all but the narrowest layers.
        bfloat16: For all networks: whether training computes in bfloat16.
        validation: The share of the scenes that are held out.
    """

    widths: tuple[PositiveInt, ...] = Field(min_length=2)
    whole_view: bool = True
    tails: bool = False
    steps: NonNegativeInt
    learning_rate: PositiveFloat
    batch: PositiveInt
    sides: tuple[PositiveInt, ...] = Field(min_length=1)
    reduced: Share
    field: tuple[Share, Share]
    variety: NonNegativeFloat
    mixed: Share
    graded: Share
    metered: Share
    compressed: Share
    caution: NonNegativeFloat = 0

    tone_widths: tuple[PositiveInt, ...] = ()
    tone_steps: NonNegativeInt = 0
    tone_learning_rate: PositiveFloat = 0.003
    tone_batch: int = Field(default=12, ge=3)

    graphics_widths: tuple[PositiveInt, ...] = ()
    graphics_steps: NonNegativeInt = 0
    graphics_learning_rate: PositiveFloat = 0.004
    graphics_batch: PositiveInt = 6

    start: str | None = None
    anneal: bool = False
    muon: bool = False
    bfloat16: bool = False
    validation: Share = 0.15
