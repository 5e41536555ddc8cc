"""A clip as fusion works through it: each frame is read and examined once, ahead of the frame being made."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from hdrbench.imaging.clip import Clip
from hdrbench.methods.fusion.registration import Link, find_link

WORKING_SIDE = 270  # frames are reduced by a whole factor to about the area of a 16:9 frame of this height


class Examined(Protocol):
    """What is kept of a frame. It has at least the picture that frames are registered by."""

    @property
    def signal(self) -> np.ndarray:
        """Height × width × RGB, from 0 to 1."""


def working_factor(sdr: Clip) -> int:
    """Choose by how much a clip's frames are reduced for the networks.

    Args:
        sdr: The clip.

    Returns:
        A whole number, such as 4 for 1920×1080.
    """
    return max(1, round(math.sqrt(sdr.height * sdr.width * 9 / 16) / WORKING_SIDE))


def as_batch(planes: np.ndarray, device: str) -> Tensor:
    """Turn planes into a network's input.

    Args:
        planes: Height × width × channels.
        device: Where the network is.

    Returns:
        1 × channels × height × width.
    """
    return torch.from_numpy(planes).to(device)[None].permute(0, 3, 1, 2)


class Footage[Findings: Examined]:
    """Holds the findings of three blocks of frames, the links between them, and the frames still to be made.

    Frames are addressed by their place in the order of work. For a video that is their index. The views of a
    grid are taken row by row, back and forth, so that each follows a neighbour.

    Args:
        sdr: The clip.
        reach: The length of a block.
        examine: Makes the findings from a frame's codes.
    """

    def __init__(self, sdr: Clip, reach: int, examine: Callable[[np.ndarray], Findings]) -> None:
        self._sdr, self._reach, self._examine = sdr, reach, examine
        self._findings: dict[int, Findings] = {}
        self._links: dict[int, Link | None] = {}  # from each place to the next
        self._codes: dict[int, np.ndarray] = {}

    def __getitem__(self, place: int) -> Findings:
        return self._findings[place]

    def visit(self, index: int) -> tuple[int, np.ndarray]:
        """Examine the frames around one, in the order that a video decodes in, and forget the others.

        Args:
            index: The frame's index in the clip.

        Returns:
            Its place, and its codes.
        """
        place = self._swapped(index)
        start = place - place % self._reach if self._reach else place
        around = range(max(start - self._reach, 0), min(start + max(2 * self._reach, 1), len(self._sdr)))
        self._findings = {p: found for p, found in self._findings.items() if p in around}
        self._links = {p: link for p, link in self._links.items() if p in around}
        self._codes = {p: codes for p, codes in self._codes.items() if place <= p < around.stop}
        for other in around:
            if other not in self._findings:
                codes = self._sdr[self._swapped(other)]
                self._findings[other] = self._examine(codes)
                if other >= place:
                    self._codes[other] = codes
        return place, self._codes.pop(place) if place in self._codes else self._sdr[index]

    def link(self, source: int, target: int) -> Link | None:
        """Register two neighbouring frames, or recall how they were registered.

        Args:
            source: A place near the last one visited.
            target: The place before or after it.

        Returns:
            The way from the source to the target, or None across a cut.
        """
        first = min(source, target)
        if first not in self._links:
            self._links[first] = find_link(self[first].signal, self[first + 1].signal)
        link = self._links[first]
        return link.reversed() if link and target < source else link

    def _swapped(self, number: int) -> int:
        """The place of an index, or the index of a place."""
        if not self._sdr.grid:
            return number
        columns = self._sdr.grid[1]
        row, column = divmod(number, columns)
        return row * columns + (columns - 1 - column if row % 2 else column)
