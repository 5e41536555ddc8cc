"""The kinds of job. Each reads files and the store, and writes to the store."""

import gc
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from hdrbench.core.atomic import write_checked
from hdrbench.core.encoding import Declared
from hdrbench.core.errors import BadOutput
from hdrbench.core.job import Job
from hdrbench.core.progress import Reporter
from hdrbench.core.store import Store, new_folder, read_record, seal
from hdrbench.datasets.opening import open_outputs, open_scene
from hdrbench.datasets.recording import Recording
from hdrbench.engine.plan import Fit, Take, Trial
from hdrbench.engine.previews import Previews
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import threads
from hdrbench.methods.outputs import checked
from hdrbench.metrics import Metric
from hdrbench.metrics.evaluation import Score, evaluate
from hdrbench.protocol.camera import clipped, exposed
from hdrbench.protocol.display import Probes, Shown, probe_indices
from hdrbench.protocol.framing import Mended, frame_scene
from hdrbench.results.previews import is_readable
from hdrbench.results.stored_clips import (
    describe,
    open_arrays,
    open_prediction,
    read_array,
    write_array,
    write_prediction,
)
from hdrbench.training import trained_file

FITTED = "weights.safetensors"
DIMMEST_WHITE = 10  # cd/m²; an output that shows the input's white below this is in other units


@dataclass(frozen=True)
class Worker:
    store: Store
    device: str
    reporter: Reporter
    scratch: Path  # for unfinished frames; the run removes it even if the worker is killed


def render(take: Take, worker: Worker) -> None:
    """Store a scene's SDR input, and its exposures if it has a reference."""
    recording, started = Recording(take.scene, take.protocol), time.perf_counter()
    # One thread: a sum split another way could round a code the other way.
    with threads(1), new_folder(worker.store.input(take.key), worker.scratch) as folder:

        def keep_rendered(index: int, frame: np.ndarray, _: float) -> None:
            if not take.scene.files:  # rendering it again would cost more than keeping it
                write_array(folder, "scene", index, frame)

        shares = []
        for index, codes in enumerate(recording.frames(keep_rendered)):
            write_array(folder, "sdr", index, codes)
            if disparity := recording.source.disparity:
                write_array(folder, "disparity", index, disparity(index))
            shares.append(np.count_nonzero(clipped(codes)) * 3 / codes.size)
            worker.reporter.progress((index + 1) / len(recording.like))
        record: dict[str, Any] = {
            "sdr": describe(recording.like),
            "whites": recording.whites or None,
            "notes": recording.notes,
        }
        record["disparity"] = bool(recording.source.disparity)
        if recording.scene:
            record["scene"] = describe(recording.scene)
        seal(folder, record)
        facts = {"sdr": record["sdr"], "notes": record["notes"], "clipped": float(np.mean(shares))}
        write_checked(worker.store.facts(take.key), facts | {"seconds": time.perf_counter() - started})


def verify(trial: Trial, worker: Worker) -> None:
    """Check an output that was made elsewhere. It stays where it is, and only the verdict is stored."""
    sdr = open_arrays(worker.store.input(trial.take.key), "sdr")
    output = _made_elsewhere(trial).require_shape_of(sdr)
    with new_folder(worker.store.prediction(trial.key), worker.scratch) as folder:
        for done, _ in enumerate(checked(output, sdr), 1):
            worker.reporter.progress(done / len(sdr))
        _require_candelas(trial, output, sdr)
        seal(folder, {})
        write_checked(worker.store.facts(trial.key), {"notes": output.notes})


def fit(task: Fit, worker: Worker) -> None:
    """Store the weights that a method learns from many inputs."""
    store, reporter = worker.store, worker.reporter
    clips = [open_arrays(store.input(take.key), "sdr") for take in task.takes]
    job = Job(
        task.seed, worker.device, store.checkpoints(task.key), reporter.progress, reporter.say, worker.scratch
    )
    about = trained_file.about(task.method.entry, task.method.fitting_parameters, task.seed)
    about |= {"trained_on": sorted({take.scene.dataset for take in task.takes})}
    with torch.random.fork_rng(devices=[]), new_folder(store.fitted(task.key), worker.scratch) as folder:
        torch.manual_seed(task.seed)
        task.method.load_fitter()(clips, job)(folder / FITTED, about)
        seal(folder, {})
    shutil.rmtree(store.checkpoints(task.key), ignore_errors=True)


