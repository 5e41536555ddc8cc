"""Giving a method the views of a grid side by side, so that each can see its neighbours."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from hdrbench.catalog.method_card import Mosaic
from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import as_output, checked, checked_frame


def arrange(mosaic: Mosaic, grid: tuple[int, int]) -> np.ndarray:
    """Decide which view goes where. A mosaic that falls short of views repeats some.

    Args:
        mosaic: A card's `mosaic`: "RxC" for blocks of neighbouring views, or lists of view numbers from 1.
        grid: The rows and columns of the camera array.

    Returns:
        The index of the view in each place, as mosaics × rows × columns.
    """
    return _blocks(mosaic, grid) if isinstance(mosaic, str) else _listed(mosaic, math.prod(grid))


def _blocks(size: str, grid: tuple[int, int]) -> np.ndarray:
    rows, columns = (min(int(side), whole) for side, whole in zip(size.split("x"), grid, strict=True))
    views = np.arange(math.prod(grid)).reshape(grid)
    views = np.pad(views, [(0, -grid[0] % rows), (0, -grid[1] % columns)], "edge")
    corners = product(range(0, grid[0], rows), range(0, grid[1], columns))
    return np.array([views[top : top + rows, left : left + columns] for top, left in corners])


def _listed(numbers: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """The listed groups, and then the remaining views in groups of the same size."""
    groups = [[number - 1 for number in group] for group in numbers]
    named = [view for group in groups for view in group]
    if len(set(named)) < len(named) or max(named, default=count) >= count:
        raise InputError(
            f"mosaic = {list(map(list, numbers))}: name each view at most once, from 1 to {count}"
        )
    size, others = max(map(len, groups)), sorted(set(range(count)) - set(named))
    groups += [others[start : start + size] for start in range(0, len(others), size)]
    columns = math.ceil(math.sqrt(size))
    return np.array([np.resize(group, (math.ceil(size / columns), columns)) for group in groups])


def _joined(views: Clip, places: np.ndarray) -> Clip:
    """A clip with one frame for each mosaic."""

    def join(read: Callable[[int], np.ndarray]) -> Callable[[int], np.ndarray]:
        return lambda index: np.vstack(
            [np.hstack([read(view) for view in row]) for row in places[index].tolist()]
        )

    count, rows, columns = places.shape
    return replace(
        views,
        length=count,
        height=rows * views.height,
        width=columns * views.width,
        read=join(views.read),
        exact=join(views.exact) if views.exact else None,
        region=join(views.region) if views.region else None,
        grid=None,
        disparity=None,
    )


def by_mosaics(
    method: Callable[..., Any], mosaic: Mosaic, sdr: Clip, reference: Clip | None = None, **supplied: Any
) -> Any:
    """Run a method on mosaics of a grid's views, and cut its output back into views.

    Args:
        method: The method.
        mosaic: How the views are put together; see `arrange`.
        sdr: The input.
        reference: The reference, for a method that may see it.
        **supplied: The method's other arguments.

    Returns:
        The method's output for each view. For anything but a grid, just what the method returns.
    """
    places = arrange(mosaic, sdr.grid) if sdr.grid else None
    if places is None or places[0].size == 1:
        return method(sdr, reference=reference, **supplied)
    mosaics = _joined(sdr, places)
    made = method(mosaics, reference=reference and _joined(reference, places), **supplied)
    absolute = isinstance(made, Clip) and made.absolute
    if not isinstance(made, Clip) or len(made) != len(mosaics):
        made = [frame.copy() for frame in checked(made, mosaics)]
    # Views are read in order, so only the mosaics that span one row of the grid are needed at a time.
    firsts, lasts = places.min((1, 2)), places.max((1, 2))
    held = max(np.count_nonzero((firsts <= view) & (view <= lasts)) for view in range(len(sdr)))
    output = lru_cache(maxsize=int(held))(lambda index: checked_frame(made[index], index, mosaics))

    def read(view: int) -> np.ndarray:
        index, row, column = np.argwhere(places == view)[0].tolist()
        top, left = row * sdr.height, column * sdr.width
        return output(index)[top : top + sdr.height, left : left + sdr.width].copy()

    return as_output(sdr, read, absolute)
