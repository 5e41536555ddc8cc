"""`render`: the SDR inputs of a clip or a dataset, as files for methods that run elsewhere."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.destination import Destination
from hdrbench.core.encoding import Declared, Gamut, Transfer
from hdrbench.core.errors import InputError
from hdrbench.core.files import EXPOSURES, clip_files, frame_names, is_clip
from hdrbench.core.progress import bar, say
from hdrbench.core.settings import Names, Settings, listed
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.datasets.recording import Recording
from hdrbench.imaging.tensors import in_threads, threads
from hdrbench.io import write_exr, write_png
from hdrbench.protocol.definitions import Protocol, find_protocol
from hdrbench.results.folder import as_csv


class _Options(Settings):
    frames: PositiveInt | None


def render(
    hdr: str | PathLike[str],
    out: str | PathLike[str],
    *,
    references: str | PathLike[str] | None = None,
    as_dataset: bool = False,
    root: str | PathLike[str] | None = None,
    protocol: str | None = None,
    frames: int | None = None,
    scenes: Names = (),
    overrides: Mapping[str, Any] | None = None,
    transfer: Transfer | None = None,
    primaries: Gamut | None = None,
    fps: float | None = None,
    view: str | None = None,
    grid: str | tuple[int, int] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write the SDR inputs that `run` would give a method, as `hdrbench render` does.

    Args:
        hdr: An HDR clip, or a dataset's name, card or folder.
        out: The folder for the PNG files and exposures.csv.
        references: A folder for the exposed references as EXR, with the input's white at 1.
        as_dataset: Whether a folder's numbered pictures are separate stills, and not one video.
        root: Where a named dataset lies, by default in $HDRBENCH_DATA.
        protocol: The protocol's name, by default the dataset's own.
        frames: The most frames to take from each clip.
        scenes: Names or shell patterns of the scenes to take, by default all.
        overrides: Parameters of the camera, such as `{"camera.h264_crf": 28}`.
        transfer: The files' transfer function, which overrides their tags.
        primaries: The files' primaries, which override their tags.
        fps: The frame rate of folders of frames, by default 30.
        view: The part, view or layer of EXR files.
        grid: Rows and columns, if a folder holds the views of a camera array.
        overwrite: Whether an earlier output may be replaced.

    Returns:
        The rows of exposures.csv: each frame's scene, number, file, time in seconds and exposure.

    Raises:
        InputError: If an option, an input or a folder is unusable. Nothing is written then.

    Example:
        >>> render("demo", "inputs", scenes="stage", frames=1).file.tolist()
        ['stage/000000.png']
    """
    _Options.parse({"frames": frames}, "render")
    declared = Declared.parse(
        {"transfer": transfer, "primaries": primaries, "fps": fps, "view": view, "grid": grid}, "render"
    )
    spec, patterns = fspath(hdr), listed(scenes)
    names_a_dataset = as_dataset or root or patterns or spec in DatasetCard.built_in()
    one_clip = not names_a_dataset and is_clip(Path(spec), bool(grid))
    if one_clip:
        dataset = _single_clip(Path(spec).expanduser().resolve(), declared, frames)
    else:
        dataset = find_dataset(spec, Path(root) if root else None, patterns, frames, declared)
        require_scenes([dataset], patterns)
    chosen = find_protocol(protocol or dataset.card.own_protocol).changed(overrides or {})
    dataset = dataset.under(chosen)
    folders = [Destination.claim(Path(out), True, dataset.roots, overwrite)]
    if references:
        folders.append(
            Destination.claim(Path(references), True, [*dataset.roots, folders[0].path], overwrite)
        )

    table = _write(dataset, chosen, folders, one_clip)
    for note in dataset.notes:
        say(note)
    what = "one clip" if one_clip else f"{len(dataset.scenes)} scene(s)"
    say(f"{out}: {len(table)} frame(s) of {what}, protocol {chosen.name} ({chosen.hash}).")
    return table


