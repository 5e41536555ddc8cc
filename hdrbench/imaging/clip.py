"""The one container for pictures: frames that are read when asked for."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, cast

import numpy as np

from hdrbench.core.encoding import DEFAULT_CURVE, DEFAULT_FPS, Curve
from hdrbench.core.errors import InputError
from hdrbench.imaging.colour import linearise

KEPT_PIXELS = 16 * 1920 * 1080  # 400 MB of HDR


@dataclass(frozen=True)
class Timing:
    """When each frame of a video is shown."""

    tick: Fraction  # in seconds
    stamps: Sequence[int]  # in ticks: each frame's start, and then the end of the last


@dataclass(frozen=True)
class Clip:
    """A still, a video or a grid of views. Frames are height × width × RGB arrays.

    An SDR clip has a `curve` and gives uint8 codes. An HDR clip has none and gives float32 linear
    Rec.709, in cd/m² if it is `absolute`.
    """

    name: str
    length: int
    height: int
    width: int
    read: Callable[[int], np.ndarray]
    curve: Curve | None = None
    absolute: bool = False
    fps: float = DEFAULT_FPS
    notes: tuple[str, ...] = ()  # what a reader had to assume, for the user to see
    timing: Timing | None = None  # of a video file; other frames come evenly at `fps`
    grid: tuple[int, int] | None = (
        None  # rows and columns, if the frames are a camera array's views, row by row
    )
    # For each view: how far a point lies to the left in the next view of its row, and higher in that below.
    disparity: Callable[[int], np.ndarray] | None = None
    # For each frame of a reference: a height × width mask of the pixels to score. By default, all of them.
    region: Callable[[int], np.ndarray] | None = None
    # For each frame of SDR with more bits or colours than its codes hold: linear Rec.709 with white at 1.
    exact: Callable[[int], np.ndarray] | None = None

    @classmethod
    def of(cls, frames: Sequence[np.ndarray] | np.ndarray, name: str = "array", **fields: Any) -> "Clip":
        """A clip of frames that are already in memory. uint8 frames are SDR, by default with gamma 2.2."""
        if frames[0].dtype == np.uint8:
            fields.setdefault("curve", DEFAULT_CURVE)
        height, width = frames[0].shape[:2]
        return cls(name, len(frames), height, width, frames.__getitem__, **fields)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> np.ndarray:
        return self.read(range(self.length)[index])

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.read, range(self.length))

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.length, self.height, self.width

    @property
    def times(self) -> np.ndarray:
        """When each frame starts, in seconds."""
        if self.timing is None:
            return np.arange(self.length) / self.fps
        return np.array(self.timing.stamps[: self.length]) * float(self.timing.tick)

    def map(self, function: Callable[[np.ndarray], np.ndarray], **changes: Any) -> "Clip":
        """Apply `function` to each frame as it is read; `changes` say what that does to the fields."""
        return replace(self, read=lambda index: function(self.read(index)), **{"exact": None, **changes})

    def head(self, count: int | None) -> "Clip":
        """The first frames of a video. A grid has only one moment, and stays whole."""
        return self if self.grid else replace(self, length=min(self.length, count or self.length))

    def as_grid(self, grid: tuple[int, int]) -> "Clip":
        if math.prod(grid) != self.length:
            raise InputError(
                f"{self.name}: has {self.length} view(s), where a {grid[0]}×{grid[1]} grid is stated"
            )
        return replace(self, grid=grid, timing=None)

    def remembering(self, indices: Collection[int] = ()) -> "Clip":
        """Keep the latest frame, and these if there is room, for several readers that change nothing."""
        kept = indices if len(indices) * self.height * self.width <= KEPT_PIXELS else ()
        once, latest = cache(self.read), lru_cache(maxsize=1)(self.read)
        return replace(self, read=lambda index: (once if index in kept else latest)(index))

    def reading_ahead(self) -> "Clip":
        """Read each frame's successor in another thread, so that a GPU need not wait for the decoder."""
        pool = ThreadPoolExecutor(1)
        started = lru_cache(maxsize=4)(lambda index: pool.submit(self.read, index))

        def read(index: int) -> np.ndarray:
            frame = started(index)
            started(min(index + 1, self.length - 1))
            return frame.result()

        return replace(self, read=read)

    def light(self, index: int) -> np.ndarray:
        """One frame of an SDR clip as linear light with white at 1, with all of its bits and colours."""
        return self.exact(index) if self.exact else linearise(self[index], self.sdr_curve)

    def linearised(self) -> "Clip":
        """An SDR clip as linear light, with white at 1."""
        curve = self.sdr_curve
        return self.map(lambda codes: linearise(codes, curve), curve=None)

    @property
    def sdr_curve(self) -> Curve:
        return cast(Curve, self.require_sdr().curve)

    def require_sdr(self) -> "Clip":
        if self.curve is None:
            raise InputError(f"{self.name}: holds HDR, where an 8-bit SDR input is needed")
        return self

    def require_shape_of(self, other: "Clip") -> "Clip":
        if self.shape != other.shape:
            sizes = (f"{c.name} has {len(c)} frame(s) of {c.width}×{c.height}" for c in (self, other))
            raise InputError(f"size or length differs: {'; '.join(sizes)}")
        return self

    def require_hdr(self) -> "Clip":
        if self.curve is not None:
            raise InputError(f"{self.name}: holds SDR, where HDR is needed (EXR, Radiance, PQ or HLG)")
        return self
