"""The job that scores all the outputs of one scene, in one pass over its reference."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from hdrbench.core.cores import thread_limit
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.engine.facts import OutputFacts, ScoreFacts, StoredScore, Verdict
from hdrbench.engine.gauges import Gauge
from hdrbench.engine.plan import Causes, Trial
from hdrbench.engine.previews import Previews
from hdrbench.engine.rendering import stored_clips
from hdrbench.engine.running import made_elsewhere
from hdrbench.engine.worker import Worker, is_large, release_memory
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import threads
from hdrbench.metrics import CRF, METRICS, cvvdp_jod
from hdrbench.metrics.evaluation import Score, evaluate
from hdrbench.protocol.display import Probes, Shown, probe_indices
from hdrbench.results.previews import is_readable
from hdrbench.results.record import Showing
from hdrbench.results.stored_clips import open_prediction

MOST_THREADS = 4  # each holds a frame of the reference and of one output, in several encodings
THREADED_PIXELS = 100_000  # on smaller frames, threads mostly wait for each other's Python code


@dataclass(frozen=True)
class Wanted:
    """An output that lacks scores or a preview.

    Attributes:
        trial: The method on its scene.
        gauges: The metrics that it lacks.
        causes: What decides its scores, apart from those.
        output: The record of the output. None for a control, which is computed here.
        earlier: Its stored scores, if they still hold.
    """

    trial: Trial
    gauges: Sequence[Gauge]
    causes: Causes
    output: OutputFacts | None
    earlier: ScoreFacts | None


def score(wanted: Sequence[Wanted], worker: Worker) -> dict[str, Verdict]:
    """Store the scores and previews that the outputs of one scene lack. A failure is never stored.

    Args:
        wanted: The outputs, all of one take and one display.
        worker: The job's surroundings.

    Returns:
        A verdict for each output, by its trial's key.
    """
    take = wanted[0].trial.take
    sdr, reference = stored_clips(take, worker.store)
    is_small = sdr.height * sdr.width < THREADED_PIXELS
    count = 1 if is_small else _thread_count(len(sdr), wanted, worker.device)
    sdr = _keeping_latest(sdr, 2 * count)
    if reference is not None and any(item.trial.method.card.sees_reference for item in wanted):
        reference = _keeping_latest(reference, count)
    if reference is not None and not is_large(sdr):  # a large one has these frames stored
        reference = reference.remembering(probe_indices(len(sdr), take.protocol.display))
    with threads(1 if is_small else None):
        release_memory(sdr)
        screen = _align(wanted, sdr, reference, worker)
        release_memory(sdr)
        previews = Previews(sdr, screen.white, _preview_paths(wanted, worker))
        metrics = {item.trial.key: [gauge.metric for gauge in item.gauges] for item in wanted}
        scores = evaluate(
            {key: (shown, metrics[key]) for key, shown in screen.outputs.items()},
            screen.reference,
            sdr,
            take.protocol.display.ppd,
            worker.device,
            worker.reporter.progress,
            watch=previews.add,
            threads=count,
        )
    for item in wanted:
        if not item.earlier:  # a kill must not leave its old scores beside its new preview
            worker.store.scores(item.trial.scores_key).unlink(missing_ok=True)
    previews.save()
    changed = _changed_gauges(wanted, worker)
    return {item.trial.key: _store_scores(item, screen, scores, changed, worker) for item in wanted}


def _thread_count(length: int, wanted: Sequence[Wanted], device: str) -> int:
    """A user's metric, or another package's, may not be safe to call from two threads."""
    names = {gauge.metric.name.removesuffix(CRF) for item in wanted for gauge in item.gauges}
    is_safe = device == "cpu" and names <= METRICS.keys() - {cvvdp_jod.name}
    return min(thread_limit(), MOST_THREADS, length) if is_safe else 1


def _keeping_latest(clip: Clip, count: int) -> Clip:
    """Every output of a scene reads the same frames."""
    return replace(clip, read=lru_cache(maxsize=count)(clip.read))


@dataclass
class _Screen:
    """A scene's clips on the display, where the input's white is at `white` cd/m²."""

    white: float
    reference: Shown | None = None
    outputs: dict[str, Shown] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # why an output could not be aligned


def _align(wanted: Sequence[Wanted], sdr: Clip, reference: Clip | None, worker: Worker) -> _Screen:
    protocol = wanted[0].trial.take.protocol
    probes = None if protocol.absolute else Probes(sdr, reference, protocol.display)
    screen = _Screen(probes.display_gain if probes else protocol.display.white)
    if reference is not None:
        screen.reference = probes.shown(reference) if probes else Shown(reference, screen.white)
    for item in wanted:
        key, method = item.trial.key, item.trial.method
        if reference is None and method.card.sees_reference:
            continue
        scale = item.output.scale if item.output else method.scale
        try:
            output = _open_output(item, sdr, reference, worker)
            as_stated = Shown(output, screen.white if scale == "input" else 1.0)
            screen.outputs[key] = probes.aligned(output) if probes else as_stated
        except InputError:
            raise
        except Exception as error:
            screen.failures[key] = f"{type(error).__name__}: {error}"
    return screen


def _open_output(item: Wanted, sdr: Clip, reference: Clip | None, worker: Worker) -> Clip:
    trial = item.trial
    if trial.outputs:
        return made_elsewhere(trial)
    if item.output:
        return open_prediction(worker.store.prediction(trial.key), sdr)
    job = Job(trial.seed, worker.device, task=trial.take.protocol.task)
    return trial.method.load()(sdr, job=job, reference=reference)


def _preview_paths(wanted: Sequence[Wanted], worker: Worker) -> dict[str | None, Path]:
    """Those that are lost or out of date. The one under None is of the input and the reference."""
    paths: dict[str | None, Path] = {}
    for item in wanted:
        keys = {item.trial.key: item.trial.preview_key, None: item.trial.take.preview_key}
        for label, path in ((label, worker.store.preview(key)) for label, key in keys.items()):
            if label not in paths and not (item.earlier and is_readable(path)):
                paths[label] = path
    return paths


def _showing(shown: Shown) -> Showing:
    return Showing(gain=shown.gain, limits=shown.limits if math.isfinite(shown.limits[1]) else None)


def _changed_gauges(wanted: Sequence[Wanted], worker: Worker) -> set[str]:
    """The metrics whose files have changed since the run began. A worker may have loaded either version."""
    gauges = {gauge.version: gauge for item in wanted for gauge in item.gauges}
    return {
        version
        for version, gauge in gauges.items()
        if gauge.evidence and gauge.evidence.first_change(gauge.home, worker.store)
    }


def _store_scores(
    item: Wanted,
    screen: _Screen,
    scores: Mapping[str, Mapping[str, Score]],
    changed: set[str],
    worker: Worker,
) -> Verdict:
    key, verdict = item.trial.key, Verdict()
    if key in screen.failures:
        return Verdict(screen.failures[key])
    facts = item.earlier or ScoreFacts(causes=dict(item.causes))
    facts.shown = _showing(screen.outputs[key]) if key in screen.outputs else None
    facts.reference_shown = _showing(screen.reference) if screen.reference else Showing(gain=screen.white)
    for gauge in item.gauges:
        name = gauge.metric.name
        found = scores[key][name] if key in scores else Score()
        if found.failure:
            verdict.metric_failures[name] = found.failure
        else:
            only_in_run = worker.run if gauge.version in changed else None
            facts.scores[name] = StoredScore(
                version=gauge.version, value=found.value, frames=found.frames, only_in_run=only_in_run
            )
    facts.write(worker.store.scores(item.trial.scores_key))
    return verdict
