"""Giving a method the views of a grid side by side, so that each can see its neighbours."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from hdrbench.catalog.method_card import Mosaic
from hdrbench.core.errors import InputError
from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import checked, checked_frame


def arrange(mosaic: Mosaic, grid: tuple[int, int]) -> np.ndarray:
    """The view in each place, as mosaics × rows × columns. A mosaic that falls short repeats views."""
    views = np.arange(math.prod(grid)).reshape(grid)
    if isinstance(mosaic, str):
        rows, columns = (min(int(side), whole) for side, whole in zip(mosaic.split("x"), grid, strict=True))
        views = np.pad(views, [(0, -grid[0] % rows), (0, -grid[1] % columns)], "edge")
        corners = product(range(0, grid[0], rows), range(0, grid[1], columns))
        return np.array([views[top : top + rows, left : left + columns] for top, left in corners])
    groups = [[number - 1 for number in group] for group in mosaic]
    named = [view for group in groups for view in group]
    if len(set(named)) < len(named) or max(named, default=views.size) >= views.size:
        raise InputError(
            f"mosaic = {list(map(list, mosaic))}: name each view at most once, from 1 to {views.size}"
        )
    size, others = max(map(len, groups)), sorted(set(range(views.size)) - set(named))
    groups += [others[start : start + size] for start in range(0, len(others), size)]
    columns = math.ceil(math.sqrt(size))
    return np.array([np.resize(group, (math.ceil(size / columns), columns)) for group in groups])


def _joined(views: Clip, places: np.ndarray) -> Clip:
    def read(index: int) -> np.ndarray:
        return np.vstack([np.hstack([views[view] for view in row]) for row in places[index]])

    count, rows, columns = places.shape
    return replace(
        views,
        length=count,
        height=rows * views.height,
        width=columns * views.width,
        read=read,
        grid=None,
        disparity=None,
    )


def by_mosaics(
    method: Callable[..., Any], mosaic: Mosaic, sdr: Clip, reference: Clip | None = None, **supplied: Any
) -> Any:
    """The method's output for each view. Anything but a grid is passed through."""
    places = arrange(mosaic, sdr.grid) if sdr.grid else None
    if places is None or places[0].size == 1:
        return method(sdr, reference=reference, **supplied)
    mosaics = _joined(sdr, places)
    made = method(mosaics, reference=reference and _joined(reference, places), **supplied)
    if not isinstance(made, Clip) or len(made) != len(mosaics):
        made = [frame.copy() for frame in checked(made, mosaics)]
    # Views are read in order, so only the mosaics that span one row of the grid are needed at a time.
    spans = places.min((1, 2)), places.max((1, 2))
    held = max(np.count_nonzero((spans[0] <= view) & (view <= spans[1])) for view in range(len(sdr)))
    output = lru_cache(maxsize=int(held))(lambda index: checked_frame(made[index], index, mosaics))

    def read(view: int) -> np.ndarray:
        index, row, column = np.argwhere(places == view)[0].tolist()
        top, left = row * sdr.height, column * sdr.width
        return output(index)[top : top + sdr.height, left : left + sdr.width].copy()

    return replace(sdr, read=read, curve=None)
