"""The card that describes a user's metric."""

from typing import Any, Literal

from pydantic import Field

from hdrbench.catalog.cards import Card


class MetricCard(Card):
    """What a TOML file, or the decorator `hdrbench.metric`, says about a function.

    Attributes:
        entry: Where the function is, as `file.py:function`. A file must state it.
        parameters: The function's keyword arguments.
        better: Which way is better. Without it the metric is shown and not ranked.
        range: Its least and greatest values, with None where it is unbounded.
        decimals: The number of decimals that tables print.
        title: Its name as a paper would print it.
        unit: The unit of its values.
    """

    entry: str | None = Field(default=None, pattern=r".+:\w+$")
    parameters: dict[str, Any] = Field(default_factory=dict)
    better: Literal["higher", "lower"] | None = None
    range: tuple[float | None, float | None] = (None, None)
    decimals: int = Field(default=4, ge=0, le=12)
    title: str = ""
    unit: str = ""
