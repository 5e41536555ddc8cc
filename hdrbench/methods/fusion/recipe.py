"""The settings of the prior and of its training. The card holds their values."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from hdrbench.training.loop import Schedule, Share


class Recipe(Schedule):
    widths: tuple[PositiveInt, ...] = Field(min_length=2)  # of the levels, each half the size of the last
    whole_view: bool = True  # the lowest level also sees the means of the picture
    tails: bool = False  # the lower levels also see how the light thins out towards white

    batch: PositiveInt
    sides: tuple[PositiveInt, ...] = Field(min_length=1)  # of a batch's views, as the network gets them
    reduced: Share  # of the batches, whose views are two or three times that size
    field: tuple[Share, Share]  # a view's side, as a share of the picture's width
    variety: NonNegativeFloat  # scales the changes of contrast and colour
    mixed: Share  # of the views, made of two pictures
    graded: Share  # of the views, whose highlights level off as in a phone or a grade
    metered: Share  # of the views, exposed near a mean of a quarter; the others are exposed anyhow
    compressed: Share  # of the views, stored as JPEG
    caution: NonNegativeFloat = 0  # the extra weight of a view that comes out worse than its input
    bfloat16: bool = False
