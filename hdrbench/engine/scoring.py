"""The job that scores all the outputs of one scene, in one pass over its reference."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from hdrbench.core.cores import thread_limit
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.engine.facts import OutputFacts, ScoreFacts, StoredScore, Verdict
from hdrbench.engine.ledger import Gauge
from hdrbench.engine.plan import Causes, Trial
from hdrbench.engine.previews import Previews
from hdrbench.engine.rendering import KEPT_PIXELS, stored_clips
from hdrbench.engine.running import made_elsewhere
from hdrbench.engine.worker import Worker
from hdrbench.imaging.clip import Clip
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
    take, store = wanted[0].trial.take, worker.store
    display = take.protocol.display
    sdr, reference = stored_clips(take, store)
    threads = _thread_count(sdr, wanted, worker.device)
    sdr = _keeping_latest(sdr, 2 * threads)
    if reference is not None and any(item.trial.method.card.sees_reference for item in wanted):
        reference = _keeping_latest(reference, threads)
    if reference is not None and math.prod(sdr.shape) <= KEPT_PIXELS:  # a larger one has these stored
        reference = reference.remembering(probe_indices(len(sdr), display))
    verdicts = {item.trial.key: Verdict() for item in wanted}
    shown_reference, white, shown = _on_display(wanted, sdr, reference, verdicts, worker)
    previews = Previews(sdr, white, _preview_paths(wanted, worker))
    outputs = {
        item.trial.key: (shown[item.trial.key], [gauge.metric for gauge in item.gauges])
        for item in wanted
        if item.trial.key in shown
    }
    progress = worker.reporter.progress
    scores = evaluate(
        outputs,
        shown_reference,
        sdr,
        display.ppd,
        worker.device,
        progress,
        watch=previews.add,
        threads=threads,
    )
    for item in wanted:
        if not item.earlier:  # a kill must not leave its old scores beside its new preview
            store.scores(item.trial.scores_key).unlink(missing_ok=True)
    previews.save()
    reference_shown = _showing(shown_reference) if shown_reference else Showing(gain=white)
    changed = _changed_gauges(wanted, worker)
    for item in wanted:
        key = item.trial.key
        if not verdicts[key].failure:
            facts = item.earlier or ScoreFacts(causes=dict(item.causes))
            facts.shown, facts.reference_shown = (
                _showing(shown[key]) if key in shown else None,
                reference_shown,
            )
            verdicts[key].metric_failures = _add_scores(facts, item, scores.get(key, {}), changed, worker.run)
            facts.write(store.scores(item.trial.scores_key))
    return verdicts


def _thread_count(sdr: Clip, wanted: Sequence[Wanted], device: str) -> int:
    """A user's metric, or another package's, may not be safe to call from two threads."""
    metrics = [gauge.metric for item in wanted for gauge in item.gauges]
    is_safe = all(isinstance(metric.version, int) for metric in metrics)
    is_worth_it = device == "cpu" and sdr.height * sdr.width >= THREADED_PIXELS
    return min(thread_limit(), MOST_THREADS, len(sdr)) if is_safe and is_worth_it else 1


def _keeping_latest(clip: Clip, count: int) -> Clip:
    """Every output of a scene reads the same frames."""
    return replace(clip, read=lru_cache(maxsize=count)(clip.read))


def _on_display(
    wanted: Sequence[Wanted],
    sdr: Clip,
    reference: Clip | None,
    verdicts: Mapping[str, Verdict],
    worker: Worker,
) -> tuple[Shown | None, float, dict[str, Shown]]:
    """The reference on the display, the light of the input's white there, and each output that aligns."""
    protocol, shown = wanted[0].trial.take.protocol, {}
    probes = None if protocol.absolute else Probes(sdr, reference, protocol.display)
    white = probes.display_gain if probes else protocol.display.white
    for item in wanted:
        key, method = item.trial.key, item.trial.method
        if reference is None and method.card.sees_reference:
            continue
        scale = item.output.scale if item.output else method.scale
        try:
            output = _open_output(item, sdr, reference, worker)
            shown[key] = (
                probes.aligned(output) if probes else Shown(output, white if scale == "input" else 1.0)
            )
        except InputError:
            raise
        except Exception as error:
            verdicts[key].failure = f"{type(error).__name__}: {error}"
    if reference is None:
        return None, white, shown
    return probes.shown(reference) if probes else Shown(reference, white), white, shown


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


def _add_scores(
    facts: ScoreFacts, item: Wanted, scores: Mapping[str, Score], changed: set[str], run: str
) -> dict[str, str]:
    """Gives the cause for each metric that failed."""
    failures = {}
    for gauge in item.gauges:
        name = gauge.metric.name
        found = scores.get(name, Score())
        if found.failure:
            failures[name] = found.failure
        else:
            facts.scores[name] = StoredScore(
                version=gauge.version,
                value=found.value,
                frames=found.frames,
                only_in_run=run if gauge.version in changed else None,
            )
    return failures
