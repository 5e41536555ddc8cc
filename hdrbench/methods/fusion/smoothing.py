"""A Kalman smoother over the frames of a clip, in constant time and memory for each frame.

One recursive filter runs forwards and one backwards. So that a frame does not depend on the whole clip, or on
the order of reading, both start afresh with each block of frames. What a filter knew at the end of the
neighbouring block is carried along beside it, and fades out across the block, which leaves no seam.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

UNKNOWN = 1e6  # a variance that says nothing


class Belief(NamedTuple):
    """Values, and how far they can be trusted.

    Attributes:
        mean: The values.
        variance: Their expected squared errors, in the same shape.
    """

    mean: np.ndarray
    variance: np.ndarray


Observe = Callable[[int], Belief]  # what a frame says by itself
Carry = Callable[[Belief], Belief]  # from one frame to a neighbour
Transition = Callable[[int, int], Carry | None]  # between two neighbours, or None across a cut


class _Sweep(NamedTuple):
    """One direction's filter within a block."""

    steps: list[tuple[Carry | None, Belief | None]]  # the way into each frame, and what arrives by it
    last: Belief  # at the last frame, with that frame's own observation


def combined(first: Belief, second: Belief) -> Belief:
    """Weigh two beliefs about the same values by their precisions.

    Args:
        first: One belief.
        second: Another, of the same shape.

    Returns:
        Their weighted mean, with its variance.

    Example:
        >>> one, other = Belief(np.array(0.0), np.array(1.0)), Belief(np.array(4.0), np.array(3.0))
        >>> [float(part) for part in combined(one, other)]
        [1.0, 0.75]
    """
    share = first.variance / (first.variance + second.variance)
    return Belief(first.mean + share * (second.mean - first.mean), share * second.variance)


class Smoother:
    """Gives each frame's values, as estimated from the frames around it.

    Args:
        length: The number of frames.
        reach: The length of a block. A frame learns from about this many frames either way, and never from
            twice as many. With 0, it has only its own observation.
        observe: Gives a frame's own belief. It is asked more than once, so it should be cached.
        transition: Gives the function that carries a belief from one frame to a neighbour.
    """

    def __init__(self, length: int, reach: int, observe: Observe, transition: Transition) -> None:
        self._length, self._reach, self._observe, self._transition = length, reach, observe, transition
        # The caches do not refer to `self`: a cycle would keep the frames long after their clip.
        self._sweeps = {way: lru_cache(maxsize=1)(partial(_sweep, observe, transition)) for way in (1, -1)}
        self._means: dict[int, np.ndarray] = {}

    def __getitem__(self, index: int) -> np.ndarray:
        if self._reach == 0:
            return self._observe(index).mean
        if index not in self._means:
            self._means = self._smooth(index // self._reach)
        return self._means[index]

    def _frames(self, block: int, direction: int = 1) -> range:
        return range(max(block * self._reach, 0), min((block + 1) * self._reach, self._length))[::direction]

    def _smooth(self, block: int) -> dict[int, np.ndarray]:
        beliefs = {index: self._observe(index) for index in self._frames(block)}
        for direction in (1, -1):
            for index, heard in self._heard(block, direction):
                beliefs[index] = combined(beliefs[index], heard)
        return {index: belief.mean for index, belief in beliefs.items()}

    def _heard(self, block: int, direction: int) -> Iterator[tuple[int, Belief]]:
        """What the frames of a block learn from the frames that come before them in one direction."""
        frames, neighbours = self._frames(block, direction), self._frames(block - direction, direction)
        # The earlier block first: it is the one in the cache, and the later one will be wanted next.
        wanted = (neighbours, frames)[::direction]
        sweeps = {part: self._sweeps[direction](part) for part in wanted if part}
        far = sweeps.pop(neighbours).last if neighbours else None
        for place, (index, (carry, near)) in enumerate(zip(frames, sweeps[frames].steps, strict=True)):
            if near:
                yield index, near
            if far and place == 0:
                carry = self._transition(index - direction, index)
            far = carry(far) if far and carry else None
            if far:
                yield index, Belief(far.mean, far.variance * (self._reach / (self._reach - place)))


def _sweep(observe: Observe, transition: Transition, frames: range) -> _Sweep:
    steps: list[tuple[Carry | None, Belief | None]] = [(None, None)]
    belief = observe(frames[0])
    for before, index in pairwise(frames):
        carry = transition(before, index)
        predicted = carry(belief) if carry else None
        belief = combined(observe(index), predicted) if predicted else observe(index)
        steps.append((carry, predicted))
    return _Sweep(steps, belief)
