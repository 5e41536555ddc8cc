"""From the store to a run's results."""

import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench import __version__
from hdrbench.catalog.cards import BUILT_IN
from hdrbench.core.progress import say
from hdrbench.core.settings import digest
from hdrbench.core.store import Store, read_record
from hdrbench.core.watching import is_library
from hdrbench.datasets import Dataset
from hdrbench.engine.evidence import Evidence, evidence_home, locate
from hdrbench.engine.facts import Verdict
from hdrbench.engine.gauges import Gauge
from hdrbench.engine.ledger import Ledger
from hdrbench.engine.plan import Trial
from hdrbench.engine.request import Parts, Request
from hdrbench.methods.lookup import find_method
from hdrbench.methods.method import Method
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import (
    DatasetRecord,
    JobRecord,
    MethodRecord,
    MetricRecord,
    ProtocolRecord,
    RequestRecord,
    RunRecord,
    SceneRecord,
    SuiteRecord,
)

PACKAGES = ("av", "numpy", "opencv-python-headless", "OpenEXR", "pandas", "pillow", "scipy", "torch")
SIZE_KEYS = ("length", "height", "width", "fps", "curve", "grid")


def collect(
    out: Path,
    request: Request,
    parts: Parts,
    trials: Sequence[Trial],
    ledger: Ledger,
    verdicts: Mapping[str, Verdict],
    reused: int,
) -> Results:
    """Gather a run's scores and its record.

    Args:
        out: The run's folder.
        request: Its options.
        parts: What they name.
        trials: Its jobs.
        ledger: Its view of the store.
        verdicts: What went wrong for each trial, by its key.
        reused: The number of jobs whose scores were stored already.

    Returns:
        The results.
    """
    by_method: dict[str, list[Trial]] = {}
    by_dataset: dict[str, list[Trial]] = {}
    for trial in trials:
        by_method.setdefault(trial.method.label, []).append(trial)
        by_dataset.setdefault(trial.take.scene.dataset, []).append(trial)
    notes = {label: _notes_on_edits(own, ledger) for label, own in by_method.items()}
    versions = {"hdrbench": __version__, "python": platform.python_version()}
    record = RunRecord(
        settings=_settings(request),
        working_directory=str(Path.cwd()),
        versions=versions | {package: version(package) for package in PACKAGES},
        platform=platform.platform(),
        methods={label: _method(own, ledger) for label, own in by_method.items()},
        metrics={name: _metric(gauge, ledger.store) for name, gauge in ledger.gauges.items()},
        datasets={
            dataset.name: _dataset(dataset, by_dataset[dataset.name], ledger) for dataset in parts.datasets
        },
        jobs=[_job(t, ledger, verdicts.get(t.key, Verdict()), notes[t.method.label]) for t in trials],
        reused=reused,
    )
    return Results(out, record, *_tables(trials, ledger))


def _tables(trials: Sequence[Trial], ledger: Ledger) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores, frames = [], []
    for trial in trials:
        stored = ledger.scores(trial)
        for metric in ledger.gauges:
            names = trial.take.scene.dataset, trial.take.scene.name, trial.method.label, metric
            if metric not in stored:
                scores.append((*names, math.nan, "failed"))
                continue
            score = stored[metric]
            scores.append((*names, score.value, "undefined" if math.isnan(score.value) else "ok"))
            frames += [
                (*names, index, value) for index, value in enumerate(score.frames) if not math.isnan(value)
            ]
    return (
        pd.DataFrame(scores, columns=[*NAMES, "value", "status"]),
        pd.DataFrame(frames, columns=[*NAMES, "frame", "value"]),
    )


def _settings(request: Request) -> RequestRecord:
    """An object stands there by its name."""
    methods = [spec if isinstance(spec, str) else find_method(spec).name for spec in request.methods]
    metrics = [
        spec
        if isinstance(spec, str)
        else getattr(spec, "name", getattr(spec, "__name__", type(spec).__name__))
        for spec in request.metrics
    ]
    others = request.model_dump(mode="json", exclude={"methods", "metrics"}, fallback=repr)
    return RequestRecord(methods=methods, metrics=metrics, **others)


