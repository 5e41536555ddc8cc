"""Calling a method's function as its card describes. All of this shapes the output."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hdrbench.catalog.method_card import MethodCard
from hdrbench.imaging.clip import Clip
from hdrbench.methods import ONE_VIEW, Expand
from hdrbench.methods.anchoring import anchored
from hdrbench.methods.conventions import padded_and_decoded
from hdrbench.methods.mosaics import by_mosaics


def as_on_card(function: Expand, wanted: Sequence[str], card: MethodCard) -> Callable[..., Any]:
    """Put a card's padding, decoding, anchoring and mosaics around a function.

    Args:
        function: The method's function, with its parameters bound.
        wanted: Which of `job` and `reference` it takes.
        card: The card.

    Returns:
        A function of the SDR clip, a `job` and optionally a `reference`, which gives the HDR frames.
    """
    call = partial(padded_and_decoded, partial(_call, function, wanted), card)
    if card.anchored:
        call = partial(anchored, call)
    return call if card.mosaic == ONE_VIEW else partial(by_mosaics, call, card.mosaic)


def _call(function: Expand, wanted: Sequence[str], sdr: Clip, **supplied: Any) -> Any:
    return function(sdr, **{name: supplied.get(name) for name in wanted})
