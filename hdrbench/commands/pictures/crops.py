"""Rectangles of a frame, and how the telling ones are picked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hdrbench.core.errors import InputError

MAGNIFICATION = 4  # of an inset, beside the whole frame
STRIP_ASPECT = 2.6  # the width over the height of all of a panel's insets together
SMALLEST_SIDE = 8  # pixels
SEARCHED_SIDE = 512  # larger frames are reduced to about this before crops are picked
SPACING = 4  # in their own widths; insets that are nearer to each other than this count for less
NEIGHBOUR_SHARE = 0.1  # the least that is left of a crop's merit beside another
LEAST_DIFFERENCE = 0.01  # in 8-bit codes; where all pictures agree, detail alone decides


class Crop(NamedTuple):
    """A rectangle, in pixels from the frame's top left corner.

    Attributes:
        x: Its first column.
        y: Its first row.
        width: Its number of columns.
        height: Its number of rows.
    """

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, given: str | Sequence[int], width: int, height: int) -> Crop:
        """Read a crop that the user gave.

        Args:
            given: Four whole numbers, or the text "X,Y,WIDTH,HEIGHT".
            width: The frame's width.
            height: The frame's height.

        Returns:
            The crop, which lies within the frame.

        Example:
            >>> Crop.parse("10, 20, 64, 48", 640, 480)
            Crop(x=10, y=20, width=64, height=48)
        """
        text = given if isinstance(given, str) else ",".join(map(str, np.ravel(given)))
        if not re.fullmatch(r"\s*\d{1,9}\s*(,\s*\d{1,9}\s*){3}", text):
            raise InputError(f"--crop {text}: write X,Y,WIDTH,HEIGHT, in whole pixels from the top left")
        crop = cls(*map(int, text.split(",")))
        if not (0 < crop.width <= width - crop.x and 0 < crop.height <= height - crop.y):
            raise InputError(f"--crop {text}: is empty, or reaches beyond the frame of {width}×{height}")
        return crop

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def of(self, frame: np.ndarray) -> np.ndarray:
        """Cut it out.

        Args:
            frame: An array of rows and columns.

        Returns:
            A copy of the pixels, which does not keep the frame in memory.
        """
        return frame[self.y : self.y + self.height, self.x : self.x + self.width].copy()


def reduced(picture: np.ndarray, factor: int) -> np.ndarray:
    """Reduce a picture by averaging.

    Args:
        picture: Rows and columns, with or without channels.
        factor: How many pixels across become one.

    Returns:
        The smaller picture, or `picture` itself for a factor of 1.
    """
    if factor == 1:
        return picture
    size = max(1, picture.shape[1] // factor), max(1, picture.shape[0] // factor)
    return cv2.resize(np.ascontiguousarray(picture), size, interpolation=cv2.INTER_AREA)


def best_crops(merit: np.ndarray, width: int, height: int, count: int, apart: float = 0) -> list[Crop]:
    """Pick crops of one size that do not overlap, the best first.

    Args:
        merit: For each pixel, how good the crop is that has it at its centre.
        width: The crops' width.
        height: The crops' height.
        count: How many are wanted.
        apart: Within about so many pixels of a picked crop, merit counts for less, so that the next crop
            shows something else.

    Returns:
        So many crops, or fewer if no more fit.
    """
    rows, columns = merit.shape[0] - height + 1, merit.shape[1] - width + 1
    by_corner = Crop(width // 2, height // 2, columns, rows).of(merit)
    crops: list[Crop] = []
    while len(crops) < count and by_corner.max() > -np.inf:
        y, x = divmod(int(by_corner.argmax()), columns)
        crops.append(Crop(x, y, width, height))
        if apart:
            distance = np.hypot(np.arange(rows)[:, None] - y, np.arange(columns) - x)
            by_corner *= np.clip(distance / apart, NEIGHBOUR_SHARE, 1)
        by_corner[max(0, y - height + 1) : y + height, max(0, x - width + 1) : x + width] = -np.inf
    return crops


def telling_crops(
    pictures: Sequence[Sequence[np.ndarray]], width: int, height: int, count: int
) -> list[Crop]:
    """Pick the crops in which a reader sees most difference between the panels, and most detail.

    No score enters, and the panels' order does not matter, so the choice favours no method.

    Args:
        pictures: For each exposure, each panel's 8-bit picture. They may have been reduced.
        width: The frame's own width.
        height: The frame's own height.
        count: How many crops are wanted.

    Returns:
        Crops that do not overlap, the most telling first. They are fewer if no more fit.
    """
    if not count:
        return []
    crop_width = min(width, max(SMALLEST_SIDE, width // (MAGNIFICATION * count)))
    crop_height = min(height, max(SMALLEST_SIDE, round(crop_width / max(1, STRIP_ASPECT / count))))
    factor = max(1, max(pictures[0][0].shape) // SEARCHED_SIDE)
    merits = []
    for row in pictures:
        panels = np.stack([reduced(picture, factor) for picture in row]).astype(np.float32)
        # A bell and not a box, so that what makes a crop telling lies in its middle.
        spread = max(1.0, crop_height / 4 * panels.shape[1] / height)
        difference = cv2.GaussianBlur(panels.std(0).mean(-1), (0, 0), spread) + LEAST_DIFFERENCE
        edges = [np.abs(cv2.Laplacian(panel.mean(-1), cv2.CV_32F)) for panel in panels]
        merits.append(difference * np.sqrt(cv2.GaussianBlur(np.mean(edges, 0), (0, 0), spread)))
    merit = cv2.resize(np.sum(merits, 0), (width, height))
    return best_crops(merit, crop_width, crop_height, count, apart=SPACING * crop_width)
