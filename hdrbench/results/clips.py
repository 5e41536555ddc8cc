"""The clips of a finished run: its inputs, references and outputs, whether stored or made again."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hdrbench.catalog.method_card import MethodCard
from hdrbench.core.atomic import read_checked
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job, Task
from hdrbench.core.plugins import module_of
from hdrbench.core.store import Store, read_record
from hdrbench.datasets.opening import open_outputs
from hdrbench.datasets.recording import Recording, open_reference
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, threads
from hdrbench.methods.method import Method
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.camera import capture, exposed
from hdrbench.results.origins import SceneOrigin
from hdrbench.results.record import JobRecord, MethodRecord, Showing
from hdrbench.results.stored_clips import MISSING, StoredScene, checksum_of_files, open_prediction

CONTROLS = "hdrbench.methods.controls"  # the only code that a stored record may name and have run
CONTROL_KEYS = {"entry", "parameters", "sees_reference", "anchored", "mosaic", "transfer", "primaries"}


@dataclass(frozen=True)
class SceneClips:
    """The clips of one scene.

    Attributes:
        store: The store of the run that rendered it.
        key: The scene's key there.
    """

    store: Store
    key: str

    @cached_property
    def sdr(self) -> Clip:
        """The input. A large one is not stored, and its frames are captured again as they are read."""
        if self._stored:
            return self._stored.sdr
        recording = Recording(self._origin.scene, self._origin.protocol)
        scene, camera, whites = recording.scene, recording.protocol.camera, self._whites
        if recording.given:
            return replace(recording.given, exact=None)
        if is_compressed(recording) or not (scene and camera and whites):
            raise InputError(f"{self.store.input(self.key)}: {MISSING}")

        def read(index: int) -> np.ndarray:
            with threads(1):  # as when it was first captured
                return capture(scene[index], whites[index], camera, index)

        return replace(recording.like, read=read, absolute=False, region=None, disparity=None)

    @cached_property
    def reference(self) -> Clip:
        """The reference, with the input's white at 1."""
        if self._stored:
            found = self._stored.reference(self._source)
        else:
            found = exposed(self._source(), self._whites) if self._whites else None
        if found is None:
            raise InputError(f"{self.sdr.name}: is an SDR input, which has no reference")
        return found

    def output(self, job: JobRecord, method: MethodRecord, task: Task, store: Store) -> Clip:
        """Open a method's output, without running any code of the user's.

        Args:
            job: The method's job on this scene.
            method: The method.
            task: What the protocol asked of it.
            store: The store of the job's own run.

        Returns:
            The output, on the method's own scale.
        """
        if job.failure:
            raise InputError(f"{job.method} failed on {job.scene}: {job.failure}")
        if job.prediction:
            return open_prediction(store.prediction(job.prediction), self.sdr, job.checksum)
        if method.outputs and job.key:
            return self._made_elsewhere(job, method, store)
        if module_of(method.entry) != CONTROLS or method.stored or method.from_leaderboard:
            raise InputError(
                f"the output of {job.method} on {job.scene} was not kept. Repeat the run with --force, and "
                "without --no-keep-predictions."
            )
        card = MethodCard.parse(method.model_dump(include=CONTROL_KEYS), f"method {job.method}")
        reference = self.reference if card.sees_reference else None
        return Method(job.method, card).load()(self.sdr, job=Job(task=task), reference=reference)

    def _made_elsewhere(self, job: JobRecord, method: MethodRecord, store: Store) -> Clip:
        facts = read_checked(store.facts(str(job.key))) or {}
        files = [Path(file) for file in facts.get("files", ())]
        if not files or checksum_of_files(store.hashes(files).values()) != job.checksum:
            raise InputError(f"{method.outputs}: may have changed since it was scored. Repeat the run.")
        declared = Declared.parse(method.parameters, f"method {job.method}")
        return open_outputs(files, job.method, declared, len(self.sdr))

    @cached_property
    def _stored(self) -> StoredScene | None:
        folder = self.store.input(self.key)
        record = read_record(folder)
        return StoredScene(folder, record) if record else None

    @cached_property
    def _origin(self) -> SceneOrigin:
        return SceneOrigin.load(self.store, self.key)

    @cached_property
    def _whites(self) -> list[float] | None:
        facts = read_checked(self.store.facts(self.key))
        if facts is None or "whites" not in facts:
            raise InputError(f"{self.store.input(self.key)}: {MISSING}")
        return facts["whites"]

    def _source(self) -> Clip:
        return open_reference(self._origin.scene, self._origin.protocol)


def is_compressed(recording: Recording) -> bool:
    """Tell whether a scene's input went through a codec, so that a frame cannot be captured again alone.

    Args:
        recording: The scene in front of its camera.

    Returns:
        True for a camera that writes H.264 or JPEG.
    """
    camera = recording.protocol.camera
    return recording.look is not None or (camera is not None and camera.h264_crf is not None)


def on_display(clip: Clip, showing: Showing) -> Clip:
    """Give a clip as the metrics saw it.

    Args:
        clip: A reference or an output.
        showing: How it was shown.

    Returns:
        The clip in cd/m².
    """
    limits = showing.limits or (0.0, math.inf)

    def show(frame: np.ndarray) -> np.ndarray:
        picture = Picture(as_tensor(frame), showing.gain, limits, wide_gamut=showing.limits is None)
        return picture.shown(picture.frame).contiguous().numpy()

    return clip.map(show, absolute=True)