def predict(trial: Trial, worker: Worker) -> None:
    """Run a method on a stored input, and store its output."""
    gc.collect()  # the last method may have left its frames in a cycle
    store, reporter = worker.store, worker.reporter
    sdr = open_arrays(store.input(trial.take.key), "sdr")
    prepared = 0.0

    def preparing(share: float) -> None:
        nonlocal prepared
        prepared = 0.8 * share
        reporter.progress(prepared)

    def say(message: str) -> None:
        reporter.say(f"{trial}: {message}")

    log = store.log(f"{trial.key}-program")
    job = Job(
        trial.seed,
        worker.device,
        store.checkpoints(trial.key),
        preparing,
        say,
        worker.scratch,
        log,
        trial.take.protocol.task,
    )
    reference = _reference(trial.take, store) if trial.method.card.sees_reference else None
    with torch.random.fork_rng(devices=[]), new_folder(store.prediction(trial.key), worker.scratch) as folder:
        torch.manual_seed(trial.seed)
        expand = trial.method.load(store.fitted(trial.fit.key) / FITTED if trial.fit else None)
        started = time.perf_counter()
        output = expand(sdr, job=job, reference=reference)
        seconds = {"prepare": time.perf_counter() - started, "expand": 0.0}
        started = time.perf_counter()
        for index, frame in enumerate(checked(output, sdr)):
            seconds["expand"] += time.perf_counter() - started
            write_prediction(folder, sdr, index, frame)
            reporter.progress(prepared + (1 - prepared) * (index + 1) / len(sdr))
            started = time.perf_counter()
        seal(folder, {})
        timing = {"seconds": seconds, "device": worker.device, "threads": torch.get_num_threads()}
        write_checked(store.facts(trial.key), timing)
        stored = replace(open_prediction(folder, sdr), absolute=getattr(output, "absolute", False))
        _require_candelas(trial, stored, sdr)
    shutil.rmtree(store.checkpoints(trial.key), ignore_errors=True)


def score(wanted: Sequence[tuple[Trial, Sequence[Metric]]], worker: Worker) -> None:
    """Store the scores that the trials of one take lack."""
    store, take = worker.store, wanted[0][0].take
    display = take.protocol.display
    sdr = open_arrays(store.input(take.key), "sdr").remembering()
    reference = _reference(take, store)
    probes = None if take.protocol.absolute else Probes(sdr, reference, display)
    outputs = {}
    for trial, metrics in wanted:
        if reference or not trial.method.card.sees_reference:
            output = _output(trial, sdr, reference, worker)
            as_stated = Shown(output, display.white if trial.method.scale == "input" else 1.0)
            outputs[trial.key] = probes.aligned(output) if probes else as_stated, metrics
    shown = (
        None if reference is None else probes.shown(reference) if probes else Shown(reference, display.white)
    )
    paths: dict[str | None, Path] = {trial.key: store.preview(trial.preview_key) for trial, _ in wanted}
    paths[None] = store.preview(take.preview_key)
    white = probes.display_gain if probes else display.white
    previews = Previews(sdr, white, {label: path for label, path in paths.items() if not is_readable(path)})
    del probes
    scores = evaluate(
        outputs, shown, sdr, display.ppd, worker.device, worker.reporter.progress, watch=previews.add
    )
    previews.save()
    for trial, metrics in wanted:
        for metric in metrics:
            found = scores[trial.key][metric.name] if trial.key in scores else Score()
            write_checked(store.score(trial.score_key(metric)), asdict(found))


def _output(trial: Trial, sdr: Clip, reference: Clip | None, worker: Worker) -> Clip:
    if trial.outputs:
        return _made_elsewhere(trial)
    if trial.method.card.stored:
        return open_prediction(worker.store.prediction(trial.key), sdr)
    return trial.method.load()(
        sdr, job=Job(trial.seed, worker.device, task=trial.take.protocol.task), reference=reference
    )


def _made_elsewhere(trial: Trial) -> Clip:
    declared = Declared.parse(trial.method.parameters, f"method {trial.method.name}")
    return open_outputs(trial.outputs, trial.method.name, declared, trial.take.scene.frames)


def _require_candelas(trial: Trial, output: Clip, sdr: Clip) -> None:
    """Where nothing is aligned, relative light would get a score that looks like any other bad one."""
    protocol = trial.take.protocol
    if protocol.absolute and not trial.method.scale and not output.absolute:
        probes = Probes(sdr, None, protocol.display)
        white = protocol.display.white / probes.gain(output.read(index) for index in probes.indices)
        if white < DIMMEST_WHITE and any(mask.any() for mask in probes.masks):
            raise BadOutput(
                f"it shows the input's white at {white:.2g} cd/m², so it is not in cd/m², as protocol "
                f'{protocol.name} needs. Scale it, or give it a card with scale = "input".'
            )


def _reference(take: Take, store: Store) -> Clip | None:
    folder = store.input(take.key)
    record = cast(dict[str, Any], read_record(folder))
    if record["whites"] is None:
        return None
    if take.scene.files:
        camera = take.protocol.camera
        scene = frame_scene(open_scene(take.scene), camera.square if camera else None, Mended())
    else:
        scene = open_arrays(folder, "scene")
    disparity = partial(read_array, folder, "disparity") if record["disparity"] else None
    probes = probe_indices(len(scene), take.protocol.display)
    return replace(exposed(scene, record["whites"]), disparity=disparity).remembering(probes)
