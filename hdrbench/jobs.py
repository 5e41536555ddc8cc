"""The three kinds of job. Each reads files and the store, and writes to the store."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from hdrbench.camera import capture, clipped, exposed, meter
from hdrbench.clip import Clip
from hdrbench.datasets.opening import open_scene
from hdrbench.display import Probes
from hdrbench.evaluation import Score, Shown, evaluate
from hdrbench.framing import Mended, frame_scene
from hdrbench.methods import Job
from hdrbench.metrics import Metric
from hdrbench.plan import Take, Trial
from hdrbench.progress import Reporter
from hdrbench.store import Store, new_folder, read_record, seal, write_json
from hdrbench.stored_clips import describe, open_arrays, open_prediction, write_array, write_prediction
from hdrbench.tensors import threads

NO_REFERENCE = "an SDR input with no reference, taken as it is and shown with its white at 203 cd/m²"


class BadOutput(Exception):
    """A method gave something other than the HDR frames of its input."""


@dataclass(frozen=True)
class Worker:
    store: Store
    device: str
    reporter: Reporter
    scratch: Path  # for unfinished frames; the run removes it even if the worker is killed


def render(take: Take, worker: Worker) -> None:
    """Store a scene's SDR input, and its exposures if it has a reference."""
    source, camera, mended = open_scene(take.scene), take.protocol.camera, Mended()
    record: dict[str, Any] = {"whites": None}
    started = time.perf_counter()
    # One thread: a sum split another way could round a code the other way.
    with threads(1), new_folder(worker.store.input(take.key), worker.scratch) as folder:

        def recorded(scene: Clip) -> Iterator[np.ndarray]:
            record["whites"] = []
            for index, (frame, white) in enumerate(meter(scene, camera)):
                record["whites"].append(white)
                if not take.scene.files:  # rendering it again would cost more than keeping it
                    write_array(folder, "scene", index, frame)
                yield capture(frame, white, camera)

        if source.curve:
            frames: Iterable[np.ndarray] = source
            record["sdr"] = describe(source)
        else:
            scene = frame_scene(source, camera.square, mended)
            frames = recorded(scene)
            record |= {"scene": describe(scene), "sdr": describe(scene) | {"curve": camera.curve}}
        shares = []
        for index, codes in enumerate(frames):
            write_array(folder, "sdr", index, codes)
            shares.append(np.count_nonzero(clipped(codes)) * 3 / codes.size)
            worker.reporter.progress((index + 1) / len(source))
        record["notes"] = [*source.notes, *([NO_REFERENCE] if source.curve else mended.notes())]
        seal(folder, record | {"clipped": float(np.mean(shares)), "seconds": time.perf_counter() - started})


def predict(trial: Trial, worker: Worker) -> None:
    """Run a method on a stored input, and store its output."""
    store, reporter = worker.store, worker.reporter
    sdr = open_arrays(store.input(trial.take.key), "sdr")
    prepared = 0.0

    def preparing(share: float) -> None:
        nonlocal prepared
        prepared = 0.8 * share
        reporter.progress(prepared)

    def say(message: str) -> None:
        reporter.say(f"{trial}: {message}")

    job = Job(trial.seed, worker.device, store.checkpoints(trial.key), preparing, say)
    reference = _reference(trial.take, store) if trial.method.card.sees_reference else None
    with torch.random.fork_rng(devices=[]), new_folder(store.prediction(trial.key), worker.scratch) as folder:
        torch.manual_seed(trial.seed)
        expand = trial.method.load()
        started = time.perf_counter()
        output = expand(sdr, job=job, reference=reference)
        seconds = {"prepare": time.perf_counter() - started, "expand": 0.0}
        started = time.perf_counter()
        for index, frame in enumerate(_checked(output, sdr)):
            seconds["expand"] += time.perf_counter() - started
            write_prediction(folder, sdr, index, frame)
            reporter.progress(prepared + (1 - prepared) * (index + 1) / len(sdr))
            started = time.perf_counter()
        seal(folder, {"seconds": seconds, "device": worker.device, "threads": torch.get_num_threads()})
    shutil.rmtree(store.checkpoints(trial.key), ignore_errors=True)


def score(wanted: Sequence[tuple[Trial, Sequence[Metric]]], worker: Worker) -> None:
    """Store the scores that the trials of one take lack."""
    store, take = worker.store, wanted[0][0].take
    display = take.protocol.display
    limits = display.black, display.peak
    sdr = open_arrays(store.input(take.key), "sdr").remembering()
    reference = _reference(take, store)
    probes = Probes(sdr, reference, display)
    outputs = {}
    for trial, metrics in wanted:
        if reference or not trial.method.card.sees_reference:
            if trial.method.card.stored:
                output = open_prediction(store.prediction(trial.key), sdr)
            else:
                output = trial.method.load()(sdr, job=Job(trial.seed, worker.device), reference=reference)
            outputs[trial.key] = Shown(output, probes.gain(output), limits), metrics
    shown = Shown(reference, probes.display_gain, limits) if reference else None
    del probes
    scores = evaluate(outputs, shown, sdr, worker.device, worker.reporter.progress)
    for trial, metrics in wanted:
        for metric in metrics:
            found = scores[trial.key][metric.name] if trial.key in scores else Score()
            write_json(store.score(trial.score_key(metric)), asdict(found))


def _reference(take: Take, store: Store) -> Clip | None:
    folder = store.input(take.key)
    whites = cast(dict[str, Any], read_record(folder))["whites"]
    if whites is None:
        return None
    if take.scene.files:
        scene = frame_scene(open_scene(take.scene), take.protocol.camera.square, Mended())
    else:
        scene = open_arrays(folder, "scene")
    return exposed(scene, whites).remembering()


def _checked(output: Iterable[Any], sdr: Clip) -> Iterator[np.ndarray]:
    count = 0
    for count, given in enumerate(output, 1):
        frame = np.asarray(given.detach().cpu() if isinstance(given, torch.Tensor) else given)
        if count > len(sdr):
            raise BadOutput(f"it gave more than the {len(sdr)} frames of its input")
        if frame.shape != (sdr.height, sdr.width, 3):
            raise BadOutput(f"frame {count - 1} has shape {frame.shape}, not {(sdr.height, sdr.width, 3)}")
        if frame.dtype.kind != "f":
            raise BadOutput(f"frame {count - 1} holds {frame.dtype}, not floating-point linear light")
        frame = frame.astype(np.float32, copy=False)
        if not np.isfinite(frame).all():
            raise BadOutput(f"frame {count - 1} has NaN or infinite values")
        yield frame
    if count < len(sdr):
        raise BadOutput(f"it gave {count} frames for the {len(sdr)} of its input")