def _dataset(dataset: Dataset, trials: Sequence[Trial], ledger: Ledger) -> DatasetRecord:
    protocol, scenes = trials[0].take.protocol, {}
    for trial in trials:
        name = trial.take.scene.name
        if name not in scenes:
            scenes[name] = _scene(trial, ledger)
        if scored := ledger.scored(trial):
            scenes[name].shown = scored.reference_shown
    return DatasetRecord(
        protocol=ProtocolRecord(**protocol.model_dump(mode="json"), hash=protocol.hash, task=protocol.task),
        scenes=scenes,
        notes=list(dataset.notes),
        root=str(dataset.root) if dataset.root else None,
        citation=dataset.card.citation,
        bibtex=dataset.card.bibtex,
        suite=SuiteRecord(**asdict(dataset.suite)) if dataset.suite else None,
        sources=dataset.sources,
    )


def _scene(trial: Trial, ledger: Ledger) -> SceneRecord:
    take = trial.take
    fields: dict[str, Any] = {"input": take.key, "preview": take.preview_key, "tags": take.scene.tags}
    fields["identity"] = take.scene.identity(take.protocol)
    if facts := ledger.input(take):
        fields |= facts.model_dump(include={"notes", "clipped", "seconds"})
        fields |= {key: facts.sdr[key] for key in SIZE_KEYS}
    return _in_full(SceneRecord, fields)


def _job(trial: Trial, ledger: Ledger, verdict: Verdict, notes: list[str]) -> JobRecord:
    scene = trial.take.scene
    fields: dict[str, Any] = {"dataset": scene.dataset, "scene": scene.name, "method": trial.method.label}
    fields |= {
        "key": trial.key,
        "fit": trial.fit.key if trial.fit else None,
        "notes": notes,
        **asdict(verdict),
    }
    if output := ledger.output(trial):
        fields |= output.model_dump(include={"checksum", "seconds", "device", "threads"})
        fields["notes"] = [*output.notes, *notes]
        folder = read_record(ledger.store.prediction(trial.key))
        if folder and folder["crc"] == output.checksum:
            fields["prediction"] = trial.key
    if scored := ledger.scored(trial):
        fields |= {"preview": trial.preview_key, "shown": scored.shown}
    return _in_full(JobRecord, fields)


def _in_full[Part: (SceneRecord, JobRecord)](kind: type[Part], fields: dict[str, Any]) -> Part:
    """run.json has only the fields that were set, and programs that read it expect even the empty ones."""
    return kind.model_validate(kind.model_validate(fields).model_dump(exclude={"folder"}))


def _evidence(trials: Sequence[Trial], ledger: Ledger) -> list[Evidence]:
    return [facts.evidence for trial in trials if (facts := ledger.output(trial)) and facts.evidence]


def _notes_on_edits(trials: Sequence[Trial], ledger: Ledger) -> list[str]:
    """A method's files may have changed after some or all of its jobs had read them."""
    method = trials[0].method
    for evidence in _evidence(trials, ledger):
        if file := ledger.first_change(evidence, evidence_home(method, method.entry)):
            note = f"{file} changed during the run, so this score may be of its earlier content"
            say(f"{method.label}: {note}. Repeat the command to score it as it is now.")
            return [note]
    return []


def _method(trials: Sequence[Trial], ledger: Ledger) -> MethodRecord:
    method, store = trials[0].method, ledger.store
    evidence, home = _evidence(trials, ledger), evidence_home(method, method.entry)
    used = {name: found for one in evidence for name, found in (one.code | one.files | one.folders).items()}
    identity = [trials[0].causes, used, ledger.run if method.function is not None else None]
    files = [*method.card_files, *_declared_files(method), *(locate(name, home) for name in used)]
    own = {
        "parameters": method.parameters,
        "outputs": str(method.outputs) if method.outputs else None,
        "weights_sha256": {path.name: found for path, found in store.hashes(method.weights).items()},
        "files": _users_files(files, store),
        "fingerprint": digest(identity),
        "live": method.function is not None,
    }
    return MethodRecord.model_validate(method.card.model_dump(mode="json") | own)


def _declared_files(method: Method) -> list[Path]:
    """Less a program itself, which is not a file to pass on."""
    command = method.card.command
    return [
        file for file in method.data_files() if not (command and file.name == Path(command.arguments[0]).name)
    ]


def _metric(gauge: Gauge, store: Store) -> MetricRecord:
    facts = gauge.metric.facts()
    if evidence := gauge.evidence:
        files = (locate(name, gauge.home) for name in evidence.code | evidence.files)
        facts |= {"version": gauge.version, "files": _users_files(files, store)}
    return MetricRecord(**facts)


def _users_files(files: Iterable[Path], store: Store) -> dict[str, str]:
    ours = (BUILT_IN / "methods").resolve()
    own = [
        file for file in files if file.is_file() and not is_library(file) and not file.is_relative_to(ours)
    ]
    return {str(path): found for path, found in store.hashes(own).items()}
