"""The card that describes a user's metric."""

from typing import Any, Literal

from pydantic import Field

from hdrbench.catalog.cards import Card


class MetricCard(Card):
    entry: str = Field(pattern=r".+:\w+$")
    parameters: dict[str, Any] = Field(default_factory=dict)
    better: Literal["higher", "lower"] | None = None
    range: tuple[float | None, float | None] = (None, None)
    decimals: int = Field(default=4, ge=0, le=12)
