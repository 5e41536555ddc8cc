"""The job that records a scene's SDR input."""

import time
import zlib
from functools import partial

import numpy as np

from hdrbench.core.settings import digest
from hdrbench.core.store import NewFolder, Store, new_folder
from hdrbench.datasets.recording import Recording, open_reference
from hdrbench.engine.facts import InputFacts
from hdrbench.engine.plan import Take
from hdrbench.engine.worker import Worker, is_large
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import threads
from hdrbench.protocol.camera import clipped
from hdrbench.protocol.display import probe_indices
from hdrbench.results.clips import is_compressed
from hdrbench.results.stored_clips import Layout, Role, StoredScene, describe, write_frame

HASHED_STRIDE = 7  # every so many rows and columns of a reference go into its hash


def render(take: Take, worker: Worker) -> None:
    """Store a scene's SDR input, and the exposure of each frame.

    A large input stays only until it is scored, uncompressed. Beside it lie the frames of the reference that
    outputs are aligned on, which spares the decoder a third pass.

    Args:
        take: The scene under its protocol.
        worker: The job's surroundings.
    """
    recording, started = Recording(take.scene, take.protocol), time.perf_counter()
    store, is_costly = worker.store, take.scene.is_slow_to_open or is_compressed(recording)
    is_transient = is_large(recording.like) and not is_costly
    # One thread: a sum that is split another way could round a code the other way.
    with threads(1), new_folder(store.input(take.key), worker.scratch) as folder:
        writer = _SceneWriter(take, recording, folder, is_transient)
        for index, codes in enumerate(recording.frames(writer.add_scene)):
            writer.add_input(index, codes)
            worker.reporter.progress(index / len(recording.like))
        hashes = {"input_hash": writer.input_hash(), "reference_hash": writer.reference_hash()}
        # The same code makes the same frames, but for the rounding of another processor.
        earlier = InputFacts.read(store.facts(take.key))
        if earlier and earlier.causes == take.causes and not is_compressed(recording):
            hashes = earlier.model_dump(include=set(hashes))
        InputFacts(
            causes=dict(take.causes),
            sdr=describe(recording.like),
            whites=recording.whites or None,
            notes=recording.notes,
            clipped=float(np.mean(writer.clipped_shares)),
            seconds=time.perf_counter() - started,
            checksum=writer.seal(),
            is_transient=is_transient,
            **hashes,
        ).write(store.facts(take.key))


def stored_clips(take: Take, store: Store, with_reference: bool = True) -> tuple[Clip, Clip | None]:
    """Open what `render` stored.

    Args:
        take: The scene under its protocol.
        store: The run's store.
        with_reference: Whether the reference is wanted.

    Returns:
        The input, and the reference if it is wanted and there is one.
    """
    stored = StoredScene.open(store.input(take.key))
    source = partial(open_reference, take.scene, take.protocol)
    return stored.sdr, stored.reference(source) if with_reference else None


class _SceneWriter:
    """Stores a scene's frames as they are recorded, and hashes them."""

    def __init__(self, take: Take, recording: Recording, folder: NewFolder, is_transient: bool) -> None:
        self.clipped_shares: list[float] = []
        self._recording, self._folder = recording, folder
        self._layout = Layout.RAW if is_transient else Layout.PACKED
        self._source_is_stored = take.scene.is_slow_to_open
        self._probes = probe_indices(len(recording.like), take.protocol.display) if is_transient else []
        self._input_checksums: list[int] = []
        self._reference_checksum = 0

    def add_scene(self, index: int, frame: np.ndarray, white: float) -> None:
        sample = np.ascontiguousarray(frame[::HASHED_STRIDE, ::HASHED_STRIDE])
        self._reference_checksum = zlib.crc32(sample.data, self._reference_checksum)
        if self._source_is_stored or index in self._probes:
            write_frame(self._folder, self._layout, Role.SCENE, index, frame)
        if self._source_is_stored and (disparity := self._recording.source.disparity):
            write_frame(self._folder, self._layout, Role.DISPARITY, index, disparity(index))

    def add_input(self, index: int, codes: np.ndarray) -> None:
        self._input_checksums.append(write_frame(self._folder, self._layout, Role.SDR, index, codes))
        self.clipped_shares.append(np.count_nonzero(clipped(codes)) / codes[..., 0].size)

    def input_hash(self) -> str:
        like = self._recording.like
        return digest(self._input_checksums, like.shape, like.curve, like.fps, like.grid)

    def reference_hash(self) -> str:
        return digest(self._reference_checksum, self._recording.whites)

    def seal(self) -> int:
        recording = self._recording
        record = {
            "layout": self._layout,
            "source_is_stored": self._source_is_stored,
            "whites": recording.whites or None,
            Role.SDR: describe(recording.like),
            Role.SCENE: recording.scene and describe(recording.scene),
        }
        return self._folder.seal({str(key): value for key, value in record.items()})
