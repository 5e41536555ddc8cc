"""Letting several threads work on consecutive frames, while each step still sees the frames in order."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from threading import Condition


class Relay:
    """Keeps each frame one step behind the frame before it.

    Frames are numbered from 0, and must be started in order. All of them must take their steps in the same
    order, although a frame may leave steps out.

    Example:
        >>> from concurrent.futures import ThreadPoolExecutor
        >>> relay, seen = Relay(), []
        >>> def work(index):
        ...     with relay.frame(index), relay.turn("append", index):
        ...         seen.append(index)
        >>> with ThreadPoolExecutor(3) as pool:
        ...     _ = list(pool.map(work, range(5)))
        >>> seen
        [0, 1, 2, 3, 4]
    """

    def __init__(self) -> None:
        self._changed = Condition()
        self._oldest = 0  # every earlier frame is finished
        self._finished: set[int] = set()
        self._steps_taken: dict[int, set[Hashable]] = defaultdict(set)

    @contextmanager
    def frame(self, index: int) -> Iterator[None]:
        """Enclose all the steps of one frame. Once it ends, even by an error, no frame waits for it.

        Args:
            index: The frame's number.
        """
        try:
            yield
        finally:
            with self._changed:
                self._finished.add(index)
                while self._oldest in self._finished:
                    self._finished.remove(self._oldest)
                    self._steps_taken.pop(self._oldest, None)
                    self._oldest += 1
                self._changed.notify_all()

    @contextmanager
    def turn(self, step: Hashable, index: int) -> Iterator[None]:
        """Enclose one step of a frame, which begins when all earlier frames are past that step.

        Args:
            step: Any value that names the step.
            index: The frame's number.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._is_next(step, index))
        try:
            yield
        finally:
            with self._changed:
                self._steps_taken[index].add(step)
                self._changed.notify_all()

    def _is_next(self, step: Hashable, index: int) -> bool:
        return all(
            earlier in self._finished or step in self._steps_taken[earlier]
            for earlier in range(self._oldest, index)
        )
