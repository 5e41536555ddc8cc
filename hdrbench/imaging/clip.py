"""The one container for pictures: frames that are read when asked for."""

import math
import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache
from io import BytesIO
from typing import Any, cast

import cloudpickle
import numpy as np

from hdrbench.core.encoding import DEFAULT_CURVE, DEFAULT_FPS, Curve
from hdrbench.core.errors import InputError
from hdrbench.imaging.colour import SDR_WHITE, linearise, to_codes

KEPT_PIXELS = 16 * 1920 * 1080  # 400 MB of HDR
NOTEBOOK_SIDE = 640  # pixels

Reader = Callable[[int], np.ndarray]
READERS = ("read", "disparity", "region", "exact")  # the fields of a clip that are readers


@dataclass(frozen=True)
class Timing:
    """When each frame of a video is shown.

    Attributes:
        tick: The unit of the stamps, in seconds.
        stamps: Each frame's start, and then the end of the last.
    """

    tick: Fraction
    stamps: Sequence[int]


@dataclass(frozen=True, repr=False)
class Clip:
    """A still, a video or a grid of views. Frames are height × width × RGB arrays, read when asked for.

    An SDR clip has a `curve` and gives uint8 Rec.709 codes. An HDR clip has none and gives float32 linear
    Rec.709, in which a colour outside that gamut has a negative channel. A clip can be indexed, iterated
    and pickled, and a notebook shows its first frame.

    Attributes:
        name: Its file or folder, or another name for messages.
        length: The number of frames or views.
        height: The rows of each frame.
        width: The columns of each frame.
        read: Gives the frame with an index from 0.
        curve: The curve of an SDR clip's codes.
        absolute: Whether an HDR clip is in cd/m².
        fps: Frames per second, on average.
        notes: What a reader had to assume, for the user to see.
        timing: The timestamps of a video file. Other frames come evenly at `fps`.
        grid: Rows and columns, if the frames are a camera array's views, row by row.
        disparity: For each view, how far a point lies to the left in the next view of its row, and
            higher in the view below.
        region: For each frame of a reference, a height × width mask of the pixels to score. By default,
            all of them are scored.
        exact: For each frame of SDR with more bits or colours than its codes hold, what `light` gives.

    Example:
        >>> clip = Clip.of(np.full((2, 4, 6, 3), 255, np.uint8), "white")
        >>> clip
        <Clip 'white': 2 frames of 6×4 at 30 fps, SDR (gamma2.2)>
        >>> clip.linearised()[-1][0, 0].tolist()
        [1.0, 1.0, 1.0]
    """

    name: str
    length: int
    height: int
    width: int
    read: Reader
    curve: Curve | None = None
    absolute: bool = False
    fps: float = DEFAULT_FPS
    notes: tuple[str, ...] = ()
    timing: Timing | None = None
    grid: tuple[int, int] | None = None
    disparity: Reader | None = None
    region: Reader | None = None
    exact: Reader | None = None

    @classmethod
    def of(cls, frames: Sequence[np.ndarray] | np.ndarray, name: str = "array", **fields: Any) -> Clip:
        """Make a clip of frames that are already in memory.

        Args:
            frames: Height × width × RGB arrays. uint8 frames are SDR, by default with gamma 2.2.
            name: A name for messages.
            **fields: Any other attributes, such as `fps` or `absolute`.

        Returns:
            A clip that gives these very arrays.
        """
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

    def __repr__(self) -> str:
        size = f"{self.width}×{self.height}"
        if self.grid:
            content = f"{self.grid[0]}×{self.grid[1]} views of {size}"
        elif self.length == 1:
            content = f"a still of {size}"
        else:
            content = f"{self.length} frames of {size} at {self.fps:.4g} fps"
        if self.curve:
            return f"<Clip {self.name!r}: {content}, SDR ({self.curve})>"
        return f"<Clip {self.name!r}: {content}, HDR ({'cd/m²' if self.absolute else 'relative'})>"

    def _repr_png_(self) -> bytes:
        """For notebooks: the first frame, with HDR clipped at 203 cd/m², or at 1 if it is relative."""
        from PIL import Image

        codes = self[0]
        if self.curve is None:
            light = np.nan_to_num(codes / (SDR_WHITE if self.absolute else 1))
            codes = to_codes(light.clip(0, 1), "srgb")
        picture, stored = Image.fromarray(codes), BytesIO()
        picture.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
        picture.save(stored, "PNG")
        return stored.getvalue()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        return state | {name: _pickled(state[name], self.length) for name in READERS if state[name]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {name: pickle.loads(state[name]) for name in READERS if state[name]})

    @property
    def shape(self) -> tuple[int, int, int]:
        """Its length, height and width."""
        return self.length, self.height, self.width

    @property
    def times(self) -> np.ndarray:
        """When each frame starts, in seconds."""
        if self.timing is None:
            return np.arange(self.length) / self.fps
        return np.array(self.timing.stamps[: self.length]) * float(self.timing.tick)

    @property
    def sdr_curve(self) -> Curve:
        """The curve of a clip that must be SDR."""
        return cast(Curve, self.require_sdr().curve)

    def map(self, function: Callable[[np.ndarray], np.ndarray], **changes: Any) -> Clip:
        """Apply a function to each frame as it is read.

        Args:
            function: From one frame to another.
            **changes: The attributes that this changes, such as `curve` or `width`. `exact` is dropped
                unless a new one is given.

        Returns:
            The new clip.
        """
        changes.setdefault("exact", None)
        return replace(self, read=lambda index: function(self.read(index)), **changes)

    def head(self, count: int | None) -> Clip:
        """Keep the first frames of a video. A grid has only one moment, and stays whole.

        Args:
            count: The most frames to keep, or None for all.

        Returns:
            The shortened clip.
        """
        return self if self.grid else replace(self, length=min(self.length, count or self.length))

    def starting_at(self, start: int) -> Clip:
        """Leave out the first frames of a video. The others keep their timestamps, if they have any.

        Args:
            start: The index of the first frame to keep.

        Returns:
            The rest of the clip.
        """

        def shifted(reader: Reader) -> Reader:
            return lambda index: reader(start + index)

        readers: dict[str, Any] = {name: shifted(read) for name in READERS if (read := getattr(self, name))}
        timing = Timing(self.timing.tick, self.timing.stamps[start:]) if self.timing else None
        return replace(self, length=self.length - start, timing=timing, **readers)

    def as_grid(self, grid: tuple[int, int]) -> Clip:
        """Take the frames as the views of a camera array.

        Args:
            grid: Its rows and columns, which must account for every frame.

        Returns:
            The clip as a grid.
        """
        if math.prod(grid) != self.length:
            raise InputError(
                f"{self.name}: has {self.length} view(s), where a {grid[0]}×{grid[1]} grid is stated"
            )
        return replace(self, grid=grid, timing=None)

    def remembering(self, indices: Collection[int] = ()) -> Clip:
        """Keep frames in memory, for several readers that do not change them.

        Args:
            indices: Frames to keep for good, if they fit into 400 MB. The latest other one is kept too.

        Returns:
            A clip that gives the same array when a kept frame is read again.
        """
        kept = indices if len(indices) * self.height * self.width <= KEPT_PIXELS else ()
        return replace(self, read=_Remembered(self.read, kept))

    def reading_ahead(self) -> Clip:
        """Read each frame's successor in another thread, so that its user need not wait for the decoder."""
        return replace(self, read=_ReadAhead(self.read, self.length))

    def light(self, index: int) -> np.ndarray:
        """Read a frame of an SDR clip as light, with all of its bits and colours.

        Args:
            index: The frame's index.

        Returns:
            Float32 linear Rec.709 with white at 1, negative outside that gamut.
        """
        if self.exact:
            return self.exact(range(self.length)[index])
        return linearise(self[index], self.sdr_curve)

    def linearised(self) -> Clip:
        """Give an SDR clip's 8-bit codes as linear light, with white at 1."""
        curve = self.sdr_curve
        return self.map(lambda codes: linearise(codes, curve), curve=None)

    def require_sdr(self) -> Clip:
        """Give this clip, or refuse it if it is HDR."""
        if self.curve is None:
            raise InputError(f"{self.name}: holds HDR, where an SDR input is needed")
        return self

    def require_hdr(self) -> Clip:
        """Give this clip, or refuse it if it is SDR."""
        if self.curve is not None:
            raise InputError(f"{self.name}: holds SDR, where HDR is needed (EXR, Radiance, PQ or HLG)")
        return self

    def require_shape_of(self, other: Clip) -> Clip:
        """Refuse this clip if its size or length differs from another's.

        Args:
            other: The clip to match.

        Returns:
            This clip.
        """
        if self.shape != other.shape:
            sizes = (f"{c.name} has {len(c)} frame(s) of {c.width}×{c.height}" for c in (self, other))
            raise InputError(f"size or length differs: {'; '.join(sizes)}")
        return self


def _pickled(reader: Reader, length: int) -> bytes:
    """The reader itself, or its frames if it holds something that cannot leave the process, like a lock."""
    try:
        return cloudpickle.dumps(reader)
    except pickle.PicklingError, TypeError, AttributeError:
        return pickle.dumps([np.array(reader(index)) for index in range(length)].__getitem__)


class _Remembered:
    def __init__(self, read: Reader, kept: Collection[int]) -> None:
        self.read, self.kept = read, kept
        self.once, self.latest = cache(read), lru_cache(maxsize=1)(read)

    def __call__(self, index: int) -> np.ndarray:
        return self.once(index) if index in self.kept else self.latest(index)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remembered, (self.read, self.kept)


class _ReadAhead:
    def __init__(self, read: Reader, length: int) -> None:
        self.read, self.length = read, length
        pool = ThreadPoolExecutor(1)
        self.started = lru_cache(maxsize=4)(lambda index: pool.submit(read, index))

    def __call__(self, index: int) -> np.ndarray:
        frame = self.started(index)
        self.started(min(index + 1, self.length - 1))
        return frame.result()

    def __reduce__(self) -> tuple[Any, ...]:
        return _ReadAhead, (self.read, self.length)