def _write(dataset: Dataset, protocol: Protocol, folders: list[Destination], one_clip: bool) -> pd.DataFrame:
    """Fill the folder of inputs, and that of references if there is one."""
    # Every header is checked before the first frame is written.
    first = Recording(dataset.scenes[0], protocol)
    length = len(first.like) + sum(len(Recording(scene, protocol).like) for scene in dataset.scenes[1:])
    if one_clip:
        first.source.require_hdr()

    stated = protocol.model_dump() | {"hash": protocol.hash, "task": protocol.task}
    record: dict[str, Any] = {"protocol": stated, "scenes": {}}
    rows: list[tuple[str, int, str, float, float]] = []
    with ExitStack() as stack, threads(1), bar("Rendering inputs", length) as advance_to:
        targets = [stack.enter_context(folder.folder(record)) for folder in folders]

        def writes() -> Iterator[Callable[[], None]]:
            for index, scene in enumerate(dataset.scenes):
                recording = Recording(scene, protocol) if index else first
                export = _Export(scene, recording, one_clip)
                yield from export.writes(lambda done: advance_to(len(rows) + done), *targets)
                rows.extend(export.rows())
                like, notes = recording.like, recording.notes
                record["scenes"][scene.name] = {"curve": like.curve, "fps": like.fps, "notes": notes}
                for note in notes:
                    say(f"{scene.name}: {note}.")

        list(in_threads(lambda write: write(), writes()))
        table = pd.DataFrame(rows, columns=["scene", "frame", "file", "time", "exposure"])
        (targets[0] / EXPOSURES).write_text(as_csv(table, ["scene", "file"]), "utf-8", newline="")
    return table


def _single_clip(path: Path, declared: Declared, frames: int | None) -> Dataset:
    name, card = path.name if path.is_dir() else path.stem, DatasetCard(**declared.model_dump())
    try:
        files = clip_files(path, bool(card.grid))
    except InputError as error:
        advice = "\nIf these are separate stills, give --as-dataset." if path.is_dir() else ""
        raise InputError(f"{error}{advice}") from None
    scene = Scene(name, name, card, tuple(files if card.grid else files[:frames]), frames)
    note = f"The frames of {name} are taken as one video; --as-dataset takes them as stills, as `run` does."
    is_video = len(files) > 1 and not card.grid
    return Dataset(name, card, path, (scene,), (note,) if is_video else ())


@dataclass(frozen=True)
class _Export:
    """The files of one scene."""

    scene: Scene
    recording: Recording
    alone: bool

    @property
    def stems(self) -> list[str]:
        """A still is named after its scene, and frames go into a folder of that name."""
        names = frame_names(self.scene.files, len(self.recording.like))
        if self.scene.is_still:
            return [self.scene.name]
        return names if self.alone else [f"{self.scene.name}/{name}" for name in names]

    def writes(
        self, progress: Callable[[int], None], inputs: Path, references: Path | None = None
    ) -> Iterator[Callable[[], None]]:
        """A task for each file. A codec can hold inputs back, so references wait in a queue until then."""
        stems, curve = self.stems, self.recording.like.sdr_curve
        exposed: deque[Callable[[], None]] = deque()

        def on_exposure(index: int, frame: np.ndarray, white: float) -> None:
            if references:
                exposed.append(
                    partial(write_exr, _path_in(references, stems[index], "exr"), frame / np.float32(white))
                )

        for index, codes in enumerate(self.recording.frames(on_exposure)):
            while exposed:
                yield exposed.popleft()
            yield partial(write_png, _path_in(inputs, stems[index], "png"), codes, curve)
            progress(index + 1)

    def rows(self) -> Iterator[tuple[str, int, str, float, float]]:
        whites, times = self.recording.whites, self.recording.like.times
        for index, stem in enumerate(self.stems):
            yield self.scene.name, index, f"{stem}.png", times[index], 1 / whites[index] if whites else np.nan


def _path_in(folder: Path, stem: str, suffix: str) -> Path:
    path = folder / f"{stem}.{suffix}"
    path.parent.mkdir(exist_ok=True)
    return path
